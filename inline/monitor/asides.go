package monitor

import (
	"context"
	"sync"
	"time"

	"google.golang.org/protobuf/proto"

	pb "inline-bridge/proto"
	"inline-bridge/state"
)

const (
	maxAsides    = 256
	asideCallers = 4
	asideTimeout = 10 * time.Second
	textNotYours = "You aren't allowed to use this button."
)

// aside is a call that nothing waits for and that may be lost: a reaction, or the answer to a button press.
type aside proto.Message

// Run makes those calls until ctx ends.
func (m *Monitor) Run(ctx context.Context) {
	var callers sync.WaitGroup
	for range asideCallers {
		callers.Go(func() {
			for {
				select {
				case <-ctx.Done():
					return
				case input := <-m.asides:
					callCtx, cancel := context.WithTimeout(ctx, asideTimeout)
					_, _ = m.opts.Server.Call(callCtx, input)
					cancel()
				}
			}
		})
	}
	callers.Wait()
}

func (m *Monitor) callAside(input aside) {
	select {
	case m.asides <- input:
	default:
	}
}

// toast ends the presser's wait, with a text that only they see if there is one.
func (m *Monitor) toast(interaction int64, text string) {
	input := &pb.AnswerMessageActionInput{InteractionId: interaction}
	if text != "" {
		input.Ui = &pb.MessageActionResponseUi{Kind: &pb.MessageActionResponseUi_Toast{Toast: &pb.MessageActionToast{Text: text}}}
	}
	m.callAside(input)
}

func (m *Monitor) acknowledge(in *state.Inbound) {
	if emoji := m.opts.Conversation.AckReaction; emoji != "" && in.Press == 0 && (private(in) || in.Mentioned) {
		m.callAside(&pb.AddReactionInput{PeerId: pb.ChatPeer(in.Chat), MessageId: in.MessageID, Emoji: emoji})
	}
}

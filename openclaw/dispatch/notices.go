package dispatch

import "inline-bridge/state"

// The bridge's own words. They name no cause that only the operator should know.
const (
	textPair = "I don't know you yet, so I haven't read your message. Your Inline user id is %d. " +
		"Ask the person who runs this bot to let you in with:\n\n%s\n\nThen send your message again. The code is good for an hour."
	textRefused  = "You aren't allowed to use that command. Ask the person who runs this bot."
	textRejected = "I couldn't pass this message to the agent, so I've set it aside. " + textWayOut
	textTimedOut = "The agent took too long over this message, so I've stopped it and set it aside. " + textWayOut
	textOverdue  = "Some requests here arrived while I was away and are too old to run unasked, so I've set them aside. " +
		"Send again what you still need, or ask the person who runs this bot to retry them."
	textTurnFailed = "Something went wrong while the agent worked on that. Try again, or start afresh with /new. " +
		"The details are in OpenClaw's log."
	textWayOut = "Send it again, or ask the person who runs this bot to retry it."
)

// replyTo answers a request, and in a group quotes it.
func replyTo(in *state.Inbound, key, text string) state.Reply {
	reply := state.Reply{Key: key, To: in.Address().String(), Text: text}
	if !in.Direct && !in.InDirect {
		reply.ReplyTo = in.MessageID
	}
	return reply
}

func noticeTo(in *state.Inbound, key, text string) state.Reply {
	notice := replyTo(in, "notice/"+key, text)
	notice.Notice = true
	return notice
}

// gateNotice is what the gate has to say about a request, if anything.
func gateNotice(in *state.Inbound, verdict state.Verdict) []state.Reply {
	if verdict.Notice == "" {
		return nil
	}
	return []state.Reply{noticeTo(in, "gate/"+turnID(in), verdict.Notice)}
}

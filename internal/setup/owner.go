package setup

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"inline-bridge/inline/client"
	"inline-bridge/internal/config"
	pb "inline-bridge/proto"
	"inline-bridge/state"
)

var ownersPath = []string{"commands", "ownerAllowFrom"}

// codeLength gives 60 bits.
const codeLength = 12

func (r *run) ownerEntries() []any {
	entries, _ := r.file.Value(ownersPath...).([]any)
	return entries
}

func (r *run) findOwner(ctx context.Context) (err error) {
	r.Owners = append(r.Owners, r.before.Access.Owners.IDs...)
	// An entry with no channel's prefix may be an id on any other channel, so it does not settle who the operator is here.
	var bare []int64
	for _, entry := range r.ownerEntries() {
		if id, ok := config.ParseUser(fmt.Sprint(entry)); ok && !strings.Contains(strings.ToLower(fmt.Sprint(entry)), "inline:") {
			bare = append(bare, id)
			r.note(`commands.ownerAllowFrom holds %d with no channel's prefix, which makes Inline's user %[1]d an owner too.`, id)
		}
	}
	named := slices.Clone(r.Owners)
	for _, id := range bare {
		if !slices.Contains(r.ownerEntries(), any(ownerEntry(id))) {
			named = slices.DeleteFunc(named, func(other int64) bool { return other == id })
		}
	}

	switch {
	case r.Owner == r.Bot:
		return fmt.Errorf("--owner %d is the bot itself: give your own id, or leave --owner out to be sent a code", r.Owner)
	case r.Owner == 0 && len(named) > 0, slices.Contains(named, r.Owner):
		return nil
	case r.Owner == 0 && r.Options.DryRun:
		r.set(ownersPath, append(r.ownerEntries(), "inline:<whoever sends the one-time code>"), "the owner")
		return nil
	case r.Owner == 0 && r.status.Running:
		return errors.New("the daemon is running, and would take the one-time code for a request: stop it first, or pass --owner ID")
	case r.Owner == 0:
		if r.Owner, err = r.ownerByCode(ctx); err != nil {
			return err
		}
	default:
		r.note("Setup cannot check that user %d is you. Leave --owner out to prove it with a code.", r.Owner)
	}
	if len(r.ownerEntries()) == 0 {
		r.note("OpenClaw had no owner list. The list counts on every channel, so add your ids on other channels to commands.ownerAllowFrom.")
	}
	if !slices.Contains(r.Owners, r.Owner) {
		r.Owners = append(r.Owners, r.Owner)
	}
	r.set(ownersPath, append(r.ownerEntries(), ownerEntry(r.Owner)), fmt.Sprintf("user %d becomes an owner, with all the agent's tools", r.Owner))
	return nil
}

func ownerEntry(id int64) string { return fmt.Sprint("inline:", id) }

func (r *run) ownerByCode(ctx context.Context) (int64, error) {
	server := client.New(client.Options{
		BaseURL: r.Server, Token: string(r.account.Token), Version: r.Bridge.Version, HTTP: r.Bridge.HTTP, Log: r.Bridge.Log,
	})
	code := rand.Text()[:codeLength]
	sender, message, err := awaitCode(ctx, server, code, r.CodeLife, func() {
		r.say("")
		r.say("To become its owner, send %s this code in a direct message within %s:", r.botName, r.CodeLife)
		r.say("")
		r.say("    %s", code)
		r.say("")
	})
	if err != nil {
		return 0, err
	}
	r.say("The code came from %s.", name(sender))
	return sender.GetId(), r.markSeen(message)
}

// markSeen keeps a daemon that catches up on the chat from running the code, and leaves the messages around it alone.
func (r *run) markSeen(message *pb.Message) error {
	store, err := state.Open(state.Path(r.Bridge.StateDir, r.Account), r.Bridge.State)
	if err != nil {
		return err
	}
	return errors.Join(store.Update(func(tx *state.Tx) {
		tx.PutTaken(message.GetChatId(), message.GetId(), state.Taken{Sender: message.GetFromId(), Date: message.GetDate()})
	}), store.Close())
}

// codeListener passes on the direct messages that hold the code. After each login it passes on nil.
type codeListener struct {
	code  string
	heard chan *pb.Message
}

func (l codeListener) Connected(*pb.User) error {
	l.offer(nil)
	return nil
}

func (l codeListener) Push(updates []*pb.Update) {
	for _, u := range updates {
		if message := u.GetNewMessage().GetMessage(); l.holdsCode(message) {
			l.offer(message)
		}
	}
}

func (l codeListener) offer(message *pb.Message) {
	select {
	case l.heard <- message:
	default:
	}
}

func (l codeListener) holdsCode(message *pb.Message) bool {
	return message.GetPeerId().GetUser() != nil && !message.GetOut() && strings.Contains(strings.ToUpper(message.GetMessage()), l.code)
}

// awaitCode gives the first person who sends the code in a DM. It calls listening once the code cannot be missed.
func awaitCode(ctx context.Context, server *client.Client, code string, life time.Duration, listening func()) (*pb.User, *pb.Message, error) {
	expired := fmt.Errorf("nobody sent the code within %s, and it is void now: run setup again, or pass --owner ID", life)
	ctx, stop := context.WithTimeoutCause(ctx, life, expired)
	socket, ctx := errgroup.WithContext(ctx)
	defer func() { stop(); _ = socket.Wait() }()
	listener := codeListener{code, make(chan *pb.Message, 16)}
	socket.Go(func() error { return server.Run(ctx, listener) })

	for first := true; ; first = false {
		var pushed *pb.Message
		select {
		case <-ctx.Done():
			return nil, nil, context.Cause(ctx)
		case pushed = <-listener.heard:
		}
		// The list says who is a bot, and its last messages show a code that came while the link was down.
		result, err := server.Call(ctx, &pb.GetChatsInput{})
		if ctx.Err() != nil {
			return nil, nil, context.Cause(ctx)
		} else if err != nil {
			return nil, nil, fmt.Errorf("listing the bot's chats: %w", err)
		}
		if first {
			listening()
		}
		chats := result.GetGetChats()
		for _, message := range append([]*pb.Message{pushed}, chats.GetMessages()...) {
			if !listener.holdsCode(message) {
				continue
			}
			for _, user := range chats.GetUsers() {
				if user.GetId() == message.GetFromId() && !user.GetBot() {
					return user, message, nil
				}
			}
		}
	}
}

func name(user *pb.User) string {
	words := strings.Fields(user.GetFirstName() + " " + user.GetLastName())
	if user.GetUsername() != "" {
		words = append(words, "@"+user.GetUsername())
	}
	return strings.Join(append(words, fmt.Sprintf("(id %d)", user.GetId())), " ")
}

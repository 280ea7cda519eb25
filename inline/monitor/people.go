package monitor

import (
	"context"
	"strings"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
	"golang.org/x/sync/semaphore"
	"google.golang.org/protobuf/proto"

	"inline-bridge/inline/client"
	pb "inline-bridge/proto"
	"inline-bridge/state"
)

const (
	maxPeople  = 20_000
	nameLife   = 24 * time.Hour
	unnamedFor = 10 * time.Minute // before someone whom no list had is looked for again
)

// directory knows names, and who is a bot: a message says neither.
type directory struct {
	server client.Caller
	cache  *lru.Cache[int64, acquaintance]
	// listing lets one GET_CHATS run at a time. It is large, and names everyone who waited for it.
	listing *semaphore.Weighted
}

type acquaintance struct {
	state.Person
	until time.Time
}

func newDirectory(server client.Caller) *directory {
	cache, _ := lru.New[int64, acquaintance](maxPeople) // fails only for a size below 1
	return &directory{server: server, cache: cache, listing: semaphore.NewWeighted(1)}
}

func (d *directory) meet(users []*pb.User) {
	until := time.Now().Add(nameLife)
	for _, u := range users {
		name := strings.TrimSpace(u.GetFirstName() + " " + u.GetLastName())
		d.cache.Add(u.GetId(), acquaintance{state.Person{ID: u.GetId(), Name: name, Username: u.GetUsername(), Bot: u.GetBot(), LookedUp: true}, until})
	}
}

func (d *directory) known(id int64) state.Person {
	if met, ok := d.cache.Get(id); ok && time.Now().Before(met.until) {
		return met.Person
	}
	return state.Person{ID: id}
}

// lookUp asks the smallest list that may hold the user first. Someone whom no list holds is taken for a person.
func (d *directory) lookUp(ctx context.Context, id int64, chat state.Chat) (state.Person, error) {
	var lists []proto.Message
	if chat.User == 0 {
		lists = append(lists, &pb.GetChatParticipantsInput{ChatId: chat.ID})
	}
	if chat.Parent != 0 {
		lists = append(lists, &pb.GetChatParticipantsInput{ChatId: chat.Parent})
	}
	if chat.Space != 0 {
		lists = append(lists, &pb.GetSpaceMembersInput{SpaceId: chat.Space})
	}
	var failure error
	for _, list := range append(lists, &pb.GetChatsInput{}) {
		if err := d.read(ctx, id, list); err != nil && !client.Permanent(err) {
			failure = err
		}
	}
	person := d.known(id)
	if !person.LookedUp {
		if failure != nil {
			return state.Person{}, failure
		}
		person.LookedUp = true
		d.cache.Add(id, acquaintance{person, time.Now().Add(unnamedFor)})
	}
	return person, nil
}

// read learns the users of one list, unless the wanted one is known by now.
func (d *directory) read(ctx context.Context, wanted int64, list proto.Message) error {
	if _, all := list.(*pb.GetChatsInput); all && !d.known(wanted).LookedUp {
		if err := d.listing.Acquire(ctx, 1); err != nil {
			return err
		}
		defer d.listing.Release(1)
	}
	if d.known(wanted).LookedUp {
		return nil
	}
	result, err := d.server.Call(ctx, list)
	d.meet(result.GetGetChatParticipants().GetUsers())
	d.meet(result.GetGetSpaceMembers().GetUsers())
	d.meet(result.GetGetChats().GetUsers())
	return err
}

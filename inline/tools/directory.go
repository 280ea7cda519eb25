package tools

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"inline-bridge/inline/client"
	"inline-bridge/internal/clip"
	pb "inline-bridge/proto"
	"inline-bridge/state"
)

const (
	listingLife   = 30 * time.Second
	maxName       = 200 // bytes
	maxCandidates = 10
)

// The kinds of entry, in OpenClaw's words.
const (
	kindUser  = "user"
	kindGroup = "group"
)

// entry is a chat or a person.
type entry struct {
	ID     state.Address `json:"id"`
	Kind   string        `json:"kind"`
	Name   string        `json:"name,omitempty"`
	Handle string        `json:"handle,omitempty"`
	Bot    bool          `json:"bot,omitempty"`
	Space  string        `json:"space,omitempty"`
	Role   string        `json:"role,omitempty"`  // in a space
	Parent state.Address `json:"parent,omitzero"` // of a thread

	firstName string
}

func userEntry(u *pb.User) entry {
	e := entry{ID: state.Address{User: u.GetId()}, Kind: kindUser, Bot: u.GetBot(), firstName: u.GetFirstName()}
	if e.Name = clip.Marked(strings.TrimSpace(u.GetFirstName()+" "+u.GetLastName()), maxName); u.GetUsername() != "" {
		e.Handle = "@" + clip.Marked(u.GetUsername(), maxName)
	}
	return e
}

func chatEntry(id, parent int64, title string) entry {
	return entry{ID: state.Address{Chat: id}, Kind: kindGroup, Name: clip.Marked(title, maxName), Parent: state.Address{Chat: parent}}
}

func (e entry) String() string {
	return strings.TrimSpace(fmt.Sprintf("%s %q %s", e.ID, e.Name, cmp.Or(e.Handle, e.Space)))
}

// answersTo takes whole names only: a guess would send a message to the wrong people.
func (e entry) answersTo(written string) bool {
	name := strings.TrimPrefix(strings.ToLower(written), "inline:")
	for prefix, kind := range map[string]string{"user:": kindUser, "chat:": kindGroup} {
		if rest, ok := strings.CutPrefix(name, prefix); ok && e.Kind == kind {
			name = strings.TrimSpace(rest)
			break
		}
	}
	same := func(other string) bool { return name != "" && strings.EqualFold(name, other) }
	switch {
	case strings.HasPrefix(name, "@"): // anyone can put an @ in their display name
		return same(e.Handle)
	case e.Kind == kindGroup:
		return same(e.Name) || same("#"+e.Name)
	}
	return !strings.HasPrefix(name, "#") && (same(e.Name) || same(e.firstName) || same(strings.TrimPrefix(e.Handle, "@")))
}

// listing is all that the bot can name. It is never changed.
type listing struct {
	entries map[state.Address]entry
	spaces  []*pb.Space
	until   time.Time
}

func (c *call) list(ctx context.Context) (*listing, error) {
	if l := c.listing.Load(); l != nil && time.Now().Before(l.until) {
		return l, nil
	}
	result, err := c.ask(ctx, &pb.GetChatsInput{})
	if err != nil {
		return nil, err
	}
	all := result.GetGetChats()
	l, users, spaceNames := &listing{entries: map[state.Address]entry{}, spaces: all.GetSpaces()}, all.GetUsers(), map[int64]string{}
	// GET_CHATS names few people, and a name that looks unique among those may not be.
	for _, space := range l.spaces {
		members, err := c.spaceMembers(ctx, space.GetId())
		if err != nil && !client.Permanent(err) {
			return nil, err
		}
		users, spaceNames[space.GetId()] = append(users, members...), clip.Marked(space.GetName(), maxName)
	}
	for _, u := range users {
		l.entries[state.Address{User: u.GetId()}] = userEntry(u)
	}
	add := func(e entry, space int64) {
		e.Space = spaceNames[space]
		l.entries[e.ID] = e
	}
	err = c.opts.Store.View(func(tx *state.Tx) {
		for chat := range tx.Chats() { // and it leaves out threads in which nobody has addressed the bot
			if chat.Parent != 0 && chat.Lost == 0 {
				add(chatEntry(chat.ID, chat.Parent, chat.Title), chat.Space)
			}
		}
	})
	for _, chat := range all.GetChats() {
		if chat.GetPeerId().GetUser() == nil {
			add(chatEntry(chat.GetId(), chat.GetParentChatId(), chat.GetTitle()), chat.GetSpaceId())
		}
	}
	if l.until = time.Now().Add(listingLife); err == nil {
		c.listing.Store(l)
	}
	return l, err
}

// under reports whether an entry is a thread of the chat, at any depth.
func (l *listing) under(e entry, chat int64) bool {
	for depth := 0; depth < maxDepth && e.Parent.Chat != 0; depth++ {
		if e.Parent.Chat == chat {
			return true
		}
		e = l.entries[e.Parent]
	}
	return false
}

// known gives the entries that this turn may know of, newest first.
func (c *call) known(ctx context.Context) ([]entry, *listing, error) {
	l, err := c.list(ctx)
	if err != nil {
		return nil, nil, err
	}
	entries := slices.SortedFunc(maps.Values(l.entries), func(a, b entry) int {
		return cmp.Or(cmp.Compare(b.ID.Chat, a.ID.Chat), cmp.Compare(b.ID.User, a.ID.User))
	})
	return slices.DeleteFunc(entries, func(e entry) bool { return c.confined() && e.ID != c.home.to && !l.under(e, c.home.chat.ID) }), l, nil
}

func (c *call) lookUp(ctx context.Context, name string) (entry, error) {
	cached := c.listing.Load()
	entries, l, err := c.known(ctx)
	// The chat may be newer than the listing.
	if err == nil && l == cached && !c.confined() && !slices.ContainsFunc(entries, func(e entry) bool { return e.answersTo(name) }) {
		c.listing.Store(nil)
		entries, _, err = c.known(ctx)
	}
	if err != nil {
		return entry{}, err
	}
	missing := errScope
	if !c.confined() {
		missing = fmt.Errorf("the bot knows no chat or person called %.80q: write the whole name, @username, chat:ID or user:ID", name)
	}
	return pick(entries, name, missing)
}

func pick(entries []entry, name string, missing error) (entry, error) {
	var found entry
	var candidates []string
	for _, e := range entries {
		if e.answersTo(name) {
			found, candidates = e, append(candidates, e.String())
		}
	}
	switch n := len(candidates); {
	case n == 0:
		return entry{}, missing
	case n == 1:
		return found, nil
	case n > maxCandidates:
		candidates = append(candidates[:maxCandidates], fmt.Sprintf("%d more", n-maxCandidates))
	}
	return entry{}, fmt.Errorf("%.80q is ambiguous, so use an id: %s", name, strings.Join(candidates, ", "))
}

// Find gives the conversation that the operator means by a name.
func (t *Tools) Find(ctx context.Context, name string) (state.Address, error) {
	found, err := (&call{Tools: t, ToolCall: state.ToolCall{Owner: true}}).lookUp(ctx, strings.TrimSpace(name))
	return found.ID, err
}

func (c *call) resolve(ctx context.Context) (any, error) {
	p, err := c.target(ctx)
	out := object{"to": p.to.String(), "kind": kindGroup, "name": clip.Marked(p.chat.Title, maxName)}
	if p.to.User != 0 {
		out["kind"] = kindUser
	}
	if l := c.listing.Load(); l != nil && l.entries[p.to].Name != "" {
		out["name"] = l.entries[p.to].Name
	}
	return out, err
}

// page gives the entries that match the query, within the limit.
func (c *call) page(field string, entries []entry) object {
	query := strings.ToLower(c.params.text("query"))
	entries = slices.DeleteFunc(entries, func(e entry) bool {
		return !strings.Contains(strings.ToLower(e.Name+" "+e.Handle+" "+e.ID.String()), query)
	})
	shown := entries[:min(len(entries), c.params.limit(maxLimit))]
	return object{field: append([]entry{}, shown...), "total": len(entries)}
}

func (c *call) directory(ctx context.Context) (any, error) {
	entries, _, err := c.known(ctx)
	kind := c.params.text("kind")
	return c.page("entries", slices.DeleteFunc(entries, func(e entry) bool { return kind != "" && e.Kind != kind })), err
}

func (c *call) listChats(ctx context.Context) (any, error) {
	entries, _, err := c.known(ctx)
	entries = slices.DeleteFunc(entries, func(e entry) bool { return e.Kind != kindGroup })
	slices.SortStableFunc(entries, func(a, b entry) int { return cmp.Compare(a.Parent.Chat, b.Parent.Chat) }) // threads last
	return c.page("chats", entries), err
}

func (c *call) listThreads(ctx context.Context) (any, error) {
	p, err := c.target(ctx)
	if err != nil {
		return nil, err
	}
	entries, l, err := c.known(ctx)
	return c.page("threads", slices.DeleteFunc(entries, func(e entry) bool { return !l.under(e, p.chat.ID) })), err
}

// space is the one that the call names, or else that of the turn's chat, which may be 0.
func (c *call) space(ctx context.Context) (int64, error) {
	written := c.params.text("space")
	if written == "" {
		return c.home.chat.Space, nil
	} else if c.confined() {
		return 0, errScope
	}
	l, err := c.list(ctx)
	if err != nil {
		return 0, err
	}
	var found []int64
	var all []string
	for _, space := range l.spaces {
		all = append(all, fmt.Sprintf("%d %.80q", space.GetId(), space.GetName()))
		if strings.TrimPrefix(written, "space:") == strconv.FormatInt(space.GetId(), 10) || strings.EqualFold(written, space.GetName()) {
			found = append(found, space.GetId())
		}
	}
	if len(found) != 1 {
		return 0, fmt.Errorf("%.80q is not exactly one of the bot's spaces, so use an id: [%s]", written, strings.Join(all[:min(len(all), maxLimit)], ", "))
	}
	return found[0], nil
}

package monitor

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"inline-bridge/inline/client"
	"inline-bridge/internal/clip"
	pb "inline-bridge/proto"
	"inline-bridge/state"
)

const (
	liveChats  = 256  // whose latest messages are kept in memory
	spareLines = 30   // beyond the limit, for those that come while a request waits
	lineBytes  = 2000 // of a message in the history; a quoted one is shown whole
)

// history keeps the latest messages of chats in which the agent is asked, so that their context costs no round trip.
type history struct {
	server client.Caller
	lineOf func(*pb.Message) state.Line

	mu    sync.Mutex
	chats *simplelru.LRU[int64, *tail]
}

// tail is the end of one chat, without holes.
type tail struct {
	lines   []state.Line // by id
	keep    int
	whole   bool           // it starts where the chat does
	touched map[int64]bool // while it is being fetched: ids of which the stream knows better
	origin  *origin
}

// origin is where a reply thread comes from.
type origin struct {
	parent int64
	anchor *state.Line
	before []state.Line
}

func newHistory(server client.Caller, lineOf func(*pb.Message) state.Line) *history {
	chats, _ := simplelru.NewLRU[int64, *tail](liveChats, nil) // fails only for a size below 1
	return &history{server: server, lineOf: lineOf, chats: chats}
}

func (h *history) apply(chat int64, u *pb.Update) {
	h.mu.Lock()
	defer h.mu.Unlock()
	m, deleted := cmp.Or(u.GetNewMessage().GetMessage(), u.GetEditMessage().GetMessage()), u.GetDeleteMessages().GetMessageIds()
	if deleted != nil || m.GetRev() > 0 {
		h.outdateOrigins(chat)
	}
	t, live := h.chats.Peek(chat)
	if !live {
		return
	}
	if m != nil && m.GetServiceMessage() == nil {
		t.touch(m.GetId())
		if _, has := t.find(m.GetId()); has || t.touched != nil ||
			u.GetNewMessage() != nil && (t.whole || len(t.lines) == 0 || m.GetId() > t.lines[0].MessageID) {
			t.put(shortened(h.lineOf(m)))
		}
	}
	for _, id := range deleted {
		t.touch(id)
		if i, has := t.find(id); has {
			t.lines = slices.Delete(t.lines, i, i+1)
		}
	}
}

// outdateOrigins keeps what was edited or deleted in a chat from living on in its threads' context.
func (h *history) outdateOrigins(parent int64) {
	for _, t := range h.chats.Values() {
		if t.origin != nil && t.origin.parent == parent {
			t.origin = nil
		}
	}
}

func (h *history) forget(chat int64) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.chats.Remove(chat)
}

func (t *tail) touch(id int64) {
	if t.touched != nil {
		t.touched[id] = true
	}
}

func (t *tail) find(id int64) (int, bool) {
	return slices.BinarySearchFunc(t.lines, id, func(l state.Line, id int64) int { return cmp.Compare(l.MessageID, id) })
}

func (t *tail) put(line state.Line) {
	if i, has := t.find(line.MessageID); has {
		t.lines[i] = line
	} else if t.lines = slices.Insert(t.lines, i, line); len(t.lines) > t.keep {
		t.lines, t.whole = slices.Delete(t.lines, 0, 1), false
	}
}

func shortened(line state.Line) state.Line {
	line.Body = clip.Marked(line.Body, lineBytes)
	return line
}

func (h *history) cached(chat, id int64) (state.Line, bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if t, live := h.chats.Peek(chat); live {
		if i, has := t.find(id); has {
			return t.lines[i], true
		}
	}
	return state.Line{}, false
}

// message gives one message whole, or nil if it is gone.
func (h *history) message(ctx context.Context, chat, id int64) (*state.Line, error) {
	if line, known := h.cached(chat, id); known && len(line.Body) <= lineBytes {
		return &line, nil
	}
	m, err := readMessage(ctx, h.server, chat, id)
	if m == nil {
		return nil, err
	}
	return new(h.lineOf(m)), nil
}

// readMessage gives nil for a message that is gone or out of the bot's reach.
func readMessage(ctx context.Context, server client.Caller, chat, id int64) (*pb.Message, error) {
	result, err := server.Call(ctx, &pb.GetMessagesInput{PeerId: pb.ChatPeer(chat), MessageIds: []int64{id}})
	if messages := result.GetGetMessages().GetMessages(); len(messages) > 0 {
		return messages[0], nil
	} else if client.Permanent(err) {
		err = nil
	}
	return nil, err
}

// before gives up to limit messages ahead of one, oldest first, and whether it had to ask the server.
func (h *history) before(ctx context.Context, chat, id int64, limit int) (lines []state.Line, asked bool, err error) {
	if limit == 0 {
		return nil, false, nil
	}
	h.mu.Lock()
	t, live := h.chats.Get(chat)
	if !live {
		t = &tail{keep: limit + spareLines, touched: map[int64]bool{}}
		h.chats.Add(chat, t)
	}
	h.mu.Unlock()
	if !live {
		if err := h.seed(ctx, chat, t); err != nil {
			h.forget(chat)
			return nil, true, err
		}
	}

	h.mu.Lock()
	end, _ := t.find(id)
	enough := t.touched == nil && (end >= limit || t.whole)
	lines = slices.Clone(t.lines[max(end-limit, 0):end])
	h.mu.Unlock()
	if enough {
		return lines, !live, nil
	}
	lines, _, err = h.read(ctx, chat, id, limit) // a request from deep in a backlog
	return lines, true, err
}

func (h *history) seed(ctx context.Context, chat int64, t *tail) error {
	lines, whole, err := h.read(ctx, chat, 0, t.keep)
	h.mu.Lock()
	defer h.mu.Unlock()
	t.whole = whole
	for _, line := range lines {
		if !t.touched[line.MessageID] {
			t.put(line)
		}
	}
	t.touched = nil
	return err
}

// read fetches the messages ahead of one, or the latest if that is 0, and says whether the chat has no older ones.
func (h *history) read(ctx context.Context, chat, before int64, limit int) (lines []state.Line, whole bool, err error) {
	input := &pb.GetChatHistoryInput{PeerId: pb.ChatPeer(chat), Limit: new(int32(limit))}
	if before != 0 {
		input.OffsetId = &before
	}
	result, err := h.server.Call(ctx, input)
	messages := result.GetGetChatHistory().GetMessages()
	for _, m := range slices.Backward(messages) {
		if m.GetServiceMessage() == nil {
			lines = append(lines, shortened(h.lineOf(m)))
		}
	}
	return lines, len(messages) < limit, err
}

// originOf gives a thread's anchor, if it has one, and up to limit messages ahead of that.
func (h *history) originOf(ctx context.Context, thread int64, limit int) (_ origin, asked bool, _ error) {
	h.mu.Lock()
	t, live := h.chats.Peek(thread)
	if live && t.origin != nil {
		defer h.mu.Unlock()
		return *t.origin, false, nil
	}
	h.mu.Unlock()

	result, err := h.server.Call(ctx, &pb.GetChatInput{PeerId: pb.ChatPeer(thread)})
	o := origin{parent: result.GetGetChat().GetChat().GetParentChatId()}
	if anchor := result.GetGetChat().GetAnchorMessage(); anchor != nil {
		if o.anchor = new(h.lineOf(anchor)); limit > 0 {
			o.before, err = h.parentHistory(ctx, thread, o.parent, anchor.GetId(), limit)
		}
	}
	if live && err == nil {
		h.mu.Lock()
		defer h.mu.Unlock()
		t.origin = &o
	}
	return o, true, err
}

// parentHistory gives nothing to a thread with members of its own, who may have no right to read the parent.
func (h *history) parentHistory(ctx context.Context, thread, parent, anchor int64, limit int) (lines []state.Line, err error) {
	result, err := h.server.Call(ctx, &pb.GetChatParticipantsInput{ChatId: thread})
	if err == nil && len(result.GetGetChatParticipants().GetParticipants()) == 0 {
		lines, _, err = h.read(ctx, parent, anchor, limit)
	}
	return lines, err
}

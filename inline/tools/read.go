package tools

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/dustin/go-humanize"

	"inline-bridge/inline/richtext"
	"inline-bridge/internal/clip"
	pb "inline-bridge/proto"
	"inline-bridge/state"
)

// Bounds of a result, in bytes of text.
const (
	maxLine = 2000 // of a message among others
	maxPage = 40_000
)

// line is a message as the model sees it.
type line struct {
	ID       string        `json:"id"`
	From     state.Address `json:"from"`
	Name     string        `json:"name,omitempty"`
	Own      bool          `json:"own,omitempty"`
	Date     time.Time     `json:"date"`
	Text     string        `json:"text,omitempty"`
	ReplyTo  int64         `json:"replyTo,omitempty,string"`
	ThreadID int64         `json:"threadId,omitempty,string"`
	File     string        `json:"file,omitempty"`
}

func (c *call) lineOf(m *pb.Message, name func(int64) entry, limit int) line {
	from := name(m.GetFromId())
	l := line{
		ID: idText(m.GetId()), From: from.ID, Name: cmp.Or(from.Name, from.Handle), Own: m.GetFromId() == c.bot, Date: time.Unix(m.GetDate(), 0).UTC(),
		Text: clip.Marked(richtext.ToMarkdown(m.GetMessage(), m.GetEntities().GetEntities()), limit), ReplyTo: m.GetReplyToMsgId(), ThreadID: m.GetReplies().GetChatId(),
	}
	if a := c.opts.Attachment(m); a != nil {
		l.File = clip.Marked(cmp.Or(a.Name, a.Kind), maxName)
	} else if m.GetMedia().GetNudge() != nil {
		l.Text = "[nudge] " + l.Text
	}
	return l
}

// show gives what the agent may see of messages, oldest first. If they are too long, it keeps those that come first in the list.
func (c *call) show(ctx context.Context, p place, messages []*pb.Message) (object, error) {
	sees, err := c.sight(ctx, p, messages)
	if err != nil {
		return nil, err
	}
	out, lines, name := object{"chat": p.to}, []line{}, c.namer(ctx)
	var hidden, size int
	for i, m := range messages {
		if size > maxPage {
			out["cut"] = fmt.Sprintf("%d more did not fit; go on with before or after", len(messages)-i)
			messages = messages[:i]
			break
		}
		switch {
		case m.GetServiceMessage() != nil:
		case sees(m):
			lines = append(lines, c.lineOf(m, name, maxLine))
			size += len(lines[len(lines)-1].Text)
		default:
			hidden++
		}
	}
	slices.SortFunc(lines, func(a, b line) int { return cmp.Or(len(a.ID)-len(b.ID), cmp.Compare(a.ID, b.ID)) })
	if out["messages"] = lines; hidden > 0 {
		out["hidden"] = fmt.Sprintf("%d left out: %s", hidden, whyHidden)
	}
	if len(messages) > 0 { // for paging, which must get past a page that is all hidden
		byID := func(a, b *pb.Message) int { return cmp.Compare(a.GetId(), b.GetId()) }
		out["oldest"], out["newest"] = idText(slices.MinFunc(messages, byID).GetId()), idText(slices.MaxFunc(messages, byID).GetId())
	}
	return out, nil
}

// history gives the messages ahead of one, or the latest if that is 0, newest first.
func (c *call) history(ctx context.Context, p place, before int64, limit int) ([]*pb.Message, error) {
	result, err := c.ask(ctx, &pb.GetChatHistoryInput{PeerId: p.peer(), OffsetId: given(before), Limit: new(int32(limit))})
	return result.GetGetChatHistory().GetMessages(), err
}

func (c *call) read(ctx context.Context) (any, error) {
	if c.params.text("messageId") != "" && c.params.text("before")+c.params.text("after")+c.params.text("around") == "" {
		m, err := c.visibleMessage(ctx)
		if err != nil {
			return nil, err
		}
		return object{"chat": m.in.to, "messages": []line{c.lineOf(m.Message, c.namer(ctx), maxPage)}}, nil
	}
	p, err := c.target(ctx)
	if err != nil {
		return nil, err
	}
	before, beforeErr := c.idIn(ctx, p, c.params.text("before"))
	after, afterErr := c.idIn(ctx, p, c.params.text("after"))
	around, aroundErr := c.idIn(ctx, p, c.params.text("around"))
	if err := cmp.Or(beforeErr, afterErr, aroundErr); err != nil {
		return nil, err
	}
	limit := c.params.limit(defaultLimit)
	if around != 0 {
		before, after = around+int64(limit/2)+1, 0
	}
	var messages []*pb.Message
	if after == 0 {
		messages, err = c.history(ctx, p, before, limit)
	} else {
		var result *pb.RpcResult
		result, err = c.ask(ctx, &pb.GetChatHistoryInput{
			PeerId: p.peer(), Mode: pb.GetChatHistoryMode_HISTORY_MODE_NEWER.Enum(), AfterId: &after, Limit: new(int32(limit)),
		})
		messages = slices.DeleteFunc(result.GetGetChatHistory().GetMessages(), func(m *pb.Message) bool { return before != 0 && m.GetId() >= before })
		slices.Reverse(messages)
	}
	if err != nil {
		return nil, err
	}
	return c.show(ctx, p, messages)
}

func (c *call) search(ctx context.Context) (any, error) {
	p, err := c.target(ctx)
	if err != nil {
		return nil, err
	}
	before, err := c.idIn(ctx, p, c.params.text("before"))
	if err != nil {
		return nil, err
	}
	result, err := c.ask(ctx, &pb.SearchMessagesInput{
		PeerId: p.peer(), Queries: []string{c.params.text("query")}, OffsetId: given(before), Limit: new(int32(c.params.limit(defaultLimit))),
	})
	if err != nil {
		return nil, err
	}
	return c.show(ctx, p, result.GetSearchMessages().GetMessages())
}

func (c *call) listPins(ctx context.Context) (any, error) {
	p, err := c.target(ctx)
	if err != nil {
		return nil, err
	}
	info, err := c.describe(ctx, p)
	var result *pb.RpcResult
	if ids := info.GetPinnedMessageIds(); len(ids) > 0 {
		result, err = c.ask(ctx, &pb.GetMessagesInput{PeerId: p.peer(), MessageIds: ids[:min(len(ids), maxLimit)]})
	}
	if err != nil {
		return nil, err
	}
	return c.show(ctx, p, result.GetGetMessages().GetMessages())
}

func (c *call) parentContext(ctx context.Context) (any, error) {
	thread, err := c.target(ctx)
	if err != nil {
		return nil, err
	}
	info, err := c.describe(ctx, thread)
	if err != nil {
		return nil, err
	} else if info.GetChat().GetParentChatId() == 0 {
		return nil, fmt.Errorf("%s is no thread, so it has no parent", thread.to)
	}
	parent, err := c.placeOf(state.Target{Chat: info.GetChat().GetParentChatId()})
	if err != nil {
		return nil, err
	}
	anchor := info.GetAnchorMessage()
	out, err := c.beforeAnchor(ctx, thread, parent, anchor.GetId())
	if err != nil || anchor == nil {
		return out, err
	}
	if err := c.mustSee(ctx, message{anchor, ref{in: parent, anchor: true, ours: thread.to == c.home.to}}); err != nil {
		out["anchor"] = err.Error()
	} else {
		out["anchor"] = c.lineOf(anchor, c.namer(ctx), maxPage)
	}
	return out, nil
}

// beforeAnchor gives a turn that cannot reach the parent only what led up to the thread, and that only if all in the
// thread can read the parent themselves.
func (c *call) beforeAnchor(ctx context.Context, thread, parent place, anchor int64) (object, error) {
	before, err := c.idIn(ctx, parent, c.params.text("before"))
	if err != nil {
		return nil, err
	}
	before = cmp.Or(before, anchor)
	if _, err := c.reach(ctx, parent.to.String()); errors.Is(err, errScope) {
		guests, err := c.participants(ctx, thread.chat.ID)
		if err != nil || len(guests) > 0 || anchor == 0 {
			return object{"withheld": "the parent's messages: this thread has members of its own, or hangs on no message"}, err
		}
		before = min(before, anchor)
	} else if err != nil {
		return nil, err
	}
	messages, err := c.history(ctx, parent, before, c.params.limit(defaultLimit))
	if err != nil {
		return nil, err
	}
	return c.show(ctx, parent, messages)
}

func (c *call) download(ctx context.Context) (any, error) {
	a, content, err := c.openFile(ctx, c.opts.MediaMax)
	if err != nil {
		return nil, err
	}
	c.result.File, c.result.FileName, c.result.FileMIME = content, a.Name, a.MIME
	return object{"kind": a.Kind, "name": clip.Marked(a.Name, maxName), "size": a.Size}, nil
}

// openFile begins to fetch the file of the call's message.
func (c *call) openFile(ctx context.Context, limit int64) (*state.Attachment, io.ReadCloser, error) {
	m, err := c.visibleMessage(ctx)
	if err != nil {
		return nil, nil, err
	}
	a := c.opts.Attachment(m.Message)
	if a == nil || a.URL == "" {
		return nil, nil, fmt.Errorf("message %d has no file", m.id)
	} else if a.Size > limit {
		return nil, nil, fmt.Errorf("the file has %s, and the limit is %s (see mediaMaxMb)", humanize.IBytes(uint64(a.Size)), humanize.IBytes(uint64(limit)))
	}
	content, err := c.opts.Server.Download(ctx, a.URL, limit)
	if err != nil {
		return nil, nil, fmt.Errorf("the file could not be fetched (%w)", err)
	}
	return a, content, nil
}

// translate fetches the messages first, since Inline would translate those of any chat for anyone.
func (c *call) translate(ctx context.Context) (any, error) {
	p, err := c.target(ctx)
	if err != nil {
		return nil, err
	}
	messages, err := c.listed(ctx, p)
	if err != nil {
		return nil, err
	}
	input := &pb.TranslateMessagesInput{PeerId: messages[0].in.peer(), Language: c.params.text("language")}
	for _, m := range messages {
		if m.in.to != messages[0].in.to {
			return nil, errors.New("those messages are in different chats; name those of one chat at a time")
		}
		input.MessageIds = append(input.MessageIds, m.id)
	}
	result, err := c.askWithin(ctx, longPatience, input)
	texts := map[string]string{}
	for _, t := range result.GetTranslateMessages().GetTranslations() {
		texts[idText(t.GetMessageId())] = clip.Marked(t.GetTranslation(), maxPage/len(messages))
	}
	return object{"translations": texts}, err
}

func (c *call) reactions(ctx context.Context) (any, error) {
	m, err := c.message(ctx)
	if err != nil {
		return nil, err
	}
	all, name, shown := m.GetReactions().GetReactions(), c.namer(ctx), []object{}
	for _, r := range all[:min(len(all), maxLimit)] {
		shown = append(shown, object{"emoji": clip.Marked(r.GetEmoji(), maxEmoji), "from": name(r.GetUserId())})
	}
	return object{"reactions": shown, "total": len(all)}, nil
}

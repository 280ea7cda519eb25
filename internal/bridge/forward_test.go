package bridge

import (
	"fmt"
	"testing"
	"time"

	"inline-bridge/inline/inlinetest"
	pb "inline-bridge/proto"
	"inline-bridge/state"
)

func TestAForwardIsPostedOnce(t *testing.T) {
	refused := &pb.RpcError{ErrorCode: pb.RpcError_INTERNAL_ERROR}
	for name, c := range map[string]struct {
		verdict inlinetest.Verdict
		kill    bool
	}{
		"link cut after it":            {verdict: inlinetest.Verdict{Cut: true}},
		"link cut before it":           {verdict: inlinetest.Verdict{Cut: true, Err: refused}},
		"answer lost":                  {verdict: inlinetest.Verdict{LoseResult: true}},
		"refused once":                 {verdict: inlinetest.Verdict{Err: refused}},
		"killed after it":              {verdict: inlinetest.Verdict{LoseResult: true}, kill: true},
		"killed before it":             {verdict: inlinetest.Verdict{LoseResult: true, Err: refused}, kill: true},
		"killed while Inline is at it": {verdict: inlinetest.Verdict{Delay: 25 * time.Second}, kill: true},
	} {
		t.Run(name, func(t *testing.T) {
			running(t, func(r *rig) {
				from, to := r.dm(r.bob), r.group()
				r.inline.Say(from, r.bot, "its own, which gets no header")
				r.inline.Say(r.inline.ReplyThread(to, r.inline.Say(to, r.alice, "anchor"), r.alice), r.alice, "elsewhere")
				r.inline.Delete(to, r.inline.Say(to, r.alice, "its id is reused"))
				r.settle()
				u := r.asOwner(to)
				for _, call := range []args{{"source": "@bob", "messageIds": []int{1}}, {"messageIds": []int{1, 1}}} {
					r.inline.OnNext(pb.Method_FORWARD_MESSAGES, 1, c.verdict)
					call["target"], u.call.Key = chatTarget(to), fmt.Sprint(call)
					u.does("inline_forward", call)
					r.chatter(to, 120)
					if c.kill {
						r.kill()
						r.start()
					}
					u.does("inline_forward", call)
					r.pass(2 * time.Minute)
				}
				r.wantPosts(to, "its own, which gets no header", "anchor", "anchor")
				r.wantDepths(state.Depths{})
			})
		})
	}
}

func TestAForwardDoesNotCopyWhatHasTakenItsOriginalsID(t *testing.T) {
	running(t, func(r *rig) {
		from, to := r.group(), r.group()
		r.inline.Say(from, r.alice, "stays")
		id := r.inline.Say(from, r.alice, "goes")
		r.settle()
		u := r.asOwner(from)
		r.inline.OnNext(pb.Method_SEND_MESSAGE, 1, inlinetest.Verdict{Delay: 20 * time.Second})
		u.does("inline_nudge", args{"target": to, "message": "ahead"}, "queued")
		u.does("inline_forward", args{"target": to, "messageIds": []int64{id, 1}}, "queued")
		r.inline.Delete(from, id)
		r.inline.Say(from, r.mallory, "hidden")
		r.pass(time.Minute)
		r.wantPostsLike(to, "ahead", "stays", "a forwarded message")
		r.wantDepths(state.Depths{Parked: 1})
	})
}

// forwardUnanswered has Inline post the copy of a message of the bot's, and keeps the daemon away until meanwhile is done.
func (r *rig) forwardUnanswered(meanwhile func(from, to int64)) (to int64) {
	from, to := r.dm(r.bob), r.group()
	r.inline.Say(from, r.bot, "own")
	r.settle()
	r.inline.OnNext(pb.Method_FORWARD_MESSAGES, 1, inlinetest.Verdict{LoseResult: true})
	r.asOwner(to).does("inline_forward", args{"source": "@bob", "target": chatTarget(to), "messageIds": 1})
	r.away(func() { meanwhile(from, to) })
	r.pass(2 * time.Minute)
	return to
}

func TestAnUnansweredForwardIsFoundWhateverBecomesOfItsOriginal(t *testing.T) {
	running(t, func(r *rig) {
		r.wantPosts(r.forwardUnanswered(func(from, _ int64) { r.inline.Delete(from, 1) }), "own")
		r.wantDepths(state.Depths{})
	})
}

func TestAForwardInDoubtIsParkedAsSuch(t *testing.T) {
	running(t, func(r *rig) {
		r.wantPostsLike(r.forwardUnanswered(func(_, to int64) { r.inline.Delete(to, 1) }), "can't tell whether")
		r.wantDepths(state.Depths{Parked: 1})
	})
	running(t, func(r *rig) {
		r.wantPostsLike(r.forwardUnanswered(func(_, to int64) {
			r.chatter(to, 3)
			r.inline.Prune(to, r.inline.Head(to)-1)
		}), "own", "can't tell whether")
	})
}

func TestAPartlyRefusedForwardSaysSo(t *testing.T) {
	running(t, func(r *rig) {
		chat := r.group()
		r.inline.Say(chat, r.alice, "first")
		r.inline.Say(chat, r.alice, "second")
		r.settle()
		r.inline.OnNext(pb.Method_FORWARD_MESSAGES, 1, inlinetest.Verdict{Err: &pb.RpcError{ErrorCode: pb.RpcError_BAD_REQUEST}})
		r.asMember(chat).does("inline_forward", args{"target": chatTarget(chat), "messageIds": []int{1, 2}}, "partly posted", `"messageIds":[3]`)
	})
}

package send

import (
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"inline-bridge/inline/inlinetest"
	pb "inline-bridge/proto"
	"inline-bridge/state"
)

func (r *rig) address() state.Address { return state.Address{User: r.alice.ID} }

func (r *rig) draft(text string) {
	r.sender.Draft(r.address(), 0, text)
	time.Sleep(2 * time.Second)
}

func (r *rig) offer(reply state.Reply) {
	reply.Key, reply.To = fmt.Sprint(time.Now(), reply.Text), r.address().String()
	r.want(r.store.Update(func(tx *state.Tx) { r.sender.Queue(tx, reply) }), nil)
}

func (r *rig) answer(text string) {
	r.offer(state.Reply{Text: text, Agent: true})
	time.Sleep(5 * time.Minute)
}

func (r *rig) restart() {
	r.stop()
	r.startSender()
}

// tap lists every text that is sent or edited in from now on.
func (r *rig) tap(judge func(inlinetest.Call) inlinetest.Verdict) func() []string {
	var mu sync.Mutex
	var texts []string
	r.Intercept(func(c inlinetest.Call) (v inlinetest.Verdict) {
		mu.Lock()
		defer mu.Unlock()
		if text := c.GetSendMessage().GetMessage() + c.GetEditMessage().GetText(); text != "" {
			texts = append(texts, text)
		}
		if judge != nil {
			v = judge(c)
		}
		return v
	})
	return func() []string {
		mu.Lock()
		defer mu.Unlock()
		return texts
	}
}

func TestDraftBecomesTheAnswer(t *testing.T) {
	withSender(t, func(r *rig) {
		r.say("before")
		r.sender.Draft(state.Address{Chat: r.dm}, 0, "**one**")
		time.Sleep(2 * time.Second)
		r.want(r.sender.OpenDrafts(), []state.Address{r.address()})
		r.want(r.Messages(r.dm)[1].Entities[0].GetType(), pb.MessageEntity_TYPE_BOLD)
		r.draft("one two")
		r.want([]any{r.Messages(r.dm)[1].Text, r.Messages(r.dm)[1].Entities[0].GetLength()}, "[one two 0]")
		long := strings.Repeat("word ", 60) + "end"
		r.answer(long)
		r.want(strings.Join(r.Texts(r.dm, r.bot), ""), "before"+long)
		r.want([]any{r.Count(r.dm, r.bot), r.Messages(r.dm)[1].Rev, r.sender.OpenDrafts(), r.sender.Idle()}, "[3 2 [] true]")
	})
}

func TestSilenceMarkerNeverShows(t *testing.T) {
	withSender(t, func(r *rig) {
		for _, text := range []string{"N", "NO", "NO_REPLY"} {
			r.draft(text)
		}
		r.answer("NO_REPLY")
		r.want(r.Calls(pb.Method_SEND_MESSAGE), 0)
		r.draft("No")
		r.answer("No")
		r.want(r.Texts(r.dm, r.bot), "[No]")
	})
}

func TestReasoningNeverShows(t *testing.T) {
	const answer = "<think>secret</think>42"
	withSender(t, func(r *rig) {
		sent := r.tap(nil)
		for i := range len(answer) - 1 {
			r.draft(answer[:i])
		}
		r.draft(answer)
		r.answer(answer)
		r.offer(state.Reply{Text: answer, Agent: true, File: r.stash("a.txt", "a")})
		time.Sleep(time.Second)
		r.Down()
		r.answer(answer)
		r.restart()
		r.Up()
		time.Sleep(time.Minute)
		r.want(r.Texts(r.dm, r.bot), "[42 42 42]")
		r.want(strings.ReplaceAll(strings.Join(sent(), ""), "42", ""), "")
	})
}

func TestStaleDraftsAreSkipped(t *testing.T) {
	for _, throttle := range []inlinetest.Verdict{{}, {Delay: 2 * time.Second}, {Err: inlinetest.RPCError(pb.RpcError_RATE_LIMIT)}} {
		withSender(t, func(r *rig) {
			began := time.Now()
			sent := r.tap(func(c inlinetest.Call) (v inlinetest.Verdict) {
				if c.GetEditMessage() != nil && time.Since(began) < 20*time.Second {
					return throttle
				}
				return v
			})
			var text string
			for i := range 2000 {
				text = fmt.Sprint("step ", i)
				r.sender.Draft(r.address(), 0, text)
				time.Sleep(2400 * time.Microsecond)
			}
			before := len(sent())
			r.want(r.Calls(pb.Method_EDIT_MESSAGE) <= 5 && before > 2, true)
			r.answer("whole")
			r.want(strings.ReplaceAll(strings.Join(sent()[before:], ""), "whole", ""), "")
			r.want(r.Texts(r.dm, r.bot), "[whole]")
		})
	}
}

// Each call in turn takes effect without an answer, and the daemon restarts there.
func TestDraftSurvivesACrashAtEveryCall(t *testing.T) {
	for ending, want := range map[string]string{"answer": "[whole]", "refused edit": "[whole]", "nothing": "[]"} {
		for crashAt := range 14 {
			withSender(t, func(r *rig) {
				calls, crashed := 0, make(chan struct{}, 1)
				r.tap(func(c inlinetest.Call) (v inlinetest.Verdict) {
					if ending == "refused edit" && c.GetEditMessage() != nil {
						v.Err = inlinetest.RPCError(pb.RpcError_BAD_REQUEST)
					}
					if calls++; calls == crashAt+1 {
						v.LoseResult = true
						crashed <- struct{}{}
					}
					return v
				})
				for _, step := range []func(){
					func() { r.draft("wh") }, func() { r.draft("who") },
					func() {
						if ending == "nothing" {
							r.offer(state.Reply{EndsDraft: true})
						} else {
							r.offer(state.Reply{Text: "whole", Agent: true})
						}
					},
				} {
					step()
					if time.Sleep(5 * time.Second); len(crashed) > 0 {
						<-crashed
						r.restart()
					}
				}
				time.Sleep(time.Minute)
				r.want([]any{ending, crashAt, r.Texts(r.dm, r.bot), r.sender.OpenDrafts(), r.sender.Idle()}, []any{ending, crashAt, want, "[]", true})
			})
		}
	}
}

func TestAReusedIDIsLeftAlone(t *testing.T) {
	for method, reply := range map[pb.Method]state.Reply{
		pb.Method_EDIT_MESSAGE: {Text: "whole", Agent: true}, pb.Method_DELETE_MESSAGES: {EndsDraft: true},
	} {
		for _, byBot := range []bool{false, true} {
			withSender(t, func(r *rig) {
				r.draft("wh")
				r.OnNext(method, 1, inlinetest.Verdict{LoseResult: true})
				r.offer(reply)
				time.Sleep(time.Second)
				r.Down()
				if len(r.Messages(r.dm)) > 0 {
					r.Delete(r.dm, 1)
				}
				r.want(r.Say(r.dm, map[bool]inlinetest.User{false: r.alice, true: r.bot}[byBot], "other"), 1)
				time.Sleep(time.Minute)
				r.Up()
				time.Sleep(5 * time.Minute)
				r.want(strings.Join(r.Texts(r.dm, inlinetest.User{}), ""), "other"+reply.Text)
			})
		}
	}
}

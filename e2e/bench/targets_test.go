//go:build e2e

package bench

import (
	"encoding/json"
	"fmt"
	"testing"
	"time"

	"inline-bridge/inline/inlinetest"
	"inline-bridge/internal/control"
	pb "inline-bridge/proto"
)

func BenchmarkIdleMemory(b *testing.B) {
	w := newWorld(b, nil)
	chats := w.groups(50)
	daemon := w.daemon()
	w.answered(chats[0])
	time.Sleep(12 * time.Second)
	report(b, map[string]float64{"MiB": mib(daemon.RSS(b))})
}

func BenchmarkPeakMemory(b *testing.B) {
	for _, size := range []struct{ chats, updates int }{{50, 100_000}, {50, 1_000_000}, {5000, 100_000}, {5000, 1_000_000}} {
		b.Run(fmt.Sprintf("%d updates in %d chats", size.updates, size.chats), func(b *testing.B) {
			w := newWorld(b, nil)
			chats := w.groups(size.chats)
			w.catchUp()
			w.fill(chats, size.updates/size.chats)
			report(b, map[string]float64{"MiB": mib(w.daemon().PeakRSS(b))})
		})
	}
}

// BenchmarkPeakMemoryOfRequests has a backlog in which every update is a request, and is answered.
func BenchmarkPeakMemoryOfRequests(b *testing.B) {
	for _, requests := range []int{10_000, 100_000} {
		b.Run(fmt.Sprint(requests), func(b *testing.B) {
			w := newWorld(b, nil)
			chats := w.groups(50)
			w.catchUp()
			for i := range requests {
				w.Say(chats[i%len(chats)], w.alice, w.Bot.Mention()+" "+chatter)
			}
			report(b, map[string]float64{"MiB": mib(w.daemon().PeakRSS(b))})
			for _, chat := range chats {
				w.wantAnswers(chat, requests/len(chats))
			}
		})
	}
}

// BenchmarkCatchUp times the catchup command, from its start to its exit, beside a pager that stores nothing.
func BenchmarkCatchUp(b *testing.B) {
	for _, size := range []struct {
		chats, each int
		latency     time.Duration
	}{{1, 2000, roundTrip}, {50, 100, roundTrip}} {
		b.Run(fmt.Sprintf("%d chats %d deep", size.chats, size.each), func(b *testing.B) {
			w := newWorld(b, nil)
			chats := w.groups(size.chats)
			w.catchUp()
			w.SetFaults(inlinetest.Faults{Latency: size.latency})
			var pager []time.Duration
			var inFlight int
			ours := times(repeats, func() time.Duration {
				from := map[int64]int64{}
				for _, chat := range chats {
					from[chat] = w.Head(chat)
				}
				w.fill(chats, size.each)
				pager = append(pager, w.pageThrough(from))
				w.ResetCalls()
				defer func() { inFlight = max(inFlight, w.PeakInFlight(pb.Method_GET_UPDATES)) }()
				return timed(func() {
					if tally := w.catchUp(); tally.Updates != size.chats*size.each {
						b.Errorf("%+v", tally)
					}
				})
			})
			report(b, map[string]float64{"ms": median(ours), "pager-ms": median(pager), "x-pager": median(ours) / median(pager), "in-flight": float64(inFlight)})
		})
	}
}

// BenchmarkCPU counts the daemon's start in with its catch-up.
func BenchmarkCPU(b *testing.B) {
	w := newWorld(b, nil)
	chats := w.groups(50)
	w.catchUp()
	catchUp := times(repeats, func() time.Duration {
		w.fill(chats, 100)
		daemon := w.daemon()
		defer w.stop(daemon)
		return daemon.CPU(b)
	})
	daemon := w.daemon()
	live := times(7, func() time.Duration {
		before := daemon.CPU(b)
		w.pushSlowly(chats)
		return daemon.CPU(b) - before
	})
	var status control.Status
	if w.check(json.Unmarshal([]byte(w.Run(b, "status", "--json")), &status)); status.Totals.Updates != 7000 {
		b.Errorf("the daemon took %d of the pushes", status.Totals.Updates)
	}
	report(b, map[string]float64{"catch-up-ms": median(catchUp), "ms/1000-pushes": median(live)})
}

// pushSlowly sends 1,000 messages that wake nobody, at about 300 a second.
func (w *world) pushSlowly(chats []int64) {
	for i := range 1000 {
		w.Say(chats[i%len(chats)], w.alice, chatter)
		time.Sleep(3 * time.Millisecond)
	}
}

// BenchmarkEcho has as its floor the two commits that the promise needs: the request, and then its answer.
func BenchmarkEcho(b *testing.B) {
	w := newWorld(b, nil)
	dm := w.DM(w.alice, w.Bot)
	w.daemon()
	w.answered(dm)
	ours := times(1000, func() time.Duration {
		time.Sleep(3 * time.Millisecond)
		return w.answered(dm)
	})
	commit := w.committer()
	floor := median(times(500, func() time.Duration {
		time.Sleep(3 * time.Millisecond)
		return timed(func() { commit(); commit() })
	}))
	report(b, map[string]float64{"median-ms": median(ours), "p99-ms": percentile(ours, 99), "floor-ms": floor})
}

func BenchmarkLiveDuringCatchUp(b *testing.B) {
	w := newWorld(b, nil)
	chats, dm := w.groups(50), w.DM(w.alice, w.Bot)
	daemon := w.daemon()
	w.SetFaults(inlinetest.Faults{Latency: roundTrip})
	w.answered(dm)
	idle := times(10, func() time.Duration { return w.answered(dm) })
	w.stop(daemon)

	w.fill(chats, 2000)
	w.ResetCalls()
	w.launch("echo")
	pages := func() int { return w.Calls(pb.Method_GET_UPDATES) }
	w.check(w.Wait(b.Context(), func() bool { return pages() > 10 }))
	var busy []time.Duration
	for pages() < 2000 {
		busy = append(busy, w.answered(dm))
	}
	report(b, map[string]float64{"idle-ms": median(idle), "busy-ms": median(busy), "worst-ms": percentile(busy, 99)})
}

// BenchmarkStart times a start until all chats are known to be quiet. The floor is a login and one question about them.
func BenchmarkStart(b *testing.B) {
	w := newWorld(b, nil)
	w.groups(1000)
	w.catchUp()
	w.SetFaults(inlinetest.Faults{Latency: roundTrip})
	floor := times(repeats, func() time.Duration { return w.pageThrough(nil) })
	ours := times(repeats, func() time.Duration { return timed(func() { w.catchUp() }) })
	report(b, map[string]float64{"ms": median(ours), "floor-ms": median(floor), "x": median(ours) / median(floor)})
}

// BenchmarkOpenClawTurn alternates turns through the daemon with turns offered straight to the plugin.
func BenchmarkOpenClawTurn(b *testing.B) {
	w := newWorld(b, object{"dmHistoryLimit": 0}) // so that both kinds of turn have the same prompt
	w.Run(b, "plugin", "install", "--yes")
	w.Home.StartGateway(b)
	dm, turn := w.DM(w.alice, w.Bot), 0
	next := func() string {
		turn++
		time.Sleep(300 * time.Millisecond) // OpenClaw tidies up after an answer
		return "%%" + fmt.Sprint("turn", turn)
	}
	var ours, straight []time.Duration
	var calls int
	for round := range 11 {
		daemon := w.Start(b)
		through := func() time.Duration {
			n, text := w.Count(dm, w.Bot), next()
			return timed(func() {
				w.Say(dm, w.alice, text)
				w.check(w.Wait(b.Context(), func() bool { return w.Count(dm, w.Bot) > n }))
			})
		}
		through()
		w.ResetCalls()
		a := times(8, through)
		calls += w.Calls(inlinetest.AnyMethod) - w.Calls(pb.Method_SEND_MESSAGE) - w.Calls(pb.Method_SEND_COMPOSE_ACTION)
		w.catchUp()
		w.stop(daemon)

		plugin := w.attach(dm)
		plugin.turn(next())
		c := times(8, func() time.Duration { return plugin.turn(next()) })
		plugin.close()
		if round > 0 { // the first warms OpenClaw up
			ours, straight = append(ours, a...), append(straight, c...)
		}
	}
	report(b, map[string]float64{
		"ms": median(ours), "straight-ms": median(straight), "%added": 100 * (median(ours)/median(straight) - 1), "other-calls": float64(calls),
	})
}

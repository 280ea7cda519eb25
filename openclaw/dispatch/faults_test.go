package dispatch_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"inline-bridge/openclaw/dispatch"
	"inline-bridge/openclaw/plugintest"
	"inline-bridge/openclaw/protocol"
)

func TestOutagesAreWaitedOut(t *testing.T) {
	for name, fault := range map[string]func(*plugintest.Gateway){
		"crash": (*plugintest.Gateway).Crash, "drain": (*plugintest.Gateway).Drain, "hang": (*plugintest.Gateway).Hang,
	} {
		t.Run(name, func(t *testing.T) {
			run(t, plugintest.Options{}, func(r *rig) {
				r.say(alice, "5s a", "b", "c")
				fault(r.gateway)
				r.say(alice, "d")
				r.wait(time.Hour)
				r.same("idle", r.Idle(), false)
				r.gateway.Start()
				r.settle()
				r.wantPosts(alice, "re: 5s a", "re: b", "re: c", "re: d")
			})
		})
	}
}

func TestANewDaemonFollowsTheTurnsOfTheLast(t *testing.T) {
	run(t, plugintest.Options{}, func(r *rig) {
		r.say(alice, "hang", "b")
		r.kill(func() { r.wait(turnTimeout - time.Minute) })
		r.start()
		r.same("idle, typing", []bool{r.Idle(), r.isTyping(alice)}, []bool{false, true})
		r.wait(time.Minute + time.Second)
		r.wantPosts(alice, notice, "re: b")
		r.same("parked", r.parked()[0].Inbound.Body, "hang")
		r.settle()
	})
}

func TestOnlyTheMarkerStopsASecondRun(t *testing.T) {
	for noMarkers, want := range map[bool][]string{false: {"5s a", "b"}, true: {"5s a", "b", "b"}} {
		run(t, plugintest.Options{NoMarkers: noMarkers}, func(r *rig) {
			r.say(alice, "5s a", "b")
			r.kill(func() { r.wait(time.Minute) })
			r.gateway.Crash()
			r.gateway.Start()
			r.start()
			r.settle()
			r.wantRan(want...)
		})
	}
}

func TestOrphanMarkersGoAndTakeNoRecordWithThem(t *testing.T) {
	run(t, plugintest.Options{}, func(r *rig) {
		r.gateway.Crash()
		in := r.say(alice, "a")[0]
		r.gateway.Mark(fmt.Sprintf("%d/%d/another-key", in.Chat, in.ID))
		r.gateway.Mark("nonsense")
		r.gateway.Start()
		r.settle()
		r.wantRan("a")
	})
}

func TestBadFramesLoseNothing(t *testing.T) {
	for _, frame := range []string{
		"not json", "[]", "null", `{"turn":7}`, `{"turn":{}}`, `{"id":99,"result":1}`, `{"news":{}}`, `{"delivery":{}}`,
		`{"delivery":{"name":"x","key":"x","to":7}}`, `{"turn":{"id":"101/2/2-k","state":"unheard-of"}}`,
		`{"turn":{"id":"5/5/k","state":"deferred","record":"{"}}`, strings.Repeat("[", 20_000), strings.Repeat("x", protocol.MaxLine),
	} {
		run(t, plugintest.Options{}, func(r *rig) {
			r.say(alice, "5s a", "b")
			r.gateway.SendRaw([]byte(frame + "\n"))
			r.settle()
			r.wantPosts(alice, "re: 5s a", "re: b")
		})
	}
}

func TestTheLinkNamesWhyItIsDown(t *testing.T) {
	for _, c := range []struct {
		cause  error
		wayOut string
		opts   plugintest.Options
		fault  func(r *rig)
	}{
		{cause: dispatch.ErrVersion, wayOut: "inline-bridge plugin install", opts: plugintest.Options{Version: 99}, fault: func(*rig) {}},
		{cause: dispatch.ErrNotListening, wayOut: "start it again", fault: func(r *rig) { r.gateway.Crash() }},
		{cause: dispatch.ErrHung, wayOut: "40s", fault: func(r *rig) { r.gateway.Hang() }},
		{cause: dispatch.ErrNoSocket, wayOut: "start OpenClaw's gateway", fault: func(r *rig) {
			r.kill(func() {})
			r.agent = dispatch.Plugin(dispatch.PluginOptions{Dial: func(context.Context) (net.Conn, error) { return nil, syscall.ENOENT }})
			r.start()
		}},
		{cause: dispatch.ErrBusy, wayOut: "stop one", fault: func(r *rig) {
			r.kill(func() {})
			rival, err := r.gateway.Dial(r.Context())
			r.check(err)
			_, err = rival.Write([]byte(`{"method":"hello","params":{"version":1,"account":"default"}}` + "\n"))
			r.check(err)
			r.wait(0)
			r.start()
		}},
	} {
		run(t, c.opts, func(r *rig) {
			c.fault(r)
			r.wait(time.Minute)
			if up, _, err := r.Link(); up || r.Idle() || !errors.Is(err, c.cause) || !strings.Contains(err.Error(), c.wayOut) {
				r.Errorf("up %v, idle %v, %v; want %v and %q", up, r.Idle(), err, c.cause, c.wayOut)
			}
		})
	}
}

func TestAQuietLinkStaysUp(t *testing.T) {
	run(t, plugintest.Options{}, func(r *rig) {
		began := time.Now()
		r.wait(time.Hour)
		up, since, err := r.Link()
		r.same("link", []any{up, since, err}, []any{true, began, nil})
	})
}

func TestAFailedStoreEndsRun(t *testing.T) {
	run(t, plugintest.Options{}, func(r *rig) {
		r.locked(func() { r.diskError = syscall.ENOSPC })
		r.gateway.Send(protocol.Delivery{To: "chat:7", Text: "kept"})
		r.wait(time.Second)
		if err := r.stop(); !errors.Is(err, syscall.ENOSPC) {
			r.Errorf("Run returned %v", err)
		}
		r.diskError = nil
		r.start()
		r.settle()
		r.wantPosts(group, "kept")
	})
}

func TestEachRequestRunsOnceAndInOrderUnderRandomFaults(t *testing.T) {
	for seed := range uint64(40) {
		t.Run(fmt.Sprint("seed", seed), func(t *testing.T) {
			run(t, plugintest.Options{QueueCap: 4, OneSession: seed%2 == 0}, func(r *rig) {
				random := rand.New(rand.NewPCG(seed, 0))
				pause := func() { r.wait(time.Duration(random.IntN(3000)) * time.Millisecond) }
				want := map[int64][]string{}
				for i := range 60 {
					chat, body := []int64{alice, bob, group}[random.IntN(3)], fmt.Sprintf("%dms %d", random.IntN(4000), i)
					r.say(chat, body)
					want[chat] = append(want[chat], "re: "+body)
					switch random.IntN(12) {
					case 0:
						r.kill(pause)
						r.start()
					case 1:
						r.gateway.Cut()
					case 2:
						r.gateway.Drain()
						pause()
						fallthrough
					case 3:
						r.gateway.Crash()
						pause()
						r.gateway.Start()
					case 4, 5, 6:
						pause()
					}
				}
				r.settle()
				r.wait(time.Minute) // for a turn that OpenClaw resumed by itself
				for chat, answers := range want {
					r.wantPosts(chat, answers...)
				}
				r.same("distinct turns", len(slices.Compact(slices.Sorted(slices.Values(r.ran())))), len(r.ran()))
			})
		})
	}
}

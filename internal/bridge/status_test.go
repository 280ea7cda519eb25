package bridge

import (
	"slices"
	"testing"
	"time"

	"inline-bridge/inline/inlinetest"
	pb "inline-bridge/proto"
)

func TestStatusNamesEachReasonWhyNothingFlows(t *testing.T) {
	refuse := func(method pb.Method, code pb.RpcError_Code) func(*rig) {
		return func(r *rig) { r.inline.FailNext(method, 1_000_000, code) }
	}
	causes := map[string]struct {
		strike func(*rig)
		want   []string
	}{
		"none":             {func(*rig) {}, nil},
		"Inline down":      {func(r *rig) { r.inline.Down() }, []string{"inline-down"}},
		"Inline hangs":     {func(r *rig) { r.inline.Hang() }, []string{"inline-down"}},
		"database down":    {func(r *rig) { r.inline.Intercept(failEverything) }, []string{"inline-down"}},
		"OpenClaw down":    {func(r *rig) { r.claw.Crash() }, []string{"openclaw-down"}},
		"OpenClaw hangs":   {func(r *rig) { r.claw.Hang() }, []string{"openclaw-down"}},
		"fetches fail":     {refuse(pb.Method_GET_UPDATES, pb.RpcError_INTERNAL_ERROR), []string{"fetch-failing"}},
		"checks throttled": {refuse(pb.Method_GET_UPDATES_STATE, pb.RpcError_RATE_LIMIT), []string{"check-overdue"}},
		"sends throttled":  {refuse(pb.Method_SEND_MESSAGE, pb.RpcError_RATE_LIMIT), []string{"outbox-slow"}},
	}
	for name, cause := range causes {
		t.Run(name, func(t *testing.T) {
			running(t, func(r *rig) {
				cause.strike(r)
				r.inline.Say(r.dm(r.alice), r.alice, "hello")
				r.pass(4*time.Minute + 20*time.Second)
				status, err := r.daemon.status()
				var got []string
				for _, problem := range status.Problems {
					got = append(got, problem.Code)
				}
				if err != nil || !slices.Equal(got, cause.want) {
					t.Errorf("problems %q (%v), want %q", got, err, cause.want)
				}
				if err := r.daemon.alive(); err != nil {
					t.Errorf("an outage would trip the watchdog: %v", err)
				}
			})
		})
	}
}

func failEverything(inlinetest.Call) inlinetest.Verdict {
	return inlinetest.Verdict{Err: inlinetest.RPCError(pb.RpcError_INTERNAL_ERROR)}
}

package doctor

import (
	"context"
	"errors"
	"fmt"
	"time"

	"inline-bridge/internal/bridge"
	"inline-bridge/openclaw/gateway"
)

const modelWait = 2 * time.Minute

// Ask adds a turn of the agent that goes past Inline, the daemon and the plugin, to tell a broken model from a broken bridge.
func (r *Report) Ask(ctx context.Context, opts bridge.Options, configPath string) {
	ctx, cancel := context.WithTimeout(ctx, modelWait)
	defer cancel()
	for _, f := range (check{run: checkModel, needsSettings: true}).on(newSubject(ctx, opts, configPath)) {
		f.Check = "model"
		r.Findings = append(r.Findings, f)
	}
	r.OK = r.Count(Fail) == 0
}

func checkModel(s *subject) []Finding {
	const fix = "the fault is not in the bridge: see `openclaw models status` and `openclaw logs`"
	began := time.Now()
	endpoint, err := bridge.Gateway(s.configured())
	if err == nil {
		_, err = gateway.Ask(s.ctx, endpoint, gateway.Question{Text: "This is a connection test. Reply with the word OK.", Session: "doctor"}, func(string) {})
	}
	switch {
	case err == nil:
		return passed("model-ok", "the agent answered in %s", time.Since(began).Round(100*time.Millisecond))
	case errors.Is(err, gateway.ErrRunFailed):
		return failed("model-failing", err.Error(), fix)
	case errors.Is(err, context.DeadlineExceeded):
		return failed("model-slow", fmt.Sprint("the agent did not answer within ", modelWait), fix)
	}
	return failed("gateway-unusable", "the agent could not be asked", err.Error())
}

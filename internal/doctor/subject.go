package doctor

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"sync"
	"time"

	"inline-bridge/internal/bridge"
	"inline-bridge/internal/config"
	"inline-bridge/internal/control"
	"inline-bridge/openclaw/dispatch"
	"inline-bridge/openclaw/protocol"
	"inline-bridge/state"
)

// answerWait is how long Inline and the plugin have to answer.
const answerWait = 5 * time.Second

// subject is the account under examination. Each fact is found once, by the first check that wants it.
type subject struct {
	ctx        context.Context
	opts       bridge.Options // with the account's id, but not its settings
	configPath string

	settings  func() (*config.Account, error)
	stateFile func() (fs.FileInfo, error)
	status    func() control.Status
	// These need the settings.
	login  func() (bridge.Login, error)
	plugin func() (protocol.Status, error)
}

func newSubject(ctx context.Context, opts bridge.Options, configPath string) *subject {
	s := &subject{ctx: ctx, opts: opts, configPath: configPath}
	s.settings = sync.OnceValues(func() (*config.Account, error) {
		return config.Load(config.Options{Path: configPath, Account: opts.Account.ID})
	})
	s.stateFile = sync.OnceValues(func() (fs.FileInfo, error) { return os.Stat(s.statePath()) })
	s.status = sync.OnceValue(func() control.Status {
		_, _ = s.stateFile() // first, since opening the file resets its mode
		return bridge.Status(ctx, opts)
	})
	s.login = sync.OnceValues(func() (bridge.Login, error) {
		return bridge.Probe(ctx, s.configured(), answerWait)
	})
	s.plugin = sync.OnceValues(func() (protocol.Status, error) {
		ctx, cancel := context.WithTimeout(ctx, answerWait)
		defer cancel()
		return dispatch.Probe(ctx, bridge.PluginOptions(s.configured(), nil))
	})
	return s
}

// account is nil if the settings cannot be read.
func (s *subject) account() *config.Account {
	account, _ := s.settings()
	return account
}

// configured is opts with the account's settings.
func (s *subject) configured() bridge.Options {
	opts := s.opts
	opts.Account = s.account()
	return opts
}

func (s *subject) statePath() string { return state.Path(s.opts.StateDir, s.opts.Account.ID) }

func (s *subject) problem(code string) (control.Problem, bool) {
	problems := s.status().Problems
	if i := slices.IndexFunc(problems, func(p control.Problem) bool { return p.Code == code }); i >= 0 {
		return problems[i], true
	}
	return control.Problem{}, false
}

// openClawFile reads OpenClaw's own file, which need not be the one with our settings. Each caller gets its own reader.
func (s *subject) openClawFile() (*config.Written, error) {
	if url := s.account().Gateway.URL; url != "" {
		return nil, fmt.Errorf("it is on the host of %s: check there that those whom you admit cannot have the agent run shell commands", url)
	}
	if file, err := config.ReadWritten(s.configPath); err != nil || file.OpenClaws {
		return file, err
	}
	return config.ReadWritten("")
}

// at follows keys through decoded JSON.
func at(value any, keys ...string) any {
	for _, key := range keys {
		value = object(value)[key]
	}
	return value
}

func object(value any) map[string]any {
	members, _ := value.(map[string]any)
	return members
}

func list(value any) []any {
	items, _ := value.([]any)
	return items
}

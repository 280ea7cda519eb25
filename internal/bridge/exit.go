package bridge

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"time"

	"inline-bridge/state"
)

// exit is why the daemon last ended. It has a file of its own, since the state file may be the cause.
type exit struct {
	At    time.Time `json:"at"`
	Error string    `json:"error,omitempty"`
}

func exitPath(opts Options) string { return filepath.Join(opts.StateDir, opts.Account.ID+".exit") }

// NoteExit keeps why the daemon ended, or could not start, for status. It is best effort: the error is also on
// standard error. A refused second daemon has nothing to say of the first.
func NoteExit(opts Options, cause error) {
	if errors.Is(cause, state.ErrLocked) {
		return
	}
	last := exit{At: time.Now()}
	if cause != nil {
		last.Error = cause.Error()
	}
	if text, err := json.Marshal(last); err == nil && os.MkdirAll(opts.StateDir, 0o700) == nil {
		_ = os.WriteFile(exitPath(opts), text, 0o600)
	}
}

func forgetExit(opts Options) { _ = os.Remove(exitPath(opts)) }

func readExit(opts Options) (last exit) {
	if text, err := os.ReadFile(exitPath(opts)); err == nil {
		_ = json.Unmarshal(text, &last)
	}
	return last
}

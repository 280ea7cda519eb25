//go:build e2e

package harness

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"inline-bridge/inline/inlinetest"
)

// Inline is a simulated Inline server with one bot.
type Inline struct {
	*inlinetest.Server
	Bot inlinetest.User
}

// NewInline starts a server on loopback.
func NewInline(t testing.TB) Inline {
	server := inlinetest.New(inlinetest.Options{})
	t.Cleanup(server.Close)
	return Inline{Server: server, Bot: server.AddBot("clawbot")}
}

// Await waits for the bot's first message in a chat that holds the text.
func (i Inline) Await(t testing.TB, chat int64, text string) inlinetest.Message {
	t.Helper()
	var found []inlinetest.Message
	defer func() {
		if len(found) == 0 {
			t.Logf("the chat holds %q", i.Texts(chat, inlinetest.User{}))
		}
	}()
	Eventually(t, fmt.Sprintf("%q in chat %d", text, chat), func() bool {
		found = i.Posts(chat, text)
		return len(found) > 0
	})
	return found[0]
}

// Posts lists the bot's messages in a chat that hold the text.
func (i Inline) Posts(chat int64, text string) []inlinetest.Message {
	return slices.DeleteFunc(i.MessagesFrom(chat, i.Bot), func(m inlinetest.Message) bool { return !strings.Contains(m.Text, text) })
}

// Bridge runs the built binary in a home.
type Bridge struct {
	Home  *Home
	Flags []string // such as --config and --account; without them it uses the home's default files
}

// Run runs a command that has to succeed, and gives what it printed.
func (b Bridge) Run(t testing.TB, command ...string) string {
	t.Helper()
	return b.Home.Run(t, Binary(t), slices.Concat(command, b.Flags)...)
}

// Start starts the daemon, and waits until it has caught up with Inline and OpenClaw. What is said from then on is answered.
func (b Bridge) Start(t testing.TB) *Process {
	t.Helper()
	daemon := b.Attach(t)
	b.Run(t, "catchup")
	return daemon
}

// Attach starts the daemon and waits until it has reached OpenClaw, though turns may still run.
func (b Bridge) Attach(t testing.TB) *Process {
	t.Helper()
	daemon := b.Launch(t)
	Eventually(t, "the daemon to attach", func() bool {
		if daemon.Exited() {
			t.Fatal("the daemon has exited")
		}
		return strings.Contains(daemon.Output(), "the agent is attached")
	})
	return daemon
}

// Launch starts the daemon and does not wait.
func (b Bridge) Launch(t testing.TB) *Process {
	t.Helper()
	return b.Home.Start(t, Binary(t), slices.Concat([]string{"run", "--log-level", "debug"}, b.Flags)...)
}

// AwaitCall waits until the model is asked to answer a mark.
func (m *Model) AwaitCall(t testing.TB, mark string) Call {
	t.Helper()
	Eventually(t, "a model call for "+mark, func() bool { return len(m.Calls(mark)) > 0 })
	return m.Calls(mark)[0]
}

//go:build e2e

package e2e

import (
	"bufio"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"os"
	"strings"
	"testing"
	"time"

	"inline-bridge/e2e/harness"
	"inline-bridge/openclaw/protocol"
)

func (w *world) testBadInput(t *testing.T) {
	for line, want := range map[string]string{
		`{"id":1,"method":"hello","params":{"version":0}}`:                    `"code":"version"`,
		`{"id":1,"method":"hello","params":{"version":1,"account":"other"}}`:  `"code":"account"`,
		`{"id":1,"method":"hello","params":null}`:                             `"code":"failed"`,
		`{"id":1,"method":"forget","params":{"deliveries":["before-hello"]}}`: "hello comes first",
		"not json":                              "",
		strings.Repeat("x", protocol.MaxLine+1): "",
	} {
		conn, err := net.Dial("unix", w.home.Socket("default"))
		if err != nil {
			t.Fatal(err)
		}
		_ = conn.SetDeadline(time.Now().Add(harness.Patience))
		_, _ = io.WriteString(conn, line+"\n") // the plugin may hang up first
		answer, err := bufio.NewReader(conn).ReadString('\n')
		if hungUp := answer == "" && !os.IsTimeout(err); hungUp != (want == "") || !strings.Contains(answer, want) {
			t.Errorf("%.70s gave %q, %v; want %q", line, answer, err, want)
		}
		_ = conn.Close()
	}
	w.ask(t, w.DM(w.alice, w.Bot), w.alice, "%%unharmed")
}

// oddValues are of the wrong type for some field, or cannot be turned into text or JSON again.
var oddValues = []string{
	`null`, `true`, `0`, `7`, `-1e999`, `""`, `"x"`, `".."`, `"\u0000"`, `"\ud800"`, `"__proto__"`, `[]`, `{}`, `["",7]`, `["..",null]`,
	`{"toString":1}`, `[{"toString":1}]`, `{"length":1e9}`, `{"id":{"toString":1}}`, `"` + strings.Repeat("long", 100) + `"`,
	strings.Repeat("[", 20_000) + strings.Repeat("]", 20_000),
}

// oddLine is a request in which some fields are missing or odd. None has a sender, so none can start a turn.
func oddLine(random *rand.Rand) string {
	pick := func(from ...string) string { return from[random.IntN(len(from))] }
	mostly := func(usual string) string { return pick(usual, usual, usual, usual, pick(oddValues...)) }
	var fields []string
	for _, name := range []string{"id", "record", "message", "turns", "deliveries", "version", "account", "chat", "command", "direct"} {
		if random.IntN(4) > 0 {
			fields = append(fields, fmt.Sprintf("%q:%s", name, pick(oddValues...)))
		}
	}
	method := pick("hello", "ping", "inspect", "offer", "offer", "withdraw", "abort", "forget", "forget", "constructor",
		"upload", "discard", "note")
	line := fmt.Sprintf(`{%s"method":%s,"params":%s}`,
		pick("", `"id":`+mostly("2")+","), mostly(`"`+method+`"`), mostly("{"+strings.Join(fields, ",")+"}"))
	if random.IntN(20) == 0 {
		return pick(line[:random.IntN(len(line))], pick(oddValues...), "\xff\x00")
	}
	return line
}

// tryLine attaches as the daemon, sends a line, and waits until the plugin answers a ping or hangs up.
func (w *world) tryLine(t *testing.T, line string) (tried bool) {
	conn, err := new(net.Dialer).DialContext(t.Context(), "unix", w.home.Socket("default"))
	if err != nil {
		t.Fatalf("at %.300s: %v", line, err)
	}
	defer func() { _ = conn.Close() }()
	_ = conn.SetDeadline(time.Now().Add(harness.Patience))
	answers := bufio.NewReader(conn)
	ask := func(lines, prefix string) (answer string) {
		_, _ = io.WriteString(conn, lines+"\n")
		for err == nil && !strings.HasPrefix(answer, prefix) {
			answer, err = answers.ReadString('\n')
		}
		if os.IsTimeout(err) {
			t.Fatalf("no answer after %.300s", line)
		}
		return answer
	}
	if !strings.Contains(ask(`{"id":1,"method":"hello","params":{"version":1,"account":"default"}}`, `{"id":1,`), "result") {
		return false // the last connection is not closed yet
	}
	ask(line+"\n"+`{"id":3,"method":"ping"}`, `{"id":3,`)
	return true
}

func (w *world) testRandomInput(t *testing.T) {
	w.stopDaemon(t)
	random := rand.New(rand.NewPCG(1, 0))
	for range 2000 {
		line := oddLine(random)
		harness.Eventually(t, "the plugin to take a daemon", func() bool { return w.tryLine(t, line) })
	}
	w.daemon = w.bridge.Start(w.root)
	w.ask(t, w.DM(w.alice, w.Bot), w.alice, "%%survived")
	if strings.Contains(w.gateway.Output(), "nhandled") {
		t.Error("the gateway has logged an unhandled error")
	}
}

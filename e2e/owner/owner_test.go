//go:build e2e

// Package owner tests the owners' commands, and OpenClaw's own as text, on the real OpenClaw.
package owner

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"inline-bridge/e2e/harness"
	"inline-bridge/inline/inlinetest"
	"inline-bridge/openclaw/dispatch"
)

type object = harness.Object

const skill = "---\nname: haiku\ndescription: Writes a haiku\nuser-invocable: true\n---\nWrite a haiku.\n"

// world has a daemon with a file of its own, so that only OpenClaw can tell it who the owner is.
type world struct {
	harness.Inline
	home         *harness.Home
	bridge       harness.Bridge
	gateway      *harness.Process
	daemon       *harness.Process
	owner, alice inlinetest.User
	dm, group    int64
}

func newWorld(t *testing.T) *world {
	w := &world{Inline: harness.NewInline(t)}
	w.owner, w.alice = w.AddUser("Owner"), w.AddUser("Alice")
	w.dm, w.group = w.DM(w.owner, w.Bot), w.Group(w.AddSpace("Team", w.owner, w.alice, w.Bot), "Lounge", w.owner, w.alice, w.Bot)
	w.home = harness.NewHome(t, object{
		"commands": object{"ownerAllowFrom": []string{fmt.Sprint("inline:", w.owner.ID)}},
		"channels": object{"inline": object{"baseUrl": w.URL()}},
		"gateway":  object{"nodes": object{"pairing": object{"autoApproveLocal": false}}},
	})
	w.home.Configure(t, object{"models": object{"providers": object{"stub": priced(t, w.home.Model)}}})
	folder := filepath.Join(w.home.Dir, "workspace", "skills", "haiku")
	if err := os.MkdirAll(folder, 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(filepath.Join(folder, "SKILL.md"), []byte(skill), 0o600); err != nil {
		t.Fatal(err)
	}
	w.bridge = harness.Bridge{Home: w.home, Flags: []string{"--config", filepath.Join(w.home.Dir, "bridge.json")}}
	w.configure(t, object{})
	harness.Bridge{Home: w.home}.Run(t, "plugin", "install", "--yes")
	w.gateway = w.home.StartGateway(t)
	w.daemon = w.bridge.Start(t)
	return w
}

func (w *world) configure(t *testing.T, gateway object) {
	harness.WriteJSON(t, w.bridge.Flags[1], object{"channels": object{"inline": object{
		"baseUrl": w.URL(), "token": w.Bot.Token, "allowFrom": []int64{w.alice.ID}, "gateway": gateway,
	}}})
}

// priced is a provider whose every answer takes 500 tokens, which cost $2.
func priced(t *testing.T, model *harness.Model) object {
	const done, usage = "data: [DONE]", `data: {"choices":[],"usage":{"prompt_tokens":400,"completion_tokens":100,"total_tokens":500}}` + "\n\n"
	target, err := url.Parse(model.URL)
	if err != nil {
		t.Fatal(err)
	}
	proxy := httptest.NewServer(&httputil.ReverseProxy{
		Rewrite: func(r *httputil.ProxyRequest) { r.SetURL(target) },
		ModifyResponse: func(r *http.Response) error {
			body, err := io.ReadAll(r.Body)
			err = errors.Join(err, r.Body.Close())
			r.Header.Del("Content-Length")
			r.Body = io.NopCloser(strings.NewReader(strings.Replace(string(body), done, usage+done, 1)))
			return err
		},
	})
	t.Cleanup(proxy.Close)
	cost := object{"input": 4000, "output": 4000, "cacheRead": 0, "cacheWrite": 0}
	return object{"baseUrl": proxy.URL, "models": []object{{"id": "echo", "name": "Echo", "contextWindow": 200000, "maxTokens": 8192, "cost": cost}}}
}

// want sends a message, and checks the next post in its chat against a pattern.
func (w *world) want(t *testing.T, chat int64, from inlinetest.User, text, pattern string) string {
	t.Helper()
	before := w.Count(chat, w.Bot)
	w.Say(chat, from, text)
	harness.Eventually(t, "an answer to "+text, func() bool { return w.Count(chat, w.Bot) > before })
	answer := w.Texts(chat, w.Bot)[before]
	if t.Logf("%s: %q", text, answer); !regexp.MustCompile(pattern).MatchString(answer) {
		t.Errorf("the answer does not match %s", pattern)
	}
	return answer
}

func TestOwner(t *testing.T) {
	w := newWorld(t)
	t.Run("release", w.testRelease)
	t.Run("menu", w.testMenu)
	t.Run("stats", w.testStats)
	t.Run("crons", w.testCrons)
	t.Run("others are refused", w.testOthers)
	t.Run("OpenClaw's commands", w.testOpenClawsCommands)
	t.Run("bridge", w.testBridge)
	t.Run("through the gateway", w.testRemote)
}

func (w *world) testRelease(t *testing.T) {
	status, err := dispatch.Probe(t.Context(), dispatch.PluginOptions{Socket: w.home.Socket("default"), Account: "default"})
	if err != nil || status.OpenClaw != harness.OpenClawVersion {
		t.Errorf("the plugin reports release %q (%v), want %s", status.OpenClaw, err, harness.OpenClawVersion)
	}
}

func (w *world) testMenu(t *testing.T) {
	for _, name := range []string{"stats", "crons", "bridge", "haiku"} {
		harness.Eventually(t, name+" in the menu", func() bool {
			return slices.ContainsFunc(w.Commands(w.Bot), func(c inlinetest.Command) bool { return c.Command == name })
		})
	}
}

func (w *world) testStats(t *testing.T) {
	w.want(t, w.dm, w.owner, "%%spend", "re %%spend")
	calls := len(w.home.Model.Calls(""))
	w.want(t, w.dm, w.owner, "/stats", `Session \$2\.00 · 500 tokens`)
	w.want(t, w.group, w.owner, "/Stats@clawbot", `Session \$0\.0+\n`)
	if len(w.home.Model.Calls("")) != calls {
		t.Error("/stats went to the model")
	}
}

func (w *world) testCrons(t *testing.T) {
	const job = `{%s"schedule":{"kind":"every","everyMs":86400000},"sessionTarget":"isolated","wakeMode":"now",` +
		`"payload":{"kind":"agentTurn","message":%q},"delivery":{"mode":"announce","channel":"inline","to":"user:%d"}}`
	for name, prompt := range map[string]string{`"name":"Daily *report*",`: "secret %%report", ``: strings.Repeat("secret plans ", 9)} {
		harness.Bridge{Home: w.home}.Run(t, "gateway", "call", "cron.add", fmt.Sprintf(job, name, prompt, w.owner.ID))
	}
	if list := w.want(t, w.group, w.owner, "/crons", `Daily \*report\* \(.+\): next \d{4}-`); strings.Contains(list, "secret") || !regexp.MustCompile(`• [0-9a-f-]{36}: next`).MatchString(list) {
		t.Error("the list quotes a prompt, or lacks the nameless job")
	}
	w.want(t, w.group, w.owner, "/crons run nightly", "No job has the name or id nightly")
	w.want(t, w.group, w.owner, "/crons delete", "for the list")
	w.want(t, w.group, w.owner, "/crons run daily *report*", "Started Daily")
	w.Await(t, w.dm, "re %%report")
}

func (w *world) testOthers(t *testing.T) {
	for _, command := range []string{"/stats", "/crons run Daily *report*", "/bridge"} {
		w.want(t, w.DM(w.alice, w.Bot), w.alice, command, "only for this bot's owners")
	}
}

func (w *world) testOpenClawsCommands(t *testing.T) {
	w.want(t, w.dm, w.owner, "/status", `(?s)OpenClaw `+harness.OpenClawVersion+`.*stub/echo`)
	w.want(t, w.dm, w.owner, "/think off", `(?i)thinking (disabled|.*off)`)
	w.want(t, w.dm, w.owner, "/model stub/echo", `Session model .*stub/echo`)
	w.want(t, w.dm, w.owner, "/haiku %%autumn", "re %%autumn")
	if prompt := w.home.Model.AwaitCall(t, "%%autumn").Prompt; !regexp.MustCompile(`(?i)use the [^\n]*skill[^$]{0,300}%%autumn|\$haiku`).MatchString(prompt) {
		t.Errorf("the model was not told to use the skill: %s", prompt[max(len(prompt)-1500, 0):])
	}
	w.want(t, w.dm, w.owner, "/compact", `Compact(ed|ion finished)`)
}

func (w *world) testBridge(t *testing.T) {
	w.want(t, w.group, w.owner, "/bridge", "OpenClaw: up")
}

func (w *world) testRemote(t *testing.T) {
	var file struct {
		Gateway struct {
			Port int
			Auth struct{ Token string }
		}
	}
	raw, err := os.ReadFile(w.home.Config)
	if err = errors.Join(err, json.Unmarshal(raw, &file), w.daemon.Stop(syscall.SIGTERM)); err != nil {
		t.Fatal(err)
	}
	w.configure(t, object{"url": fmt.Sprint("ws://127.0.0.1:", file.Gateway.Port), "token": file.Gateway.Auth.Token})
	pairing, approval := w.home.Start(t, harness.Binary(t), "gateway", "pair", "--config", w.bridge.Flags[1]), ""
	harness.Eventually(t, "a request to approve", func() bool {
		approval = regexp.MustCompile(`devices approve \S+\n`).FindString(pairing.Output())
		return approval != ""
	})
	w.home.Run(t, "openclaw", strings.Fields(approval)...)
	if err := pairing.Wait(); err != nil {
		t.Fatal(err)
	}
	daemon := w.bridge.Start(t)
	w.want(t, w.dm, w.owner, "/stats", `Session \$.* tokens`)
	w.want(t, w.group, w.owner, "/crons run Daily *report*", "Started Daily")

	_ = w.gateway.Stop(syscall.SIGKILL)
	harness.Eventually(t, "the daemon to notice", func() bool { return strings.Contains(daemon.Output(), "the agent is away") })
	w.Say(w.group, w.alice, "@clawbot %%waits")
	if answer := w.want(t, w.group, w.owner, "/bridge", `Inline: up.*\nOpenClaw: down`); strings.Contains(answer, "127.0.0.1") {
		t.Error("the answer names the gateway")
	}
}

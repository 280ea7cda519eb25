package config

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestTokenOrder(t *testing.T) {
	sandbox(t)
	var top, own string
	write(t, "own", "\ufeffown-file\r\n")
	write(t, "top", "top-file\n")
	// Each source outranks all those before it.
	for _, step := range []struct {
		want string
		add  func()
	}{
		{"dot-env", func() { write(t, ".openclaw/.env", "INLINE_TOKEN=dot-env") }},
		{"bot-env", func() { t.Setenv("INLINE_BOT_TOKEN", "bot-env") }},
		{"env", func() { t.Setenv("INLINE_TOKEN", "env") }},
		{"credential", func() { t.Setenv("CREDENTIALS_DIRECTORY", filepath.Dir(write(t, "run/inline-token", "credential\n"))) }},
		{"top-file", func() { top += "tokenFile: '~/top'," }},
		{"top", func() { top += "token: 'top'," }},
		{"own-file", func() { own = "token: '', tokenFile: 'own'" }},
		{"own", func() { own = "token: 'own', tokenFile: 'own'" }},
	} {
		step.add()
		a := load(t, inline(top+"accounts: {default: {"+own+"}}"), "")
		equal(t, string(a.Token), step.want)
		equal(t, a.RequireToken(), nil)
	}
}

func TestRequireToken(t *testing.T) {
	sandbox(t)
	wantError(t, Defaults().RequireToken(), "set INLINE_TOKEN")
	t.Setenv("INLINE_TOKEN", "SECRET")
	wantError(t, load(t, inline("accounts: {work: {}}"), "work").RequireToken(), "channels.inline.accounts.work: no bot token")
	wantError(t, load(t, inline("\nenabled: false, accounts: {default: {enabled: true}}"), "").RequireToken(), ":2: channels.inline.enabled: the account is turned off")
	wantError(t, load(t, inline("accounts: {default: {enabled: false}}"), "").RequireToken(), "accounts.default.enabled")

	a := load(t, "{}", "")
	encoded, _ := json.Marshal(a)
	if shown := fmt.Sprintf("%v %+v %#v %s", a, a, a, encoded); a.Token != "SECRET" || strings.Contains(shown, "SECRET") {
		t.Errorf("the token is lost or shown: %s", shown)
	}
}

func withProviders(t *testing.T, settings string) *Account {
	t.Helper()
	write(t, "empty", "\n")
	write(t, "one", "single\n")
	write(t, "all.json", `{"a/b": {"tokens": ["pointed"]}, "other": "SECRET"}`)
	write(t, "vault", `#!/bin/sh
read -r request
case "$1 $request" in
json*'"ids":["bot"]'*) echo '{"protocolVersion":1,"values":{"bot":"'"$PASSED$GIVEN$HIDDEN"'"}}' ;;
json*) echo '{"protocolVersion":1,"values":{"bot":"SECRET"}}' ;;
plain*) echo printed ;;
slow*) exec /bin/sleep 60 ;;
*) echo SECRET; echo SECRET >&2; exit 3 ;;
esac`)
	equal(t, os.Chmod(write(t, "loose", "#!/bin/sh\necho SECRET"), 0o777), nil)
	t.Setenv("PASSED", "passed")
	t.Setenv("HIDDEN", "SECRET")
	return load(t, `{secrets: {defaults: {file: "all"}, providers: {
		few: {source: "env", allowlist: ["PASSED"]},
		one: {source: "file", path: "~/one", mode: "singleValue"},
		all: {source: "file", path: "~/all.json"},
		json: {source: "exec", command: "~/vault", args: ["json"], passEnv: ["PASSED"], env: {GIVEN: "-given"}},
		plain: {source: "exec", command: "~/vault", args: ["plain"], jsonOnly: false},
		slow: {source: "exec", command: "~/vault", args: ["slow"], timeoutMs: 20},
		fails: {source: "exec", command: "~/vault"},
		loose: {source: "exec", command: "~/loose", jsonOnly: false},
		untrusted: {source: "exec", command: "~/vault", trustedDirs: ["~/bin"]},
	}}, `+inline(settings)[1:], "")
}

func TestSecretReferences(t *testing.T) {
	sandbox(t)
	for token, want := range map[string]string{
		`"$PASSED"`: "passed",
		`{source: "env", provider: "default", id: "PASSED"}`: "passed",
		`{source: "env", provider: "few", id: "PASSED"}`:     "passed",
		`{source: "file", provider: "one", id: "value"}`:     "single",
		`{source: "file", id: "/a~1b/tokens/0"}`:             "pointed",
		`{source: "exec", provider: "json", id: "bot"}`:      "passed-given",
		`{source: "exec", provider: "plain", id: "bot"}`:     "printed",
	} {
		a := withProviders(t, "token: "+token)
		equal(t, a.RequireToken(), nil)
		equal(t, string(a.Token), want)
	}
}

func TestABrokenSourceNeverFallsBack(t *testing.T) {
	sandbox(t)
	t.Setenv("INLINE_TOKEN", "another-bot")
	for settings, want := range map[string]string{
		`token: "${NOT_SET_ANYWHERE}"`:                            ":11: channels.inline.token: the variable NOT_SET_ANYWHERE",
		`token: "SECRET SECRET"`:                                  "paste the token alone",
		`token: 7`:                                                "must be text",
		`tokenFile: "SECRET"`:                                     "no such file",
		`tokenFile: "empty"`:                                      "empty token",
		`token: {source: "store", id: "A"}`:                       "only OpenClaw",
		`token: {source: "env", id: "1:SECRET"}`:                  "in capitals",
		`token: {source: "env", provider: "few", id: "HIDDEN"}`:   "not in secrets.providers.few.allowlist",
		`token: {source: "env", provider: "none", id: "PASSED"}`:  "has no provider",
		`token: {source: "file", id: "/missing/token"}`:           "finds no text",
		`token: {source: "exec", provider: "json", id: "other"}`:  "gave no value",
		`token: {source: "exec", provider: "slow", id: "a"}`:      "took more than 20ms",
		`token: {source: "exec", provider: "fails", id: "a"}`:     "exit status 3",
		`token: {source: "exec", provider: "loose", id: "a"}`:     "nobody else can write",
		`token: {source: "exec", provider: "untrusted", id: "a"}`: "outside trustedDirs",
	} {
		a := withProviders(t, settings)
		wantError(t, a.RequireToken(), want)
		equal(t, string(a.Token), "")
	}
}

package config

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"
)

const everything = `// The team's bot
{
  commands: { ownerAllowFrom: ["inline:1", 2, "inline:user:3", "telegram:4", "*"] },
  accessGroups: { ops: { type: "message.senders", members: { "*": ["20"], inline: ["user:21"], slack: ["22"] } } },
  channels: {
    inline: {
      baseUrl: "http://127.0.0.1:8000/",
      textChunkLimit: 2000,
      allowFrom: ["99"],
      accounts: {
        default: {
          token: "1603:INabc",
          dmPolicy: "allowlist",
          groupPolicy: "allowlist",
          allowFrom: ["10", 11, "user:12", "inline:13", "inline:user:14", 9007199254740993],
          groupAllowFrom: ["accessGroup:ops"],
          requireMention: false,
          chats: { "5": { requireMention: true }, "chat:6": { allowFrom: ["*"] }, "inline:chat:7": {}, "*": { allowFrom: ["30"] } },
          catchUp: { maxAge: "2d", checkEvery: "90s" },
          historyLimit: 20, replyThreadMode: "thread", debounceMs: 300, mediaMaxMb: 0.5, allowBots: "mentions",
          turnTimeout: "30m",
          socket: "/run/bridge.sock",
        },
      },
    },
  },
}
`

func TestEveryKeyAsPeopleSaveIt(t *testing.T) {
	dir := sandbox(t)
	want := &Account{
		ID: "default", Path: filepath.Join(dir, "bridge.json5"), Enabled: true, BaseURL: "http://127.0.0.1:8000",
		Token: "1603:INabc", Socket: "/run/bridge.sock", TextChunkLimit: 2000, TurnTimeout: 30 * time.Minute,
		CatchUp: CatchUp{MaxAge: 48 * time.Hour, CheckEvery: 90 * time.Second},
		Conversation: Conversation{
			History: 20, DMHistory: 20, ParentHistory: 10, Visibility: SeeQuoted, ThreadMode: ThreadAlways, Reactions: OwnReactions,
			Debounce: 300 * time.Millisecond, VoiceWait: 8 * time.Second, MediaMax: 512 << 10,
		},
		Access: Access{
			AllowBots: BotMentions, DMPolicy: Allowlist, GroupPolicy: Allowlist,
			AllowFrom: people(10, 11, 12, 13, 14, 9007199254740993), GroupAllowFrom: people(20, 21), Owners: people(1, 2, 3),
			Groups:   map[int64]Group{5: {RequireMention: new(true)}, 6: {AllowFrom: People{Everyone: true, Set: true}}, 7: {}},
			AnyGroup: &Group{AllowFrom: people(30)},
		},
	}
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(everything)
	retype := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(everything) }
	for name, text := range map[string]string{
		"clean":           everything,
		"BOM and CRLF":    "\ufeff" + retype("\n", "\r\n"),
		"UTF-16":          utf16,
		"no-break spaces": retype("  ", "\u00a0\t"),
		"single quotes":   retype(`"`, `'`),
		"groups":          retype("chats", "groups"),
		"letter case":     retype("allowFrom", "allowfrom", "allowlist", "AllowList", "user:", "User:", "chat:", "CHAT:", "default", "Default"),
		"numbers":         retype(`"10"`, "10.0", `"5"`, "5", `["30"]`, "30"),
		"strings":         retype("2000", `"2000"`, "false", `"False"`),
		"padding":         retype(`"10"`, `" 10 "`, `"1603:INabc"`, `" Bearer 1603:INabc\n"`, "90s", "1m 30s"),
	} {
		t.Run(name, func(t *testing.T) { equal(t, load(t, text, ""), want) })
	}
}

func TestDefaultsAndTheSearchForAFile(t *testing.T) {
	dir := sandbox(t)
	a, err := Load(Options{})
	equal(t, err, nil)
	equal(t, a, Defaults())
	equal(t, a, &Account{
		ID: "default", Enabled: true, BaseURL: "https://api.inline.chat", Socket: dir + "/.openclaw/inline-bridge/default.sock",
		Access: Access{DMPolicy: Pairing, RequireMention: true}, TextChunkLimit: 4000, Conversation: defaultConversation,
		CatchUp: CatchUp{MaxAge: 12 * time.Hour, CheckEvery: time.Minute}, TurnTimeout: time.Hour,
	})

	_, err = Load(Options{Path: filepath.Join(dir, "missing.json")})
	wantError(t, err, "missing.json: cannot read the configuration (no such file")
	_, err = Load(Options{Path: dir})
	wantError(t, err, "is a directory")

	for _, c := range []struct{ variable, content, file string }{
		{"OPENCLAW_HOME", "", ".openclaw/openclaw.json"},
		{"OPENCLAW_HOME", "~/other", "other/.openclaw/openclaw.json"},
		{"OPENCLAW_STATE_DIR", dir + "/state", "state/openclaw.json"},
		{"OPENCLAW_CONFIG_PATH", dir + "/named.json", "named.json"},
	} {
		t.Setenv(c.variable, c.content)
		path := write(t, c.file, inline(`groups: {"7": {tools: {deny: ["exec"]}}}`))
		if a, err := Load(Options{}); err != nil || a.Path != path {
			t.Errorf("with %s: got %+v, %v", c.variable, a, err)
		}
	}
	equal(t, Defaults().Socket, dir+"/state/inline-bridge/default.sock")
}

func TestStateDir(t *testing.T) {
	dir := sandbox(t)
	t.Chdir(dir)
	equal(t, StateDir("here"), dir+"/here")
	equal(t, StateDir("~/there"), dir+"/there")
	for xdg, want := range map[string]string{"": dir + "/.local/state", "relative": dir + "/.local/state", "/var/lib": "/var/lib"} {
		t.Setenv("XDG_STATE_HOME", xdg)
		equal(t, StateDir(""), want+"/inline-bridge")
	}
}

func TestNormalizeAccount(t *testing.T) {
	for id, want := range map[string]string{
		"": "default", "!!": "default", " Work ": "work", "My Bot!": "my-bot", "../../etc": "etc", "a-": "a-", "constructor": "default",
		strings.Repeat("a", 70): strings.Repeat("a", 64),
	} {
		equal(t, NormalizeAccount(id), want)
	}
}

func TestAccountsInherit(t *testing.T) {
	sandbox(t)
	text := inline(`dmPolicy: "disabled", groupPolicy: "open", allowFrom: [1], groups: {"5": {}},
		accounts: {"My Bot": {chats: {"6": {}}}, other: {dmPolicy: "open", allowFrom: []}}`)
	a := load(t, text, "my bot")
	equal(t, a.Access, Access{DMPolicy: Disabled, GroupPolicy: Open, AllowFrom: people(1), RequireMention: true, Groups: map[int64]Group{6: {}}})
	equal(t, filepath.Base(a.Socket), "my-bot.sock")
	wantWarnings(t, a, `:1: channels.inline.dmPolicy: account my-bot inherits "disabled", where the official plugin would use "pairing"`)

	a = load(t, text, "other")
	equal(t, a.Access, Access{DMPolicy: Open, GroupPolicy: Open, RequireMention: true, Groups: map[int64]Group{5: {}}})
	wantWarnings(t, a)

	for _, id := range []string{"", "third"} {
		_, err := Load(Options{Path: a.Path, Account: id})
		wantError(t, err, "one of: my-bot, other")
	}
	equal(t, load(t, inline(`token: "top", accounts: {other: {}}`), "").Token, "top")
	_, err := Load(Options{Account: "other"})
	wantError(t, err, "one of: default")
}

func TestErrors(t *testing.T) {
	sandbox(t)
	for text, want := range map[string]string{
		inline("\n\ndmPolicy: 'SECRET'"):                      `bridge.json5:3: channels.inline.dmPolicy: must be one of "pairing"`,
		inline("token: 'SECRET'\nenabled: true"):              "bridge.json5:1: expected a comma",
		inline("groupPolicy: 'pairing'"):                      "groupPolicy: must be one of",
		inline("allowFrom: [1],\nallowFrom: [2]"):             ":2: channels.inline.allowFrom: is also set on line 1",
		inline("allowFrom: [1],\nallowfrom: [2]"):             "means the same as allowFrom on line 1",
		inline("groups: {}, chats: {}"):                       "means the same as",
		inline("groups: {'7': {}, 'chat:7': {}}"):             "means the same as",
		inline("accounts: {default: {}, DEFAULT: {}}"):        "means the same as",
		inline("accounts: {default: {accounts: {}}}"):         "cannot be inside an account",
		inline("allowFrom: [1,\n{}]"):                         ":2: channels.inline.allowFrom[1]: must be a single value",
		inline("allowFrom: null"):                             "not null",
		inline("alowFrom: []"):                                "did you mean allowFrom?",
		inline("group_allow_from: []"):                        "did you mean groupAllowFrom?",
		inline("allowlist: []"):                               "did you mean allowFrom?",
		inline("denyFrom: []"):                                "no list of who does not",
		inline("chast: {}"):                                   "did you mean chats?",
		inline("groups: {'7': {requireMentions: true}}"):      "groups.7.requireMentions: unknown key: did you mean requireMention?",
		inline("groups: {'7': {enabled: false}}"):             "no effect on a single group",
		inline("groups: {'7': false}"):                        "must be an object",
		inline("groups: ['7']"):                               "a key for each chat",
		inline(`groups: {'\x1b[2J': {}}`):                     `groups."\x1b[2J": is not a chat`,
		inline("groups: {'1:INSECRETSECRETSECRET': {}}"):      "groups.[redacted]",
		inline("requireMention: 'yes'"):                       "true or false",
		inline("textChunkLimit: 0"):                           "whole number from 1",
		inline("textChunkLimit: 1.5"):                         "whole number from 1",
		inline("turnTimeout: 60"):                             "with its unit",
		inline("catchUp: {maxAge: '-1h'}"):                    "catchUp.maxAge: must be a time above zero",
		inline("catchUp: {maxAge: '999999d'}"):                "must be a time",
		inline("baseUrl: 'http://chat.example'"):              "loopback only",
		inline("baseUrl: 'http://127.0.0.1.example'"):         "loopback only",
		inline("baseUrl: 'https://a:SECRET@127.0.0.1'"):       "no user, password",
		inline("baseUrl: 'https://127.0.0.1/?t=SECRET'"):      "no user, password",
		inline("baseUrl: 'chat.example'"):                     "must be a URL",
		inline("baseUrl: '${NOT_SET_ANYWHERE}'"):              "NOT_SET_ANYWHERE is empty or not set",
		inline("socket: '/" + strings.Repeat("a", 103) + "'"): "choose a shorter one",
		"[]":                                 "must be an object",
		"{token: 'SECRET'}":                  "token: is not read here",
		"{inline: {}}":                       "is not read here",
		"{chanels: {inline: {}}}":            "is not read here",
		"{channels: {'inline-bridge': {}}}":  "is not read here",
		strings.Repeat(" ", maxBytes) + "{}": "over the limit of 4 MiB",
	} {
		_, err := Load(Options{Path: write(t, "bridge.json5", text)})
		wantError(t, err, want)
	}
}

func TestOtherSectionsAreLeftAlone(t *testing.T) {
	sandbox(t)
	a := load(t, `{tools: {}, agents: {$include: "missing"}, models: {a: 1, a: "${NOT_SET_ANYWHERE}"}, channels: {line: {}, signal: 1}}`, "")
	equal(t, a.Access, Defaults().Access)
	wantWarnings(t, a)
}

// Before set-up, OpenClaw's file has no channels.inline, and some of its sections share a name with a key of ours.
func TestNoSectionOfOpenClawIsTakenForAStraySetting(t *testing.T) {
	sandbox(t)
	const sections = `$schema accessGroups acp agents approvals attachments audit auth bindings broadcast browser channels cloudWorkers
		commands cron desktop diagnostics discovery env gateway hooks logging mcp memory messages meta models nodeHost plugins proxy
		secrets security session skills surfaces talk telemetry tools transcripts tts ui update wizard worktreeAcceleration worktreeRoot`
	for section := range strings.FieldsSeq(sections) {
		if _, err := Load(Options{Path: write(t, "openclaw.json", "{"+section+": {}}")}); err != nil {
			t.Error(err)
		}
	}
}

func TestWarnings(t *testing.T) {
	sandbox(t)
	a := load(t, inline(`name: "Bot", historyLimit: 5, textChunkLimt: 9, colour: 1,
		groups: {"1": {systemPrompt: "a"}, "2": {systemPrompt: "b"}}`), "")
	wantWarnings(t, a, "colour: unknown key", "did you mean textChunkLimit?")

	// A list of which nothing matches must stay closed, not fall through to a wider one.
	a = load(t, inline(`groupAllowFrom: ["@ann", "chat:7", -1, "accessGroup:none", "${NOT_SET_ANYWHERE}"]`), "")
	equal(t, a.Access.GroupAllowFrom, People{Set: true})
	wantWarnings(t, a, "[0]: admits nobody", "[1]: admits nobody", "[2]: admits nobody", "define accessGroups.none", "NOT_SET_ANYWHERE")

	a = load(t, inline("allowFrom: ["+strings.Repeat("'x',", 1000)+"]"), "")
	equal(t, len(a.Warnings), maxWarnings+1)
}

func TestToolPolicyMustBeWhereOpenClawReadsIt(t *testing.T) {
	sandbox(t)
	const notFound = "would not find this tool policy"
	for _, c := range []struct{ sections, settings, account, want string }{
		{"gateway: {},", "groups: {'7': {tools: {}}, 'Chat:8': {toolsBySender: {}}, '*': {tools: {}}}", "", ""},
		{"plugins: {},", "accounts: {Work: {groups: {'7': {tools: {}}}}}", "work", ""},
		{"", "groups: {'7': {tools: {}}}", "", "only from its own file"},
		{"tools: {},", "groups: {'7': {toolsBySender: {}}}", "", "only from its own file"},
		{"gateway: {},", "chats: {'7': {tools: {}}}", "", notFound},
		{"gateway: {},", "Groups: {'7': {tools: {}}}", "", notFound},
		{"gateway: {},", "groups: {'7': {Tools: {}}}", "", notFound},
		{"gateway: {},", "groups: {'07': {tools: {}}}", "", notFound},
		{"gateway: {},", "accounts: {'My Bot': {groups: {'7': {tools: {}}}}}", "my-bot", notFound},
		{"gateway: {},", "groups: {'7': {tool: {}}}", "", "did you mean tools?"},
		{"gateway: {},", "tools: {}", "", "does not read tool policy here"},
	} {
		_, err := Load(Options{Path: write(t, "bridge.json5", "{"+c.sections+inline(c.settings)[1:]), Account: c.account})
		if c.want == "" {
			equal(t, err, nil)
		} else {
			wantError(t, err, c.want)
		}
	}
}

func TestManualNamesEveryKey(t *testing.T) {
	manual, err := os.ReadFile("../../docs/configuration.md")
	equal(t, err, nil)
	for _, name := range append(append(names(accountKeys), names(groupKeys)...), names(catchUpKeys)...) {
		if !strings.Contains(string(manual), name+"`") {
			t.Errorf("docs/configuration.md does not name %s", name)
		}
	}
}

func names[T any](table []key[T]) []string {
	var all []string
	for _, k := range table {
		all = append(all, k.name)
	}
	return all
}

func FuzzLoad(f *testing.F) {
	sandbox(f)
	write(f, "part.json5", `{allowFrom: [1], groups: {"2": {$include: []}}}`)
	f.Add(everything)
	f.Add(`{env: {vars: {A: "1"}}, channels: {inline: {$include: ["part.json5"], allowFrom: ["${A}"], token: {source: "env", id: "A"}}}}`)
	f.Fuzz(func(t *testing.T, text string) {
		if strings.Contains(text, "exec") {
			t.Skip("a provider would run a program")
		}
		a, err := Load(Options{Path: write(t, "bridge.json5", text)})
		if err != nil {
			if e, ok := errors.AsType[*Error](err); !ok || e.File == "" || strings.ContainsAny(e.Error(), "\x1b\n") {
				t.Fatalf("bad error %q", err)
			}
			return
		}
		if a.TextChunkLimit < 2 || a.TurnTimeout <= 0 || a.CatchUp.MaxAge <= 0 || a.CatchUp.CheckEvery <= 0 ||
			!strings.HasPrefix(a.BaseURL, "http") || !filepath.IsAbs(a.Socket) || a.Access.Owners.Everyone {
			t.Fatalf("bad account %+v", a)
		}
	})
}

func BenchmarkLoad(b *testing.B) {
	sandbox(b)
	for _, groups := range []int{10, 1000, 10000} {
		b.Run(fmt.Sprint(groups, "-groups"), func(b *testing.B) {
			var text strings.Builder
			for id := range groups {
				fmt.Fprintf(&text, "'%d': {requireMention: false, allowFrom: ['1', '2', '3']},\n", id+1)
			}
			path := write(b, "bridge.json5", inline("groups: {"+text.String()+"}"))
			b.ReportAllocs()
			for b.Loop() {
				if _, err := Load(Options{Path: path}); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

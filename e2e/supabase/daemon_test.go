//go:build e2e

package supabase

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"inline-bridge/e2e/harness"
	"inline-bridge/inline/inlinetest"
)

type object = harness.Object

// bot is the built binary with a supaclaw file, as an operator would have them.
type bot struct {
	harness.Inline
	harness.Bridge
	*database
	models               *models
	alice, bob, stranger inlinetest.User
}

func newBot(t testing.TB, d *database, supaclaw, openclaw object) *bot {
	b := &bot{Inline: harness.NewInline(t), database: d, models: newModels(t)}
	b.alice, b.bob, b.stranger = b.AddUser("Alice"), b.AddUser("Bob"), b.AddUser("Stranger")
	file := filepath.Join(t.TempDir(), ".supaclaw.json")
	harness.WriteJSON(t, file, object{"supabaseUrl": d.url + "/", "supabaseKey": harness.SecretKey, "agentId": "overridden", "batchMode": true, "itsOwnKey": 1})
	maps.Copy(supaclaw, object{"configPath": file, "agentId": "clawd", "flushIntervalMs": 10, "openaiBaseUrl": b.models.url})
	openclaw["channels"] = object{"inline": object{
		"baseUrl": b.URL(), "token": b.Bot.Token, "allowFrom": []int64{b.alice.ID, b.bob.ID}, "textChunkLimit": 60, "historyLimit": 0, "supaclaw": supaclaw,
	}}
	b.Bridge = harness.Bridge{Home: harness.NewHome(t, openclaw)}
	return b
}

func wantIn(t *testing.T, text string, wanted ...string) {
	t.Helper()
	harness.WantIn(t, text, wanted...)
	harness.WantNotIn(t, text, harness.SecretKey)
}

func TestDaemon(t *testing.T) {
	d := newDatabase(t, harness.StartPostgres(t), "b", fixture(t, "tables")+fixture(t, "b"))
	for name, test := range map[string]func(*testing.T, *database){"kills and outages": testKills, "OpenClaw": testOpenClaw} {
		d.empty(t)
		t.Run(name, func(t *testing.T) { test(t, d) })
	}
}

func testKills(t *testing.T, d *database) {
	b := newBot(t, d, object{"maxBatchSize": 7}, object{"hooks": object{"internal": object{"entries": object{"supaclaw-logger": object{}}}}})
	echo := harness.Bridge{Home: b.Home, Flags: []string{"--agent", "echo"}}
	echo.Run(t, "catchup")
	dm, random := b.DM(b.alice, b.Bot), rand.New(rand.NewPCG(1, 1))
	var texts []string
	for range 25 {
		daemon := echo.Launch(t)
		d.loseNext.Store(random.Int64N(2))
		for range 8 {
			texts = append(texts, fmt.Sprintf("%d %s", len(texts), strings.Repeat("word ", 20)+"end")) // an answer of two parts
			b.Say(dm, b.alice, texts[len(texts)-1])
			b.Say(b.DM(b.stranger, b.Bot), b.stranger, "not admitted")
			time.Sleep(time.Duration(random.Int64N(int64(30 * time.Millisecond))))
		}
		_ = daemon.Stop(syscall.SIGKILL)
	}

	d.down.Store(true)
	d.loseNext.Store(0)
	daemon := echo.Launch(t)
	texts = append(texts, "during the outage")
	b.Say(dm, b.alice, "during the outage")
	b.Await(t, dm, "during the outage")
	harness.Eventually(t, "status to tell", func() bool {
		out, _ := b.Home.Try(t, harness.Binary(t), "status")
		return strings.Contains(out, "supaclaw's work waits on disk")
	})
	if out, err := b.Home.Try(t, harness.Binary(t), "catchup"); err == nil {
		t.Errorf("catchup passed over the outage: %s", out)
	}
	if err := daemon.Stop(syscall.SIGTERM); err != nil {
		t.Error(err)
	}
	d.down.Store(false)
	wantIn(t, b.Run(t, "memory", "flush"), "and 0 still do")
	for _, role := range []string{"user", "assistant"} {
		d.want(t, "select content from messages where role = '"+role+"' order by created_at", texts...)
	}
	d.want(t, "select count(*) from messages where metadata->>'chatId' = '"+fmt.Sprint(dm)+"' and metadata ? 'messageId' and metadata ? 'senderId'", fmt.Sprint(2*len(texts)))
	d.want(t, "select agent_id from sessions", "clawd")

	wantIn(t, b.Run(t, "memory", "sql"), "has all that")
	wantIn(t, b.Run(t, "memory", "sql", "--all"), "enable row level security")
	findings, _ := b.Home.Try(t, harness.Binary(t), "doctor", "--json")
	wantIn(t, findings, "supaclaw-ok", "supaclaw-twice")
}

func testOpenClaw(t *testing.T, d *database) {
	b := newBot(t, d, object{"autoRemember": true, "minRememberLength": 10, "embeddingProvider": "openai", "recall": object{"timeoutMs": 30_000, "minSimilarity": 0.1}}, object{})
	b.Run(t, "plugin", "install", "--yes")
	b.Home.StartGateway(t)
	b.Start(t)
	alice, bob, group := b.DM(b.alice, b.Bot), b.DM(b.bob, b.Bot), b.Group(b.AddSpace("Team", b.alice, b.Bot), "Plans", b.alice, b.Bot)
	ask := func(chat int64, from inlinetest.User, text, mark string) string {
		b.Say(chat, from, text+" "+mark)
		b.Await(t, chat, mark)
		b.Run(t, "catchup")
		call := b.Home.Model.AwaitCall(t, mark)
		return call.Prompt + call.Context
	}

	b.Say(b.DM(b.stranger, b.Bot), b.stranger, "a stranger's words")
	ask(alice, b.alice, "my salary is zebra", "%%one")
	b.Say(alice, b.alice, "/new")
	b.Await(t, alice, "New session")
	wantIn(t, ask(alice, b.alice, "wages", "%%two"), "## Relevant Memories", "- [conversation] my salary is zebra")
	for _, prompt := range []string{ask(bob, b.bob, "salary?", "%%three"), ask(group, b.alice, b.Bot.Mention()+" salary?", "%%four")} {
		if strings.Contains(prompt, "zebra") {
			t.Error("a DM's memory has surfaced elsewhere")
		}
	}

	key := fmt.Sprint("agent:main:inline:direct:", b.alice.ID)
	d.want(t, "select external_key, ended_at is null, summary, (select string_agg(content, ',') from messages where session_id = s.id and role = 'user') from sessions s order by started_at",
		key+"|f|summary 1|my salary is zebra %%one", key+"|t||wages %%two",
		fmt.Sprintf("agent:main:inline:direct:%d|t||salary? %%%%three", b.bob.ID), fmt.Sprintf("agent:main:inline:group:%d|t||%s salary? %%%%four", group, b.Bot.Mention()))
	wantIn(t, b.Run(t, "memory", "search", "zebra", "--scope", fmt.Sprint("user:", b.alice.ID)), "my salary is zebra")
	wantIn(t, b.Run(t, "memory", "search", "zebra", "--scope", fmt.Sprint("user:", b.bob.ID), "--mode", "keyword"), "No memory matches")
	findings, _ := b.Home.Try(t, harness.Binary(t), "doctor")
	wantIn(t, findings, "1536 dimensions")
}

package setup

import (
	"context"
	"log/slog"
	"slices"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"

	"inline-bridge/inline/client"
	"inline-bridge/inline/inlinetest"
	"inline-bridge/internal/bridge"
	"inline-bridge/internal/config"
	"inline-bridge/internal/control"
	"inline-bridge/state"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const code = "ABCDEFGH2345"

var quiet = slog.New(slog.DiscardHandler)

func connect(server *inlinetest.Server, bot inlinetest.User) *client.Client {
	return client.New(client.Options{BaseURL: server.URL(), Token: bot.Token, HTTP: server.Client(), Log: quiet})
}

func TestOnlyAPersonsDMWithTheCodeCounts(t *testing.T) {
	server := inlinetest.New(inlinetest.Options{})
	defer server.Close()
	bot, other, alice, eve := server.AddBot("bot"), server.AddBot("other"), server.AddUser("Alice"), server.AddUser("Eve")
	group := server.Group(server.AddSpace("Team", eve, bot), "Plans", eve, bot)
	sender, _, err := awaitCode(t.Context(), connect(server, bot), code, 10*time.Second, func() {
		server.Say(group, eve, code)
		server.Say(server.DM(other, bot), other, code)
		server.Say(server.DM(eve, bot), eve, code[1:])
		dm := server.DM(alice, bot)
		server.Say(dm, alice, "It is "+strings.ToLower(code))
		server.Say(dm, alice, "sent")
	})
	if err != nil || sender.GetId() != alice.ID {
		t.Fatalf("got %v, %v; want Alice", sender, err)
	}
}

func TestACodeSentDuringAnOutageCounts(t *testing.T) {
	server := inlinetest.New(inlinetest.Options{})
	defer server.Close()
	bot, alice := server.AddBot("bot"), server.AddUser("Alice")
	sender, _, err := awaitCode(t.Context(), connect(server, bot), code, 10*time.Second, func() {
		server.Down()
		server.Say(server.DM(alice, bot), alice, code)
		server.Up()
	})
	if err != nil || sender.GetId() != alice.ID {
		t.Fatalf("got %v, %v; want Alice", sender, err)
	}
}

func TestACatchUpSkipsTheCodeAlone(t *testing.T) {
	server := inlinetest.New(inlinetest.Options{})
	defer server.Close()
	bot, alice := server.AddBot("bot"), server.AddUser("Alice")
	dm := server.DM(alice, bot)
	account := config.Defaults()
	account.BaseURL, account.Token, account.Access.AllowFrom.IDs = server.URL(), config.Secret(bot.Token), []int64{alice.ID}
	opts := bridge.Options{Account: account, StateDir: t.TempDir(), Echo: true, HTTP: server.Client(), Log: quiet}
	ctx, cancel := context.WithTimeout(t.Context(), 10*time.Second)
	defer cancel()
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}

	server.Say(dm, alice, "old")
	_, err := bridge.ImportCursors.Do(ctx, opts, state.Cursors{Chats: map[int64]int64{dm: server.Head(dm)}})
	must(err)
	server.Say(dm, alice, "before")
	_, message, err := awaitCode(ctx, connect(server, bot), code, time.Minute, func() { server.Say(dm, alice, code) })
	must(err)
	must((&run{Options: Options{Bridge: opts}, Report: Report{Account: account.ID}}).markSeen(message))
	server.Say(dm, alice, "after")
	_, err = bridge.CatchUp(ctx, opts, control.CatchUp{Wait: time.Minute}, func(control.Tally) {})
	must(err)
	if got := server.Texts(dm, bot); !slices.Equal(got, []string{"before", "after"}) {
		t.Errorf("the bot answered %q", got)
	}
}

package main

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"syscall"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"inline-bridge/inline/inlinetest"
)

const patience = 20 * time.Second

// world is one script's Inline, and the daemon that it has started.
type world struct {
	*inlinetest.Server
	program    string
	alice, bot inlinetest.User
	chats      map[string]int64
	daemon     *exec.Cmd
	log        bytes.Buffer
}

func TestScripts(t *testing.T) {
	program := filepath.Join(t.TempDir(), "inline-bridge")
	if out, err := exec.Command("go", "build", "-buildvcs=false", "-ldflags=-s -X main.version=1.2.3", "-o", program, ".").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	recordings, err := filepath.Abs("../../testdata/inline")
	if err != nil {
		t.Fatal(err)
	}
	testscript.Run(t, testscript.Params{
		Dir: "testdata",
		Setup: func(env *testscript.Env) error {
			env.Setenv("RECORDINGS", recordings)
			return setUp(env, program)
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"exits": command((*world).exits), "start": command((*world).start), "halt": command((*world).halt),
			"say": command((*world).say), "answers": command((*world).answers), "inline": command((*world).inline),
		},
	})
}

func setUp(env *testscript.Env, program string) error {
	w := &world{Server: inlinetest.New(inlinetest.Options{}), program: program}
	env.Defer(func() {
		if w.daemon != nil {
			_, _ = w.daemon.Process.Kill(), w.daemon.Wait()
		}
		w.Close()
	})
	w.alice, w.bot = w.AddUser("Alice"), w.AddBot("bot")
	w.chats = map[string]int64{"dm": w.DM(w.alice, w.bot), "group": w.Group(w.AddSpace("Team", w.alice, w.bot), "Plans", w.alice, w.bot)}
	env.Values["world"] = w
	for name, value := range map[string]any{"HOME": env.WorkDir, "PATH": filepath.Dir(program), "TOKEN": w.bot.Token, "GROUP": w.chats["group"]} {
		env.Setenv(name, fmt.Sprint(value))
	}
	config := fmt.Sprintf("{channels: {inline: {baseUrl: %q, token: %q, allowFrom: [%d]}}}", w.URL(), w.bot.Token, w.alice.ID)
	if err := os.Mkdir(filepath.Join(env.WorkDir, ".openclaw"), 0o700); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(env.WorkDir, ".openclaw", "openclaw.json"), []byte(config), 0o600)
}

func command(do func(*world, *testscript.TestScript, []string)) func(*testscript.TestScript, bool, []string) {
	return func(ts *testscript.TestScript, _ bool, args []string) { do(ts.Value("world").(*world), ts, args) }
}

// exits CODE ARGS... runs the program.
func (w *world) exits(ts *testscript.TestScript, args []string) {
	got := "exit status 0"
	if err := ts.Exec(w.program, args[1:]...); err != nil {
		got = err.Error()
	}
	if got != "exit status "+args[0] {
		ts.Fatalf("%s, want %s", got, args[0])
	}
}

// start FLAGS... starts the daemon, and waits until it has tried to connect.
func (w *world) start(ts *testscript.TestScript, args []string) {
	dials := w.Dials()
	w.log.Reset()
	w.daemon = exec.Command(w.program, append([]string{"run", "--agent", "echo", "--log-level", "debug"}, args...)...)
	w.daemon.Dir, w.daemon.Env, w.daemon.Stderr = ts.Getenv("WORK"), []string{"HOME=" + ts.Getenv("HOME")}, &w.log
	ts.Check(w.daemon.Start())
	for began := time.Now(); w.Dials() == dials; time.Sleep(5 * time.Millisecond) {
		if time.Since(began) > patience {
			ts.Fatalf("the daemon never dialled")
		}
	}
}

// halt sends SIGTERM, wants a clean exit within 5 s, and gives the daemon's log as stderr.
func (w *world) halt(ts *testscript.TestScript, _ []string) {
	daemon := w.daemon
	ts.Check(daemon.Process.Signal(syscall.SIGTERM))
	defer time.AfterFunc(5*time.Second, func() { _ = daemon.Process.Kill() }).Stop()
	err := daemon.Wait()
	w.daemon = nil
	_, _ = w.log.WriteTo(ts.Stderr())
	ts.Check(err)
}

// say CHAT TEXT... posts as Alice. Go's escapes work in the text.
func (w *world) say(ts *testscript.TestScript, args []string) {
	for _, arg := range args[1:] {
		text, err := strconv.Unquote(`"` + arg + `"`)
		ts.Check(err)
		w.Say(w.chats[args[0]], w.alice, text)
	}
}

// answers CHAT TEXT... waits for the bot to have posted just these.
func (w *world) answers(ts *testscript.TestScript, args []string) {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	_, err := w.WaitMessages(ctx, w.chats[args[0]], w.bot, len(args[1:]))
	if got := w.Texts(w.chats[args[0]], w.bot); !slices.Equal(got, args[1:]) {
		ts.Fatalf("the bot posted %q (%v)", got, err)
	}
}

// inline down|up|hang|rotate does that to the server.
func (w *world) inline(_ *testscript.TestScript, args []string) {
	map[string]func(){"down": w.Down, "up": w.Up, "hang": w.Hang, "rotate": func() { w.RotateToken(w.bot) }}[args[0]]()
}

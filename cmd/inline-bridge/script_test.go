package main

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"inline-bridge/inline/inlinetest"
	pb "inline-bridge/proto"
)

const patience = 20 * time.Second

// world is one script's Inline, and the daemon that it has started.
type world struct {
	*inlinetest.Server
	program    string
	alice, bot inlinetest.User
	chats      map[string]int64
	daemon     *exec.Cmd
	log        logFile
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
			"until": command((*world).until), "reload": command((*world).reload), "get": command((*world).get), "configure": command((*world).configure),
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
	for name, value := range map[string]any{"HOME": env.WorkDir, "PATH": filepath.Dir(program), "TOKEN": w.bot.Token, "GROUP": w.chats["group"], "ALICE": w.alice.ID} {
		env.Setenv(name, fmt.Sprint(value))
	}
	if err := os.Mkdir(filepath.Join(env.WorkDir, ".openclaw"), 0o700); err != nil {
		return err
	}
	return w.writeConfig(env.WorkDir, fmt.Sprintf("token: %q, allowFrom: [%d]", w.bot.Token, w.alice.ID))
}

func (w *world) writeConfig(home, keys string) error {
	config := fmt.Sprintf("{channels: {inline: {baseUrl: %q, %s}}}", w.URL(), keys)
	return os.WriteFile(filepath.Join(home, ".openclaw", "openclaw.json"), []byte(config), 0o600)
}

// configure KEYS... replaces all settings but baseUrl.
func (w *world) configure(ts *testscript.TestScript, args []string) {
	ts.Check(w.writeConfig(ts.Getenv("HOME"), strings.Join(args, " ")))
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
	log, err := os.Create(ts.MkAbs("daemon.log"))
	ts.Check(err)
	defer func() { _ = log.Close() }()
	w.log = logFile{log}
	w.daemon = exec.Command(w.program, append([]string{"run", "--agent", "echo", "--log-level", "debug"}, args...)...)
	w.daemon.Dir, w.daemon.Env, w.daemon.Stderr = ts.Getenv("WORK"), []string{"HOME=" + ts.Getenv("HOME")}, log
	ts.Check(w.daemon.Start())
	w.await(ts, "dialled", func() bool { return w.Dials() > dials })
}

// halt sends SIGTERM, wants a clean exit within 5 s, and gives the daemon's log as stderr.
func (w *world) halt(ts *testscript.TestScript, _ []string) {
	daemon := w.daemon
	ts.Check(daemon.Process.Signal(syscall.SIGTERM))
	defer time.AfterFunc(5*time.Second, func() { _ = daemon.Process.Kill() }).Stop()
	err := daemon.Wait()
	w.daemon = nil
	_, _ = io.WriteString(ts.Stderr(), w.log.String())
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

// inline down|up|hang|rotate|refuse|accept does that to the server. The last two are about sends.
func (w *world) inline(ts *testscript.TestScript, args []string) {
	refuse := func(c inlinetest.Call) (v inlinetest.Verdict) {
		if c.GetSendMessage() != nil {
			v.Err = inlinetest.RPCError(pb.RpcError_PEER_ID_INVALID)
		}
		return v
	}
	map[string]func(){
		"down": w.Down, "up": w.Up, "hang": w.Hang, "rotate": func() { ts.Setenv("NEW_TOKEN", w.RotateToken(w.bot)) },
		"refuse": func() { w.Intercept(refuse) }, "accept": func() { w.Intercept(nil) },
	}[args[0]]()
}

// until PATTERN ARGS... runs the program again and again, until its output matches.
func (w *world) until(ts *testscript.TestScript, args []string) {
	pattern := regexp.MustCompile(args[0])
	for began := time.Now(); ; time.Sleep(20 * time.Millisecond) {
		_ = ts.Exec(w.program, args[1:]...)
		if pattern.MatchString(ts.ReadFile("stdout")) {
			return
		} else if time.Since(began) > patience {
			ts.Fatalf("the output never matched")
		}
	}
}

// reload sends SIGHUP, and waits for the daemon to say how that went.
func (w *world) reload(ts *testscript.TestScript, _ []string) {
	before := strings.Count(w.log.String(), "reloaded")
	ts.Check(w.daemon.Process.Signal(syscall.SIGHUP))
	w.await(ts, "reloaded", func() bool { return strings.Count(w.log.String(), "reloaded") > before })
}

// get PATH gives the status and body of the daemon's answer on its metrics port as stdout.
func (w *world) get(ts *testscript.TestScript, args []string) {
	address := regexp.MustCompile(`address=(127\.0\.0\.1:\d+)`).FindStringSubmatch(w.log.String())
	if address == nil {
		ts.Fatalf("the daemon serves no metrics on loopback")
	}
	response, err := http.Get("http://" + address[1] + args[0])
	ts.Check(err)
	defer func() { _ = response.Body.Close() }()
	_, _ = fmt.Fprintln(ts.Stdout(), response.StatusCode)
	_, _ = io.Copy(ts.Stdout(), response.Body)
}

func (w *world) await(ts *testscript.TestScript, what string, done func() bool) {
	for began := time.Now(); !done(); time.Sleep(5 * time.Millisecond) {
		if time.Since(began) > patience {
			ts.Fatalf("the daemon never %s", what)
		}
	}
}

// logFile can be read while the daemon writes to it.
type logFile struct{ *os.File }

func (l logFile) String() string {
	text, _ := os.ReadFile(l.Name())
	return string(text)
}

//go:build e2e

// Package kill sends the built daemon SIGKILL at random under load. It needs no OpenClaw.
package kill

import (
	"bytes"
	"context"
	"flag"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"inline-bridge/e2e/harness"
	"inline-bridge/inline/inlinetest"
)

var (
	kills    = flag.Int("kills", 40, "how often the daemon is killed")
	requests = flag.Int("requests", 800, "how many requests are sent meanwhile")
	seed     = flag.Uint64("seed", 1, "decides the load, the faults and the moments of the kills")
)

const (
	startUp  = 30 * time.Millisecond // about the time from exec to the login
	longLife = 90 * time.Millisecond
)

// daemon runs the binary, again and again, on one state folder.
type daemon struct{ binary, home string }

func newDaemon(t *testing.T, team *team) daemon {
	home := harness.ShortTempDir(t)
	d := daemon{binary: filepath.Join(home, "inline-bridge"), home: home}
	// A copy, since another test may build the binary anew during a long run.
	if out, err := exec.CommandContext(t.Context(), "cp", harness.Binary(t), d.binary).CombinedOutput(); err != nil {
		t.Fatal(err, string(out))
	}
	harness.WriteJSON(t, filepath.Join(home, "config.json"), harness.Object{"channels": harness.Object{"inline": harness.Object{
		"baseUrl": team.URL(), "token": team.Bot.Token, "allowFrom": team.admitted(),
	}}})
	return d
}

func (d daemon) command(ctx context.Context, name string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, d.binary, name, "--agent", "echo", "--config", "config.json", "--state-dir", filepath.Join(d.home, "state"))
	cmd.Dir, cmd.Env = d.home, []string{"HOME=" + d.home}
	return cmd
}

// killAfter starts the daemon and kills it when life returns. It must not have ended by itself.
func (d daemon) killAfter(t *testing.T, life func()) {
	t.Helper()
	var output bytes.Buffer
	cmd := d.command(t.Context(), "run")
	cmd.Stdout, cmd.Stderr = &output, &output
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	life()
	_ = cmd.Process.Signal(os.Kill)
	if err := cmd.Wait(); cmd.ProcessState.Sys().(syscall.WaitStatus).Signal() != syscall.SIGKILL {
		t.Fatalf("the daemon ended before it was killed: %v\n%s", err, &output)
	}
}

func (d daemon) catchUp(t *testing.T) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), harness.Patience)
	defer cancel()
	if out, err := d.command(ctx, "catchup").CombinedOutput(); err != nil {
		t.Fatalf("catchup: %v\n%s", err, out)
	}
}

func TestKilledUnderLoad(t *testing.T) {
	t.Logf("seed %d", *seed)
	random := rand.New(rand.NewPCG(*seed, 0))
	upTo := func(limit time.Duration) time.Duration { return time.Duration(random.Int64N(int64(limit))) }
	team := newTeam(t, random)
	d := newDaemon(t, team)

	// Nothing from before the first complete start is answered, so these kills come before the load.
	for range 10 {
		d.killAfter(t, func() { time.Sleep(upTo(startUp)) })
	}
	d.catchUp(t)

	team.SetFaults(inlinetest.Faults{Drop: 0.03, Double: 0.03, Reorder: 0.05, Cut: 0.002, Jitter: 2 * time.Millisecond})
	var beforeLogin, whileAnswering int
	for kill := range *kills {
		due := *requests*(kill+1) / *kills - team.asked
		away := random.IntN(due/2 + 1)
		for range away {
			team.act()
		}
		life := upTo(longLife)
		if random.IntN(4) == 0 {
			life = upTo(startUp)
		}
		connections, answered := team.Connections(), team.answered()
		d.killAfter(t, func() {
			began, live := time.Now(), due-away
			for i := range live {
				time.Sleep(time.Until(began.Add(life * time.Duration(i) / time.Duration(live))))
				team.act()
			}
			time.Sleep(time.Until(began.Add(life)))
		})
		if team.Connections() == connections {
			beforeLogin++
		} else if now := team.answered(); now > answered && now < team.asked {
			whileAnswering++
		}
	}
	underFire := team.answered()
	team.SetFaults(inlinetest.Faults{})
	d.catchUp(t)

	t.Logf("%d kills: %d before the daemon had connected, %d after it had posted and with more to answer", *kills, beforeLogin, whileAnswering)
	t.Logf("%d requests in %d chats, and %d messages to be ignored; %d answers, %d of them from daemons that were then killed",
		team.asked, len(team.chats), team.ignored, team.answered(), underFire)
	if whileAnswering == 0 {
		t.Error("no kill struck a daemon at work, so the run shows nothing")
	}
	team.check(t)
}

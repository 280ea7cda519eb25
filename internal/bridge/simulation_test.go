package bridge

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"inline-bridge/inline/inlinetest"
	"inline-bridge/internal/config"
	"inline-bridge/openclaw/plugintest"
	"inline-bridge/openclaw/protocol"
	"inline-bridge/state"
)

var (
	firstSeed = flag.Uint64("seed", 1, "the simulation's first seed")
	seedCount = flag.Uint64("seeds", 60, "how many seeds the simulation runs")
)

// A seed fixes what people do and which faults strike. Go's scheduler still varies between runs.
func TestSimulation(t *testing.T) {
	for seed := *firstSeed; seed < *firstSeed+*seedCount && !t.Failed(); seed++ {
		simulate(t, seed, (*simulation).liveThroughFaults)
	}
}

// In about one run of fifteen, this seed has history read while a message is posted, deleted and replaced under its id.
func TestHistoryOvertakesAReusedID(t *testing.T) {
	for run := 0; run < 45 && !t.Failed(); run++ {
		simulate(t, 1716, (*simulation).liveThroughFaults)
	}
}

func (s *simulation) liveThroughFaults() {
	s.inline.SetFaults(inlinetest.Faults{
		Drop: s.upTo(0.3), Double: s.upTo(0.3), Reorder: s.upTo(0.3), LoseResult: s.upTo(0.02), Cut: s.upTo(0.02),
		Latency: s.duration(40 * time.Millisecond), Jitter: s.duration(20 * time.Millisecond),
	})
	for range 100 {
		if s.rng.IntN(4) == 0 {
			s.strike()
		} else {
			s.act()
		}
		s.wait()
	}
}

func TestCrashAtEveryCommit(t *testing.T) {
	for _, afterwards := range []bool{false, true} {
		commit := int64(1)
		for crashed := true; crashed && !t.Failed(); commit++ {
			simulate(t, 0, func(s *simulation) {
				s.crashAt(commit, afterwards)
				for i := range 30 {
					if s.act(); i%10 == 5 {
						s.inline.Cut()
					}
					s.wait()
				}
				crashed = s.fuse.Load() <= 0
			})
		}
		if commit < 20 {
			t.Errorf("the script made only %d commits", commit)
		}
	}
}

type simulation struct {
	*rig
	rng      *rand.Rand
	other    inlinetest.User // a bot that the config names, and that is ignored all the same
	rooms    []*room
	requests int

	fuse      atomic.Int64 // commits until the crash
	crashLate atomic.Bool  // the last of them still reaches the disk
}

// room is a chat, and the requests in it that may be run.
type room struct {
	id       int64
	people   []inlinetest.User
	direct   bool
	nested   bool
	requests []*request
	live     map[int64]*request // by message id
}

type request struct {
	tag     string
	deleted bool // it may or may not have run by then
}

var tagPattern = regexp.MustCompile(`(ok|no)-\d+`)

func simulate(t *testing.T, seed uint64, script func(*simulation)) {
	t.Helper()
	defer func() {
		if t.Failed() {
			t.Logf("seed %d failed; run it again with: go test ./internal/bridge -run Simulation -seed %[1]d -seeds 1 -count 20", seed)
		}
	}()
	turns := func(m protocol.Message) plugintest.Turn {
		return plugintest.Turn{Delay: []time.Duration{0, 0, 30 * time.Millisecond, 2 * time.Second}[len(m.Body)%4]}
	}
	world := setup{inline: inlinetest.Options{Seed: seed, August: seed%4 == 3}, claw: plugintest.Options{Script: turns, NoMarkers: false}}
	withRig(t, world, func(r *rig) {
		s := &simulation{rig: r, rng: rand.New(rand.NewPCG(seed, 0)), other: r.inline.AddBot("otherbot")}
		r.inline.AddMember(r.space, s.other)
		r.opts.Account.Access.AllowFrom.IDs = append(r.opts.Account.Access.AllowFrom.IDs, s.other.ID)
		r.opts.Account.Conversation.ThreadNeedsMention = true // or chatter would wake it
		if seed%3 == 2 {
			r.opts.Account.Conversation.Debounce = 500 * time.Millisecond
		}
		if seed%5 == 4 {
			r.opts.Account.Conversation.ThreadMode = config.ThreadAlways
		}
		r.onCommit = s.countCommit
		for _, u := range s.everyone() {
			s.rooms = append(s.rooms, &room{id: r.dm(u), people: []inlinetest.User{u}, direct: true, nested: true})
		}
		s.newRoom()
		r.start()
		script(s)
		s.heal()
		s.check()
	})
}

func (s *simulation) everyone() []inlinetest.User {
	return []inlinetest.User{s.alice, s.bob, s.mallory, s.other}
}

func (s *simulation) upTo(most float64) float64 {
	return most * s.rng.Float64() * float64(s.rng.IntN(2))
}

func (s *simulation) duration(most time.Duration) time.Duration {
	return time.Duration(s.upTo(float64(most)))
}

func pick[T any](s *simulation, from []T) T { return from[s.rng.IntN(len(from))] }

// wait lets time pass, often none, and restarts a daemon that has crashed.
func (s *simulation) wait() {
	time.Sleep(s.duration(pick(s, []time.Duration{time.Millisecond, 100 * time.Millisecond, 100 * time.Millisecond, 3 * time.Second, 20 * time.Second})))
	if s.daemon != nil && s.diskDown.Load() != nil {
		s.kill()
	}
	if s.daemon == nil && s.rng.IntN(3) == 0 {
		s.relaunch()
	}
}

func (s *simulation) relaunch() {
	for s.daemon == nil {
		if err := s.tryLaunch(); err != nil && s.diskDown.Load() == nil {
			s.t.Fatal(err)
		}
	}
}

func (s *simulation) crashAt(commit int64, afterwards bool) {
	s.crashLate.Store(afterwards)
	s.fuse.Store(commit)
}

func (s *simulation) countCommit() error {
	if s.fuse.Add(-1) != 0 {
		return nil
	}
	s.diskDown.Store(&errKilled)
	if !s.crashLate.Load() {
		return errKilled
	}
	// What the commit prompts must not leave the process.
	s.inline.Cut()
	s.claw.Cut()
	return nil
}

func (s *simulation) strike() {
	switch s.rng.IntN(14) {
	case 0:
		s.inline.Cut()
	case 1:
		s.inline.Down()
	case 2, 3:
		s.inline.Up()
	case 4:
		s.inline.Stall()
	case 5:
		s.claw.Cut()
	case 6:
		s.claw.Crash()
	case 7, 8:
		s.claw.Start()
	case 9:
		if s.daemon != nil {
			s.kill()
		}
	case 10:
		if s.daemon != nil { // SIGTERM, which a crash may still overtake
			s.cancel()
			_ = s.exit()
		}
	default:
		s.crashAt(1+s.rng.Int64N(6), s.rng.IntN(2) == 0)
	}
}

func (s *simulation) act() {
	r := pick(s, s.rooms)
	switch n := s.rng.IntN(20); {
	case n < 11:
		for range 1 + s.rng.IntN(3) {
			s.request(r, pick(s, r.people))
		}
	case n < 13 && !r.direct:
		s.chatter(r.id, pick(s, []int{1, 2, 60, 130}))
	case n < 16:
		s.deleteNewest(r)
		s.request(r, pick(s, r.people))
	case n < 17:
		if m := s.newest(r); m.ID != 0 && m.From != s.bot.ID {
			s.inline.Edit(r.id, m.ID, m.Text+" (edited)")
		}
	case n < 18 && !r.nested:
		s.inline.Rename(r.id, fmt.Sprint("Title ", s.rng.Int()))
		s.inline.PublishUnknown(r.id)
	case len(s.rooms) < 10:
		s.newRoom()
	}
}

func (s *simulation) request(r *room, from inlinetest.User) {
	s.requests++
	admitted := from == s.alice || from == s.bob
	tag := fmt.Sprint(map[bool]string{true: "ok-", false: "no-"}[admitted], s.requests)
	id := s.ask(r.id, from, tag+" ..."[:s.rng.IntN(5)])
	if admitted {
		if r.live == nil {
			r.live = map[int64]*request{}
		}
		r.live[id] = &request{tag: tag}
		r.requests = append(r.requests, r.live[id])
	}
}

func (s *simulation) newest(r *room) (m inlinetest.Message) {
	if all := s.inline.Messages(r.id); len(all) > 0 {
		m = all[len(all)-1]
	}
	return m
}

// deleteNewest frees ids for reuse. It spares the bot's posts, which are what is counted.
func (s *simulation) deleteNewest(r *room) {
	for range 1 + s.rng.IntN(3) {
		m := s.newest(r)
		if m.ID == 0 || m.From == s.bot.ID || m.Thread != 0 {
			return
		}
		s.inline.Delete(r.id, m.ID)
		if gone := r.live[m.ID]; gone != nil {
			gone.deleted = true
			delete(r.live, m.ID)
		}
	}
}

func (s *simulation) newRoom() {
	r, others := &room{people: s.everyone()}, s.everyone()[1:]
	switch parent := pick(s, s.rooms); s.rng.IntN(5) {
	case 0:
		r.id = s.inline.PublicGroup(s.space, "Public", s.alice)
	case 1:
		r.id = s.inline.Thread("No space", s.alice, append(others, s.bot)...)
	case 2:
		r.id = s.inline.Group(s.space, "Joined late", s.alice, others...)
		s.ask(r.id, s.alice, "no-0")
		time.Sleep(2 * time.Second)
		s.inline.AddParticipant(r.id, s.bot)
	case 3:
		if !parent.nested {
			r.id, r.nested = s.inline.ReplyThread(parent.id, s.inline.Say(parent.id, s.bob, "anchor"), s.alice), true
			break
		}
		fallthrough
	default:
		r.id = s.inline.Group(s.space, "Private", s.alice, append(others, s.bot)...)
	}
	s.rooms = append(s.rooms, r)
}

// heal ends the faults without restarting anything that still runs, so that the daemon has to recover by itself.
func (s *simulation) heal() {
	s.fuse.Store(0)
	s.inline.SetFaults(inlinetest.Faults{})
	s.inline.Up()
	s.claw.Start()
	s.settle()
	if s.daemon != nil && s.diskDown.Load() != nil {
		s.kill()
	}
	s.relaunch()
	s.pass(5 * time.Minute)
}

// turns lists the tags that ran, by the room that asked and by the chat that they ran in. It checks the answers in threads
// that the daemon opened.
func (s *simulation) turns() (byRoom, byChat map[int64][]string) {
	byRoom, byChat = map[int64][]string{}, map[int64][]string{}
	for _, m := range s.claw.Ran() {
		tags, asked := tagPattern.FindAllString(m.Body, -1), m.Chat
		if !slices.ContainsFunc(s.rooms, func(r *room) bool { return r.id == m.Chat }) {
			asked = m.Parent
		}
		byRoom[asked], byChat[m.Chat] = append(byRoom[asked], tags...), append(byChat[m.Chat], tags...)
	}
	for chat, want := range byChat {
		if got := tagPattern.FindAllString(strings.Join(s.posts(chat), " "), -1); byRoom[chat] == nil && !slices.Equal(got, want) {
			s.t.Errorf("thread %d has answers to %v, want %v", chat, got, want)
		}
	}
	return byRoom, byChat
}

func (s *simulation) check() {
	ran, inChat := s.turns()
	for _, r := range s.rooms {
		got := ran[r.id]
		var want, answered []string
		for _, req := range r.requests {
			if !req.deleted || slices.Contains(got, req.tag) {
				want = append(want, req.tag)
			}
		}
		if !slices.Equal(got, want) {
			s.t.Errorf("chat %d dispatched\n%v, want\n%v", r.id, got, want)
		}
		for _, text := range s.posts(r.id) {
			if tags := tagPattern.FindAllString(text, -1); tags != nil {
				answered = append(answered, tags...)
			} else if r.people[0] != s.mallory {
				answered = append(answered, text)
			}
		}
		if !slices.Equal(answered, inChat[r.id]) {
			s.t.Errorf("chat %d has answers to\n%v, want\n%v", r.id, answered, inChat[r.id])
		}
	}
	s.wantDepths(state.Depths{})
	if n := s.claw.Files(); n != 0 {
		s.t.Errorf("%d markers and spool files are left", n)
	}
}

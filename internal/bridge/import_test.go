package bridge

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"time"

	"inline-bridge/internal/config"
	"inline-bridge/state"
)

func (r *rig) importFile(file io.Reader, force bool) Imported {
	r.t.Helper()
	done, err := Import(r.t.Context(), r.opts, file, force)
	if err != nil {
		r.t.Fatal(err)
	}
	return done
}

// officialFile is what the official plugin would have stored now.
func (r *rig) officialFile(chats ...int64) io.Reader {
	var seqs []string
	for _, chat := range chats {
		seqs = append(seqs, fmt.Sprintf(`"%d": %d`, chat, r.inline.Head(chat)))
	}
	return strings.NewReader(fmt.Sprintf("\uFEFF{\"version\": 1,\r\n\"dateCursor\": \"%d\", \"lastSeqByChatId\": {%s}}", r.inline.Now().Unix(), strings.Join(seqs, ",")))
}

func TestSwitchingLosesNothingAndRevivesNothing(t *testing.T) {
	withRig(t, setup{}, func(r *rig) {
		listed, quiet, unlisted := r.group(), r.inline.Thread("No space", r.alice, r.bot), r.group()
		for _, chat := range []int64{listed, quiet, unlisted} {
			r.ask(chat, r.alice, "the plugin had this")
		}
		r.settle()
		file := r.officialFile(listed, quiet)
		r.settle()
		busy := []int64{listed, unlisted, r.dm(r.bob)}
		for _, chat := range busy {
			r.ask(chat, r.bob, "during the switch")
		}
		r.settle()
		if done := r.importFile(file, false); done.Chats != 2 {
			t.Errorf("imported %+v", done)
		}
		r.start()
		for _, chat := range busy {
			r.wantPosts(chat, "during the switch")
		}
		r.wantPosts(quiet)
		r.wantDepths(state.Depths{})
	})
}

func TestOldCursorsDoNotRunWhatWasAnsweredSince(t *testing.T) {
	withRig(t, setup{}, func(r *rig) {
		dm, unlisted := r.dm(r.alice), r.group()
		r.inline.Say(dm, r.alice, "first")
		file := r.officialFile(dm)
		r.pass(13 * time.Hour)
		r.ask(unlisted, r.alice, "the file knows nothing of this chat")
		r.inline.Say(dm, r.alice, "answered")
		r.chatter(unlisted, 1)
		r.inline.Say(dm, r.bot, "the plugin's answer")
		r.inline.Say(dm, r.alice, "open")
		r.settle()
		r.importFile(file, false)
		r.start()
		r.wantRan("open")
		r.wantPosts(dm, "the plugin's answer", "open")
		r.wantDepths(state.Depths{Parked: 1})
	})
}

func TestImportNeverMovesACursorBack(t *testing.T) {
	running(t, func(r *rig) {
		dm := r.dm(r.alice)
		r.inline.Say(dm, r.alice, "one")
		file := r.officialFile(dm)
		r.inline.Say(dm, r.alice, "two")
		r.settle()
		r.away(func() {
			if done := r.importFile(file, false); done.Chats != 0 || done.Kept != 1 {
				t.Errorf("imported %+v", done)
			}
		})
		r.wantPosts(dm, "one", "two")
	})
}

func TestRestoredStateRepeatsNothing(t *testing.T) {
	forms := map[string]func(*rig, io.Writer) error{
		"backup": func(r *rig, w io.Writer) error { return Backup(r.t.Context(), r.opts, w) },
		"export": func(r *rig, w io.Writer) error {
			all, err := Export(r.t.Context(), r.opts)
			if err != nil {
				return err
			}
			indented := json.NewEncoder(w)
			indented.SetIndent("", " ")
			return indented.Encode(all)
		},
	}
	for name, save := range forms {
		t.Run(name, func(t *testing.T) {
			running(t, func(r *rig) {
				dm := r.dm(r.alice)
				r.claw.Crash()
				r.inline.Say(dm, r.alice, "waits in the copy")
				r.settle()
				var saved bytes.Buffer
				r.away(func() {
					if err := save(r, &saved); err != nil {
						t.Fatal(err)
					}
					r.claw.Start()
				})
				r.inline.Say(dm, r.alice, "after the copy")
				r.settle()
				r.away(func() {
					r.inline.Say(dm, r.alice, "open")
					if _, err := Import(r.t.Context(), r.opts, bytes.NewReader(saved.Bytes()), false); err == nil || !strings.Contains(err.Error(), "--force") {
						t.Errorf("replaced state in use: %v", err)
					}
					r.importFile(&saved, true)
				})
				r.wantRan("waits in the copy", "after the copy", "open")
				r.wantDepths(state.Depths{Parked: 2})
			})
		})
	}
}

func TestTakingSomeoneOffAListStopsTheirWaitingMessages(t *testing.T) {
	scriptedRig(t, func(r *rig, _ int64) {
		group := r.group()
		r.ask(group, r.alice, "slow")
		r.ask(group, r.bob, "waits inside OpenClaw")
		r.ask(group, r.alice, "next")
		r.settle()
		r.stop()
		access := &r.opts.Account.Access
		access.AllowFrom = config.People{IDs: slices.DeleteFunc(access.AllowFrom.IDs, func(id int64) bool { return id == r.bob.ID }), Set: true}
		r.start()
		r.pass(time.Minute)
		r.wantRan("slow", "next")
		r.wantDepths(state.Depths{})
	})
}

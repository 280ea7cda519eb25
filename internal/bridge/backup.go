package bridge

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"inline-bridge/inline/client"
	"inline-bridge/internal/control"
	"inline-bridge/internal/cursorfile"
	"inline-bridge/state"
)

// maxImport bounds a JSON file, which is read whole.
const maxImport = 1 << 30

// Compacted is the state file's size in bytes.
type Compacted struct {
	Before int64 `json:"before"`
	After  int64 `json:"after"`
}

// Imported is what an import did.
type Imported struct {
	Kind     string `json:"kind"`               // "cursors", or "state" for a backup or an export
	Chats    int    `json:"chats"`              // whose cursors were taken over
	Kept     int    `json:"kept"`               // whose own cursors were as far or further
	Replaced string `json:"replaced,omitempty"` // where the former state file now is
}

type restoration struct {
	Draft string
	Chats int
	Force bool
}

// The operations on the state file as a whole.
var (
	Compact       = Operation[struct{}, Compacted]{name: "compact", onFile: compact}
	ImportCursors = Operation[state.Cursors, Imported]{name: "import", onFile: importCursors}
	restore       = Operation[restoration, Imported]{name: "restore", onFile: swapIn}
)

func requireState(opts Options) error {
	if !hasState(opts) {
		return fmt.Errorf("there is no state file at %s; check --account and --state-dir", statePath(opts))
	}
	return nil
}

// Backup writes a consistent copy of the state file.
func Backup(ctx context.Context, opts Options, w io.Writer) error {
	if err := requireState(opts); err != nil {
		return err
	}
	return hereOrThere(ctx, opts, func() error {
		return throughFile(os.TempDir(), w, func(draft io.Writer) error {
			store, err := openStore(opts)
			if err != nil {
				return err
			}
			_, err = store.WriteTo(draft)
			return errors.Join(err, store.Close())
		})
	}, func(daemon *control.Client) error { return daemon.WriteState(ctx, w) })
}

// throughFile lets fill finish at the disk's pace. A slow reader would otherwise hold the state file's lock, or a
// transaction that stops the file from growing and the daemon from reloading.
func throughFile(dir string, w io.Writer, fill func(io.Writer) error) error {
	draft, err := os.CreateTemp(dir, "backup")
	if err != nil {
		return err
	}
	defer func() { _ = draft.Close() }()
	if err := os.Remove(draft.Name()); err != nil {
		return err
	}
	if err := fill(draft); err != nil {
		return err
	}
	_, err = io.Copy(w, io.NewSectionReader(draft, 0, math.MaxInt64))
	return err
}

// Export reads all that the state file holds.
func Export(ctx context.Context, opts Options) (all state.Export, err error) {
	err = withScratchStore(func(w io.Writer) error { return Backup(ctx, opts, w) }, func(store *state.Store) error {
		return store.View(func(tx *state.Tx) { all = tx.Export() })
	})
	return all, err
}

func compact(opts Options, _ struct{}) (sizes Compacted, err error) {
	size := func() int64 {
		info, statErr := os.Stat(statePath(opts))
		if err = errors.Join(err, statErr); statErr != nil {
			return 0
		}
		return info.Size()
	}
	if err := requireState(opts); err != nil {
		return sizes, err
	}
	store, err := openStore(opts)
	if err != nil {
		return sizes, err
	}
	sizes.Before = size()
	err = errors.Join(err, store.Compact())
	sizes.After = size()
	return sizes, err
}

// Import reads a backup, an export, or another client's cursor file. Only with force does one of the first two replace
// state that is in use.
func Import(ctx context.Context, opts Options, file io.Reader, force bool) (Imported, error) {
	start := make([]byte, 32)
	n, _ := io.ReadFull(file, start) // an error shows again below
	file = io.MultiReader(bytes.NewReader(start[:n]), file)
	if state.IsStateFile(start) {
		return restoreFrom(ctx, opts, file, func(*state.Tx) {}, force)
	}

	text, err := io.ReadAll(io.LimitReader(transform.NewReader(file, unicode.BOMOverride(transform.Nop)), maxImport+1))
	if err != nil {
		return Imported{}, err
	} else if len(text) > maxImport {
		return Imported{}, errors.New("it is over 1 GiB; use a file from `state backup`, which may be of any size")
	}
	var all state.Export
	if err := json.Unmarshal(text, &all); all.Format == state.ExportFormat {
		if err != nil {
			return Imported{}, err
		}
		return restoreFrom(ctx, opts, nil, func(tx *state.Tx) { tx.Load(all) }, force)
	}
	cursors, err := cursorfile.Parse(text)
	if err != nil {
		return Imported{}, fmt.Errorf("it is no backup or export, nor a sound cursor file: %w", err)
	}
	return ImportCursors.Do(ctx, opts, cursors)
}

func importCursors(opts Options, from state.Cursors) (done Imported, err error) {
	store, err := openStore(opts)
	if err != nil {
		return done, err
	}
	defer func() { err = errors.Join(err, store.Close()) }()
	// The file names neither bot nor server. Without a token here, the first connection does.
	if bot := client.TokenOwner(string(opts.Account.Token)); bot != 0 {
		if err := store.Claim(bot, opts.Account.BaseURL); err != nil {
			return done, err
		}
	}
	err = store.Update(func(tx *state.Tx) { done.Chats = tx.Import(from, store.ServerNow(), opts.Account.CatchUp.MaxAge) })
	done.Kind, done.Kept = "cursors", len(from.Chats)-done.Chats
	return done, err
}

// restoreFrom builds and checks the new file beside the old one, from a copy or else by load.
func restoreFrom(ctx context.Context, opts Options, copied io.Reader, load func(*state.Tx), force bool) (Imported, error) {
	if err := os.MkdirAll(opts.StateDir, 0o700); err != nil {
		return Imported{}, err
	}
	dir, err := os.MkdirTemp(opts.StateDir, "import")
	if err != nil {
		return Imported{}, err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	r := restoration{Draft: state.Path(dir, "copy"), Force: force}
	if copied != nil {
		if err := writeFile(r.Draft, func(w io.Writer) error { _, err := io.Copy(w, copied); return err }); err != nil {
			return Imported{}, err
		}
	}
	store, err := state.Open(r.Draft, state.Options{})
	if err == nil {
		err = errors.Join(store.Update(func(tx *state.Tx) {
			load(tx)
			meta := tx.Meta()
			meta.Imported = time.Now().Add(meta.ClockOffset).Unix()
			tx.PutMeta(meta)
			for range tx.Chats() {
				r.Chats++
			}
		}), store.Close())
	}
	if err != nil {
		return Imported{}, fmt.Errorf("nothing was imported, since a copy of it does not open: %s", err) //nolint:errorlint // the account's own state needs no operator
	}
	return restore.Do(ctx, opts, r)
}

func swapIn(opts Options, r restoration) (done Imported, err error) {
	done = Imported{Kind: "state", Chats: r.Chats}
	draft, err := state.Open(r.Draft, state.Options{})
	if err != nil {
		return done, err
	}
	if err := errors.Join(checkOwner(draft, opts.Account), draft.Close()); err != nil {
		return done, err
	}
	path := statePath(opts)
	if hasState(opts) {
		old, err := openStore(opts)
		if err == nil {
			defer func() { _ = old.Close() }() // its lock keeps a daemon out until the new file is in place
			var used bool
			if err = old.View(func(tx *state.Tx) { used = tx.Meta().FirstStart != 0 || tx.LastID() != 0 }); used && !r.Force {
				return done, fmt.Errorf("%s is in use and may be newer; add --force to replace it", path)
			}
		}
		if err != nil && !errors.Is(err, state.ErrDamaged) {
			return done, err
		}
		done.Replaced = path + ".replaced-" + time.Now().UTC().Format("20060102T150405.000Z")
		if err := os.Link(path, done.Replaced); err != nil {
			return done, err
		}
	}
	return done, state.Replace(path, r.Draft)
}

func writeFile(path string, fill func(io.Writer) error) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	return errors.Join(fill(file), file.Close())
}

// IsLiveState reports whether a file is the account's state file itself.
func IsLiveState(opts Options, file os.FileInfo) bool {
	live, err := os.Stat(statePath(opts))
	return err == nil && os.SameFile(live, file)
}

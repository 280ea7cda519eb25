package setup

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/google/renameio/v2"

	"inline-bridge/inline/client"
	"inline-bridge/internal/bridge"
	"inline-bridge/internal/config"
	"inline-bridge/state"
)

const (
	loginPatience = 10 * time.Second
	// pipePatience keeps an open, silent standard input from stalling a run that has a token without it.
	pipePatience = time.Second
)

// Tokens is where the operator can give a token. A method gives "" if there is none.
type Tokens interface {
	// Piped gives what comes on standard input within the time.
	Piped(ctx context.Context, patience time.Duration) (string, error)
	// Ask prompts, or without a terminal waits for standard input.
	Ask(ctx context.Context) (string, error)
}

// chooseToken takes the first token that Inline accepts, but never passes over one that was piped in.
func (r *run) chooseToken(ctx context.Context) error {
	piped, err := r.Tokens.Piped(ctx, pipePatience)
	if err != nil {
		return err
	}
	if piped != "" {
		return r.login(ctx, piped, "from standard input")
	}
	configured := string(r.configuredToken())
	environment := strings.TrimSpace(cmp.Or(os.Getenv("INLINE_TOKEN"), os.Getenv("INLINE_BOT_TOKEN")))
	if configured != "" && environment != "" && client.TokenOwner(environment) != client.TokenOwner(configured) {
		r.note("The token in the environment is another bot's, and was not used. To change bots, pipe it in.")
		environment = ""
	}
	var refusal error
	for _, known := range []struct{ token, source string }{{environment, "from the environment"}, {configured, "from the settings"}} {
		if known.token == "" {
			continue
		}
		if refusal = r.login(ctx, known.token, known.source); !errors.Is(refusal, client.ErrBadToken) {
			return refusal
		}
		r.say("Inline refuses the token %s.", known.source)
	}
	asked, err := r.Tokens.Ask(ctx)
	if err != nil || asked == "" {
		return cmp.Or[error](err, refusal, &config.Error{Problem: "no bot token: type it at the prompt, pipe it in, or set INLINE_TOKEN"})
	}
	return r.login(ctx, asked, "that you gave")
}

// configuredToken leaves out a token that the account only inherits, since that is the default account's bot.
func (r *run) configuredToken() config.Secret {
	if r.Account != config.DefaultAccount && !r.hasToken(accountPath(r.Account)) {
		return ""
	}
	return r.before.Token
}

func (r *run) hasToken(level []string) bool {
	return r.isSet(at(level, "token")) || r.isSet(at(level, "tokenFile"))
}

func (r *run) isSet(path []string) bool {
	value := r.file.Value(path...)
	return value != nil && value != ""
}

func (r *run) login(ctx context.Context, token, source string) error {
	token, plain := config.CleanToken(token)
	if !plain {
		return &config.Error{Problem: "the token " + source + " has spaces, line breaks or odd characters in it: give the token alone"}
	}
	r.account.Token = config.Secret(token)
	login, err := bridge.Probe(ctx, r.Bridge, loginPatience)
	if err != nil {
		return fmt.Errorf("checking the token %s at %s: %w", source, r.Server, err)
	}
	r.Bot, r.botName = login.Bot.GetId(), name(login.Bot)
	if !login.Bot.GetBot() {
		return &config.Error{Problem: "this token is a person's, " + r.botName + ", in whose name the agent would answer: create a bot in Inline, and give its token"}
	}
	r.say("The token %s works: it is for %s at %s.", source, r.botName, r.Server)
	if was := r.status; was.Bot != 0 && (was.Bot != r.Bot || was.Server != r.Server) {
		return fmt.Errorf("%w: account %s has served bot %d at %s; give this one an --account of its own", state.ErrForeign, r.Account, was.Bot, was.Server)
	}
	for _, other := range r.otherAccounts() {
		if other.Enabled && other.BaseURL == r.Server && client.TokenOwner(string(other.Token)) == r.Bot {
			return &config.Error{File: r.file.Path, Problem: "account " + other.ID + " has this bot already, and both would answer: give each account a bot of its own"}
		}
	}
	return nil
}

// otherAccounts lists those that have a token of their own.
func (r *run) otherAccounts() (others []*config.Account) {
	listed, _ := r.file.Value(at(channelPath, "accounts")...).(map[string]any)
	ids := []string{config.DefaultAccount}
	for id := range maps.Keys(listed) {
		if r.hasToken(accountPath(id)) {
			ids = append(ids, config.NormalizeAccount(id))
		}
	}
	slices.Sort(ids)
	for _, id := range slices.Compact(ids) {
		if id == r.Account {
			continue
		}
		// INLINE_TOKEN in this shell may be meant for the account that is being set up.
		asService := id == config.DefaultAccount && !r.hasToken(channelPath) && !r.hasToken(accountPath(id))
		if other, err := r.load(id, asService); err == nil && other.Token != "" {
			others = append(others, other)
		}
	}
	return others
}

// planToken leaves alone a file or a reference from which a service gets this very token.
func (r *run) planToken() {
	level := r.level()
	if r.Account == config.DefaultAccount && !r.hasToken(level) && r.hasToken(channelPath) {
		level = channelPath
	}
	path := filepath.Join(config.OpenClawStateDir(), "inline-bridge", r.Account+".token")
	text, _ := r.file.Value(at(level, "token")...).(string)
	inConfig := strings.TrimSpace(text) != "" && !config.RefersToVariable(text)
	if seen, err := r.load(r.Account, true); err == nil && seen.Token == r.account.Token && !inConfig {
		if info, err := os.Stat(path); err == nil && info.Mode().Perm()&0o077 != 0 {
			r.add("token", "Make "+path+" private again (mode 0600)", func(context.Context) error { return os.Chmod(path, 0o600) })
		}
		return
	}
	r.add("token", "Write the token to "+path+", readable by you alone (mode 0600)", func(context.Context) error {
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			return err
		}
		return renameio.WriteFile(path, []byte(string(r.account.Token)+"\n"), 0o600, renameio.WithStaticPermissions(0o600))
	})
	r.set(at(level, "tokenFile"), path, "where the service finds the token")
	if r.file.Value(at(level, "token")...) != nil {
		why := "a service would not get this token from it"
		if inConfig {
			why = "the token does not belong in this file"
			r.note("OpenClaw's backups of its file (%s.bak*) still hold the token that stood there.", r.file.Path)
		}
		r.edits = append(r.edits, edit{path: r.file.Spell(at(level, "token")...), why: why})
	}
}

package doctor

import (
	"fmt"
	"maps"
	"slices"

	"inline-bridge/inline/client"
	"inline-bridge/internal/config"
)

// officialPlugin is the id of Inline's own plugin in OpenClaw.
const officialPlugin = "inline"

// checkRivals looks for whatever else would answer for this bot, since Inline lets any number of clients share a token.
func checkRivals(s *subject) (found []Finding) {
	if plugin, err := s.plugin(); err == nil && plugin.Daemon != nil && plugin.Daemon.PID != s.status().PID {
		if _, unknown := s.problem("stuck"); !unknown {
			found = failed("second-daemon", fmt.Sprintf("an inline-bridge (pid %d) is attached to OpenClaw for this account, and is not the daemon of %s", plugin.Daemon.PID, s.opts.StateDir),
				"stop it; or if it is the one that you mean, pass its --state-dir", "openclaw-down", "stopped")
		}
	}
	if file, err := s.openClawFile(); err == nil && officialIsOn(file.Value("plugins")) {
		found = append(found, failed("official-plugin", "Inline's official plugin is enabled: it claims the same channel, and on the same token it answers too",
			"run `inline-bridge setup`, which takes over its cursors and disables it", "plugin-absent")...)
	}
	for _, id := range s.accountsOnSameBot() {
		found = append(found, failed("token-shared", fmt.Sprintf("account %s uses the same bot, so with a daemon for each, every message is answered twice", id),
			"give each account the token of its own bot, or set enabled to false in one")...)
	}
	return orElse(found, passed("rivals-ok", "nothing else here answers for this bot"))
}

func officialIsOn(plugins any) bool {
	entry, allowed := at(plugins, "entries", officialPlugin), list(at(plugins, "allow"))
	return entry != nil && at(entry, "enabled") != false && at(plugins, "enabled") != false &&
		!slices.Contains(list(at(plugins, "deny")), any(officialPlugin)) && (len(allowed) == 0 || slices.Contains(allowed, any(officialPlugin)))
}

func (s *subject) accountsOnSameBot() (ids []string) {
	ours := s.account()
	file, err := config.ReadWritten(s.configPath)
	if err != nil || ours.RequireToken() != nil {
		return nil
	}
	others := map[string]bool{config.DefaultAccount: true}
	for name := range object(file.Value("channels", "inline", "accounts")) {
		others[config.NormalizeAccount(name)] = true
	}
	delete(others, ours.ID)
	bot := client.TokenOwner(string(ours.Token))
	for _, id := range slices.Sorted(maps.Keys(others)) {
		other, err := config.Load(config.Options{Path: s.configPath, Account: id})
		if err == nil && other.RequireToken() == nil && other.BaseURL == ours.BaseURL &&
			(other.Token == ours.Token || bot != 0 && bot == client.TokenOwner(string(other.Token))) {
			ids = append(ids, id)
		}
	}
	return ids
}

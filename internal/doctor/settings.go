package doctor

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"inline-bridge/internal/config"
	"inline-bridge/internal/service"
)

// cannotStart are the findings that follow from a fault on which the daemon exits, or refuses a reload.
var cannotStart = []string{"stopped", "service-stopped", "reload"}

func checkConfig(s *subject) (found []Finding) {
	account, err := s.settings()
	if err != nil {
		return failed("config-invalid", "the settings cannot be used", err.Error(), cannotStart...)
	}
	for _, warning := range account.Warnings {
		found = append(found, warned("config-warning", "a setting may not do what was meant", warning)...)
	}
	return orElse(found, passed("config-ok", "%s", cmp.Or(account.Path, "there is no file, so the defaults apply")))
}

func checkToken(s *subject) []Finding {
	account := s.account()
	switch err := account.RequireToken(); {
	case !account.Enabled:
		return failed("account-disabled", "the account is turned off", err.Error(), append([]string{"plugin-absent"}, cannotStart...)...)
	case err != nil && s.status().Running:
		return warned("token-unseen", "the daemon has a token, but none can be read from here", "unless the service supplies it: "+err.Error())
	case err != nil:
		return failed("token-missing", "there is no usable token", err.Error(), cannotStart...)
	}
	if path := s.tokenPath(); path != "" {
		if info, err := os.Stat(path); err == nil && info.Mode().Perm()&0o044 != 0 {
			return warned("token-exposed", fmt.Sprintf("%s holds the token and has mode %04o, so others may read it", path, info.Mode().Perm()),
				"run `chmod 600 "+shellWord(path)+"`; if others use this machine, also make a new token in Inline")
		}
	}
	return passed("token-ok", "a token is set")
}

// tokenPath is the file in which the token stands, or empty if it comes from somewhere else.
func (s *subject) tokenPath() string {
	file, err := config.ReadWritten(s.configPath)
	if err != nil {
		return ""
	}
	dir := filepath.Dir(file.Path)
	candidates := []any{file.Path, filepath.Join(config.OpenClawStateDir(), ".env")}
	for _, level := range [][]string{{"channels", "inline", "accounts", s.opts.Account.ID}, {"channels", "inline"}} {
		candidates = append(candidates, file.Value(append(level, "tokenFile")...))
	}
	for _, provider := range object(file.Value("secrets", "providers")) {
		candidates = append(candidates, at(provider, "path"))
	}
	for _, candidate := range candidates {
		path, _ := candidate.(string)
		if rest, ok := strings.CutPrefix(os.ExpandEnv(path), "~/"); ok {
			path = filepath.Join(os.Getenv("HOME"), rest)
		} else if path = rest; !filepath.IsAbs(path) {
			path = filepath.Join(dir, path)
		}
		if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() || info.Size() > 4<<20 {
			continue
		}
		if text, _ := os.ReadFile(path); strings.Contains(string(text), string(s.account().Token)) {
			return path
		}
	}
	return ""
}

func shellWord(text string) string { return service.Command{text}.String() }

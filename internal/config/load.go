package config

// Options says what to load.
type Options struct {
	Path    string // empty for OpenClaw's own file, which may be missing
	Account string // empty for the default account
}

// Load reads one account. Every error is an *Error.
func Load(o Options) (*Account, error) {
	if o.Path != "" {
		return nil, &Error{File: o.Path, Problem: "files are not read yet: set INLINE_TOKEN"}
	}
	account := defaultsFor(NormalizeAccount(o.Account))
	account.Token = Secret(getenv("INLINE_TOKEN"))
	return account, nil
}

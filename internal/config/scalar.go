package config

import (
	"math"
	"net/netip"
	"net/url"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"inline-bridge/internal/config/json5"
)

// scalar gives a string, number or boolean as text. unset names a ${VAR} in it that has no value.
func (r *reader) scalar(v value) (text, unset string) {
	switch {
	case !v.present():
		return "", ""
	case v.is(json5.String):
		return r.substitute(v)
	case v.is(json5.Number):
		return plainNumber(v.top().Text), ""
	case v.is(json5.Bool):
		return v.top().Text, ""
	}
	r.failf(v, "must be a single value, not null, a list or an object: give it one or remove the key")
	return "", ""
}

// plainNumber spells a whole number in digits, where that loses nothing.
func plainNumber(text string) string {
	if n, err := strconv.ParseInt(text, 0, 64); err == nil {
		return strconv.FormatInt(n, 10)
	}
	if f, err := strconv.ParseFloat(text, 64); err == nil && f == math.Trunc(f) && math.Abs(f) < 1<<53 {
		return strconv.FormatInt(int64(f), 10)
	}
	return text
}

func (r *reader) text(v value) string {
	text, unset := r.scalar(v)
	if unset != "" {
		r.failf(v, "%s", unsetVariable(unset))
	}
	return strings.TrimSpace(text)
}

func (r *reader) boolean(v value) bool {
	text := strings.ToLower(r.text(v))
	if text != "true" && text != "false" {
		r.failf(v, "must be true or false")
	}
	return text == "true"
}

func (r *reader) wholeNumber(v value, least int) int {
	n, err := strconv.ParseInt(r.text(v), 10, 32)
	if err != nil || int(n) < least {
		r.failf(v, "must be a whole number from %d to %d", least, math.MaxInt32)
	}
	return int(n)
}

func (r *reader) duration(v value) time.Duration {
	text, factor := strings.ToLower(strings.ReplaceAll(r.text(v), " ", "")), int64(1)
	if days, ok := strings.CutSuffix(text, "d"); ok {
		text, factor = days+"h", 24
	}
	d, err := time.ParseDuration(text)
	if err != nil || d <= 0 || int64(d) > math.MaxInt64/factor {
		r.failf(v, `must be a time above zero with its unit, such as "90s", "30m", "12h" or "7d"`)
	}
	return d * time.Duration(factor)
}

func (r *reader) policy(v value, choices ...Policy) Policy { return oneOf(r, v, choices...) }

// oneOf gives the last choice if the value is none of them.
func oneOf[T ~string](r *reader, v value, choices ...T) T {
	text := r.text(v)
	var names []string
	for _, choice := range choices {
		if strings.EqualFold(text, string(choice)) {
			return choice
		}
		names = append(names, strconv.Quote(string(choice)))
	}
	r.failf(v, "must be one of %s", strings.Join(names, ", "))
	return choices[len(choices)-1]
}

func (r *reader) baseURL(v value) string {
	u, err := url.Parse(r.text(v))
	switch {
	case err != nil || u.Hostname() == "" || u.Scheme != "https" && u.Scheme != "http":
		r.failf(v, `must be a URL such as "https://api.inline.chat"`)
	case u.User != nil || u.RawQuery != "" || u.ForceQuery || u.Fragment != "":
		r.failf(v, "must have no user, password, ? or # part: remove it, and put the bot's token in token")
	case u.Scheme == "http" && !isLoopback(u.Hostname()):
		r.failf(v, "plain http would expose the token, so it is for loopback only: use https")
	default:
		u.Host = strings.ToLower(u.Host)
		return strings.TrimRight(u.String(), "/")
	}
	return ""
}

func isLoopback(host string) bool {
	address, err := netip.ParseAddr(host)
	return err == nil && address.IsLoopback() || strings.EqualFold(host, "localhost")
}

// maxSocketPath is the shortest limit among the systems that we run on.
const maxSocketPath = 103

// socket resolves the path as the plugin does.
func (r *reader) socket(v value) string {
	text := r.text(v)
	path := resolvePath(text, OpenClawStateDir(), home())
	switch {
	case v.respelt:
		r.failf(v, "the plugin reads this key too, and minds letter case: write every key on the way as the manual does")
	case text == "":
		r.failf(v, "is empty: give a path, or remove the key")
	case len(path) > maxSocketPath:
		r.failf(v, "is %d bytes long, and a socket's path may have %d: choose a shorter one", len(path), maxSocketPath)
	}
	return path
}

// filePath takes a relative path from the folder of the file that names it.
func (r *reader) filePath(v value) string {
	return resolvePath(r.text(v), filepath.Dir(v.top().from.path), openClawHome())
}

package inlinetest

import (
	"encoding/json"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

const (
	requestsPerMinute     = 100
	statusFlood           = 420
	maxCommands           = 100
	maxCommandDescription = 256
)

var commandName = regexp.MustCompile(`^[a-z0-9_]{1,32}$`)

// web is the state behind the HTTP routes.
type web struct {
	uploads    []*upload // by id - 1
	uploadHook func(File) int
	requests   int
	windowEnds time.Time
}

// Command is an entry of a bot's command menu.
type Command struct {
	Command     string `json:"command"`
	Description string `json:"description"`
}

type object = map[string]any

func (s *Server) routes() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /realtime", s.serveRealtime)
	mux.HandleFunc("GET /file", s.serveFile)
	mux.HandleFunc("POST /v1/uploadFile", s.limited(s.serveUpload))
	mux.HandleFunc("POST /bot/setMyCommands", s.limited(s.serveSetCommands))
	return mux
}

func (s *Server) limited(next http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		// With a body left unread, net/http would linger on the connection past Close.
		defer func() { _, _ = io.Copy(io.Discard, r.Body) }()
		unlock := s.lock()
		if now := time.Now(); !now.Before(s.windowEnds) {
			s.requests, s.windowEnds = 0, now.Add(time.Minute)
		}
		s.requests++
		left, reset := requestsPerMinute-s.requests, strconv.Itoa(int((time.Until(s.windowEnds)+time.Second-1)/time.Second))
		unlock()
		w.Header().Set("RateLimit-Limit", strconv.Itoa(requestsPerMinute))
		w.Header().Set("RateLimit-Remaining", strconv.Itoa(max(left, 0)))
		w.Header().Set("RateLimit-Reset", reset)
		if left < 0 {
			writeJSON(w, statusFlood, object{"ok": false, "error": "FLOOD", "errorCode": statusFlood})
			return
		}
		next(w, r)
	}
}

// bearer is the user whose present token a request has, or nil.
func (s *Server) bearer(r *http.Request) *account {
	defer s.lock()()
	token := strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")
	if a := s.tokens[token]; a != nil && a.Token == token {
		return a
	}
	return nil
}

func (s *Server) serveSetCommands(w http.ResponseWriter, r *http.Request) {
	fail := func(status int, name, description string) {
		writeJSON(w, status, object{"ok": false, "error": name, "error_code": status, "description": description})
	}
	bot := s.bearer(r)
	if bot == nil {
		fail(http.StatusUnauthorized, "UNAUTHORIZED", "Unauthorized")
		return
	}
	var body struct{ Commands []Command }
	invalid := func(c Command) bool {
		return !commandName.MatchString(c.Command) || c.Description == "" || utf16Len(c.Description) > maxCommandDescription
	}
	if json.NewDecoder(r.Body).Decode(&body) != nil || len(body.Commands) > maxCommands || slices.ContainsFunc(body.Commands, invalid) {
		fail(http.StatusBadRequest, "BAD_REQUEST", "Invalid arguments was provided")
		return
	}
	unlock := s.change()
	bot.commands = body.Commands
	unlock()
	writeJSON(w, http.StatusOK, object{"ok": true, "result": object{}})
}

// Commands is the menu that a bot has set.
func (s *Server) Commands(bot User) []Command {
	defer s.lock()()
	return slices.Clone(s.mustUser(bot).commands)
}

func writeJSON(w http.ResponseWriter, status int, body object) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body)
}

// Package control is how commands reach a running daemon: HTTP over a Unix socket that only its user can open.
package control

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net"
	"net/http"
	"time"
)

// maxRequest has room for the longest text of a send, with every byte escaped.
const maxRequest = 128 << 20

// CatchUp asks for a catch-up.
type CatchUp struct {
	Chat int64         `json:"chat,omitempty"`
	Wait time.Duration `json:"wait"` // how long Inline or OpenClaw may be out of reach
}

// Tally is what a catch-up has done.
type Tally struct {
	Totals
	Behind   int64   `json:"behind"`
	Seconds  float64 `json:"seconds"`
	ByDaemon bool    `json:"byDaemon"`
}

// progressLine is one line of a catch-up's answer.
type progressLine struct {
	Tally
	Done  bool   `json:"done,omitempty"`
	Error string `json:"error,omitempty"`
}

// Daemon is what the socket gives access to.
type Daemon interface {
	CatchUp(ctx context.Context, request CatchUp, report func(Tally)) (Tally, error)
	WriteState(ctx context.Context, w io.Writer) error
}

// Serve answers until ctx ends, and closes the listener.
func Serve(ctx context.Context, listener net.Listener, d Daemon, operations map[string]Operation) error {
	mux := http.NewServeMux()
	for name, op := range operations {
		mux.Handle("POST /do/"+name, op)
	}
	mux.HandleFunc("POST /catchup", func(w http.ResponseWriter, r *http.Request) { serveCatchUp(w, r, d) })
	mux.HandleFunc("GET /state", func(w http.ResponseWriter, r *http.Request) {
		if d.WriteState(r.Context(), w) != nil {
			panic(http.ErrAbortHandler) // so that half a copy cannot pass for a whole one
		}
	})
	return serveHTTP(ctx, listener, mux)
}

func serveHTTP(ctx context.Context, listener net.Listener, handler http.Handler) error {
	server := &http.Server{
		IdleTimeout: time.Minute,
		Handler:     http.MaxBytesHandler(handler, maxRequest), ReadHeaderTimeout: 10 * time.Second,
		BaseContext: func(net.Listener) context.Context { return ctx },
	}
	defer context.AfterFunc(ctx, func() { _ = server.Close() })()
	if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

func serveCatchUp(w http.ResponseWriter, r *http.Request, d Daemon) {
	var request CatchUp
	if err := json.NewDecoder(r.Body).Decode(&request); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	write := func(line progressLine) { // a caller that has gone ends the request's context
		line.ByDaemon = true
		_ = json.NewEncoder(w).Encode(line)
		_ = http.NewResponseController(w).Flush()
	}
	tally, err := d.CatchUp(r.Context(), request, func(t Tally) { write(progressLine{Tally: t}) })
	last := progressLine{Tally: tally, Done: r.Context().Err() == nil}
	if err != nil {
		last.Error = err.Error()
	}
	write(last)
}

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

const maxRequest = 1 << 20

// CatchUp asks for a catch-up.
type CatchUp struct {
	Chat int64         `json:"chat,omitempty"`
	Wait time.Duration `json:"wait"` // how long Inline or OpenClaw may be out of reach
}

// Tally is what a catch-up has done.
type Tally struct {
	Chats      int     `json:"chats"`
	Updates    int     `json:"updates"`
	Behind     int64   `json:"behind"`
	Dispatched uint64  `json:"dispatched"`
	Refused    uint64  `json:"refused"`
	Posted     uint64  `json:"posted"`
	Parked     uint64  `json:"parked"`
	Seconds    float64 `json:"seconds"`
	ByDaemon   bool    `json:"byDaemon"`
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
	WriteState(w io.Writer) error
}

// Serve answers until ctx ends, and closes the listener.
func Serve(ctx context.Context, listener net.Listener, d Daemon) error {
	mux := http.NewServeMux()
	mux.HandleFunc("POST /catchup", func(w http.ResponseWriter, r *http.Request) { serveCatchUp(w, r, d) })
	mux.HandleFunc("GET /state", func(w http.ResponseWriter, _ *http.Request) {
		if d.WriteState(w) != nil {
			panic(http.ErrAbortHandler) // so that half a copy cannot pass for a whole one
		}
	})
	server := &http.Server{
		Handler: http.MaxBytesHandler(mux, maxRequest), ReadHeaderTimeout: 10 * time.Second,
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

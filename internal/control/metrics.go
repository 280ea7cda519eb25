package control

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"

	"github.com/VictoriaMetrics/metrics"
)

// Observed is a daemon as a monitoring system sees it.
type Observed interface {
	Status(ctx context.Context) (Status, error)
	// Alive fails, or never returns, when a loop is stuck. An outage of Inline or OpenClaw is not that.
	Alive(ctx context.Context) error
}

// ServeMetrics answers /metrics, /healthz and /readyz until ctx ends. They need no login, so they hold only numbers and codes.
func ServeMetrics(ctx context.Context, listener net.Listener, d Observed) error {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, r *http.Request) {
		if d.Alive(r.Context()) != nil {
			http.Error(w, "stuck", http.StatusServiceUnavailable)
			return
		}
		_, _ = io.WriteString(w, "ok\n")
	})
	withStatus := func(answer func(http.ResponseWriter, Status)) http.HandlerFunc {
		return func(w http.ResponseWriter, r *http.Request) {
			if status, err := d.Status(r.Context()); err == nil {
				answer(w, status)
			} else {
				http.Error(w, "stopping", http.StatusServiceUnavailable)
			}
		}
	}
	mux.Handle("GET /readyz", withStatus(writeReadiness))
	mux.Handle("GET /metrics", withStatus(writeMetrics))
	metrics.ExposeMetadata(true)
	return serveHTTP(ctx, listener, mux)
}

func writeReadiness(w http.ResponseWriter, s Status) {
	if s.Healthy {
		_, _ = io.WriteString(w, "ok\n")
		return
	}
	var codes []string
	for _, problem := range s.Problems {
		codes = append(codes, problem.Code)
	}
	http.Error(w, strings.Join(codes, " "), http.StatusServiceUnavailable)
}

func writeMetrics(w http.ResponseWriter, s Status) {
	const prefix = "inline_bridge_"
	set, one := metrics.NewSet(), map[bool]float64{true: 1}
	gauge := func(name string, value float64) { set.NewGauge(prefix+name, nil).Set(value) }
	counter := func(name string, value uint64) { set.NewCounter(prefix + name + "_total").Set(value) }

	gauge("healthy", one[s.Healthy])
	for _, link := range s.Links {
		if link.State != Off {
			gauge(fmt.Sprintf("link_up{link=%q}", link.Name), one[link.State == Up])
		}
	}
	gauge(`queue_depth{queue="inbox"}`, float64(s.Queues.Inbox))
	gauge(`queue_depth{queue="outbox"}`, float64(s.Queues.Outbox))
	gauge(`queue_depth{queue="parked"}`, float64(s.Queues.Parked))
	gauge(`queue_depth{queue="log"}`, float64(s.Queues.Log))
	gauge(`queue_oldest_seconds{queue="inbox"}`, s.Lag.InboxSeconds)
	gauge(`queue_oldest_seconds{queue="outbox"}`, s.Lag.OutboxSeconds)
	gauge("updates_behind", float64(s.Lag.Updates))
	gauge("chats", float64(s.Totals.Chats))
	counter("updates", uint64(s.Totals.Updates))
	counter("dispatched", s.Totals.Dispatched)
	counter("refused", s.Totals.Refused)
	counter("posted", s.Totals.Posted)
	counter("parked", s.Totals.Parked)

	w.Header().Set("Content-Type", "text/plain; version=0.0.4; charset=utf-8")
	set.WritePrometheus(w)
	metrics.WriteProcessMetrics(w)
	metrics.WriteFDMetrics(w)
}

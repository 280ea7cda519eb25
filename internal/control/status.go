package control

import (
	"fmt"
	"time"

	"inline-bridge/state"
)

// Status is the state of one account's daemon, whether or not it runs.
type Status struct {
	Account string    `json:"account"`
	Running bool      `json:"running"`
	Healthy bool      `json:"healthy"` // it runs and has no problems
	Since   time.Time `json:"since,omitzero"`
	PID     int       `json:"pid,omitempty"`
	Version string    `json:"version,omitempty"`
	Agent   string    `json:"agent,omitempty"`
	Server  string    `json:"server,omitempty"`
	Bot     int64     `json:"bot,omitempty"`

	Links    []Link       `json:"links"`
	Problems []Problem    `json:"problems"`
	Queues   state.Depths `json:"queues"`
	Lag      Lag          `json:"lag"`
	Totals   Totals       `json:"totals"` // since the start or the last reload
}

// The states of a Link.
const (
	Up   = "up"
	Down = "down"
	Off  = "off" // not in use
)

// Link is the connection to Inline, OpenClaw or supaclaw.
type Link struct {
	Name      string    `json:"name"`
	State     string    `json:"state"`
	Since     time.Time `json:"since,omitzero"`
	LastError string    `json:"lastError,omitempty"`
}

// Problem is a reason why messages may not flow.
type Problem struct {
	Code string `json:"code"`
	Text string `json:"text"`
	Fix  string `json:"fix"`
}

// Lag is how far the bridge is behind.
type Lag struct {
	Updates       int64     `json:"updates"`       // heard of and not fetched yet
	InboxSeconds  float64   `json:"inboxSeconds"`  // the age of the oldest waiting request
	OutboxSeconds float64   `json:"outboxSeconds"` // and of the oldest unsent message
	LastCheck     time.Time `json:"lastCheck,omitzero"`
}

// Totals counts work done.
type Totals struct {
	Chats      int    `json:"chats"`
	Updates    int    `json:"updates"`
	Dispatched uint64 `json:"dispatched"`
	Refused    uint64 `json:"refused"`
	Posted     uint64 `json:"posted"`
	Parked     uint64 `json:"parked"`
}

// Summary is the status in one line.
func (s Status) Summary() string {
	verdict := "healthy"
	if len(s.Problems) > 0 {
		verdict = s.Problems[0].Text
	}
	return fmt.Sprintf("%s; %d waiting, %d unsent, %d parked", verdict, s.Queues.Inbox, s.Queues.Outbox, s.Queues.Parked)
}

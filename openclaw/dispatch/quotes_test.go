package dispatch

import (
	"testing"

	"inline-bridge/openclaw/protocol"
	"inline-bridge/state"
)

func TestADeliveryQuotesASendByItsName(t *testing.T) {
	for written, want := range map[string]state.Reply{
		"":             {},
		"12-abcdef":    {ReplyTo: 12},
		"17x0a":        {Quotes: "agent/17x0a"},
		"12345678-a/0": {Quotes: "agent/12345678-a/0"},
	} {
		got := repliesOf(protocol.Delivery{Key: "k", Text: "hi", ReplyTo: written}, nil)[0]
		if got.ReplyTo != want.ReplyTo || got.Quotes != want.Quotes {
			t.Errorf("%q quotes %d, %q", written, got.ReplyTo, got.Quotes)
		}
	}
}

package bridge

import (
	"inline-bridge/inline/client"
	"inline-bridge/inline/send"
	"inline-bridge/inline/tools"
	"inline-bridge/state"
)

func newTools(Options, *state.Store, *client.Client, *send.Sender) *tools.Tools {
	return &tools.Tools{}
}

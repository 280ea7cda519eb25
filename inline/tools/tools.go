// Package tools carries out the agent's tool calls in Inline, within what the turn's sender may do.
package tools

import (
	"context"
	"errors"

	"inline-bridge/state"
)

// Tools carries out tool calls.
type Tools struct{}

// Call runs one. Its errors are sentences for the model.
func (*Tools) Call(_ context.Context, _ state.ToolCall) (state.ToolResult, error) {
	return state.ToolResult{}, errors.New("this version of the bridge runs no tools")
}

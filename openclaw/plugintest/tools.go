package plugintest

import (
	"crypto/rand"

	"inline-bridge/openclaw/protocol"
)

// ToolAnswer is a call's result, with the bytes of its file.
type ToolAnswer struct {
	protocol.ToolResult
	Data []byte
}

// CallTool passes a call to the daemon. Without one, no answer ever comes.
func (g *Gateway) CallTool(call protocol.ToolCall) <-chan ToolAnswer {
	answer := make(chan ToolAnswer, 1)
	call.ID = rand.Text()
	g.calls.Store(call.ID, answer)
	g.locked(func() { g.daemon.send(protocol.Frame{Tool: &call}) })
	return answer
}

func (g *Gateway) takeResult(result protocol.ToolResult) {
	if answer, ok := g.calls.LoadAndDelete(result.ID); ok {
		answer.(chan ToolAnswer) <- ToolAnswer{result, g.uploads[result.ID]}
	}
	delete(g.uploads, result.ID)
}

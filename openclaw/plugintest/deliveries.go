package plugintest

import (
	"crypto/rand"
	"slices"

	"inline-bridge/openclaw/protocol"
)

// SendFile spools a message whose File holds these bytes.
func (g *Gateway) SendFile(d protocol.Delivery, data []byte) {
	g.locked(func() {
		d.File.ID = rand.Text()
		g.enclosed.Store(d.File.ID, data)
		g.deliver(d)
	})
}

// offerSpool sends what the daemon has not seen, as far as the first message with a file.
func (g *Gateway) offerSpool() {
	c := g.daemon
	if c == nil {
		return
	}
	from := 0
	if c.lastOffered != "" {
		from = slices.IndexFunc(g.spool, func(d protocol.Delivery) bool { return d.Name == c.lastOffered }) + 1
	}
	if from > 0 && g.spool[from-1].File != nil {
		return
	}
	for _, d := range g.spool[from:] {
		c.send(protocol.Frame{Delivery: &d})
		if c.lastOffered = d.Name; d.File != nil {
			return
		}
	}
}

func (g *Gateway) fetch(place protocol.Fetch) (any, *protocol.Error) {
	stored, ok := g.enclosed.Load(place.ID)
	if !ok {
		return nil, &protocol.Error{Code: protocol.CodeFailed, Message: "ENOENT: no such file or directory"}
	}
	rest := stored.([]byte)[place.Offset:]
	return protocol.Chunk{Data: rest[:min(len(rest), place.Size)]}, nil
}

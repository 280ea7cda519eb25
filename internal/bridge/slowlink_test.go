package bridge

import (
	"context"
	"net"
	"slices"
	"strings"
	"testing"
	"time"

	"inline-bridge/inline/inlinetest"
)

// slowLink writes 30 kB a second.
type slowLink struct{ net.Conn }

func (s slowLink) Write(p []byte) (written int, _ error) {
	for piece := range slices.Chunk(p, 3000) {
		time.Sleep(time.Duration(len(piece)) * time.Second / 30_000)
		n, err := s.Conn.Write(piece)
		if written += n; err != nil {
			return written, err
		}
	}
	return written, nil
}

func TestAFileGetsThroughASlowLinkToThePlugin(t *testing.T) {
	withRig(t, setup{}, func(r *rig) {
		r.opts.DialPlugin = func(ctx context.Context) (net.Conn, error) {
			conn, err := r.claw.Dial(ctx)
			return slowLink{conn}, err
		}
		r.start()
		dm := r.dm(r.alice)
		r.inline.Say(dm, r.alice, "file", inlinetest.Attach(inlinetest.File{Kind: inlinetest.Document, Name: "a", Data: make([]byte, 3e6)}))
		r.inline.Say(dm, r.alice, "next")
		r.pass(5 * time.Minute)
		if r.wantPostsLike(dm, "file", "next"); strings.Contains(r.log.String(), "agent is away") {
			t.Error("the link was dropped")
		}
	})
}

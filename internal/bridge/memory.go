package bridge

import (
	"context"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"time"
)

const (
	quietAfter = 5 * time.Second
	quietBytes = 256 << 10 // allocated in that time; pings and status checks take less
)

// shrinkWhenQuiet gives memory back after each spell of work. Go would keep it for minutes, and its least heap for ever.
func shrinkWhenQuiet(ctx context.Context) {
	allocated := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}}
	var last, shrunkAt uint64
	for ticks := time.Tick(quietAfter); ; {
		select {
		case <-ctx.Done():
			return
		case <-ticks:
		}
		metrics.Read(allocated)
		now := allocated[0].Value.Uint64()
		if now-last < quietBytes && now-shrunkAt > 4*quietBytes {
			runtime.GC() // what waits in a sync.Pool survives one collection
			debug.FreeOSMemory()
			shrunkAt = now
		}
		last = now
	}
}

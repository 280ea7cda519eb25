package lanes

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

func TestLimitRepeatAndRetry(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var mu sync.Mutex
		var starts []string
		began := time.Now()
		g := New(1, func(_ context.Context, key string) time.Duration {
			mu.Lock()
			starts = append(starts, fmt.Sprint(time.Since(began), " ", key))
			mu.Unlock()
			if time.Sleep(time.Second); key == "retried" && time.Since(began) < 5*time.Second {
				return 3 * time.Second
			}
			return 0
		})
		g.Wake("busy")
		g.Wake("retried")
		go g.Run(t.Context())
		synctest.Wait()
		g.Wake("busy")
		g.Wake("busy")
		g.WakeNow("urgent")
		g.Settle(t.Context())
		slices.Sort(starts)
		if want := []string{"0s busy", "0s urgent", "1s busy", "2s retried", "6s retried"}; !slices.Equal(starts, want) || !g.Idle() {
			t.Errorf("got %q, want %q", starts, want)
		}
	})
}

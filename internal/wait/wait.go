// Package wait sleeps without outlasting a context.
package wait

import (
	"context"
	"time"
)

// For returns after d, or with the context's cause once that has ended.
func For(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// Package sleep waits in a way that an interrupt can cut short.
package sleep

import (
	"context"
	"time"
)

// For waits for d, or returns ctx's cause if that ends first.
func For(ctx context.Context, d time.Duration) error {
	timer := time.NewTimer(d)
	defer timer.Stop()
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-timer.C:
		return nil
	}
}

package process

import (
	"context"
	"fmt"
	"time"
)

// pollInterval is the resolution of a measured start-up time.
const pollInterval = 10 * time.Millisecond

// WaitReady calls probe until it succeeds, and returns the instant that it did.
// It fails as soon as p exits; p is nil for a server that we did not launch.
// When ctx ends, the error wraps both its cause and the probe's last error.
// The probe must return when its context ends.
func WaitReady(ctx context.Context, p *Process, probe func(context.Context) error) (time.Time, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	if p != nil {
		go func() {
			select {
			case <-p.Done():
				cancel()
			case <-ctx.Done():
			}
		}()
	}
	tick := time.NewTicker(pollInterval)
	defer tick.Stop()
	var last error
	for {
		err := probe(ctx)
		now := time.Now()
		if err != nil {
			// A probe that we cut short says less than the one before it.
			if last == nil || !expired(ctx, now) {
				last = err
			}
			select {
			case <-tick.C:
			case <-ctx.Done():
			}
		}
		switch {
		case p != nil && p.Err() != nil: // if the probe passed, another program has the port
			return time.Time{}, fmt.Errorf("the server %w before it was ready", p.Err())
		case err == nil:
			return now, nil
		case ctx.Err() != nil:
			return time.Time{}, fmt.Errorf("the server is not ready (%w): %w", context.Cause(ctx), last)
		}
	}
}

// expired looks at the deadline too, since a dialer can act on it before the
// context's own timer fires.
func expired(ctx context.Context, now time.Time) bool {
	deadline, ok := ctx.Deadline()
	return ctx.Err() != nil || ok && !now.Before(deadline)
}

package load

import (
	"context"
	"sync"
	"time"

	"assay/internal/request"
)

// A gentle trial bears this many failures that are no refusal, or this share of its requests if that is more.
const (
	borneFailures = 2
	borneShare    = 0.05
)

// leastRest is how long a server is left alone that refused a request, and named no time itself.
const leastRest = time.Second

// brake stops a gentle trial's load once the server refuses it. A trial that is not gentle has a nil brake.
type brake struct {
	mu            sync.Mutex
	ended, failed int
	refused       bool
	restUntil     time.Time
}

// gently sends under a context that outlasts the load, so that the requests in flight end by themselves.
// A server that does not notice a hang-up would otherwise hold them on top of the next trial's.
func (t *trial) gently(ctx context.Context, stop context.CancelFunc) *brake {
	b, send := &brake{}, t.send
	t.send = func(_ context.Context, req request.Request, deadline time.Time) request.Result {
		r := send(ctx, req, deadline)
		if b.note(&r) {
			stop()
		}
		return r
	}
	return b
}

// note reports whether the load must stop.
func (b *brake) note(r *request.Result) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.ended++; r.Outcome == request.OK || r.Outcome == request.Cancelled {
		return b.refused
	}
	b.failed++
	b.refused = b.refused || r.Outcome == request.Rejected || r.Outcome == request.Timeout || r.RetryAfter > 0 ||
		float64(b.failed) > max(borneFailures, borneShare*float64(b.ended))
	if until := time.Now().Add(max(leastRest, r.RetryAfter)); until.After(b.restUntil) {
		b.restUntil = until
	}
	return b.refused
}

func (b *brake) finish(w *Window) {
	if b != nil && b.refused {
		w.Interrupted, w.Refused, w.RestUntil = true, true, b.restUntil
	}
}

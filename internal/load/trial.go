package load

import (
	"context"
	"math"
	"sync"
	"sync/atomic"
	"time"

	"assay/internal/wire"
)

// never is a window's bound while that is not yet known.
const never time.Duration = math.MaxInt64

// trial is what all patterns share: the clock, and the way to issue a request.
type trial struct {
	Plan
	ctx    context.Context
	source Source
	send   Sender
	emit   func(Row)
	began  time.Time

	running   sync.WaitGroup // every goroutine that may still emit
	abandoned atomic.Int64
	lastEnd   atomic.Int64 // of the measured requests
}

// ticket is a request's place in the trial.
type ticket struct {
	phase     Phase
	index     int
	scheduled time.Duration
}

func (t *trial) now() time.Duration {
	return time.Since(t.began)
}

// sleepUntil returns at the given offset, or sooner if wake closes. It reports
// false if the trial was stopped.
func (t *trial) sleepUntil(at time.Duration, wake <-chan struct{}) bool {
	if wait := at - t.now(); wait > 0 {
		timer := time.NewTimer(wait)
		defer timer.Stop()
		select {
		case <-timer.C:
		case <-wake:
		case <-t.ctx.Done():
		}
	}
	return t.ctx.Err() == nil
}

// issue sends a ticket's request and returns the last attempt's row for the
// caller to record, so that a closed loop can first note when its stream became free.
func (t *trial) issue(tk ticket) Row {
	req := t.source(tk.phase, tk.index)
	deadline := t.began.Add(tk.scheduled).Add(t.Timeout)
	result := t.send(t.ctx, req, deadline)
	if result.Stale {
		t.record(t.row(tk, req, result))
		req.Fresh = true
		result = t.send(t.ctx, req, deadline)
	}
	return t.row(tk, req, result)
}

func (t *trial) row(tk ticket, req wire.Request, r wire.Result) Row {
	offset := func(at time.Time) time.Duration {
		if at.IsZero() {
			return Absent
		}
		return at.Sub(t.began)
	}
	return Row{
		Result: r, Phase: tk.phase, Index: tk.index, Requested: req.MaxTokens,
		Scheduled: tk.scheduled, Sent: offset(r.Sent), FirstToken: offset(r.FirstToken),
		FirstAnswer: offset(r.FirstAnswer), LastToken: offset(r.LastToken), End: offset(r.End),
	}
}

func (t *trial) record(row Row) {
	if row.Outcome == wire.Timeout || row.Outcome == wire.Cancelled && !row.Stale {
		t.abandoned.Add(1)
	}
	for row.Phase == Measured {
		last := t.lastEnd.Load()
		if int64(row.End) <= last || t.lastEnd.CompareAndSwap(last, int64(row.End)) {
			break
		}
	}
	t.emit(row)
}

// drain waits for everything in flight, and returns the window of a counted
// trial whose first measured request was scheduled at start.
func (t *trial) drain(start time.Duration) (_, end time.Duration) {
	t.running.Wait()
	return start, max(start, time.Duration(t.lastEnd.Load()))
}

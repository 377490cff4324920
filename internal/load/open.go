package load

import (
	"sync/atomic"
	"time"
)

// openLoop issues requests on an absolute schedule, with no cap on those in
// flight. When it falls behind it catches up, and each keeps its scheduled time.
func openLoop(t *trial) (start, end time.Duration) {
	if t.Requests > 0 {
		return openCounted(t)
	}
	// A late warm-up request earns its share of the window, so the cool-down awaits it too.
	o := &open{trial: t, early: newCohort(t), awaited: newCohort(t)}
	if t.Warmup > 0 {
		start = o.warmup()
	}
	if start == never {
		return never, never
	}
	end = start + t.Length()
	for k, at := range t.measuredArrivals() {
		if !t.sleepUntil(start+at, nil) {
			break
		}
		launch(t, ticket{phase: Measured, index: k, scheduled: start + at}, o.awaited, o.admit)
	}
	if !t.sleepUntil(end, nil) {
		return start, end
	}
	o.awaited.leave()
	for k, at := range t.endless(Cooldown, t.Length()) {
		if !t.sleepUntil(end+at, o.awaited.ended) || o.awaited.endedAt() != never {
			break
		}
		launch(t, ticket{phase: Cooldown, index: k, scheduled: end + at}, nil, o.admit)
	}
	return start, end
}

// open is a timed open loop. The end of early opens its window, and that of awaited stops its cool-down.
type open struct {
	*trial
	early, awaited *cohort
}

// warmup keeps up the rate until every request that arrived within Warmup has
// ended. It returns that moment, or never if the trial was stopped.
func (o *open) warmup() time.Duration {
	joining := o.early
	for k, at := range o.warmupArrivals() {
		if at >= o.Warmup && joining == o.early {
			o.early.leave()
			joining = o.awaited
		}
		if !o.sleepUntil(at, o.early.ended) {
			break
		}
		if start := o.start(); at >= start {
			return start
		}
		launch(o.trial, ticket{phase: Warmup, index: k, scheduled: at}, joining, o.admit)
	}
	return never
}

func (o *open) start() time.Duration {
	if o.Warmup == 0 {
		return 0
	}
	return max(o.Warmup, o.early.endedAt())
}

// admit puts a later turn in the phase in which it falls due, whatever that of its conversation's first.
func (o *open) admit(due time.Duration) (Phase, *cohort, bool) {
	switch start := o.start(); {
	case due < start:
		return Warmup, o.awaited, true
	case due < start+o.Length():
		return Measured, o.awaited, true
	}
	return Cooldown, nil, true
}

func openCounted(t *trial) (start, end time.Duration) {
	if t.Warmup > 0 {
		inTime := admitTo(Warmup, func(due time.Duration) bool { return due < t.Warmup })
		for k, at := range t.warmupArrivals() {
			if !t.sleepUntil(min(at, t.Warmup), nil) || at >= t.Warmup {
				break
			}
			launch(t, ticket{phase: Warmup, index: k, scheduled: at}, nil, inTime)
		}
		t.running.Wait()
		start = t.now()
	}
	var claimed atomic.Int64
	claim := func() bool { return claimed.Add(1) <= int64(t.Requests) }
	inCount := admitTo(Measured, func(time.Duration) bool { return claim() })
	arrivals := t.measuredArrivals()
	if t.converses() {
		// How many conversations make up the count shows only as they run.
		arrivals = t.endless(Measured, t.Length())
	}
	first := never
	for k, at := range arrivals {
		if claimed.Load() >= int64(t.Requests) || !t.sleepUntil(start+at, nil) || !claim() {
			break
		}
		launch(t, ticket{phase: Measured, index: k, scheduled: start + at}, nil, inCount)
		first = min(first, start+at)
	}
	return t.drain(first)
}

// An admission gives a conversation's later turn its phase and its cohort, if any, or reports false to end it.
type admission func(due time.Duration) (Phase, *cohort, bool)

func admitTo(phase Phase, wanted func(due time.Duration) bool) admission {
	return func(due time.Duration) (Phase, *cohort, bool) { return phase, nil, wanted(due) }
}

// launch runs an arrival on a goroutine of its own, as a member of the cohort if there is one.
func launch(t *trial, tk ticket, c *cohort, admit admission) {
	joined := c.join()
	t.running.Go(func() {
		var next turn
		for {
			var row Row
			row, next = t.issue(tk, next)
			tk.scheduled = t.now() + t.Think
			if joined {
				c.leave()
			}
			t.record(row)
			more := next != nil && t.sleepUntil(tk.scheduled, nil)
			if more {
				tk.phase, c, more = admit(tk.scheduled)
			}
			if !more {
				return
			}
			joined = c.join()
		}
	})
}

package load

import (
	"sync/atomic"
	"time"
)

// closedCounted drains the warm-up, and then starts the streams together on exactly Requests.
func closedCounted(t *trial) (start, end time.Duration) {
	if t.Warmup > 0 {
		var issued atomic.Int64
		for i := range int(t.Load) {
			t.running.Go(func() {
				countedStream(t, Warmup, t.streamStart(i), func(at time.Duration) (int, bool) {
					if at >= t.Warmup {
						return 0, false
					}
					return int(issued.Add(1)) - 1, true
				})
			})
		}
		t.running.Wait()
		start = t.now()
	}
	streams := min(int(t.Load), t.Requests)
	var issued atomic.Int64
	for range streams {
		t.running.Go(func() {
			countedStream(t, Measured, start, func(time.Duration) (int, bool) {
				k := int(issued.Add(1)) - 1
				return k, k < t.Requests
			})
		})
	}
	return t.drain(start)
}

// countedStream issues requests from the given time on, while claim grants an index for one.
func countedStream(t *trial, phase Phase, at time.Duration, claim func(at time.Duration) (int, bool)) {
	pacer := newPacer(t.Load)
	var next turn
	for more := t.sleepUntil(at, nil); more; {
		k, granted := claim(at)
		if !granted {
			return
		}
		var row Row
		row, next = t.issue(ticket{phase: phase, index: k, scheduled: at}, next)
		at = t.now()
		t.record(row)
		pause := t.rest(&pacer, row, next)
		more = t.sleepUntil(at+pause, nil)
		if pause > 0 {
			at = t.now()
		}
	}
}

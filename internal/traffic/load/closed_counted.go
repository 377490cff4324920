package load

import (
	"sync"
	"sync/atomic"
	"time"
)

// closedCounted drains the warm-up, and then starts the streams together on Requests.
func closedCounted(t *trial) (start, end time.Duration) {
	if t.Warmup > 0 {
		var issued atomic.Int64
		for i := range int(t.Load) {
			t.running.Go(func() {
				countedStream(t, Warmup, t.streamStart(i), func(at time.Duration, _ turn) (int, bool) {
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
	q := &quota{Plan: t.Plan}
	for range min(int(t.Load), t.Requests) {
		t.running.Go(func() { countedStream(t, Measured, start, q.claimant()) })
	}
	return t.drain(start)
}

// A claim grants an index to a stream that is due to send the given turn, or reports false to stop it.
type claim func(at time.Duration, next turn) (int, bool)

// quota stops the streams from beginning conversations, and never cuts one short: that
// would measure only early turns. A request with no later turns is a conversation of one.
type quota struct {
	Plan
	mu          sync.Mutex
	begun, live int
	ended       int // the requests of conversations that are over
}

// claimant returns one stream's claim.
func (q *quota) claimant() claim {
	turns := 0
	return func(_ time.Duration, next turn) (int, bool) {
		if next != nil {
			turns++
			return 0, true
		}
		q.mu.Lock()
		defer q.mu.Unlock()
		if turns > 0 {
			q.live--
			q.ended += turns
		}
		// Conversations that failed, or were shorter than the mean, are made up for.
		held := float64(q.ended) + float64(q.live)*max(1, q.Turns)
		if q.begun >= q.Conversations() && held >= float64(q.Requests) {
			return 0, false
		}
		q.begun++
		q.live++
		turns = 1
		return q.begun - 1, true
	}
}

// countedStream issues requests from the given time on, while its claim is granted.
func countedStream(t *trial, phase Phase, at time.Duration, claim claim) {
	pacer := newPacer(t.Load)
	var next turn
	for more := t.sleepUntil(at, nil); more; {
		k, granted := claim(at, next)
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

package load

import (
	"slices"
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
				countedStream(t, Warmup, t.streamStart(i), t.Warmup, func(int) (int, bool) { return int(issued.Add(1)) - 1, true })
			})
		}
		t.running.Wait()
		start = t.now()
	}
	q := &quota{Plan: t.Plan}
	for range min(int(t.Load), t.Requests) {
		t.running.Go(func() { countedStream(t, Measured, start, never, q.claim) })
	}
	return t.drain(start)
}

// quota stops the streams from beginning conversations, and never cuts one short: that
// would measure only early turns. A request with no later turns is a conversation of one.
type quota struct {
	Plan
	mu          sync.Mutex
	begun, live int
	ended       int // the requests of conversations that are over
}

// claim grants the next index to a stream whose last conversation had so many requests, or reports false to stop it.
func (q *quota) claim(last int) (int, bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if last > 0 {
		q.live--
		q.ended += last
	}
	// Conversations that failed, or were shorter than the mean, are made up for.
	held := float64(q.ended) + float64(q.live)*max(1, q.Turns)
	if q.begun >= q.Conversations() && held >= float64(q.Requests) {
		return 0, false
	}
	q.begun++
	q.live++
	return q.begun - 1, true
}

// countedStream issues the requests that fall due from one time until another, while its claim is granted.
func countedStream(t *trial, phase Phase, at, until time.Duration, claim func(last int) (int, bool)) {
	backoff := newFailureBackoff(t.Load)
	g := gate{
		admit: func(due time.Duration) (ticket, bool) { return ticket{phase: phase, scheduled: due}, due < until },
		ended: func(_ ticket, _ *Row, next []Step) []Step {
			return slices.DeleteFunc(next, func(s Step) bool { return t.now()+s.Pause >= until })
		},
	}
	for last, more := 0, t.sleepUntil(at, nil); more && at < until; {
		k, granted := claim(last)
		if !granted {
			return
		}
		var pause time.Duration
		if t.converses() {
			p := t.newPlay(true, &backoff)
			p.run(at, t.firstSteps(phase), g)
			at, last, pause = t.now(), p.requests, p.rest
			// A session that the warm-up's end has cut short is not followed by another.
			if p.open > 0 {
				return
			}
		} else {
			row := t.issueAlone(ticket{phase: phase, index: k, scheduled: at})
			at, last, pause = t.now(), 1, backoff.pause(row)
			t.record(row)
		}
		if more = t.sleepUntil(at+pause, nil); pause > 0 {
			at = t.now()
		}
	}
}

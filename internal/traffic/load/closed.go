package load

import (
	"sync"
	"sync/atomic"
	"time"
)

// closedLoop runs Load streams, each of which sends its next request when its last has been read.
func closedLoop(t *trial) (start, end time.Duration) {
	if t.Requests > 0 {
		return closedCounted(t)
	}
	p := &timedLoop{trial: t, start: never, end: never, issued: map[Phase]int{}, over: make(chan struct{})}
	if t.converses() {
		p.balancer = newTurnBalancer(t.Plan)
	} else if t.Warmup == 0 {
		p.start = 0
	}
	// All first tickets are made before any stream runs, so that a stream
	// that is slow to start still holds its phase open.
	first := make([]ticket, int(t.Load))
	for i := range first {
		first[i] = p.nextTicket(t.streamStart(i))
	}
	for i, tk := range first {
		t.running.Go(func() { p.stream(i, tk) })
	}
	t.sleepUntil(never, p.over)
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.start, p.end
}

// timedLoop moves a timed closed loop from warm-up to cool-down. It needs no timer:
// a bound matters only when a stream becomes free. The clock is read under the
// lock, so a request is measured exactly when it is scheduled in [start, end).
type timedLoop struct {
	*trial
	over     chan struct{} // closed when the cool-down is complete
	balancer *turnBalancer // sets both bounds when there are conversations, and is nil otherwise

	mu         sync.Mutex
	start, end time.Duration
	issued     map[Phase]int
	early      int           // in flight, and scheduled within Warmup
	earlyEnd   time.Duration // when the last of those ended
	awaited    int           // in flight, and scheduled before the window's end
	stopped    bool
}

func (p *timedLoop) stream(place int, tk ticket) {
	backoff := newFailureBackoff(p.Load)
	var next turn
	for more := p.sleepUntil(tk.scheduled, nil); more && p.ctx.Err() == nil; {
		var row Row
		row, next = p.issue(tk, next)
		if p.balancer != nil {
			next = p.follow(place, next)
		}
		ended := tk
		pause := p.rest(&backoff, row, next)
		tk, more = p.advance(&ended, pause == 0)
		p.record(row)
		if more && pause > 0 {
			if more = p.sleepUntil(p.now()+pause, nil); more {
				tk, more = p.advance(nil, true)
			}
		}
	}
}

// follow returns the stream's next turn, and lets the end of its conversation open or close the window.
func (p *timedLoop) follow(place int, next turn) turn {
	next, whole := p.balancer.follow(place, next)
	if !whole {
		return next
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	switch now := p.now(); {
	case p.start == never && now >= p.Warmup:
		if p.balancer.settle(place); p.balancer.waiting == 0 {
			p.start = now
		}
	case p.start != never && p.end == never && place == p.balancer.lastSettled && p.enough(p.issued[Measured], now-p.start):
		p.end = now
	}
	return nil
}

// advance notes the end of a request, if any, and makes the stream's next ticket
// if it wants one. It reports false once the trial is over.
func (p *timedLoop) advance(ended *ticket, wanted bool) (next ticket, more bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	now := p.now()
	if ended != nil && ended.phase != Cooldown {
		p.awaited--
		if ended.scheduled < p.Warmup {
			p.early--
			p.earlyEnd = now
		}
	}
	if p.balancer == nil {
		p.settle(now)
	}
	if !p.stopped && now >= p.end && p.awaited == 0 {
		p.stopped = true
		close(p.over)
	}
	if wanted && !p.stopped {
		next = p.nextTicket(now)
	}
	return next, !p.stopped
}

// settle fixes the bounds that can be known by now.
func (p *timedLoop) settle(now time.Duration) {
	if p.start == never && now >= p.Warmup && p.early == 0 {
		p.start = max(p.Warmup, p.earlyEnd)
	}
	if p.start != never && p.end == never && now-p.start >= maxStretch*p.Duration {
		p.end = p.start + maxStretch*p.Duration
	}
}

func (p *timedLoop) nextTicket(scheduled time.Duration) ticket {
	phase := Measured
	switch {
	case scheduled < p.start:
		phase = Warmup
	case scheduled >= p.end:
		phase = Cooldown
	}
	tk := ticket{phase: phase, index: p.issued[phase], scheduled: scheduled}
	p.issued[phase]++
	// A late warm-up request earns its share of the window, so the cool-down awaits it too.
	if phase != Cooldown {
		p.awaited++
	}
	if scheduled < p.Warmup {
		p.early++
	}
	if p.balancer == nil && phase == Measured && p.end == never && p.issued[Measured] >= p.MinRequests {
		p.end = max(p.start+p.Duration, scheduled+1)
	}
	return tk
}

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
	backoff := newFailureBackoff(t.Load)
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
		pause := t.rest(&backoff, row, next)
		more = t.sleepUntil(at+pause, nil)
		if pause > 0 {
			at = t.now()
		}
	}
}

package load

import (
	"sync"
	"time"
)

// closedLoop runs Load streams, each of which sends its next request when its last has been read.
func closedLoop(t *trial) (start, end time.Duration) {
	if t.Requests > 0 {
		return closedCounted(t)
	}
	p := &phases{trial: t, start: never, end: never, issued: map[Phase]int{}, over: make(chan struct{})}
	if t.converses() {
		p.rota = newRota(t.Plan)
	} else if t.Warmup == 0 {
		p.start = 0
	}
	// All first tickets are dealt before any stream runs, so that a stream
	// that is slow to start still holds its phase open.
	first := make([]ticket, int(t.Load))
	for i := range first {
		first[i] = p.deal(t.streamStart(i))
	}
	for i, tk := range first {
		t.running.Go(func() { p.stream(i, tk) })
	}
	t.sleepUntil(never, p.over)
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.start, p.end
}

// phases moves a timed closed loop from warm-up to cool-down. It needs no timer:
// a bound matters only when a stream becomes free. The clock is read under the
// lock, so a request is measured exactly when it is scheduled in [start, end).
type phases struct {
	*trial
	over chan struct{} // closed when the cool-down is complete
	rota *rota         // sets both bounds when there are conversations, and is nil otherwise

	mu         sync.Mutex
	start, end time.Duration
	issued     map[Phase]int
	early      int           // in flight, and scheduled within Warmup
	earlyEnd   time.Duration // when the last of those ended
	awaited    int           // in flight, and scheduled before the window's end
	stopped    bool
}

func (p *phases) stream(place int, tk ticket) {
	pacer := newPacer(p.Load)
	var next turn
	for more := p.sleepUntil(tk.scheduled, nil); more && p.ctx.Err() == nil; {
		var row Row
		row, next = p.issue(tk, next)
		if p.rota != nil {
			next = p.follow(place, next)
		}
		ended := tk
		pause := p.rest(&pacer, row, next)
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
func (p *phases) follow(place int, next turn) turn {
	next, whole := p.rota.follow(place, next)
	if !whole {
		return next
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	switch now := p.now(); {
	case p.start == never && now >= p.Warmup:
		if p.rota.settle(place); p.rota.waiting == 0 {
			p.start = now
		}
	case p.start != never && p.end == never && place == p.rota.keeper && p.enough(p.issued[Measured], now-p.start):
		p.end = now
	}
	return nil
}

// advance notes the end of a request, if any, and deals the stream's next ticket
// if it wants one. It reports false once the trial is over.
func (p *phases) advance(ended *ticket, wanted bool) (next ticket, more bool) {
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
	if p.rota == nil {
		p.settle(now)
	}
	if !p.stopped && now >= p.end && p.awaited == 0 {
		p.stopped = true
		close(p.over)
	}
	if wanted && !p.stopped {
		next = p.deal(now)
	}
	return next, !p.stopped
}

// settle fixes the bounds that can be known by now.
func (p *phases) settle(now time.Duration) {
	if p.start == never && now >= p.Warmup && p.early == 0 {
		p.start = max(p.Warmup, p.earlyEnd)
	}
	if p.start != never && p.end == never && now-p.start >= maxStretch*p.Duration {
		p.end = p.start + maxStretch*p.Duration
	}
}

func (p *phases) deal(scheduled time.Duration) ticket {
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
	if p.rota == nil && phase == Measured && p.end == never && p.issued[Measured] >= p.MinRequests {
		p.end = max(p.start+p.Duration, scheduled+1)
	}
	return tk
}

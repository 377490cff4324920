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
	p := &timedLoop{trial: t, warm: t.Warmup, start: never, end: never, issued: map[Phase]int{}, over: make(chan struct{})}
	switch {
	case t.Sessions:
		p.playSessions()
	case t.converses():
		p.playConversations()
	default:
		p.sendAlone()
	}
	t.sleepUntil(never, p.over)
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.start, p.end
}

// timedLoop moves a timed closed loop from warm-up to cool-down. A bound
// matters only when a request falls due or ends. The clock is read under the
// lock, so a request is measured exactly when it is scheduled in [start, end).
type timedLoop struct {
	*trial
	over     chan struct{} // closed when the cool-down is complete
	balancer *turnBalancer // sets both bounds when there are conversations, and is nil otherwise

	mu         sync.Mutex
	warm       time.Duration // the end of Warmup
	start, end time.Duration
	issued     map[Phase]int
	early      int           // in flight, and scheduled within Warmup
	earlyEnd   time.Duration // when the last of those ended
	awaited    int           // in flight, and scheduled before the window's end
	stopped    bool
}

func (p *timedLoop) sendAlone() {
	if p.Warmup == 0 {
		p.start = 0
	}
	// All first tickets are made before any stream runs, so that a stream
	// that is slow to start still holds its phase open.
	first := make([]ticket, int(p.Load))
	for i := range first {
		first[i] = p.nextTicket(p.streamStart(i))
	}
	for _, tk := range first {
		p.running.Go(func() { p.stream(tk) })
	}
}

func (p *timedLoop) stream(tk ticket) {
	backoff := newFailureBackoff(p.Load)
	for more := p.sleepUntil(tk.scheduled, nil); more && p.ctx.Err() == nil; {
		row := p.issueAlone(tk)
		ended, pause := tk, backoff.pause(row)
		tk, more = p.advance(&ended, pause == 0)
		p.record(row)
		if more && pause > 0 {
			if more = p.sleepUntil(p.now()+pause, nil); more {
				tk, more = p.advance(nil, true)
			}
		}
	}
}

func (p *timedLoop) playConversations() {
	p.balancer = newTurnBalancer(p.Plan)
	for place := range int(p.Load) {
		p.running.Go(func() {
			backoff := newFailureBackoff(p.Load)
			p.playOn(place, p.newPlay(true, &backoff), p.streamStart(place), newConversation)
		})
	}
}

// playSessions starts each stream inside a session. Warmup begins when the last has filled its cache.
func (p *timedLoop) playSessions() {
	p.warm = never
	var filling sync.WaitGroup
	turn := newEntering(int(p.Load))
	for place := range int(p.Load) {
		filling.Add(1)
		p.running.Go(func() {
			backoff := newFailureBackoff(p.Load)
			first, steps := p.enter(turn, (float64(place)+p.firstShare())/p.Load, &backoff)
			filling.Done()
			p.playOn(place, first, p.now(), steps)
		})
	}
	filling.Wait()
	p.mu.Lock()
	p.warm = p.now() + p.Warmup
	p.mu.Unlock()
	// All streams may be in a long pause when the window ends.
	for more := true; more && p.sleepUntil(p.now()+p.Duration/100+1, p.over); {
		_, more = p.advance(nil, false)
	}
}

// playOn plays one session after another, until the trial is over.
func (p *timedLoop) playOn(place int, this *play, from time.Duration, steps []Step) {
	g := gate{
		admit: func(time.Duration) (ticket, bool) { return p.advance(nil, true) },
		ended: func(tk ticket, _ *Row, next []Step) []Step {
			if p.balancer != nil {
				next = p.follow(place, next)
			}
			p.advance(&tk, false)
			return next
		},
	}
	for {
		if this.run(from, steps, g); p.ctx.Err() != nil || p.isOver() {
			return
		}
		this, from, steps = p.newPlay(true, this.backoff), p.now()+this.rest, p.firstSteps(Measured)
	}
}

func (p *timedLoop) isOver() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.stopped
}

// follow returns the stream's next turn, and lets the end of its conversation open or close the window.
func (p *timedLoop) follow(place int, next []Step) []Step {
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
		if ended.early {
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
	if p.start == never && now >= p.warm && p.early == 0 {
		p.start = max(p.warm, p.earlyEnd)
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
	tk := ticket{phase: phase, index: p.issued[phase], scheduled: scheduled, early: scheduled < p.warm}
	if p.issued[phase]++; phase == Measured && tk.index == 0 {
		p.watch.open(p.start)
	}
	// A late warm-up request earns its share of the window, so the cool-down awaits it too.
	if phase != Cooldown {
		p.awaited++
	}
	if tk.early {
		p.early++
	}
	if p.balancer == nil && phase == Measured && p.end == never && p.issued[Measured] >= p.MinRequests {
		p.end = max(p.start+p.Duration, scheduled+1)
	}
	return tk
}

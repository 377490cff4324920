package load

import (
	"sync"
	"time"
)

// openLoop issues requests on an absolute schedule, with no cap on those in
// flight. When it falls behind it catches up, and each keeps its scheduled time.
func openLoop(t *trial) (start, end time.Duration) {
	if t.converses() {
		return openConversations(t)
	}
	if leadIn, replays := t.LeadIn(); replays {
		return openReplay(t, leadIn)
	}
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
		if !t.awaitArrival(start+at, nil) {
			break
		}
		launch(t, ticket{phase: Measured, index: k, scheduled: start + at}, o.awaited)
	}
	t.cooldown(end, o.awaited, func(k int, at time.Duration) {
		launch(t, ticket{phase: Cooldown, index: k, scheduled: at}, nil)
	})
	return start, end
}

// cooldown keeps up the arrivals from the window's end until the awaited requests have ended.
func (t *trial) cooldown(end time.Duration, awaited *cohort, arrive func(k int, at time.Duration)) {
	if !t.sleepUntil(end, nil) {
		return
	}
	awaited.leave()
	for k, at := range t.Schedule(Cooldown, t.gaps) {
		if !t.awaitArrival(end+at, awaited.ended) || awaited.endedAt() != never {
			return
		}
		arrive(k, end+at)
	}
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
		if !o.awaitArrival(at, o.early.ended) {
			break
		}
		if start := max(o.Warmup, o.early.endedAt()); at >= start {
			return start
		}
		launch(o.trial, ticket{phase: Warmup, index: k, scheduled: at}, joining)
	}
	return never
}

func openCounted(t *trial) (start, end time.Duration) {
	if t.Warmup > 0 {
		for k, at := range t.warmupArrivals() {
			if !t.awaitArrival(min(at, t.Warmup), nil) || at >= t.Warmup {
				break
			}
			launch(t, ticket{phase: Warmup, index: k, scheduled: at}, nil)
		}
		t.running.Wait()
		start = t.now()
	}
	first := never
	for k, at := range t.measuredArrivals() {
		if !t.awaitArrival(start+at, nil) {
			return t.drain(first)
		}
		launch(t, ticket{phase: Measured, index: k, scheduled: start + at}, nil)
		first = min(first, start+at)
	}
	// The gap after the last arrival belongs to the window, or more would seem served than was offered.
	t.sleepUntil(first+t.Length(), nil)
	start, end = t.drain(first)
	return start, max(end, first+t.Length())
}

// launch runs an arrival on a goroutine of its own, as a member of the cohort if there is one.
func launch(t *trial, tk ticket, c *cohort) {
	joined := c.join()
	t.running.Go(func() {
		row, _ := t.issue(tk, nil)
		if joined {
			c.leave()
		}
		t.record(row)
	})
}

// openConversations is an open loop whose arrivals are conversations. Requests come at the rate only
// while conversations of every age are under way, so a counted trial too keeps its load unbroken.
func openConversations(t *trial) (start, end time.Duration) {
	c := &conversations{trial: t, early: newCohort(t), awaited: newCohort(t), start: never, end: never}
	if start = c.warmup(); start == never {
		return never, never
	}
	for _, at := range t.measuredArrivals() {
		if !t.awaitArrival(start+at, nil) {
			return start, never
		}
		c.begin(start+at, false)
	}
	// A window that is short of requests grows by one arrival's time, and so keeps its rate.
	for end = start + t.Length(); t.sleepUntil(end, nil) && c.holds(end); end += t.arrivalGap() {
		c.begin(end, false)
	}
	t.cooldown(end, c.awaited, func(_ int, at time.Duration) { c.begin(at, false) })
	return start, end
}

// conversations puts each turn in the phase in which it falls due, whatever that of the turn before.
type conversations struct {
	*trial
	early   *cohort // the conversations that began within Warmup, and at least the first
	awaited *cohort // the requests that the cool-down waits for

	mu         sync.Mutex
	start, end time.Duration
	closed     bool // end is final
	measured   int
	earlyTurns int
	earlyTime  time.Duration // that those turns took, each with its pause
}

// warmup keeps up the arrivals until the window opens. It returns that moment, or never if the trial was stopped.
func (c *conversations) warmup() time.Duration {
	early := true
	for k, at := range c.warmupArrivals() {
		if early && k > 0 && at >= c.Warmup {
			early = false
			c.early.leave()
		}
		if !c.awaitArrival(at, c.early.ended) {
			break
		}
		if start := c.opening(); at >= start {
			return start
		}
		if !c.awaitArrival(at, nil) {
			break
		}
		c.begin(at, early)
	}
	return never
}

// opening is the window's start, or never while early conversations go on.
func (c *conversations) opening() time.Duration {
	c.mu.Lock()
	defer c.mu.Unlock()
	if ended := c.early.endedAt(); c.start == never && ended != never {
		// The early ones may all have been short, so leave time for a long one at their pace.
		long := c.earlyTime/time.Duration(c.earlyTurns)*time.Duration(c.LongTurns) - c.Think
		c.start = max(c.Warmup, ended, long)
		c.end = c.start + c.Length()
	}
	return c.start
}

// holds reports whether the window, once open, lasts beyond a moment that has come.
func (c *conversations) holds(at time.Duration) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	for at >= c.end && !c.closed {
		if c.closed = c.enough(c.measured, c.end-c.start); !c.closed {
			c.end += c.arrivalGap()
		}
	}
	return at < c.end
}

// admit gives a turn that is due its ticket. Unless that is the cool-down's, the turn has joined awaited.
func (c *conversations) admit(due time.Duration) (tk ticket, joined bool) {
	tk = ticket{phase: Warmup, scheduled: due}
	if due >= c.opening() {
		if !c.holds(due) {
			return ticket{phase: Cooldown, scheduled: due}, false
		}
		tk.phase = Measured
		c.mu.Lock()
		c.measured++
		c.mu.Unlock()
	}
	return tk, c.awaited.join()
}

// begin runs a conversation on a goroutine of its own.
func (c *conversations) begin(at time.Duration, early bool) {
	early = early && c.early.join()
	tk, joined := c.admit(at)
	c.running.Go(func() {
		var next turn
		for turns := 1; ; turns++ {
			var row Row
			row, next = c.issue(tk, next)
			due := c.now() + c.Think
			if joined {
				c.awaited.leave()
			}
			c.record(row)
			if next == nil || !c.sleepUntil(due, nil) {
				if early {
					c.endEarly(turns, due-at)
				}
				return
			}
			tk, joined = c.admit(due)
		}
	})
}

func (c *conversations) endEarly(turns int, took time.Duration) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.earlyTurns += turns
	c.earlyTime += took
	c.early.leave()
}

// cohort is a set of requests whose last end closes a phase. The scheduler is
// its first member, and leaves when it will add no more.
type cohort struct {
	trial *trial
	ended chan struct{}

	mu      sync.Mutex
	members int
	end     time.Duration
}

func newCohort(t *trial) *cohort {
	return &cohort{trial: t, ended: make(chan struct{}), members: 1, end: never}
}

// join reports false for a cohort that has ended, or a nil one.
func (c *cohort) join() bool {
	if c == nil {
		return false
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.members == 0 {
		return false
	}
	c.members++
	return true
}

func (c *cohort) leave() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.members--; c.members == 0 {
		c.end = c.trial.now()
		close(c.ended)
	}
}

// endedAt is never while there are members. The clock is read under the same
// lock, so an answer of never also means that the end will be later than now.
func (c *cohort) endedAt() time.Duration {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.end
}

package load

import (
	"sync"
	"sync/atomic"
	"time"
)

// openConversations is an open loop whose arrivals are conversations or sessions. Requests come at the rate only
// while those of every age are under way, so a counted trial too keeps its load unbroken.
func openConversations(t *trial) (start, end time.Duration) {
	c := &conversations{trial: t, early: newCohort(t), awaited: newCohort(t), start: never, end: never}
	if t.Sessions {
		c.population = &population{trial: t, gate: c.gate(), live: &c.live}
		t.running.Go(func() {
			c.population.settle()
			c.early.leave()
		})
	}
	if start = c.warmup(); start == never {
		return never, never
	}
	for _, at := range t.measuredArrivals() {
		if !t.awaitArrival(start+at, nil) {
			return start, never
		}
		c.begin(Measured, start+at, false)
	}
	// A window that is short of requests grows by one arrival's time, and so keeps its rate.
	for end = start + t.Length(); t.sleepUntil(end, nil) && c.holds(end); end += t.arrivalGap() {
		c.begin(Measured, end, false)
	}
	t.cooldown(end, c.awaited, func(_ int, at time.Duration) { c.begin(Cooldown, at, false) })
	return start, end
}

// conversations puts each turn in the phase in which it falls due, whatever that of the turn before.
type conversations struct {
	*trial
	early   *cohort // the conversations that began within Warmup, and at least the first
	awaited *cohort // the requests that the cool-down waits for
	// population, which only recorded sessions have, takes the place of the early conversations.
	population *population
	live       atomic.Int64 // plays under way

	mu         sync.Mutex
	start, end time.Duration
	closed     bool // end is final
	measured   int
	earlyTurns int
	earlyTime  time.Duration // that those turns took, each with its pause
}

// warmup keeps up the arrivals until the window opens. It returns that moment, or never if the trial was stopped.
func (c *conversations) warmup() time.Duration {
	early := !c.Sessions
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
		c.begin(Warmup, at, early)
	}
	return never
}

// opening is the window's start, or never while early conversations go on.
func (c *conversations) opening() time.Duration {
	c.mu.Lock()
	defer c.mu.Unlock()
	if ended := c.early.endedAt(); c.start == never && ended != never {
		// The early ones may all have been short, so leave time for a long one at their pace.
		long := c.earlyTime/time.Duration(max(1, c.earlyTurns))*time.Duration(c.LongTurns) - c.Think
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
func (c *conversations) admit(due time.Duration) (ticket, bool) {
	tk := ticket{phase: Warmup, scheduled: due}
	if due >= c.opening() {
		if !c.holds(due) {
			return ticket{phase: Cooldown, scheduled: due}, true
		}
		tk.phase = Measured
		c.mu.Lock()
		c.measured++
		c.mu.Unlock()
	} else if c.population != nil {
		tk.sample = c.population.join()
	}
	tk.awaited = c.awaited.join()
	return tk, true
}

func (c *conversations) ended(tk ticket, row *Row, next []Step) []Step {
	if tk.sample != nil {
		c.population.leave(tk.sample, row)
	}
	if tk.awaited {
		c.awaited.leave()
	}
	return next
}

// begin runs a conversation or a session on a goroutine of its own.
func (c *conversations) begin(phase Phase, at time.Duration, early bool) {
	early = early && c.early.join()
	p, steps, g := c.newPlay(true, nil), c.firstSteps(phase), c.gate()
	if steps[0].Pause == 0 {
		// The first ticket is made here, so that the window cannot close before the goroutine runs.
		first, _ := c.admit(at)
		var taken atomic.Bool
		g.admit = func(due time.Duration) (ticket, bool) {
			if due == at && taken.CompareAndSwap(false, true) {
				return first, true
			}
			return c.admit(due)
		}
	}
	c.live.Add(1)
	c.running.Go(func() {
		defer c.live.Add(-1)
		if p.run(at, steps, g); early {
			c.endEarly(p.requests, c.now()+c.Think-at)
		}
	})
}

func (c *conversations) gate() gate { return gate{c.admit, c.ended} }

func (c *conversations) endEarly(turns int, took time.Duration) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.earlyTurns += turns
	c.earlyTime += took
	c.early.leave()
}

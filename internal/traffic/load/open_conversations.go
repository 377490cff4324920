package load

import (
	"sync"
	"time"
)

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

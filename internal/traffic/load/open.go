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
	t.watch.open(start)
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
		row := t.issueAlone(tk)
		if joined {
			c.leave()
		}
		t.record(row)
	})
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

package load

import (
	"sync"
	"time"
)

// openLoop issues requests on an absolute schedule, with no cap on those in
// flight. When it falls behind it catches up, and each keeps its scheduled time.
func openLoop(t *trial) (start, end time.Duration) {
	if t.Requests > 0 {
		return openCounted(t)
	}
	// A late warm-up request earns its share of the window, so the cool-down awaits it too.
	awaited := newCohort(t)
	if t.Warmup > 0 {
		start = openWarmup(t, awaited)
	}
	if start == never {
		return never, never
	}
	end = start + t.Length()
	openMeasured(t, start, awaited)
	if !t.sleepUntil(end, nil) {
		return start, end
	}
	awaited.leave()
	k := 0
	for at := range t.cooldownArrivals() {
		if !t.sleepUntil(end+at, awaited.ended) || awaited.endedAt() != never {
			break
		}
		launch(t, ticket{Cooldown, k, end + at})
		k++
	}
	return start, end
}

// openWarmup keeps up the rate until every request scheduled within Warmup has
// ended. It returns that moment, or never if the trial was stopped.
func openWarmup(t *trial, awaited *cohort) time.Duration {
	early, sealed := newCohort(t), false
	k := 0
	for at := range t.warmupArrivals() {
		if at >= t.Warmup && !sealed {
			early.leave()
			sealed = true
		}
		if !t.sleepUntil(at, early.ended) {
			break
		}
		if start := max(t.Warmup, early.endedAt()); at >= start {
			return start
		}
		if sealed {
			launch(t, ticket{Warmup, k, at}, awaited)
		} else {
			launch(t, ticket{Warmup, k, at}, early)
		}
		k++
	}
	return never
}

// openMeasured launches the measured requests, and returns when the first was scheduled.
func openMeasured(t *trial, start time.Duration, cohorts ...*cohort) (first time.Duration) {
	first, k := never, 0
	for at := range t.measuredArrivals() {
		if !t.sleepUntil(start+at, nil) {
			break
		}
		launch(t, ticket{Measured, k, start + at}, cohorts...)
		first = min(first, start+at)
		k++
	}
	return first
}

func openCounted(t *trial) (start, end time.Duration) {
	if t.Warmup > 0 {
		k := 0
		for at := range t.warmupArrivals() {
			if !t.sleepUntil(min(at, t.Warmup), nil) || at >= t.Warmup {
				break
			}
			launch(t, ticket{Warmup, k, at})
			k++
		}
		t.running.Wait()
		start = t.now()
	}
	return t.drain(openMeasured(t, start))
}

// launch issues a request on a goroutine of its own, as a member of the cohorts.
func launch(t *trial, tk ticket, cohorts ...*cohort) {
	for _, c := range cohorts {
		c.join()
	}
	t.running.Go(func() {
		row := t.issue(tk)
		for _, c := range cohorts {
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

func (c *cohort) join() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.members++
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

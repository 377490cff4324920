package load

import (
	"sync"
	"time"
)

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

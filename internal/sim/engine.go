package sim

import (
	"context"
	"sync"
	"time"
)

// The engine runs a scheduler in real time, for concurrent callers.
type engine struct {
	epoch   time.Time
	arrival chan struct{}

	mu    sync.Mutex // guards sched and every submitted sequence
	sched *scheduler
}

func newEngine(cfg Config) *engine {
	return &engine{epoch: time.Now(), arrival: make(chan struct{}, 1), sched: newScheduler(cfg)}
}

// run takes steps until ctx ends. Deadlines are absolute, so a late timer delays
// one step's output and none after it.
func (e *engine) run(ctx context.Context) {
	timer := time.NewTimer(0)
	defer timer.Stop()
	for {
		e.mu.Lock()
		end, busy := e.sched.begin()
		e.mu.Unlock()
		if !busy {
			select {
			case <-e.arrival:
				continue
			case <-ctx.Done():
				return
			}
		}
		timer.Reset(end - time.Since(e.epoch))
		select {
		case <-timer.C:
		case <-ctx.Done():
			return
		}
		e.mu.Lock()
		e.sched.finish(func(q *sequence) { signal(q.changed) })
		e.mu.Unlock()
	}
}

// signal never blocks, so a client that stops reading cannot stall the batch.
func signal(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

func (e *engine) submit(seqs ...*sequence) bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	now := time.Since(e.epoch)
	for _, q := range seqs {
		q.arrived, q.changed = now, make(chan struct{}, 1)
	}
	signal(e.arrival)
	return e.sched.submit(seqs...)
}

// await blocks until q has progressed, and returns false if ctx ends first.
func (e *engine) await(ctx context.Context, q *sequence) (progress, bool) {
	select {
	case <-q.changed:
	case <-ctx.Done():
		return progress{}, false
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	return q.progress, true
}

func (e *engine) cancel(seqs ...*sequence) {
	e.mu.Lock()
	defer e.mu.Unlock()
	for _, q := range seqs {
		e.sched.cancel(q)
	}
}

func (e *engine) resetPrefixCache() {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.sched.kv.forget()
}

type gauges struct {
	waiting, running int
	kvUsage          float64
	counters
}

func (e *engine) gauges() gauges {
	e.mu.Lock()
	defer e.mu.Unlock()
	s := e.sched
	return gauges{len(s.waiting), len(s.running), float64(s.kv.used) / float64(s.kv.capacity), s.counters}
}

package load

import "sync"

// A phase has at most this many requests ready, and stops adding to them at this many bytes.
const mostAhead, mostBytesAhead = 1024, 16 << 20

// Ahead returns a Source that hands out requests which were built before they were due, so that building
// one is no part of its latency. One that is not ready is built on the spot. The caller calls stop.
func Ahead(plan Plan, source Source) (_ Source, stop func()) {
	a := &ahead{plan: plan, source: source, shelves: map[Phase]*shelf{}, wake: make(chan struct{}, 1)}
	a.shelf(Measured)
	if plan.Warmup > 0 {
		a.shelf(Warmup)
	}
	if plan.Requests == 0 {
		a.shelf(Cooldown)
	}
	a.fill()
	var builder sync.WaitGroup
	builder.Go(func() {
		for range a.wake {
			a.fill()
		}
	})
	return a.take, func() { close(a.wake); builder.Wait() }
}

type ahead struct {
	plan   Plan
	source Source
	wake   chan struct{}

	mu      sync.Mutex
	shelves map[Phase]*shelf
}

// shelf holds one phase's requests by number. A nil one is being built.
type shelf struct {
	ready       map[int]*Request
	next, bytes int
}

func (a *ahead) shelf(phase Phase) *shelf {
	if a.shelves[phase] == nil {
		a.shelves[phase] = &shelf{ready: map[int]*Request{}}
	}
	return a.shelves[phase]
}

func (a *ahead) take(phase Phase, k int) Request {
	a.mu.Lock()
	s := a.shelf(phase)
	r := s.ready[k]
	delete(s.ready, k)
	if s.next = max(s.next, k+1); r != nil {
		s.bytes -= r.Size()
	}
	a.mu.Unlock()
	select {
	case a.wake <- struct{}{}:
	default:
	}
	if r == nil {
		return a.source(phase, k)
	}
	return *r
}

func (a *ahead) fill() {
	for more := true; more; {
		more = false
		for _, phase := range []Phase{Warmup, Measured, Cooldown} {
			more = a.build(phase) || more
		}
	}
}

// build adds the phase's next request, and reports whether there was room for one.
func (a *ahead) build(phase Phase) bool {
	// Every stream may come free at once, and so may a second's arrivals after a pause.
	room := min(int(a.plan.Load)+1, mostAhead)
	a.mu.Lock()
	defer a.mu.Unlock()
	s := a.shelves[phase]
	if s == nil || len(s.ready) >= room || s.bytes >= mostBytesAhead || phase == Measured && a.plan.Requests > 0 && s.next >= a.plan.Requests {
		return false
	}
	k := s.next
	s.next, s.ready[k] = k+1, nil
	a.mu.Unlock()
	r := a.source(phase, k)
	a.mu.Lock()
	if _, wanted := s.ready[k]; wanted {
		s.ready[k], s.bytes = &r, s.bytes+r.Size()
	}
	return true
}

package load

import "sync"

// A phase has at most this many requests ready, and stops adding to them at this many bytes.
const mostPrebuilt, mostPrebuiltBytes = 1024, 16 << 20

// Prebuild returns a Source that hands out requests which were built before they were due, so that building
// one is no part of its latency. One that is not ready is built on the spot. The caller calls stop.
func Prebuild(plan Plan, source Source) (_ Source, stop func()) {
	p := &prebuilder{plan: plan, source: source, buffers: map[Phase]*phaseBuffer{}, wake: make(chan struct{}, 1)}
	p.buffer(Measured)
	if plan.Warmup > 0 {
		p.buffer(Warmup)
	}
	if plan.Requests == 0 {
		p.buffer(Cooldown)
	}
	p.fill()
	var builder sync.WaitGroup
	builder.Go(func() {
		for range p.wake {
			p.fill()
		}
	})
	return p.take, func() { close(p.wake); builder.Wait() }
}

type prebuilder struct {
	plan   Plan
	source Source
	wake   chan struct{}

	mu      sync.Mutex
	buffers map[Phase]*phaseBuffer
}

// phaseBuffer holds one phase's requests by number. A nil one is being built.
type phaseBuffer struct {
	ready       map[int]*Request
	next, bytes int
}

func (p *prebuilder) buffer(phase Phase) *phaseBuffer {
	if p.buffers[phase] == nil {
		p.buffers[phase] = &phaseBuffer{ready: map[int]*Request{}}
	}
	return p.buffers[phase]
}

func (p *prebuilder) take(phase Phase, k int) Request {
	p.mu.Lock()
	b := p.buffer(phase)
	r := b.ready[k]
	delete(b.ready, k)
	if b.next = max(b.next, k+1); r != nil {
		b.bytes -= len(r.Encoded)
	}
	p.mu.Unlock()
	select {
	case p.wake <- struct{}{}:
	default:
	}
	if r == nil {
		return p.source(phase, k)
	}
	return *r
}

func (p *prebuilder) fill() {
	for more := true; more; {
		more = false
		for _, phase := range []Phase{Warmup, Measured, Cooldown} {
			more = p.build(phase) || more
		}
	}
}

// build adds the phase's next request, and reports whether there was room for one.
func (p *prebuilder) build(phase Phase) bool {
	// Every stream may come free at once, and so may a second's arrivals after a pause.
	room := min(int(p.plan.Load)+1, mostPrebuilt)
	p.mu.Lock()
	defer p.mu.Unlock()
	b := p.buffers[phase]
	if b == nil || len(b.ready) >= room || b.bytes >= mostPrebuiltBytes || phase == Measured && p.plan.Requests > 0 && b.next >= p.plan.Requests {
		return false
	}
	k := b.next
	b.next, b.ready[k] = k+1, nil
	p.mu.Unlock()
	r := p.source(phase, k)
	p.mu.Lock()
	if _, wanted := b.ready[k]; wanted {
		b.ready[k], b.bytes = &r, b.bytes+len(r.Encoded)
	}
	return true
}

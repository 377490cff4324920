package telemetry

import (
	"os"
	"slices"
	"sort"
	"sync"
	"time"
)

const (
	beatInterval = 10 * time.Millisecond
	// An idle runtime fires a timer up to a millisecond late.
	beatTolerance = 2 * time.Millisecond
	// A timestamp depends on this process at most three times: to connect, to write and to read.
	waitsPerTimestamp = 3
)

// ClientLagMonitor watches whether this process keeps up. It sends itself a byte through a pipe at known
// times, and that byte waits for the CPU and the poller just as a server's chunk does.
// A late read cannot be seen in the chunk itself: it looks like a slow server.
type ClientLagMonitor struct {
	out     *os.File
	stopped chan struct{}
	memory  time.Duration

	mu     sync.Mutex
	due    time.Time // of the beat that is awaited
	lapses []lapse   // in order, and disjoint
}

// lapse is a span in which the process may not have been reading.
type lapse struct{ from, to time.Time }

// StartClientLagMonitor begins to watch, and remembers what it saw for the given time. The caller stops it.
func StartClientLagMonitor(memory time.Duration) (*ClientLagMonitor, error) {
	in, out, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	p := &ClientLagMonitor{out: out, stopped: make(chan struct{}), memory: memory, due: time.Now().Add(beatInterval)}
	go p.listen(in)
	return p, nil
}

func (p *ClientLagMonitor) listen(in *os.File) {
	defer close(p.stopped)
	defer in.Close()
	// The write fails only after Stop, which also ends the read.
	timer := time.AfterFunc(time.Until(p.due), func() { _, _ = p.out.Write([]byte{0}) })
	defer timer.Stop()
	for one := make([]byte, 1); ; timer.Reset(beatInterval) {
		if _, err := in.Read(one); err != nil {
			return
		}
		p.beat(time.Now())
	}
}

func (p *ClientLagMonitor) beat(now time.Time) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if l, late := p.lapseUntil(now); late {
		p.lapses = append(p.after(now.Add(-p.memory)), l)
	}
	p.due = now.Add(beatInterval)
}

// lapseUntil is the lapse that the awaited beat shows if it has not come by now. It began at some
// time since the beat before: allow for that whole interval, but no more than the lateness again.
func (p *ClientLagMonitor) lapseUntil(now time.Time) (_ lapse, late bool) {
	by := now.Sub(p.due)
	return lapse{p.due.Add(-min(by, beatInterval)), now}, by > beatTolerance
}

func (p *ClientLagMonitor) after(t time.Time) []lapse {
	return p.lapses[sort.Search(len(p.lapses), func(i int) bool { return p.lapses[i].to.After(t) }):]
}

// Delay is about the most that this process can have added to the time from one instant to a later one,
// which is already past: the sum of its longest lapses between them.
func (p *ClientLagMonitor) Delay(from, to time.Time) (sum time.Duration) {
	var longest [waitsPerTimestamp]time.Duration
	span := to.Sub(from)
	take := func(l lapse) {
		if inside := min(l.to.Sub(from), span) - max(l.from.Sub(from), 0); inside > longest[0] {
			longest[0] = inside
			slices.Sort(longest[:])
		}
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, l := range p.after(from) {
		if !l.from.Before(to) {
			break
		}
		take(l)
	}
	// After a lapse, a request may be heard before the beat is.
	if l, late := p.lapseUntil(to); late {
		take(l)
	}
	for _, d := range longest {
		sum += d
	}
	return sum
}

// Stop ends the watch. Delay still answers for the time before.
func (p *ClientLagMonitor) Stop() {
	p.out.Close()
	<-p.stopped
}

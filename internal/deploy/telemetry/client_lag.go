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

	mu    sync.Mutex
	due   time.Time // of the beat that is awaited
	spans []lagSpan // in order, and disjoint
}

// lagSpan is a time in which the process may not have been reading.
type lagSpan struct{ from, to time.Time }

// StartClientLagMonitor begins to watch, and remembers what it saw for the given time. The caller stops it.
func StartClientLagMonitor(memory time.Duration) (*ClientLagMonitor, error) {
	in, out, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	m := &ClientLagMonitor{out: out, stopped: make(chan struct{}), memory: memory, due: time.Now().Add(beatInterval)}
	go m.listen(in)
	return m, nil
}

func (m *ClientLagMonitor) listen(in *os.File) {
	defer close(m.stopped)
	defer in.Close()
	// The write fails only after Stop, which also ends the read.
	timer := time.AfterFunc(time.Until(m.due), func() { _, _ = m.out.Write([]byte{0}) })
	defer timer.Stop()
	for one := make([]byte, 1); ; timer.Reset(beatInterval) {
		if _, err := in.Read(one); err != nil {
			return
		}
		m.beat(time.Now())
	}
}

func (m *ClientLagMonitor) beat(now time.Time) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if l, late := m.spanUntil(now); late {
		m.spans = append(m.after(now.Add(-m.memory)), l)
	}
	m.due = now.Add(beatInterval)
}

// spanUntil is the lag that the awaited beat shows if it has not come by now. It began at some
// time since the beat before: allow for that whole interval, but no more than the lateness again.
func (m *ClientLagMonitor) spanUntil(now time.Time) (_ lagSpan, late bool) {
	by := now.Sub(m.due)
	return lagSpan{m.due.Add(-min(by, beatInterval)), now}, by > beatTolerance
}

func (m *ClientLagMonitor) after(t time.Time) []lagSpan {
	return m.spans[sort.Search(len(m.spans), func(i int) bool { return m.spans[i].to.After(t) }):]
}

// Delay is about the most that this process can have added to the time from one instant to a later one,
// which is already past: the sum of its longest spans of lag between them.
func (m *ClientLagMonitor) Delay(from, to time.Time) (sum time.Duration) {
	var longest [waitsPerTimestamp]time.Duration
	span := to.Sub(from)
	take := func(l lagSpan) {
		if inside := min(l.to.Sub(from), span) - max(l.from.Sub(from), 0); inside > longest[0] {
			longest[0] = inside
			slices.Sort(longest[:])
		}
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, l := range m.after(from) {
		if !l.from.Before(to) {
			break
		}
		take(l)
	}
	// After a span of lag, a request may be heard before the beat is.
	if l, late := m.spanUntil(to); late {
		take(l)
	}
	for _, d := range longest {
		sum += d
	}
	return sum
}

// Stop ends the watch. Delay still answers for the time before.
func (m *ClientLagMonitor) Stop() {
	m.out.Close()
	<-m.stopped
}

// Package telemetry reads what the server, the hardware and a power meter say during a trial.
// It runs beside the load and shares nothing with it, so no reading can hold up a request.
package telemetry

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"sync"
	"time"
)

// Reading is one value of one metric. Device names the card, the member or the node, where there is more than one.
type Reading struct {
	At             time.Time
	Metric, Device string
	Value          float64
}

// A Source is something to poll.
type Source struct {
	Name string
	// Read leaves At to the sampler. It may return readings along with an error.
	Read func(context.Context) ([]Reading, error)
	// Close, if set, is called after the last Read has returned.
	Close func()
}

const (
	shortestInterval = 25 * time.Millisecond
	longestInterval  = 500 * time.Millisecond
	// sourceTimeout bounds one reading, and so the wait for the first and for the last.
	sourceTimeout = 5 * time.Second
)

// interval gives a trial of this length twenty readings, and a long one two a second.
func interval(length time.Duration) time.Duration {
	return min(max(length/20, shortestInterval), longestInterval)
}

// A Sampler polls each source on a goroutine of its own, so that one that hangs holds up no other.
type Sampler struct {
	began    time.Time
	expected time.Duration
	stop     chan struct{}
	polls    []*poll
}

type poll struct {
	Source
	first, last chan struct{}

	mu       sync.Mutex
	readings []Reading
	err      error
}

// Start returns once each source has been read. Expected is the trial's length, or 0 if that is unknown.
func Start(ctx context.Context, expected time.Duration, sources ...Source) *Sampler {
	s := &Sampler{began: time.Now(), expected: expected, stop: make(chan struct{})}
	for _, source := range sources {
		p := &poll{Source: source, first: make(chan struct{}), last: make(chan struct{})}
		s.polls = append(s.polls, p)
		go s.run(ctx, p)
	}
	s.await(ctx, sourceTimeout, func(p *poll) chan struct{} { return p.first })
	return s
}

// Stop reads each source once more, and returns all readings and each source's first error.
func (s *Sampler) Stop(ctx context.Context) (readings []Reading, problems []error) {
	close(s.stop)
	// A reading may be under way, and the last comes after it.
	s.await(ctx, 2*sourceTimeout, func(p *poll) chan struct{} { return p.last })
	for _, p := range s.polls {
		p.mu.Lock()
		readings = append(readings, p.readings...)
		if p.err != nil {
			problems = append(problems, fmt.Errorf("%s: %w", p.Name, p.err))
		}
		p.mu.Unlock()
	}
	return readings, problems
}

func (s *Sampler) await(ctx context.Context, limit time.Duration, signal func(*poll) chan struct{}) {
	late, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	for _, p := range s.polls {
		select {
		case <-signal(p):
		case <-late.Done():
			select {
			case <-signal(p):
			default:
				p.keep(nil, fmt.Errorf("no answer in %s", limit))
			}
		}
	}
}

func (s *Sampler) run(ctx context.Context, p *poll) {
	defer close(p.last)
	if p.Close != nil {
		defer p.Close()
	}
	took, ok := p.read(ctx)
	close(p.first)
	for pause, stopped := time.Duration(0), false; !stopped; {
		// A source that is slow or failing is asked less often.
		floor := 4 * took
		if !ok {
			floor = max(floor, 2*pause)
		}
		pause = max(interval(max(s.expected, time.Since(s.began))), min(floor, sourceTimeout))
		select {
		// A fixed period could lock onto streams that move in step.
		case <-time.After(pause*3/4 + rand.N(pause/2)):
		case <-s.stop:
		case <-ctx.Done():
			return
		}
		select {
		case <-s.stop:
			stopped = true
		default:
		}
		took, ok = p.read(ctx)
	}
}

func (p *poll) read(ctx context.Context) (took time.Duration, ok bool) {
	ctx, cancel := context.WithTimeout(ctx, sourceTimeout)
	defer cancel()
	asked := time.Now()
	readings, err := p.Read(ctx)
	took = time.Since(asked)
	for i := range readings {
		readings[i].At = asked.Add(took / 2)
	}
	p.keep(readings, err)
	return took, len(readings) > 0
}

func (p *poll) keep(readings []Reading, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, r := range readings {
		if !math.IsNaN(r.Value) && !math.IsInf(r.Value, 0) {
			p.readings = append(p.readings, r)
		}
	}
	if p.err == nil {
		p.err = err
	}
}

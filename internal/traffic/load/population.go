package load

import (
	"math"
	"sync"
	"sync/atomic"
	"time"

	"gonum.org/v1/gonum/mathext"

	"assay/internal/request"
)

// population brings an open loop of recorded sessions to the number under way that its rate sustains. By Little's law
// that is the rate times a session's length, which depends on the server's pace, which depends on the number.
// So it starts with what the pauses alone sustain, measures the pace, and corrects the number until it holds.
type population struct {
	*trial
	gate    gate
	live    *atomic.Int64 // plays under way
	entered []*entered
	shares  int

	mu     sync.Mutex
	sample *paceSample // nil unless the pace is being measured
}

// entered is a play that began inside its session.
type entered struct {
	drop chan struct{}
	over atomic.Bool
}

const (
	// MostCorrections bounds the warm-ups after the first.
	MostCorrections = 5
	// The number holds if a correction would change it by no more than this share, or by one.
	populationSlack = 0.03
	// MostSessions bounds the sessions that an open loop starts under way.
	MostSessions = 10_000
)

// settle returns when the window may open.
func (o *population) settle() {
	had, pace, sound := 0, 0.0, true
	for round := 0; sound && round <= MostCorrections; round++ {
		want := o.sustained(pace)
		if round == 0 {
			want = max(1, want)
		} else if round > 1 {
			// An overloaded server would call for ever more.
			want = min(want, 2*had+1)
		}
		holds := round > 0 && math.Abs(float64(want-had)) <= max(1, populationSlack*float64(had))
		if o.resize(want); holds || want == 0 {
			return
		}
		had = want
		pace, sound = o.measurePace()
	}
}

// sustained is the mean number under way, or in a live window the number at its rank. That number is a Poisson count.
func (o *population) sustained(pace float64) int {
	n := o.Load * o.sessions.Lasts(pace).Seconds()
	if o.Live != nil && o.Live.Rank > 0 {
		n += mathext.NormalQuantile(o.Live.Rank) * math.Sqrt(n*o.gapVariance())
	}
	return int(math.Round(min(max(0, n), MostSessions)))
}

// resize returns once the caches of any new plays are filled.
func (o *population) resize(want int) {
	lacking := want - int(o.live.Load())
	for last := len(o.entered) - 1; lacking < 0 && last >= 0; last-- {
		if e := o.entered[last]; !e.over.Load() {
			close(e.drop)
			lacking++
		}
		o.entered = o.entered[:last]
	}
	var filling sync.WaitGroup
	turn := newEntering(lacking)
	for range lacking {
		// Steps of the golden ratio are evenly spread, however many are taken.
		_, share := math.Modf(o.firstShare() + float64(o.shares)*math.Phi)
		e := &entered{drop: make(chan struct{})}
		o.entered, o.shares = append(o.entered, e), o.shares+1
		filling.Add(1)
		o.running.Go(func() {
			p, steps := o.enter(turn, share, nil)
			o.live.Add(1)
			filling.Done()
			p.dropped = e.drop
			p.run(o.now(), steps, o.gate)
			o.live.Add(-1)
			e.over.Store(true)
		})
	}
	filling.Wait()
}

// paceSample is the requests that fall due in one warm-up.
type paceSample struct {
	*cohort
	joined        int
	took, nominal time.Duration
	failed        bool
}

// measurePace is the time that requests take over their Nominal time. It is not sound if one failed, or the trial was stopped.
func (o *population) measurePace() (pace float64, sound bool) {
	s := &paceSample{cohort: newCohort(o.trial)}
	o.sampleInto(s)
	for until := o.now() + o.Warmup; o.sleepUntil(until, nil) && !o.stopSampling(s); {
		until += max(o.Warmup/10, 10*time.Millisecond)
	}
	if !o.sleepUntil(never, s.ended) {
		return 0, false
	}
	return float64(s.took) / float64(max(1, s.nominal)), !s.failed
}

func (o *population) sampleInto(s *paceSample) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.sample = s
}

// stopSampling reports false while the sample is empty.
func (o *population) stopSampling(s *paceSample) bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	if s.joined > 0 {
		o.sample = nil
		s.leave()
	}
	return s.joined > 0
}

// join puts a request that is due into the sample, if there is one.
func (o *population) join() *paceSample {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.sample != nil {
		o.sample.joined++
		o.sample.join()
	}
	return o.sample
}

func (o *population) leave(s *paceSample, row *Row) {
	o.mu.Lock()
	defer o.mu.Unlock()
	s.took, s.nominal = s.took+row.End-row.Scheduled, s.nominal+row.nominal
	s.failed = s.failed || row.Outcome == request.Timeout || row.Outcome == request.Rejected
	s.leave()
}

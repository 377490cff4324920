package load

import (
	"iter"
	"math"
	"math/rand/v2"
	"time"
)

// Each phase draws from its own sequence, so that however long the warm-up
// runs, the measured arrivals are the same.
var sequences = map[Phase]byte{Warmup: 1, Measured: 2, Cooldown: 3}

func newDraws(seed uint64, sequence byte) *rand.Rand {
	// ChaCha8 gives unrelated draws for neighbouring seeds, which repeats have.
	key := [32]byte{8: sequence}
	for i := range 8 {
		key[i] = byte(seed >> (8 * i))
	}
	return rand.New(rand.NewChaCha8(key))
}

// sortedUniform yields n uniform draws from [0, span) in rising order: a Poisson
// process, given that it has n arrivals. It stores none of them, since the
// least of m uniform draws leaves a share U^(1/m) of the range above it.
func sortedUniform(draws *rand.Rand, n int, span time.Duration) iter.Seq[time.Duration] {
	return func(yield func(time.Duration) bool) {
		logAbove := 0.0
		for m := n; m > 0; m-- {
			logAbove -= draws.ExpFloat64() / float64(m)
			if !yield(min(time.Duration(-math.Expm1(logAbove)*float64(span)), max(span-1, 0))) {
				return
			}
		}
	}
}

// stretched yields n arrivals whose gaps keep their proportions and together fill the span.
func stretched(gap func(k int) float64, n int, span time.Duration) iter.Seq[time.Duration] {
	before := make([]float64, n+1)
	for k := range n {
		before[k+1] = before[k] + gap(k)
	}
	return func(yield func(time.Duration) bool) {
		for _, sum := range before[:n] {
			var at time.Duration
			if sum > 0 {
				at = min(time.Duration(math.Round(sum/before[n]*float64(span))), max(span-1, 0))
			}
			if !yield(at) {
				return
			}
		}
	}
}

// gamma draws from the distribution of that shape and of scale 1, by Marsaglia and Tsang's method.
func gamma(draws *rand.Rand, shape float64) float64 {
	if shape < 1 {
		return gamma(draws, shape+1) * math.Exp(-draws.ExpFloat64()/shape)
	}
	d := shape - 1.0/3
	for {
		x := draws.NormFloat64()
		root := 1 + x/math.Sqrt(9*d)
		if v := root * root * root; v > 0 && -draws.ExpFloat64() < x*x/2+d-d*v+d*math.Log(v) {
			return d * v
		}
	}
}

// schedule is when an open loop's requests arrive.
type schedule struct {
	Plan
	gaps Gaps
}

// arrivals yields a phase's arrivals with their numbers, in blocks of n that each fill the span.
// So whatever the pattern, every block offers exactly the rate.
func (s schedule) arrivals(phase Phase, n int, span time.Duration, blocks int) iter.Seq2[int, time.Duration] {
	return func(yield func(int, time.Duration) bool) {
		draws, k := newDraws(s.Seed, sequences[phase]), 0
		gap := map[string]func(int) float64{
			"constant": func(int) float64 { return 1 },
			"gamma":    func(int) float64 { return gamma(draws, 1/(s.GapCV*s.GapCV)) },
			"trace":    func(i int) float64 { return s.gaps(phase, k+i) },
		}[s.Arrivals]
		for block := range blocks {
			times := sortedUniform(draws, n, span)
			if gap != nil {
				times = stretched(gap, n, span)
			}
			for at := range times {
				if !yield(k, time.Duration(block)*span+at) {
					return
				}
				k++
			}
		}
	}
}

// endless is for a phase whose length is not known beforehand. Its blocks last about the given span.
func (s schedule) endless(phase Phase, span time.Duration) iter.Seq2[int, time.Duration] {
	n := max(1, arrivalsIn(span, s.arrivalRate()))
	return s.arrivals(phase, n, max(1, timeFor(n, s.arrivalRate())), math.MaxInt)
}

// warmupArrivals are offsets from the trial's start. The first is at once, so
// that even the lowest rate warms the server.
func (s schedule) warmupArrivals() iter.Seq2[int, time.Duration] {
	return func(yield func(int, time.Duration) bool) {
		span := s.Warmup
		if s.converses() {
			// These arrivals' later turns are measured, so they must be as bursty as the window's own.
			span = max(span, s.Length())
		}
		for k, at := range s.endless(Warmup, span) {
			if k == 0 {
				at = 0
			}
			if !yield(k, at) {
				return
			}
		}
	}
}

// measuredArrivals are offsets from the window's start.
func (s schedule) measuredArrivals() iter.Seq2[int, time.Duration] {
	n := s.Requests
	switch _, replays := s.LeadIn(); {
	case replays:
		return s.rowsFrom(0, s.Live.Arrivals, s.Length()-1)
	case s.Live != nil:
		n = s.Live.Arrivals
	case n == 0 || s.converses():
		n = arrivalsIn(s.Length(), s.arrivalRate())
	}
	return s.arrivals(Measured, n, s.Length(), 1)
}

// Schedule yields the arrivals of one phase of an open loop, as offsets from its start. A phase of no set length has no last one.
func (p Plan) Schedule(phase Phase, gaps Gaps) iter.Seq2[int, time.Duration] {
	s := schedule{p, gaps}
	switch leadIn, replays := p.LeadIn(); {
	case phase == Measured:
		return s.measuredArrivals()
	case phase == Warmup && replays:
		return s.rowsBefore(leadIn)
	case phase == Warmup:
		return s.warmupArrivals()
	case replays:
		return s.rowsFrom(p.Live.Arrivals, math.MaxInt, never/2)
	}
	return s.endless(Cooldown, p.exactLength())
}

// streamStart spreads a closed loop's streams evenly over the warm-up. Streams
// that start together stay in step, and their prefills collide for ever.
func (p Plan) streamStart(stream int) time.Duration {
	return time.Duration(float64(p.Warmup) * float64(stream) / p.Load)
}

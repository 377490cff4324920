package load

import (
	"iter"
	"math"
	"math/rand/v2"
	"time"
)

// Each phase draws from its own sequence, so that however long the warm-up
// runs, the measured arrivals are the same.
const (
	warmupDraws = iota + 1
	measuredDraws
	cooldownDraws
)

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

// endless yields arrivals for a phase whose length is not known beforehand. They
// come in blocks of about the given span, each of which offers exactly the rate.
func endless(draws *rand.Rand, rate float64, span time.Duration) iter.Seq[time.Duration] {
	n := max(1, arrivalsIn(span, rate))
	span = max(1, timeFor(n, rate))
	return func(yield func(time.Duration) bool) {
		for base := time.Duration(0); ; base += span {
			for at := range sortedUniform(draws, n, span) {
				if !yield(base + at) {
					return
				}
			}
		}
	}
}

// warmupArrivals are offsets from the trial's start. The first is at once, so
// that even the lowest rate warms the server.
func (p Plan) warmupArrivals() iter.Seq[time.Duration] {
	return func(yield func(time.Duration) bool) {
		first := true
		for at := range endless(newDraws(p.Seed, warmupDraws), p.Load, p.Warmup) {
			if first {
				at, first = 0, false
			}
			if !yield(at) {
				return
			}
		}
	}
}

// measuredArrivals are offsets from the window's start.
func (p Plan) measuredArrivals() iter.Seq[time.Duration] {
	n := p.Requests
	if n == 0 {
		n = arrivalsIn(p.Length(), p.Load)
	}
	return sortedUniform(newDraws(p.Seed, measuredDraws), n, p.Length())
}

// cooldownArrivals are offsets from the window's end.
func (p Plan) cooldownArrivals() iter.Seq[time.Duration] {
	return endless(newDraws(p.Seed, cooldownDraws), p.Load, p.Length())
}

// streamStart spreads a closed loop's streams evenly over the warm-up. Streams
// that start together stay in step, and their prefills collide for ever.
func (p Plan) streamStart(stream int) time.Duration {
	return time.Duration(float64(p.Warmup) * float64(stream) / p.Load)
}

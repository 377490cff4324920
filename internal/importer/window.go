package importer

import (
	"fmt"
	"math"
	"slices"

	"assay/internal/row"
	"assay/internal/words"
)

// Window is the time over which throughput is credited, and the length of the whole benchmark.
// The window is empty where the file cannot give a throughput.
func (b *Benchmark) Window() (start, end, length int64) {
	if b.Untimed {
		return 0, 0, 0
	}
	var lastArrival, n int64
	for _, r := range b.Requests {
		finish := r.ScheduledNS
		if r.EndNS != nil {
			finish = *r.EndNS
		}
		length = max(length, finish)
		if counts(r) {
			if n++; n == 1 {
				start = r.ScheduledNS
			}
			lastArrival, end = r.ScheduledNS, max(end, finish)
		}
	}
	if b.Scenario != "server" || n < 2 {
		return start, end, length
	}
	if !b.Has("ttft") {
		b.Note("no_first_token", "under arrivals at a rate, throughput is credited from each first token; the file has none, so there is no throughput or cost")
		return 0, 0, length
	}
	// A window that ran to the last end would hide any backlog, and one that stopped at the last arrival
	// would take the requests then in service for one. So it stays open as long as a request takes that meets
	// no queue, less what warm-up has already filled of the server. And n arrivals take n gaps, not n-1.
	gap := (lastArrival - start) / (n - 1)
	allowance := max(gap, min(b.unqueuedLatency()-b.leadIn(start), end-lastArrival))
	end = lastArrival + allowance
	if 20*(allowance-gap) > end-start {
		b.Note("ramp_up", "a window holds the time that the server took to fill, which is over 5 %% of it, so throughput is understated and cost overstated; benchmark for longer")
	}
	return start, end, max(length, end)
}

// unqueuedLatency is the mean wait for a first token among the first fifth of the valid requests,
// before a backlog could build, plus the mean time from there to the end among all of them.
func (b *Benchmark) unqueuedLatency() int64 {
	var waits, decodes []float64
	for _, r := range b.Requests {
		if r.Outcome == valid {
			waits, decodes = append(waits, float64(*r.FirstTokenNS-r.ScheduledNS)), append(decodes, float64(*r.EndNS-*r.FirstTokenNS))
		}
	}
	wait, _ := meanAndError(waits[:(len(waits)+4)/5])
	decode, _ := meanAndError(decodes)
	return int64(wait + decode)
}

// leadIn is how long warm-up had loaded the server at start, or 0 if it had drained.
func (b *Benchmark) leadIn(start int64) int64 {
	if slices.ContainsFunc(b.Requests, func(r row.Request) bool {
		return r.Phase == warmup && r.Outcome == valid && r.ScheduledNS < start && *r.EndNS > start
	}) {
		return start
	}
	return 0
}

// Contradiction says how the timestamps disagree with the scenario and the load, or is "".
func (b *Benchmark) Contradiction() string {
	if b.Untimed || b.Load == 0 {
		return ""
	}
	var n, busy float64
	first, lastArrival, lastEnd := int64(math.MaxInt64), int64(0), int64(0)
	for _, r := range b.Requests {
		if r.Phase != measured {
			continue
		}
		n, first, lastArrival = n+1, min(first, r.ScheduledNS), r.ScheduledNS
		if r.EndNS != nil {
			busy, lastEnd = busy+float64(*r.EndNS-*r.SentNS), max(lastEnd, *r.EndNS)
		}
	}
	if b.Scenario != "server" {
		if inFlight := busy / float64(lastEnd-first); lastEnd > first && inFlight > 1.05*b.Load {
			return fmt.Sprintf("%s requests were in flight on average, not at most %g", words.Figure(inFlight), b.Load)
		}
		return ""
	}
	// The span of n Poisson arrivals has a relative deviation of 1/√n.
	if rate := (n - 1) / float64(lastArrival-first) * 1e9; lastArrival > first && math.Abs(math.Log(rate/b.Load)) > max(0.1, 4/math.Sqrt(n)) {
		return fmt.Sprintf("requests arrived at %s a second, not %g", words.Figure(rate), b.Load)
	}
	return ""
}

// Shape is the mean lengths of a benchmark's valid requests, input and output, each with its standard error.
type Shape [2]struct{ mean, err float64 }

// Shape sums up the work that the benchmark did.
func (b *Benchmark) Shape() (s Shape) {
	var lengths [2][]float64
	for _, r := range b.Requests {
		for i, count := range []*int64{r.InputTokens, r.OutputTokens} {
			if r.Outcome == valid && count != nil {
				lengths[i] = append(lengths[i], float64(*count))
			}
		}
	}
	for i := range s {
		s[i].mean, s[i].err = meanAndError(lengths[i])
	}
	return s
}

// Differs says how two shapes differ by over a quarter and beyond chance, or is "".
// Outputs are compared only if asked, since two models answer one prompt at different lengths.
func (s Shape) Differs(other Shape, outputs bool) string {
	for i, what := range []string{"input", "output"} {
		x, y := s[i], other[i]
		if gap, least := math.Abs(x.mean-y.mean), min(x.mean, y.mean); (i == 0 || outputs) && least > 0 && gap > least/4 && gap > 4*math.Hypot(x.err, y.err) {
			return fmt.Sprintf("a mean %s of %s and of %s tokens", what, words.Figure(x.mean), words.Figure(y.mean))
		}
	}
	return ""
}

func meanAndError(values []float64) (mean, err float64) {
	n := float64(len(values))
	var sum, squares float64
	for _, v := range values {
		sum += v
	}
	mean = sum / max(n, 1)
	for _, v := range values {
		squares += (v - mean) * (v - mean)
	}
	return mean, math.Sqrt(squares / max(n*(n-1), 1))
}

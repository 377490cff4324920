package importer

import (
	"math"
	"slices"

	"assay/internal/row"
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
		if entersPoint(r) {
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

// unqueuedLatency is how long the mean request would take at the pace of the first fifth of the valid ones,
// before a backlog could build. Overload may show in the wait for a first token, or in slower decoding.
func (b *Benchmark) unqueuedLatency() int64 {
	var waits, decodes, steps []float64
	for _, r := range b.Requests {
		if r.Outcome == valid {
			waits, decodes = append(waits, float64(*r.FirstTokenNS-r.ScheduledNS)), append(decodes, float64(*r.EndNS-*r.FirstTokenNS))
			if r.OutputTokens != nil {
				steps = append(steps, float64(*r.OutputTokens-1))
			}
		}
	}
	n, early := len(waits), (len(waits)+4)/5
	if n == 0 {
		return 0
	}
	decode, err := meanAndError(decodes)
	// Without counts of tokens the early replies may be short by chance, so three standard errors are allowed for.
	paced := mean(decodes[:early]) + 3*err*math.Sqrt(float64(n)/float64(early))
	if len(steps) == n && mean(steps[:early]) > 0 {
		paced = mean(decodes[:early]) / mean(steps[:early]) * mean(steps)
	}
	return int64(mean(waits[:early]) + min(decode, paced))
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

func mean(values []float64) float64 {
	m, _ := meanAndError(values)
	return m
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

package importer

import (
	"fmt"
	"math"
	"slices"
	"time"

	"assay/internal/lib/words"
)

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

// Unreached is the most requests that were ever in flight, if that falls short of a closed loop's load. Otherwise it is 0.
func (b *Benchmark) Unreached() float64 {
	if peak := float64(b.peak()); b.Scenario != "server" && peak < 0.95*b.Load {
		return peak
	}
	return 0
}

func (b *Benchmark) peak() int {
	if b.Untimed {
		return len(b.Requests)
	}
	var longest int64
	for _, r := range b.Requests {
		if r.EndNS != nil {
			longest = max(longest, *r.EndNS-r.ScheduledNS)
		}
	}
	// A failure with no end may have held its stream as long as any request did.
	ends := make([]int64, len(b.Requests))
	for i, r := range b.Requests {
		if ends[i] = r.ScheduledNS + longest; r.EndNS != nil {
			ends[i] = *r.EndNS
		}
		ends[i] = max(ends[i], r.ScheduledNS+1)
	}
	slices.Sort(ends)
	peak, ended := 0, 0
	for i, r := range b.Requests {
		for ends[ended] <= r.ScheduledNS {
			ended++
		}
		peak = max(peak, i+1-ended)
	}
	return peak
}

// Idle says how a closed loop stood empty for over 5 % of its window, which would be charged to its requests, or is "".
// Pauses of up to a second do not count, since timestamps may be rounded to that.
func (b *Benchmark) Idle() string {
	if b.Untimed || b.Scenario == "server" {
		return ""
	}
	start, end, _ := b.Window()
	var idle, longest, from int64
	busyUntil, stuck := start, false
	for _, r := range b.Requests {
		if gap := min(r.ScheduledNS, end) - busyUntil; gap > int64(time.Second) && !stuck {
			if idle += gap; gap > longest {
				longest, from = gap, busyUntil
			}
		}
		// A failure with no end may have run until the next request.
		busyUntil, stuck = max(busyUntil, r.ScheduledNS), r.EndNS == nil
		if !stuck {
			busyUntil = max(busyUntil, *r.EndNS)
		}
	}
	if idle <= (end-start)/20 {
		return ""
	}
	s := func(ns int64) string { return words.Figure(float64(ns) / 1e9) }
	return fmt.Sprintf("no request was in flight for %s s of %s s, the longest pause starting %s s in", s(idle), s(end-start), s(from))
}

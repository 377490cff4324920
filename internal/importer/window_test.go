package importer

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"assay/internal/row"
)

// queue serves n evenly spaced arrivals, in order, in a fixed number of slots.
func queue(n, slots int, rate float64, service func() float64) *Benchmark {
	b, free := &Benchmark{Scenario: "server", Load: rate}, make([]float64, slots)
	for i := range n {
		at, slot := float64(i)/rate, slices.Index(free, slices.Min(free))
		first := max(at, free[slot]) + 0.05
		free[slot] = first + service()
		b.Requests = append(b.Requests, row.Request{
			Phase: measured, Outcome: valid, ScheduledNS: *seconds(&at), SentNS: seconds(&at), FirstTokenNS: seconds(&first), EndNS: seconds(&free[slot]),
		})
	}
	return b
}

// judge applies the method's rules for throughput and for a growing backlog.
func judge(b *Benchmark) (perSecond float64, backlog bool) {
	start, end, _ := b.Window()
	var n, credited float64
	for _, r := range b.Requests {
		if r.Outcome == valid {
			credited += float64(max(0, min(*r.EndNS, end)-max(*r.FirstTokenNS, start))) / float64(*r.EndNS-*r.FirstTokenNS)
		}
		if counts(r) {
			n++
		}
	}
	return credited / float64(end-start) * 1e9, n-credited > max(0.05*n, math.Sqrt(n))
}

func TestAHealthyBenchmarkHasNoBacklogAndNoMoreThanItsRate(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		n, rate := rapid.IntRange(20, 400).Draw(t, "n"), rapid.Float64Range(0.2, 100).Draw(t, "rate")
		// Up to a benchmark that is no longer than its mean request.
		mean := rapid.Float64Range(0.001, 1).Draw(t, "share") * float64(n) / rate
		random := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
		got, backlog := judge(queue(n, n, rate, func() float64 { return mean * (0.5 + random.Float64()) }))
		if least := 0.9 * float64(n) / (float64(n)/rate + 1.2*mean + 0.05); backlog || got > rate*1.000001 || got < least {
			t.Fatalf("backlog %v at %g a second; want none, and from %g to %g", backlog, got, least, rate)
		}
	})
}

func TestAnOverloadedBenchmarkShowsItsBacklog(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		slots, overload := rapid.IntRange(1, 16).Draw(t, "slots"), rapid.Float64Range(1.3, 50).Draw(t, "overload")
		capacity := float64(slots) / 2.05
		b := queue(400, slots, overload*capacity, func() float64 { return 2 })
		if rapid.Bool().Draw(t, "stopped at the last arrival") && overload < 3 {
			for i, r := range b.Requests {
				if *r.EndNS > b.Requests[399].ScheduledNS {
					b.Requests[i].Outcome = cancelled
				}
			}
		}
		if got, backlog := judge(b); !backlog || got > 1.01*capacity {
			t.Fatalf("backlog %v at %g a second; want one, and at most %g", backlog, got, capacity)
		}
	})
}

func TestUnbrokenWarmUpLeavesNoRamp(t *testing.T) {
	b := queue(200, 200, 10, func() float64 { return 4 })
	for i := range 100 {
		b.Requests[i].Phase = warmup
	}
	if got, backlog := judge(b); backlog || math.Abs(got-10) > 0.01 || b.Caveats != nil {
		t.Errorf("backlog %v at %g a second with %v; want none at 10", backlog, got, b.Caveats)
	}
}

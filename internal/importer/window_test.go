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
		if entersPoint(r) {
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

// shared serves n even arrivals with no queue: each takes 2 s alone, and above 10 at once they share 5 requests a second.
func shared(n int, rate float64, tokens *int64) *Benchmark {
	const step = 0.005
	b, left := queue(n, n, rate, func() float64 { return 2 }), map[int]float64{}
	for now, next := 0.0, 0; next < n || len(left) > 0; now += step {
		for ; next < n && *b.Requests[next].FirstTokenNS <= *seconds(&now); next++ {
			left[next] = 1
		}
		work := step * min(0.5, 5/float64(len(left)))
		for i := range left {
			if left[i] -= work; left[i] <= 0 {
				b.Requests[i].EndNS, b.Requests[i].OutputTokens = seconds(&now), tokens
				delete(left, i)
			}
		}
	}
	return b
}

func TestSlowerDecodingIsABacklogToo(t *testing.T) {
	for _, tokens := range []*int64{new(int64(100)), nil} {
		for _, rate := range []float64{2, 4.5, 6.5, 8, 16} {
			if got, backlog := judge(shared(int(60*rate), rate, tokens)); backlog != (rate > 5) {
				t.Errorf("at %g a second, with counts %v: backlog %v at %g", rate, tokens != nil, backlog, got)
			}
		}
	}
}

func TestShortEarlyRepliesAreNoBacklog(t *testing.T) {
	i := 0
	b := queue(100, 100, 5, func() float64 { i++; return map[bool]float64{true: 1, false: 10}[i <= 20] })
	for i, r := range b.Requests {
		b.Requests[i].OutputTokens = new(1 + (*r.EndNS-*r.FirstTokenNS+5e6)/1e7)
	}
	// The last arrival is at 19.8 s, the wait 0.05 s, and the mean reply 820 tokens of 10 ms.
	if _, end, _ := b.Window(); math.Abs(float64(end)/1e9-28.05) > 0.001 {
		t.Errorf("the window ends at %d", end)
	}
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

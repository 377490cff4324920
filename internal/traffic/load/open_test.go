package load

import (
	"math"
	"slices"
	"testing"
	"time"
)

func TestOpenPhases(t *testing.T) {
	// The first request holds the warm-up open for 3 s, and the first measured one the cool-down for about 4.
	plan := Plan{Scenario: Server, Load: 50, Warmup: sec, Duration: 2 * sec, Seed: 7}
	r := run(t, plan, taking(300*ms, map[string]time.Duration{"warmup 0": 3 * sec, "measured 0": 6 * sec}))
	last := r.rows[Measured][0].End
	r.wantWindow(t, 3*sec, 5*sec, last)
	if warm, measured := len(r.rows[Warmup]), len(r.rows[Measured]); warm != 150 || measured != 100 {
		t.Errorf("%d warm-up and %d measured requests, want 150 and 100", warm, measured)
	}
	cooling := r.schedule(Cooldown, r.End)
	if n, _ := slices.BinarySearch(cooling, 4*sec); n != 200 {
		t.Errorf("%d requests in 4 s of cool-down, want 200", n)
	}
	inFlight := 0
	for _, row := range r.rows[Cooldown] {
		if row.Scheduled+300*ms > last {
			inFlight++
		}
	}
	if r.Abandoned != inFlight || inFlight == 0 {
		t.Errorf("%d abandoned, want %d", r.Abandoned, inFlight)
	}
}

func TestOpenArrivalsDependOnlyOnTheSeed(t *testing.T) {
	arrivals := func(seed uint64, warmup, latency time.Duration) []time.Duration {
		r := run(t, Plan{Scenario: Server, Load: 12.5, Warmup: warmup, Duration: 3 * sec, Seed: seed}, taking(latency, nil))
		if warmup == 0 && (r.Start != 0 || len(r.rows[Warmup]) > 0) {
			t.Errorf("%d warm-up requests with no warm-up", len(r.rows[Warmup]))
		}
		return r.schedule(Measured, r.Start)
	}
	quick := arrivals(1, 0, ms)
	if len(quick) != 38 || !slices.Equal(quick, arrivals(1, 2*sec, time.Minute)) {
		t.Errorf("want the same 38 arrivals from a quick server and a slow one: %v", quick)
	}
	if slices.Equal(quick, arrivals(2, 0, ms)) {
		t.Error("two seeds gave the same arrivals")
	}
}

func TestOpenWindowIsWholeWhenNothingArrives(t *testing.T) {
	r := run(t, Plan{Scenario: Server, Load: 0.01, Warmup: sec, Duration: sec, MinRequests: 20}, taking(ms, nil))
	r.wantWindow(t, sec, 6*sec, 6*sec)
	r.wantRows(t, 1, 0, 0)
}

func TestOpenCounted(t *testing.T) {
	r := run(t, Plan{Scenario: Server, Load: 10, Warmup: sec, Requests: 30}, taking(2*sec, nil))
	r.wantRows(t, 10, 30, 0)
	drained, first, last := r.rows[Warmup][9].End, r.rows[Measured][0], r.rows[Measured][29]
	r.wantWindow(t, first.Scheduled, last.End, last.End)
	if first.Scheduled < drained || last.Scheduled >= drained+3*sec {
		t.Errorf("arrivals from %v to %v, want them in the 3 s after %v", first.Scheduled, last.Scheduled, drained)
	}
}

func TestArrivalsArePoisson(t *testing.T) {
	const n = 20000
	times := offsets(schedule{Plan: Plan{Scenario: Server, Load: 1, Duration: n * sec}}.measuredArrivals())
	if len(times) != n || !slices.IsSorted(times) || times[0] < 0 || times[n-1] >= n*sec {
		t.Fatalf("%d arrivals from %v to %v", len(times), times[0], times[len(times)-1])
	}
	places, gaps := make([]float64, n), make([]float64, n)
	previous := time.Duration(0)
	for i, at := range times {
		places[i], gaps[i] = at.Seconds()/n, 1-math.Exp(-(at-previous).Seconds())
		previous = at
	}
	// Both are uniform if times are uniform and gaps exponential. Kolmogorov's 0.1 % point is 1.95/√n.
	for name, sample := range map[string][]float64{"times": places, "gaps": gaps} {
		slices.Sort(sample)
		for i, x := range sample {
			if math.Abs(x-float64(i)/n) > 1.95/math.Sqrt(n) {
				t.Fatalf("%s: the quantile %v is %v", name, float64(i)/n, x)
			}
		}
	}
}

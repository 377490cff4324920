package load

import (
	"math"
	"slices"
	"testing"
	"time"
)

// overAllRanks is the mean and variance of a figure of the plan's live windows.
func overAllRanks(p Plan, figure func(*Live) float64) (mean, variance float64) {
	const ranks = 4000
	for i := range ranks {
		x := figure(p.AtRank((float64(i) + 0.5) / ranks))
		mean, variance = mean+x/ranks, variance+x*x/ranks
	}
	return mean, variance - mean*mean
}

func TestLiveWindowsVaryAsTheirArrivalsDo(t *testing.T) {
	count, stretch := func(l *Live) float64 { return float64(l.Arrivals) }, func(l *Live) float64 { return l.Stretch }
	for name, c := range map[string]struct {
		Plan
		figure         func(*Live) float64
		mean, variance float64
	}{
		"a Poisson count's variance is its mean": {Plan{Load: 0.5, Duration: 60 * sec}, count, 30, 30},
		"also when it is small":                  {Plan{Load: 0.5, Duration: sec}, count, 0.5, 0.5},
		"gamma gaps multiply it by their CV²":    {Plan{Load: 20, Duration: 60 * sec, Arrivals: "gamma", GapCV: 2}, count, 1200, 4800},
		"n gaps vary by 1/n of their sum²":       {Plan{Load: 3, Requests: 25}, stretch, 1, 1.0 / 25},
	} {
		c.Scenario = Server
		if mean, variance := overAllRanks(c.Plan, c.figure); math.Abs(mean/c.mean-1) > 0.001 || math.Abs(variance/c.variance-1) > 0.01 {
			t.Errorf("%s: mean %v and variance %v, want %v and %v", name, mean, variance, c.mean, c.variance)
		}
	}
}

func TestALiveWindowHasItsOwnCount(t *testing.T) {
	for _, arrivals := range []int{0, 13, 31} {
		r := run(t, Plan{Scenario: Server, Load: 10, Duration: 2 * sec, Live: &Live{Arrivals: arrivals, Stretch: 1}}, taking(ms, nil))
		if len(r.rows[Measured]) != arrivals || r.End-r.Start != 2*sec {
			t.Errorf("%d requests in %v, want %d in 2 s", len(r.rows[Measured]), r.End-r.Start, arrivals)
		}
	}
}

func TestABurstIsReplayedWithWhatSurroundsIt(t *testing.T) {
	// At 2 a second the trace's mean gap of 10 takes 500 ms. The window's four rows come twice as fast, and those before it half as fast.
	gaps := func(phase Phase, k int) float64 {
		if phase == Measured && k < 4 {
			return 5
		}
		return 20
	}
	plan := Plan{Scenario: Server, Load: 2, Arrivals: "trace", Warmup: 2 * sec, Duration: 2 * sec, Live: &Live{Arrivals: 4, Stretch: 0.5, MeanGap: 10}}
	r := runTrace(t, plan, gaps, taking(1500*ms, nil))
	r.wantWindow(t, 2*sec, 3*sec, 4250*ms)
	for phase, want := range map[Phase][]time.Duration{Warmup: {sec, 0}, Measured: {2 * sec, 2250 * ms, 2500 * ms, 2750 * ms}, Cooldown: {3 * sec, 4 * sec}} {
		if got := r.schedule(phase, 0); !slices.Equal(got, want) {
			t.Errorf("%s at %v, want %v", phase, got, want)
		}
	}
}

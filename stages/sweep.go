package stages

import (
	"cmp"
	"context"
	"math"
	"time"

	"assay/internal/lib/words"
	"assay/internal/result"
	"assay/internal/rig"
	"assay/internal/row"
	"assay/internal/traffic/load"
)

const defaultMaxLoad = 1024

// sweep measures the throughput curve, and then searches for the capacity and confirms it.
type sweep struct{}

func (sweep) Name() string { return "sweep" }

func (sweep) Run(ctx context.Context, b *rig.Bench) error {
	repeats := b.Experiment.Stages.Noise.Repeats
	s := newSearch(b)
	s.try = func(at float64) (reading, error) {
		point, err := measurePoint(ctx, b, "sweep", at, 0)
		return reading{at, point.Verdict, *cmp.Or(point.OutputTokensPerS, new(0.0))}, err
	}
	s.best = func() (float64, error) {
		swept, err := result.ReadSearch(ctx, b.Record.Only(inStages("sweep")))
		return swept.BestSweptLoad, err
	}
	s.confirm = func(at float64) (bool, error) {
		// The search used repeat 0 and the noise stage 1 to R, so these seeds are new.
		if _, err := measurePoint(ctx, b, "confirm", at, numbers(repeats+1, repeats)...); err != nil {
			return false, err
		}
		held, err := result.ReadHeld(ctx, b.Record.Only(func(t row.Trial) bool { return t.Stage == "confirm" && t.Load >= at }))
		if err == nil && !held {
			b.Lines().Say("confirm", "%-11s  not confirmed: the SLO does not hold with 95 %% confidence", words.Load(at, b.Cell.Workload.Scenario))
		}
		return held, err
	}
	s.skip = func() (bool, error) { return skipIfBeaten(ctx, b) }
	if err := s.curve(); err != nil || !b.Experiment.Stages.Sweep.Search {
		return err
	}
	if b.Cell.Workload.Scenario != load.Offline {
		return s.capacity()
	}
	// With no latency limit there is no edge to bisect for, or to step back from.
	best, err := s.best()
	if err == nil && best > 0 {
		_, err = s.confirm(best)
	}
	return err
}

func newSearch(b *rig.Bench) *search {
	w := b.Cell.Workload
	s := &search{grid: w.Sweep, maxLoad: cmp.Or(b.Experiment.Stages.Sweep.MaxLoad, defaultMaxLoad), rates: w.Scenario == load.Server}
	if !s.rates {
		s.maxLoad = math.Floor(s.maxLoad)
	}
	// More streams than a trial has requests would be a load in name only.
	if n := b.Experiment.Trial.Requests; n > 0 && w.Scenario == load.Concurrent {
		s.maxLoad = min(s.maxLoad, float64(n))
	}
	if s.rates && (w.Arrivals == "poisson" || w.Arrivals == "gamma") {
		s.arrivals = func(at float64) float64 { return at * b.Plans().At(at, 0).Length().Seconds() }
	}
	return s
}

func searchOf(ctx context.Context, b *rig.Bench) (result.Search, error) {
	return result.ReadSearch(ctx, b.Record.Only(inStages("sweep", "confirm")))
}

func (sweep) estimate(b *rig.Bench) (least, most time.Duration) {
	s := newSearch(b)
	loads := s.grid
	for at := 1.0; s.grid == nil && at < 2*s.maxLoad; at *= 2 {
		loads = append(loads, at)
	}
	for i, at := range loads {
		l, m := trialTimes(b, at, 1, 1)
		// Doubling that has reached the plateau skips every other load.
		if most += m; s.grid != nil || i <= len(loads)/2 {
			least += l
		}
	}
	if !b.Experiment.Stages.Sweep.Search || len(loads) == 0 {
		return least, most
	}
	// Bisection takes up to five trials, and most confirmations hold by the second step down.
	repeats := b.Experiment.Stages.Noise.Repeats
	trials := 5 + 3*repeats
	if scenario := b.Cell.Workload.Scenario; scenario == load.Offline || scenario == load.SingleStream {
		trials = repeats
	}
	if s.arrivals != nil {
		trials, repeats = trials+repeats, 2*repeats
	}
	l, m := trialTimes(b, loads[len(loads)/2], repeats, trials)
	return least + l, most + m
}

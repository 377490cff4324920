package stages

import (
	"cmp"
	"context"
	"math"
	"time"

	"assay/artifacts"
	"assay/internal/load"
	"assay/internal/row"
	"assay/internal/words"
)

const defaultMaxLoad = 1024

// sweep measures the throughput curve, and then searches for the capacity and confirms it.
type sweep struct{}

func (sweep) Name() string { return "sweep" }

func (sweep) Run(ctx context.Context, b *Bench) error {
	repeats := b.Experiment.Stages.Noise.Repeats
	s := b.newSearch()
	s.try = func(at float64) (reading, error) {
		point, err := b.measurePoint(ctx, "sweep", at, 0)
		return reading{at, point.Text("verdict"), point.Number("output_tokens_per_s")}, err
	}
	s.best = func() (float64, error) {
		capacity, err := b.askOne(ctx, inStages("sweep"), "from capacity")
		return capacity.Number("best_swept_load"), err
	}
	s.confirm = func(at float64) (bool, error) {
		// The search used repeat 0 and the noise stage 1 to R, so these seeds are new.
		if _, err := b.measurePoint(ctx, "confirm", at, numbers(repeats+1, repeats)...); err != nil {
			return false, err
		}
		confirmation, err := b.askOne(ctx, func(t row.Trial) bool { return t.Stage == "confirm" && t.Load >= at }, "from confirmations order by load")
		if err == nil && !confirmation.Is("held") {
			b.say("confirm", "%-11s  not confirmed: the SLO does not hold with 95 %% confidence", words.Load(at, b.Cell.Workload.Scenario))
		}
		return confirmation.Is("held"), err
	}
	s.skip = func() (bool, error) { return b.skipIfBeaten(ctx) }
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

func (b *Bench) newSearch() *search {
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
		s.arrivals = func(at float64) float64 { return at * b.plan(at, 0).Length().Seconds() }
	}
	return s
}

func (b *Bench) capacity(ctx context.Context) (artifacts.Record, error) {
	return b.askOne(ctx, inStages("sweep", "confirm"), "from capacity")
}

func (sweep) estimate(b *Bench) (least, most time.Duration) {
	s := b.newSearch()
	loads := s.grid
	for at := 1.0; s.grid == nil && at < 2*s.maxLoad; at *= 2 {
		loads = append(loads, at)
	}
	for i, at := range loads {
		l, m := b.trialTimes(at, 1, 1)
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
	l, m := b.trialTimes(loads[len(loads)/2], repeats, trials)
	return least + l, most + m
}

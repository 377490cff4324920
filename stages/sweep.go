package stages

import (
	"cmp"
	"context"
	"math"
	"time"

	"assay/internal/race"
	"assay/internal/result"
	"assay/internal/rig"
	"assay/internal/traffic/load"
)

// sweep measures the throughput curve, and then searches for the edge of the SLO. Rounds confirm it.
type sweep struct{}

func (sweep) Name() string { return "sweep" }

func (sweep) Run(ctx context.Context, b *rig.Bench) error {
	if foundInRace(b) {
		return nil
	}
	if isTimed(b) {
		return sweepInTime(ctx, b)
	}
	s := newSearch(b)
	s.try = func(at float64) (reading, error) {
		point, err := measurePoint(ctx, b, "sweep", at, 0)
		return reading{at, point.Verdict, point.Throughput()}, err
	}
	if err := s.curve(); err != nil || !b.Experiment.Stages.Sweep.Search {
		return err
	}
	// With no latency limit there is no edge to bisect for.
	if b.Cell.Workload.Scenario != load.Offline {
		if err := s.bisect(); err != nil {
			return err
		}
	}
	if b.Method == 1 {
		return confirmInOneLaunch(ctx, b)
	}
	return nil
}

func newSearch(b *rig.Bench) *search {
	w := b.Cell.Workload
	s := &search{grid: w.Sweep, maxLoad: b.Experiment.MaxLoad(b.Cell), rates: w.Scenario == load.Server}
	// A session a second can be thousands at once, so the doubling starts from a handful.
	if s.rates && b.Workload != nil && b.Workload.Sessions != nil {
		const handful = 8
		s.first = min(1, math.Exp2(math.Round(math.Log2(handful/b.Workload.SessionLength(1).Seconds()))))
		s.maxLoad = min(s.maxLoad, race.Tidy(load.MostSessions/b.Workload.SessionLength(0).Seconds()))
	}
	return s
}

func searchOf(ctx context.Context, b *rig.Bench) (result.Search, error) {
	return result.ReadSearch(ctx, b.Record.Only(inStages("sweep", "confirm")))
}

// sweptLoads are the given loads, or else the doublings.
func sweptLoads(b *rig.Bench) []float64 {
	s := newSearch(b)
	loads := s.grid
	for at := cmp.Or(s.first, 1); s.grid == nil && at < 2*s.maxLoad; at *= 2 {
		loads = append(loads, at)
	}
	return loads
}

func (sweep) estimate(b *rig.Bench) (least, most time.Duration) {
	if within := b.Experiment.Stages.Sweep.Within; within != nil {
		return within.Duration / 2, within.Duration
	}
	loads, w := sweptLoads(b), b.Cell.Workload
	for i, at := range loads {
		l, m := trialTimes(b, at, 0, 1, 1)
		// Doubling that has reached the plateau skips every other load.
		if most += m; w.Sweep != nil || i <= len(loads)/2 {
			least += l
		}
	}
	if b.Experiment.Stages.Sweep.Search && len(loads) > 0 && w.Scenario != load.Offline && w.Scenario != load.SingleStream {
		_, bisecting := trialTimes(b, loads[len(loads)/2], 0, 0, 5)
		most += bisecting
	}
	return least, most
}

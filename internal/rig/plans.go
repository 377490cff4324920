package rig

import (
	"fmt"
	"math"

	"assay/internal/lib/words"
	"assay/internal/spec"
	"assay/internal/traffic/load"
	"assay/internal/traffic/workload"
)

// Plans makes the plans of one cell's trials. It needs no server and no record.
type Plans struct {
	experiment *spec.Experiment
	cell       *spec.Cell
	workload   *workload.Workload
	method     int
}

// Seed is that of one repeat.
func (p Plans) Seed(repeat int) workload.Seed {
	return workload.Seed{Experiment: p.experiment.Seed, Workload: p.cell.Workload.Name, Repeat: repeat}
}

// An offline trial without trial.requests has this many, or this many conversations for each in flight if that is more.
const offlineRequests, offlineWaves = 1000, 4

// At is a trial of the cell's workload at a load. In an open loop, repeat 0 offers exactly that rate, which makes
// for a steady search. Any other is a window of live traffic, whose number of arrivals is left to chance.
func (p Plans) At(at float64, repeat int) load.Plan {
	plan := p.In(p.cell.Workload.Scenario, at, repeat)
	if plan.Scenario != load.Server || plan.Arrivals == "constant" || repeat == 0 || p.method == 1 {
		return plan
	}
	plan.MinRequests *= lateRequests
	if plan.Arrivals != "trace" {
		plan.Live = plan.AtRank(p.rank(repeat))
	} else if p.workload != nil {
		plan.Live = p.workload.Excerpt(p.Seed(repeat), plan, p.rank(repeat), p.Repeats())
	}
	return plan
}

// Repeats is how many launches a point takes. An open loop's latencies answer about twice as strongly to a launch's luck.
func (p Plans) Repeats() int {
	if p.cell.Workload.Scenario == load.Server {
		return 2 * p.experiment.Stages.Noise.Repeats
	}
	return p.experiment.Stages.Noise.Repeats
}

// RareBursts is the caveat for a trace that the windows at the everyday load cannot stand for, or "".
func (p Plans) RareBursts() string {
	plan := p.At(p.cell.Workload.Load, 1)
	if plan.Live == nil || plan.Arrivals != "trace" || !p.workload.HasRareBursts(plan, p.Repeats()) {
		return ""
	}
	return fmt.Sprintf("the trace has rare bursts, which %d windows of %s can miss or overweight, so the capacity and tail latencies may lie far "+
		"outside their ranges; set trial.requests to %d or more, and the repeats play the whole trace",
		p.Repeats(), words.Plural(plan.Live.Arrivals, "request"), p.workload.RowsToPlayWhole(p.Repeats()))
}

// lateRequests is how many requests beyond the SLO's percentile a live window is stretched to hold.
// With fewer, a slow system's queue has no time to build up, and its capacity reads high.
const lateRequests = 5

// rank is the share of windows that are quieter than a repeat's. Each set of as many repeats as the experiment asks for
// has one from every part of the range, the middling first, so that none lacks its busy minute. Two sets take opposite halves of each part.
func (p Plans) rank(repeat int) float64 {
	parts := p.experiment.Stages.Noise.Repeats
	set, place := (repeat-1)/parts, (repeat-1)%parts
	part := (parts-1)/2 + (place+1)/2
	if place%2 == 0 {
		part = (parts-1)/2 - place/2
	}
	within := (float64(p.Seed(set/2*parts+place).For("rank")>>12) + 0.5) / (1 << 52)
	return (float64(part) + math.Mod(within+float64(set)/2, 1)) / float64(parts)
}

// In is At in another scenario.
func (p Plans) In(scenario string, at float64, repeat int) load.Plan {
	t, w := p.experiment.Trial, p.cell.Workload
	plan := load.Plan{
		Scenario: scenario, Load: at, Warmup: t.Warmup.Duration, Duration: t.Duration.Duration, Timeout: t.Timeout.Duration,
		Requests: t.Requests, MinRequests: fewestRequests(w.SLO.Percentile), Seed: p.Seed(repeat).For("arrivals"),
		Arrivals: w.Arrivals, GapCV: w.GapCV,
	}
	// `plan` estimates without the rows when their file is missing.
	if p.workload != nil {
		plan.Turns, plan.LongTurns, plan.Think = p.workload.MeanTurns(), p.workload.LongTurns(), p.workload.MeanPause()
		plan.Sessions = p.workload.Sessions != nil
	}
	switch samples := max(1, int(at)); {
	case scenario == load.Offline && plan.Requests == 0:
		plan.Requests = max(offlineRequests, int(float64(offlineWaves*samples)*max(1, plan.Turns)))
	case scenario == load.MultiStream:
		// A last query with fewer samples would be a faster one.
		plan.Requests = (plan.Requests + samples - 1) / samples * samples
	}
	return plan
}

// Pass is a plan that sends each of n requests once, with no warm-up and no later turns.
func (p Plans) Pass(scenario string, at float64, n int) load.Plan {
	plan := p.In(scenario, at, 0)
	plan.Requests, plan.Warmup, plan.Turns, plan.Sessions = n, 0, 0, false
	return plan
}

// fewestRequests is 100 / (100 − percentile), rounded up in the same integers as the SQL's.
func fewestRequests(percentile float64) int {
	rest := max(1, 100_000_000-int(math.Round(percentile*1e6)))
	return (100_000_000 + rest - 1) / rest
}

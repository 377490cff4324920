package rig

import (
	"math"

	"assay/internal/spec"
	"assay/internal/traffic/load"
	"assay/internal/traffic/workload"
)

// Plans makes the plans of one cell's trials. It needs no server and no record.
type Plans struct {
	experiment *spec.Experiment
	cell       *spec.Cell
	workload   *workload.Workload
}

// Seed is that of one repeat.
func (p Plans) Seed(repeat int) workload.Seed {
	return workload.Seed{Experiment: p.experiment.Seed, Workload: p.cell.Workload.Name, Repeat: repeat}
}

// An offline trial without trial.requests has this many, or this many conversations for each in flight if that is more.
const offlineRequests, offlineWaves = 1000, 4

// At is a trial of the cell's workload at a load.
func (p Plans) At(at float64, repeat int) load.Plan {
	return p.In(p.cell.Workload.Scenario, at, repeat)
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
		plan.Turns, plan.LongTurns, plan.Think = p.workload.MeanTurns(), p.workload.LongTurns(), p.workload.Think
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
	plan.Requests, plan.Warmup, plan.Turns = n, 0, 0
	return plan
}

// fewestRequests is 100 / (100 − percentile), rounded up in the same integers as the SQL's.
func fewestRequests(percentile float64) int {
	rest := max(1, 100_000_000-int(math.Round(percentile*1e6)))
	return (100_000_000 + rest - 1) / rest
}

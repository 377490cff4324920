package pipeline

import (
	"context"
	"slices"
	"time"

	"assay/artifacts"
	"assay/cue"
	"assay/internal/spec"
	"assay/pipeline/internal/dispatch"
	"assay/stages"
)

// Estimate is the least and the most that measuring one cell should take, start-up aside.
type Estimate struct {
	// Cell is the cell's name.
	Cell        string
	Least, Most time.Duration
	// Launches is about how many times the server is started. It is 0 for an attached one.
	Launches int
	// InFull and Raced are the same figures for each way of measuring, whichever the experiment asks for.
	InFull, Raced Effort
	// PerHour is nil when the hardware has no price by the hour.
	PerHour *float64
	// Script shows how the cell would be submitted, and is empty for one that is measured on this machine.
	Script string
	// SharedWith is the cell that is measured for this one too, since they differ only in price.
	SharedWith string
	// ReusedFrom is the run that measured the cell, if Options.Reuse finds it unchanged.
	ReusedFrom string
	// Why says that the cell is shared and, under Options.Reuse, why it is or is not measured.
	Why string
}

// Effort is the time and the launches of an Estimate. Which cells a race drops is not known beforehand, so each bears a share of all.
type Effort struct {
	Least, Most time.Duration
	Launches    int
}

// Plan checks an experiment as Run would, and estimates each cell. What would stop Run on this machine but
// is no fault of the experiment itself, such as a file that is elsewhere, comes back among the problems.
func Plan(ctx context.Context, e *cue.Experiment, o Options) (estimates []Estimate, problems []error, err error) {
	return PlanIn(ctx, nil, e, o)
}

// PlanIn is Plan with the store that Options.Reuse needs.
func PlanIn(ctx context.Context, store *artifacts.Store, e *cue.Experiment, o Options) (estimates []Estimate, problems []error, err error) {
	r := newRunner(spec.Open(e), o)
	if err := r.pick(o); err != nil {
		return nil, nil, r.refuse(err)
	}
	if err := r.readInputs(nil, false); err != nil {
		return nil, nil, r.refuse(err)
	}
	defer func() { r.reuse.close() }()
	if err := r.divide(ctx, store); err != nil {
		return nil, nil, r.refuse(err)
	}
	prices, err := artifacts.HourlyPrices(ctx, r.inputs.DeclareCells())
	if err != nil {
		return nil, nil, err
	}
	preflightWarnings(r)
	rivals := map[string]time.Duration{}
	for _, c := range r.cells {
		rivals[c.Workload.Name]++
	}
	benches := r.benches()
	raced := dispatch.EstimateRace(benches, r.stages)
	for i, b := range benches {
		estimate := Estimate{Cell: b.Cell.Name, PerHour: prices[b.Cell.Name]}
		estimate.Least, estimate.Most = dispatch.Estimate(b, r.stages...)
		// One of a workload's cells may be quoted, so each bears a share of a second ladder.
		if n := rivals[b.Cell.Workload.Name]; n > 1 && slices.Contains(r.stages, "sweep") {
			_, ladder, _ := stages.EstimateRounds(b, []string{"sweep"})
			estimate.Most += ladder / n
		}
		estimate.Launches = stages.Launches(b, r.stages)
		estimate.InFull, estimate.Raced = Effort{estimate.Least, estimate.Most, estimate.Launches}, Effort(raced[i])
		if r.experiment.Stages.Sweep.Race {
			estimate.Least, estimate.Most, estimate.Launches = raced[i].Least, raced[i].Most, raced[i].Launches
		}
		if scheduler := r.schedulerOf(b.Cell); scheduler != nil {
			estimate.Script = r.secrets.Known(dispatch.Script(scheduler, r.options.Program, b.Cell, i+1))
		}
		estimates = append(estimates, estimate)
	}
	for _, err := range preflightErrors(r) {
		problems = append(problems, redacted{err, r.secrets})
	}
	return estimates, problems, r.discount(estimates)
}

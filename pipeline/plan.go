package pipeline

import (
	"context"
	"slices"
	"time"

	"assay/artifacts"
	"assay/cue"
	"assay/internal/spec"
	"assay/stages"
)

// Estimate is the least and the most that measuring one cell should take, start-up aside.
type Estimate struct {
	// Cell is the cell's name.
	Cell        string
	Least, Most time.Duration
	// PerHour is nil when the hardware has no price by the hour.
	PerHour *float64
	// Script shows how the cell would be submitted, and is empty for one that is measured on this machine.
	Script string
}

// Plan checks an experiment as Run would, and estimates each cell. What would stop Run on this machine but
// is no fault of the experiment itself, such as a file that is elsewhere, comes back among the obstacles.
func Plan(ctx context.Context, e *cue.Experiment, o Options) (estimates []Estimate, obstacles []error, err error) {
	j := newJob(spec.Open(e), o)
	if err := j.pick(); err != nil {
		return nil, nil, j.refuse(err)
	}
	if j.inputs, err = j.readInputs(nil, true); err != nil {
		return nil, nil, j.refuse(err)
	}
	prices, err := artifacts.HourlyPrices(ctx, j.declareCells())
	if err != nil {
		return nil, nil, err
	}
	for _, warning := range j.warnings() {
		j.warnf("warning: %v", warning)
	}
	benches, _ := j.benches(nil, nil)
	for i, b := range benches {
		least, most := stages.Estimate(b, j.stages...)
		estimates = append(estimates, Estimate{Cell: b.Cell.Name, Least: least, Most: most, PerHour: prices[b.Cell.Name], Script: j.script(b.Cell, i+1)})
	}
	for _, obstacle := range slices.Concat(j.inputs.missing, j.obstacles(), j.overloads()) {
		obstacles = append(obstacles, redacted{obstacle, j.secrets})
	}
	return estimates, obstacles, nil
}

package dispatch

import (
	"context"

	"assay/internal/rig"
	"assay/internal/row"
	"assay/pipeline/internal/planner"
)

// Unraced is what a race would still ask of the cells of a sealed run, by cell, and which of them it holds dropped.
// The benches have their records, and the query answers from the run's tables.
func Unraced(ctx context.Context, benches []*rig.Bench, asked []string, q row.Query) (due map[string]string, dropped []string, err error) {
	r := &Run{Experiment: benches[0].Experiment, Stages: asked}
	for _, b := range benches {
		c := &cell{Bench: b}
		r.readProgress(c, true)
		r.cells = append(r.cells, c)
	}
	if !r.races() {
		return nil, nil, nil
	}
	r.Batch.Limit = len(benches)
	x, err := newRacing(ctx, r, q)
	if err != nil {
		return nil, nil, err
	}
	due = map[string]string{}
	for _, step := range x.order.Next(r.state()) {
		if due[step.Cell] = "to be measured in full"; step.Turn != nil {
			due[step.Cell] = "a " + string(step.Turn.Kind)
		}
	}
	for _, h := range x.order.Heats {
		for _, i := range h.Tally().Dropped {
			if c := r.cells[h.Cells[i]]; c.progress.Status != planner.Failed {
				dropped = append(dropped, c.Cell.Name)
			}
		}
	}
	return due, dropped, nil
}

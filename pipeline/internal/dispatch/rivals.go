package dispatch

import (
	"context"
	"slices"

	"assay/internal/record"
	"assay/internal/row"
	"assay/internal/spec"
	"assay/pipeline/internal/planner"
	"assay/stages"
)

// rivalsOf returns the way to find a cell's rivals: the baseline, and the confirmed cells of its workload whose search is over.
// They are read from the store, since other jobs may have measured them. A baseline has none: others are held against its range.
func (r *Run) rivalsOf(c *spec.Cell) func() ([]record.CellRecord, error) {
	if r.Experiment.IsBaseline(c) {
		return nil
	}
	return func() ([]record.CellRecord, error) {
		var others []*spec.Cell
		var names []string
		for _, other := range r.Experiment.Cells {
			if other.Workload.Name == c.Workload.Name && other.Name != c.Name {
				others, names = append(others, other), append(names, other.Name)
			}
		}
		records, err := r.Writer.Cells(names)
		if err != nil {
			return nil, err
		}
		var rivals []record.CellRecord
		for _, other := range others {
			rival := records[other.Name]
			over := len(rival.Events()) > 0 && rival.Events()[len(rival.Events())-1].Kind == row.Finished ||
				slices.ContainsFunc(r.cells, func(c *cell) bool { return c.Cell == other && c.progress.Status == planner.Waiting })
			if over && (r.Experiment.IsBaseline(other) || slices.ContainsFunc(rival.Trials(), func(t row.Trial) bool { return t.Stage == "confirm" })) {
				rivals = append(rivals, rival)
			}
		}
		return rivals, nil
	}
}

// findOverdue marks the finished cells that were left unconfirmed, and that nothing beats any longer.
// That takes a query for each, so it is asked once, when every rival has had its turn.
func (r *Run) findOverdue(ctx context.Context) error {
	for _, c := range r.cells {
		if c.progress.Status != planner.Finished || !slices.Contains(r.Stages, "sweep") {
			continue
		}
		if overdue, err := stages.Overdue(ctx, c.Bench); err != nil {
			return err
		} else if overdue {
			c.progress.Status = planner.Overdue
		}
	}
	return nil
}

package dispatch

import (
	"context"
	"slices"

	"assay/internal/record"
	"assay/internal/result"
	"assay/internal/row"
	"assay/internal/spec"
	"assay/pipeline/internal/planner"
	"assay/stages"
)

// rivalsOf returns method 1's way to find a cell's rivals: the baseline, and the confirmed cells of its workload whose search is over.
// A baseline has none: others are held against its range.
func (r *Run) rivalsOf(c *cell) func(context.Context) ([]record.CellRecord, error) {
	if c.baseline == c {
		return nil
	}
	return func(ctx context.Context) ([]record.CellRecord, error) {
		if setters, err := r.pacesetters(ctx, c); setters != nil || err != nil {
			return recordsOf(setters), err
		}
		var others []*spec.Cell
		var names []string
		for _, other := range r.Experiment.Cells {
			if other.Workload.Name == c.Cell.Workload.Name && other.Name != c.Cell.Name && (r.rivals == nil || slices.Contains(r.rivals, other.Name)) {
				others, names = append(others, other), append(names, other.Name)
			}
		}
		records, err := r.reread(names)
		if err != nil {
			return nil, err
		}
		var rivals []record.CellRecord
		for i, rival := range records {
			here := r.named[names[i]]
			over := hasFinished(rival) || here != nil && here.progress.Status == planner.Waiting
			if over && (r.Experiment.IsBaseline(others[i]) || slices.ContainsFunc(rival.Trials(), func(t row.Trial) bool { return t.Stage == "confirm" })) {
				rivals = append(rivals, rival)
			}
		}
		return rivals, nil
	}
}

// findOverdue marks the finished cells that are due a confirmation or a quote, and reports whether there are any.
// It is asked when every rival has had its turn, and marks no cell twice for one stage.
func (r *Run) findOverdue(ctx context.Context) (found bool, err error) {
	// A cell that is reused may have lost all the rivals that it had.
	neverHadRivals := len(r.Experiment.Cells) < 2 && !slices.ContainsFunc(r.cells[0].Record.Events(), func(e row.Event) bool { return e.Kind == row.Skipped })
	if !slices.Contains(r.Stages, "sweep") || !r.Experiment.Stages.Sweep.Search || neverHadRivals {
		return false, nil
	}
	due, err := r.recalls(ctx)
	for _, c := range r.cells {
		if stage := due[c.Cell.Name]; stage != "" && c.progress.Status == planner.Finished && !slices.Contains(c.recalls, stage) {
			c.progress.Status, c.recalls, found = planner.Overdue, append(c.recalls, stage), true
		}
	}
	return found, err
}

// recalls has the stage that each cell is due.
func (r *Run) recalls(ctx context.Context) (map[string]string, error) {
	due := map[string]string{}
	if r.Writer.Method() > 1 {
		recalls, err := result.ReadRecalls(ctx, r.Writer.Query)
		for _, recall := range recalls {
			due[recall.Cell] = recall.Stage
		}
		return due, err
	}
	for _, c := range r.cells {
		if overdue, err := stages.Overdue(ctx, c.Bench); err != nil {
			return nil, err
		} else if overdue {
			due[c.Cell.Name] = "confirm"
		}
	}
	return due, nil
}

package dispatch

import (
	"slices"
	"strings"

	"assay/internal/record"
	"assay/internal/row"
	"assay/pipeline/internal/planner"
	"assay/stages"
)

// The fidelity stage reads the baseline's answers from the store, so the baseline goes through its stages first.

// baselineRecord reads it afresh if another job may have measured it. It is nil if the experiment has no such cell.
func (r *Run) baselineRecord(c *cell) (record.CellRecord, error) {
	if c.baseline != nil && c.baseline.isLocal() {
		return c.baseline.Record, nil
	}
	baseline := r.Experiment.BaselineOf(c.Cell)
	if baseline == nil {
		return nil, nil
	}
	r.Writer.Refresh()
	records, err := r.Writer.Cells([]string{baseline.Name})
	return records[baseline.Name], err
}

// awaited is the cell's baseline, if that has yet to give its answers.
func (r *Run) awaited(c *cell) *cell {
	if len(c.Fidelity) == 0 || !slices.Contains(r.Stages, stages.Fidelity) || c.baseline == nil || c.baseline == c {
		return nil
	}
	if p := c.baseline.progress; (p.Status == planner.Open || p.Status == planner.Running) && !slices.Contains(p.StagesDone, stages.Fidelity) {
		return c.baseline
	}
	return nil
}

// afterBaselines puts the steps of cells that await their baseline last. Only this machine takes its steps one by one, so elsewhere they are held back.
func (r *Run) afterBaselines(steps []work) []work {
	var now, later []work
	for _, w := range steps {
		if baseline := r.awaited(w.cell); baseline == nil {
			now = append(now, w)
		} else if w.cell.isLocal() && baseline.executor == w.cell.executor {
			later = append(later, w)
		}
	}
	return append(now, later...)
}

// reopenUncompared gives another turn to each cell that finished without a set whose reference the baseline has now, or may get.
func (r *Run) reopenUncompared() error {
	for _, c := range r.cells {
		if c.progress.Status != planner.Finished || r.Experiment.IsBaseline(c.Cell) || !slices.Contains(r.Stages, stages.Fidelity) {
			continue
		}
		for name := range c.Fidelity {
			if slices.ContainsFunc(c.Record.Trials(), func(t row.Trial) bool { return t.Stage == stages.Fidelity && strings.HasPrefix(t.Variant, name+"/") }) {
				continue
			}
			baseline, err := r.baselineRecord(c)
			if err != nil {
				return err
			}
			if r.awaited(c) != nil || baseline != nil && stages.HasAnswered(baseline, name) {
				c.progress.Status = planner.Open
			}
		}
	}
	return nil
}

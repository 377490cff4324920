package dispatch

import (
	"slices"

	"assay/pipeline/internal/planner"
	"assay/stages"
)

// Checking is the run with one step to take: to try a reused cell again, here or as a job.
// It keeps its other cells, since jobs are numbered by their cells' places.
func (r Run) Checking(cell string) Run {
	r.Stages, r.Planner = []string{stages.Check}, checking{r, cell}
	return r
}

// IsCheck reports whether a step of these stages is that one.
func IsCheck(names []string) bool { return slices.Equal(names, []string{stages.Check}) }

type checking struct {
	run  Run
	cell string
}

// Next implements planner.Planner.
func (p checking) Next(s planner.State) []planner.Step {
	for i, c := range s.Cells {
		if c.Name == p.cell && c.Status != planner.Running && c.Status != planner.Failed && !stages.WasChecked(p.run.Benches[i], p.run.ID) {
			return []planner.Step{{Cell: c.Name, Stages: s.Stages}}
		}
	}
	return nil
}

package cue

import "assay/internal/spec"

// within refuses what a timed search would have to ignore: it chooses its own loads and trials, on a server that is up.
func (c *checker) within(cell *spec.Cell) {
	sweep, field := c.Stages.Sweep, at("stages", "sweep", "within")
	c.positive(sweep.Within, field...)
	switch {
	case sweep.Within == nil:
	case !cell.Attached():
		c.refuse(field, "is for a server that is attached by its url: one that is launched is confirmed on fresh launches; remove it")
	case cell.Workload.Scenario != "concurrent":
		c.refuse(field, `is for the scenario "concurrent" only; remove it`)
	case sweep.Race || !sweep.Search:
		c.refuse(field, "does not go with race, or with search: false; remove one of them")
	case cell.Workload.Sweep != nil:
		c.refuse(field, "chooses its own loads; remove it, or give stages.sweep.maxLoad in place of the workload's sweep")
	case c.Trial.Requests > 0:
		c.refuse(field, "sizes its own trials; remove it, or trial.requests")
	}
}

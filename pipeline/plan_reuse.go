package pipeline

import (
	"slices"
	"strings"

	"assay/internal/lib/words"
	"assay/internal/rig"
	"assay/pipeline/internal/dispatch"
	"assay/pipeline/internal/planner"
	"assay/stages"
)

// discount takes out of the cells' estimates what is shared or reused, and says why.
func (r *runner) discount(estimates []Estimate) error {
	if r.reuse == nil && len(r.inputs.MeasuredAs) == 0 {
		return nil
	}
	benches, err := r.leads()
	leads := map[string]*rig.Bench{}
	for _, b := range benches {
		leads[r.measurement(b.Cell.Name)] = b
	}
	for i := range estimates {
		e, measurement := &estimates[i], r.measurement(estimates[i].Cell)
		lead := leads[measurement]
		if r.reuse != nil {
			e.ReusedFrom, e.Why = r.reuse.cells[measurement].MeasuredBy, "measured: "+r.reuse.whyNot[measurement]
		}
		if e.ReusedFrom != "" {
			reduce(e, lead, r.lacking(measurement))
		}
		if lead.Cell.Name != e.Cell {
			e.takes(Effort{})
			e.SharedWith, e.Why = lead.Cell.Name, "shared: it differs only in price from the cell on "+lead.Cell.Hardware.Name
			if e.ReusedFrom != "" {
				e.Why = "reused, and " + e.Why
			}
		}
		e.Why = words.Printable(r.secrets.Known(e.Why))
	}
	return err
}

// lacking are the stages asked for that a reused cell has not been through. What a race has set aside needs none, unless it is reopened.
func (r *runner) lacking(measurement string) []string {
	done := strings.Split(r.reuse.cells[measurement].Stages, ",")
	if slices.Contains(done, planner.Raced) && r.runs("sweep") {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(r.stages), func(stage string) bool { return slices.Contains(done, stage) })
}

// reduce leaves a reused cell the time of the stages that it lacks.
func reduce(e *Estimate, b *rig.Bench, lacking []string) {
	if e.Why = "reused"; len(lacking) == 0 {
		e.takes(Effort{})
		return
	}
	e.Why = "reused, but it lacks " + strings.Join(lacking, ", ")
	least, most := dispatch.Estimate(b, lacking...)
	e.takes(Effort{least, most, stages.Launches(b, lacking)})
}

// takes sets the effort for either way of measuring. With none there is no job.
func (e *Estimate) takes(effort Effort) {
	e.Least, e.Most, e.Launches, e.InFull, e.Raced = effort.Least, effort.Most, effort.Launches, effort, effort
	if effort == (Effort{}) {
		e.Script = ""
	}
}

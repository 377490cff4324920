package dispatch

import (
	"context"
	"slices"

	"assay/internal/record"
	"assay/internal/result"
	"assay/internal/row"
	"assay/pipeline/internal/planner"
)

// manyCells is the most whose rows are read together time after time. To judge each of more against all the others would take quadratic time.
const manyCells = 50

// pace has the few cells of a workload that beat any cell which one of the others beats.
type pace struct {
	setters []*cell
	// weighed is how many rows each cell had when it was held against the setters.
	weighed map[*cell]int
}

func hasFinished(r record.CellRecord) bool {
	for _, event := range slices.Backward(r.Events()) {
		if event.MovesCell() {
			return event.Kind == row.Finished
		}
	}
	return false
}

// pacesetters stand for the rivals of c whose search is over, and include the baseline. They are nil while those are few.
// Each cell is read once, unless a pacesetter changes.
func (r *Run) pacesetters(ctx context.Context, c *cell) ([]*cell, error) {
	workload := c.Cell.Workload.Name
	over := slices.DeleteFunc(slices.Clone(r.cells), func(other *cell) bool {
		return other == c || other.Cell.Workload.Name != workload || !hasFinished(other.Record) && other.progress.Status != planner.Waiting
	})
	if len(over) <= manyCells {
		return nil, nil
	}
	p := r.paces[workload]
	isFresh := func(other *cell) bool { return p.weighed[other] != rowsOf(other.Record) }
	// A floor may be a share of the baseline's score, so a new baseline changes who is eligible.
	if p == nil || slices.ContainsFunc(p.setters, func(s *cell) bool { return isFresh(s) || !slices.Contains(over, s) }) ||
		slices.Contains(over, c.baseline) && isFresh(c.baseline) {
		p = &pace{weighed: map[*cell]int{}}
	}
	fresh := slices.DeleteFunc(over, func(other *cell) bool { return !isFresh(other) })
	if len(fresh) == 0 {
		return p.setters, nil
	}
	field := slices.Concat(p.setters, fresh)
	best, err := result.ReadPacesetters(ctx, together(recordsOf(field)))
	if err != nil {
		return nil, err
	}
	for _, other := range fresh {
		p.weighed[other] = rowsOf(other.Record)
	}
	p.setters = slices.DeleteFunc(field, func(other *cell) bool { return other != c.baseline && !slices.Contains(best, other.Cell.Name) })
	r.paces[workload] = p
	return p.setters, nil
}

// rivalsForJob names the cells that a job is to hold its own against, or none for all.
func (r *Run) rivalsForJob(ctx context.Context, c *cell) ([]string, error) {
	if sweep := r.Experiment.Stages.Sweep; !sweep.Shortcuts || !sweep.Search || sweep.Race || !slices.Contains(r.Stages, "sweep") {
		return nil, nil
	}
	setters, err := r.pacesetters(ctx, c)
	if setters == nil {
		return nil, err
	}
	// With its own name the list is never empty.
	return append(namesOf(setters), c.Cell.Name), nil
}

// contest answers from the rows that decide whether a cell is beaten.
func (r *Run) contest() (row.Query, error) {
	if r.rivals == nil {
		return r.Writer.Query, nil
	}
	records, err := r.reread(r.rivals)
	if err != nil {
		return nil, err
	}
	return together(records), nil
}

// reread takes the cells' records from the store, where other processes may have added to them.
func (r *Run) reread(cells []string) ([]record.CellRecord, error) {
	if len(cells) == 0 {
		return nil, nil
	}
	named, err := r.Writer.Cells(cells)
	var records []record.CellRecord
	for _, cell := range cells {
		records = append(records, named[cell])
	}
	return records, err
}

// together answers from all the rows of one record or more.
func together(records []record.CellRecord) row.Query {
	return records[0].Only(everyTrial, records[1:]...)
}

// rowsOf grows whenever anything is recorded of a cell.
func rowsOf(r record.CellRecord) int { return len(r.Trials()) + len(r.Events()) }

func recordsOf(cells []*cell) (records []record.CellRecord) {
	for _, c := range cells {
		records = append(records, c.Record)
	}
	return records
}

func namesOf(cells []*cell) (names []string) {
	for _, c := range cells {
		names = append(names, c.Cell.Name)
	}
	return names
}

package dispatch

import (
	"cmp"
	"context"
	"slices"
	"time"

	"assay/internal/record"
	"assay/internal/result"
	"assay/pipeline/internal/planner"
)

// ledger is what each cell has spent. The budget asks before every trial, so of a large run only the cells that have changed are read again.
type ledger struct {
	run   *Run
	cells []result.Spent
	// counted is how many rows each of our cells had when it was read. One whose job was out has none.
	counted map[*cell]int
	// othersDue is when a job next reads the cells that are not its own.
	othersDue time.Time
}

// A job learns of the others' spending only from the whole run, and gives one part in so many of its time to reading that.
const readingShare = 20

func (l *ledger) read(ctx context.Context) (_ []result.Spent, err error) {
	r := l.run
	if began := time.Now(); l.cells == nil || len(r.Experiment.Cells) <= manyCells || r.shared && began.After(l.othersDue) {
		l.cells, err = result.ReadSpent(ctx, r.Writer.Query)
		l.counted, l.othersDue = map[*cell]int{}, time.Now().Add(readingShare*time.Since(began))
		l.count(r.cells)
		return l.cells, err
	}
	changed := slices.DeleteFunc(slices.Clone(r.cells), func(c *cell) bool {
		rows, known := l.counted[c]
		return known && rows == rowsOf(c.Record) && c.progress.Status != planner.Running
	})
	if len(changed) == 0 {
		return l.cells, nil
	}
	records, err := l.latest(changed)
	if err != nil {
		return nil, err
	}
	now, err := result.ReadSpent(ctx, together(records))
	if err != nil {
		return nil, err
	}
	// The answer has rows for other cells too, which lack their trials.
	for _, c := range changed {
		its := func(s result.Spent) bool { return s.Cell == payer(c) }
		if was, is := slices.IndexFunc(l.cells, its), slices.IndexFunc(now, its); was >= 0 && is >= 0 {
			l.cells[was] = now[is]
		}
	}
	l.count(changed)
	return l.cells, nil
}

// latest has the records as they are now, which for a cell that jobs measure only the store knows.
func (l *ledger) latest(cells []*cell) ([]record.CellRecord, error) {
	if !slices.ContainsFunc(cells, func(c *cell) bool { return !c.isLocal() || payer(c) != c.Cell.Name }) {
		return recordsOf(cells), nil
	}
	var payers []string
	for _, c := range cells {
		payers = append(payers, payer(c))
	}
	return l.run.reread(payers)
}

// payer is the cell that is charged for c: the one whose name its rows bear, which may be another at another price.
func payer(c *cell) string {
	if events := c.Record.Events(); len(events) > 0 {
		return cmp.Or(events[0].Cell, c.Cell.Name)
	}
	return c.Cell.Name
}

func (l *ledger) count(cells []*cell) {
	for _, c := range cells {
		if l.counted[c] = rowsOf(c.Record); c.progress.Status == planner.Running {
			delete(l.counted, c)
		}
	}
}

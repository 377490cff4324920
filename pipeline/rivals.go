package pipeline

import (
	"context"
	"slices"

	"assay/internal/record"
	"assay/internal/rig"
	"assay/internal/row"
	"assay/internal/spec"
	"assay/stages"
)

// baselinesFirst is the order of measuring. A floor that is relative to the baseline lets no cell beat another until the baseline has a score.
func (j *job) baselinesFirst(benches []*rig.Bench) []*rig.Bench {
	var first, rest []*rig.Bench
	for _, b := range benches {
		if j.IsBaseline(b.Cell) {
			first = append(first, b)
		} else {
			rest = append(rest, b)
		}
	}
	return append(first, rest...)
}

// rivalsOf returns the way to find a cell's rivals: the baseline, and the confirmed cells of its workload whose search is over.
// They are read from the store, since other jobs may have measured them. A baseline has none: others are held against its range.
func (s *session) rivalsOf(c *spec.Cell) func() ([]record.CellRecord, error) {
	if s.IsBaseline(c) {
		return nil
	}
	return func() ([]record.CellRecord, error) {
		var others []*spec.Cell
		var names []string
		for _, other := range s.Experiment.Cells {
			if other.Workload.Name == c.Workload.Name && other.Name != c.Name {
				others, names = append(others, other), append(names, other.Name)
			}
		}
		ledgers, err := s.w.Cells(names)
		if err != nil {
			return nil, err
		}
		var rivals []record.CellRecord
		for _, other := range others {
			l := ledgers[other.Name]
			over := len(l.Events()) > 0 && l.Events()[len(l.Events())-1].Kind == row.Finished ||
				slices.ContainsFunc(s.waiting, func(b *rig.Bench) bool { return b.Cell.Name == other.Name })
			if over && (s.IsBaseline(other) || slices.ContainsFunc(l.Trials(), func(t row.Trial) bool { return t.Stage == "confirm" })) {
				rivals = append(rivals, l)
			}
		}
		return rivals, nil
	}
}

// overdue are the finished cells that were left unconfirmed, and that nothing beats any longer.
func (s *session) overdue(ctx context.Context, benches []*rig.Bench) (due []*rig.Bench, err error) {
	for _, b := range benches {
		if !s.runs("sweep") || !b.Done(s.stageNames()) {
			continue
		}
		if is, err := stages.Overdue(ctx, b); err != nil {
			return nil, err
		} else if is {
			due = append(due, b)
		}
	}
	return due, nil
}

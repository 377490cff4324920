package pipeline

import (
	"context"
	"slices"

	"assay/artifacts"
	"assay/cue"
	"assay/internal/row"
	"assay/stages"
)

// baselinesFirst is the order of measuring. A floor that is relative to the baseline lets no cell beat another until the baseline has a score.
func (j *job) baselinesFirst(benches []*stages.Bench) []*stages.Bench {
	var first, rest []*stages.Bench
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
func (s *session) rivalsOf(c *cue.Cell) func() ([]*artifacts.Ledger, error) {
	if s.IsBaseline(c) {
		return nil
	}
	return func() ([]*artifacts.Ledger, error) {
		var others []*cue.Cell
		var names []string
		for _, other := range s.Experiment.Cells {
			if other.Workload.Name == c.Workload.Name && other.Name != c.Name {
				others, names = append(others, other), append(names, other.Name)
			}
		}
		ledgers, err := s.w.Ledgers(names)
		if err != nil {
			return nil, err
		}
		var rivals []*artifacts.Ledger
		for _, other := range others {
			l := ledgers[other.Name]
			over := len(l.Events) > 0 && l.Events[len(l.Events)-1].Kind == row.Finished ||
				slices.ContainsFunc(s.waiting, func(b *stages.Bench) bool { return b.Cell.Name == other.Name })
			if over && (s.IsBaseline(other) || slices.ContainsFunc(l.Trials, func(t row.Trial) bool { return t.Stage == "confirm" })) {
				rivals = append(rivals, l)
			}
		}
		return rivals, nil
	}
}

// overdue are the finished cells that were left unconfirmed, and that nothing beats any longer.
func (s *session) overdue(ctx context.Context, benches []*stages.Bench) (due []*stages.Bench, err error) {
	for _, b := range benches {
		if !s.runs("sweep") || !b.Done(s.stages) {
			continue
		}
		if is, err := b.Overdue(ctx); err != nil {
			return nil, err
		} else if is {
			due = append(due, b)
		}
	}
	return due, nil
}

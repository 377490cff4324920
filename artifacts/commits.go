package artifacts

import (
	"cmp"
	"context"
	"slices"

	"assay/internal/row"
)

// standing says how well a run stands for its commit. The least does best.
type standing int

const (
	measured standing = iota
	committedWhatIf
	unfinished
	importedClean
	measuredDirty
	unfinishedDirty
	importedDirty
	uncommittedWhatIf
	withdrawn
)

// family finds runs by their ids.
type family map[string]*Run

func familyOf(runs []*Run) family {
	f := family{}
	for _, run := range runs {
		f[run.Info.RunID] = run
	}
	return f
}

// continued is the parent of a run that adds measurements or scores to it and changes nothing in its experiment, or else nil.
func (f family) continued(run *Run) *Run {
	parent := f[run.Info.Parent]
	if parent == nil {
		return nil
	}
	files := func(i Info) []Source {
		return slices.DeleteFunc(slices.Clone(i.Sources), func(s Source) bool { return s.Role != "experiment" })
	}
	a, b := parent.Info, run.Info
	// A parent is older, which also ends the search through a run.json that names its own descendant.
	if a.RunID < b.RunID && a.Commit == b.Commit && a.Dirty == b.Dirty && slices.Equal(a.Tags, b.Tags) &&
		slices.EqualFunc(files(a), files(b), func(x, y Source) bool { return x.SHA256 == y.SHA256 }) {
		return parent
	}
	return nil
}

func (f family) standingOf(run *Run) standing {
	first := run
	for f.continued(first) != nil {
		first = f.continued(first)
	}
	either := func(clean, dirty standing) standing {
		if run.Info.Dirty {
			return dirty
		}
		return clean
	}
	switch parent := f[first.Info.Parent]; {
	case len(run.Retractions) > 0:
		return withdrawn
	case !run.Sealed():
		return either(unfinished, unfinishedDirty)
	case slices.Contains(run.Info.Stages, "import"):
		return either(importedClean, importedDirty)
	case first.Info.Parent == "":
		return either(measured, measuredDirty)
	case parent != nil && len(first.Info.Tags) > 0 && !slices.Equal(parent.Info.Tags, first.Info.Tags):
		return uncommittedWhatIf
	}
	return either(committedWhatIf, uncommittedWhatIf)
}

// compare puts first the run that stands better for its commit. Tags are no more in the commit than an edit is.
func (f family) compare(a, b *Run) int {
	return cmp.Or(cmp.Compare(f.standingOf(a), f.standingOf(b)), cmp.Compare(min(1, len(a.Info.Tags)), min(1, len(b.Info.Tags))))
}

// standingFor takes a store's runs, newest first. It gives the one that stands for a commit in each experiment, the best first.
func standingFor(commit string, runs []*Run) []*Run {
	f := familyOf(runs)
	runs = slices.DeleteFunc(slices.Clone(runs), func(run *Run) bool { return run.Info.Commit != commit })
	slices.SortStableFunc(runs, f.compare)
	var chosen []*Run
	for len(runs) > 0 {
		best := runs[0]
		other := func(run *Run) bool { return run.Info.Experiment != best.Info.Experiment }
		chosen = append(chosen, newestWhole(slices.DeleteFunc(slices.Clone(runs), func(run *Run) bool { return other(run) || f.compare(run, best) != 0 })))
		runs = slices.DeleteFunc(runs, func(run *Run) bool { return !other(run) })
	}
	return chosen
}

// newestWhole passes over a run that measured only some of the cells and stages of an older one, as after --cells, --only or an error.
func newestWhole(runs []*Run) *Run {
	if len(runs) == 1 {
		return runs[0]
	}
	best, has := runs[0], runs[0].cellsAndStages()
	for _, run := range runs[1:] {
		more := run.cellsAndStages()
		// One that cannot be read stays, so that its damage shows.
		if has != nil && len(more) > len(has) && !slices.ContainsFunc(has, func(part string) bool { _, found := slices.BinarySearch(more, part); return !found }) {
			best, has = run, more
		}
	}
	return best
}

// cellsAndStages is sorted, and nil if the cells cannot be read.
func (r *Run) cellsAndStages() []string {
	var cells []row.Cell
	if files, _, err := r.rawFiles(); err != nil || readRows(r, files, &cells) != nil || len(cells) == 0 {
		return nil
	}
	if r.Status() == "partial" {
		failed, err := r.Query(context.Background(), "select cell from cells where status = 'error'")
		if err != nil {
			return nil
		}
		for _, record := range failed.Records() {
			cells = slices.DeleteFunc(cells, func(c row.Cell) bool { return c.Cell == record.Text("cell") })
		}
	}
	parts := append([]string{}, r.Info.Stages...)
	for _, c := range cells {
		parts = append(parts, c.Cell)
	}
	slices.Sort(parts)
	return parts
}

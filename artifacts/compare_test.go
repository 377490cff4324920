package artifacts

import (
	"cmp"
	"strings"
	"testing"

	"assay/artifacts/internal/layout"
	"assay/internal/result"
	"assay/internal/row"
	"assay/internal/view"
)

// smallRun is a canned run in which the specimen's first cell has one trial, unless it has a parent to inherit from.
type smallRun struct {
	Info
	parent             *Run
	scenario, sampling string
	perHour            float64
	// measures gives a derived run a trial of its own.
	measures bool
}

func (s smallRun) record(t *testing.T, store *Store) *Run {
	t.Helper()
	d := specimenDeclaration()
	d.Cells, d.Evals, d.Experiment.Search, d.Experiment.Dirty = d.Cells[:1], nil, false, s.Dirty
	d.Cells[0].Scenario, d.Cells[0].PerHour = cmp.Or(s.scenario, "concurrent"), new(cmp.Or(s.perHour, 3.6))
	s.Experiment = "specimen"
	w, err := store.create(s.Info, d, nil, s.parent)
	succeed(t, err)
	defer w.Close()
	if s.Method != 0 {
		w.Info.Method, d.Experiment.Method = s.Method, int64(s.Method)
		for _, table := range layout.RawTables {
			succeed(t, w.files.Remove(table.FirstFile()))
		}
		succeed(t, w.files.Remove(layout.Info))
		succeed(t, w.begin(w.files, d, nil, inheritance{}))
	}
	if s.parent == nil || s.measures {
		cell := firstCell(t, w)
		succeed(t, cell.AddEvent(row.Event{Kind: row.Provisioned, Machine: "machine"}, row.Fact{Fact: "sampling_defaults", Observed: s.sampling, Status: row.Declared}))
		specimenTrial(t, cell, row.Trial{Stage: "sweep", Load: 2}, 100e6)
		succeed(t, cell.AddEvent(row.Event{Kind: row.Finished}))
	}
	succeed(t, w.Seal(t.Context()))
	return openIn(t, store, w.Info.RunID)
}

func notesOn(t *testing.T, a, b *Run) string {
	t.Helper()
	comparison, err := Compare(Side{Run: a}, Side{Run: b})
	succeed(t, err)
	defer comparison.Close()
	found, err := result.ReadComparison(t.Context(), forResult(comparison.Query))
	succeed(t, err)
	return strings.Join(view.Comparison{Comparison: found}.Notes(), "\n")
}

func TestAComparisonSaysWhatElseDiffers(t *testing.T) {
	store := emptyStore(t)
	old := smallRun{Info: Info{Method: 1, Commit: strings.Repeat("1", 40)}, sampling: "temperature 0.6"}.record(t, store)
	fresh := smallRun{Info: Info{Commit: strings.Repeat("2", 40)}, sampling: "temperature 1"}.record(t, store)
	cheaper := smallRun{Info: Info{Commit: strings.Repeat("3", 40)}, parent: fresh, perHour: 1.8}.record(t, store)
	wantWords(t, notesOn(t, old, cheaper), "A was measured by method 1, whose intervals leave out what differs between launches",
		"A has 3.6 USD an hour, and B 1.8 USD an hour", "A has temperature 0.6, and B temperature 1")
	if notes := notesOn(t, fresh, cheaper); strings.Contains(notes, "\n") || !strings.HasPrefix(notes, "The prices differ") {
		t.Errorf("only the price differs, and the notes are:\n%s", notes)
	}

	all, err := store.All()
	succeed(t, err)
	defer all.Close()
	// Two streams of 100 ms make 72,000 requests an hour.
	wantWords(t, written(t, "md")(all.History(t.Context(), specimenCells[0])), "At 3333333 it costs 0.0250 USD", "against 0.0500 at 1111111", "ranges of method 1 leave out")
}

func TestOpenLoopsOfTwoMethodsAreNotCompared(t *testing.T) {
	store := emptyStore(t)
	old, fresh := smallRun{Info: Info{Method: 1}, scenario: "server"}.record(t, store), smallRun{scenario: "server"}.record(t, store)
	_, err := Compare(Side{Run: old}, Side{Run: fresh})
	wantError(t, err, "measure the older run again")
	all, err := store.All()
	succeed(t, err)
	defer all.Close()
	wantWords(t, written(t, "md")(all.History(t.Context(), specimenCells[0])), "not comparable with the latest; method 1")
	if unlikeMethods(2, 3, "concurrent") == "" {
		t.Error("a method that this assay does not know is taken to be like its own")
	}
}

package artifacts

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"assay/artifacts/internal/layout"
	"assay/artifacts/internal/storage"
	"assay/internal/lib/s3test"
	"assay/internal/record"
	"assay/internal/row"
)

// onEachBackend runs a test on an empty store of each kind.
func onEachBackend(t *testing.T, test func(t *testing.T, store *Store)) {
	for name, location := range map[string]func(*testing.T) string{
		"folder": func(t *testing.T) string { return filepath.Join(t.TempDir(), "runs") },
		"memory": func(t *testing.T) string { return "memory://" + t.TempDir() },
		"s3":     func(t *testing.T) string { return s3test.Start(t).Use(t) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Chdir(t.TempDir())
			store, err := NewStore(location(t))
			succeed(t, err)
			t.Cleanup(store.Close)
			test(t, store)
		})
	}
}

type querier interface {
	Query(context.Context, string) (*Table, error)
}

func wantRows(t *testing.T, from querier, sql, want string) {
	t.Helper()
	table, err := from.Query(t.Context(), sql)
	succeed(t, err)
	if got := fmt.Sprint(table.Rows); got != want {
		t.Errorf("%s: %s, want %s", sql, got, want)
	}
}

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("got %v, want an error that says %q", err, text)
	}
}

func openIn(t *testing.T, store *Store, ref string) *Run {
	t.Helper()
	run, err := store.Open(ref)
	succeed(t, err)
	t.Cleanup(run.Close)
	return run
}

func wantAuditPassed(t *testing.T, store *Store, ref string) {
	t.Helper()
	trustOwnSQL()
	audit, err := store.Audit(t.Context(), ref, AuditOptions{})
	if succeed(t, err); !audit.Passed() {
		t.Errorf("%s failed its audit: %v", ref, audit.Checks)
	}
}

// begun is an unsealed run whose first cell has one trial of 20 requests.
func begun(t *testing.T, store *Store) (*writer, record.CellRecord) {
	w, err := store.create(Info{Experiment: "specimen", Seed: 7}, specimenDeclaration(), nil, nil)
	succeed(t, err)
	t.Cleanup(w.Close)
	cell := firstCell(t, w)
	succeed(t, cell.AddEvent(row.Event{Kind: row.Provisioned, Machine: "machine"}))
	specimenTrial(t, cell, row.Trial{Stage: "quality", Load: 2}, 100e6)
	return w, cell
}

func firstCell(t *testing.T, w *writer) record.CellRecord {
	records, err := w.Cells(specimenCells)
	succeed(t, err)
	return records[specimenCells[0]]
}

func appendLog(t *testing.T, cell record.CellRecord, text string) {
	log, err := cell.Log()
	succeed(t, err)
	_, err = io.WriteString(log, text)
	succeed(t, errors.Join(err, log.Close()))
}

func TestARunIsLockedResumedAndSealed(t *testing.T) {
	onEachBackend(t, func(t *testing.T, store *Store) {
		w, cell := begun(t, store)
		appendLog(t, cell, "first\n")
		specimenTrial(t, cell, row.Trial{Stage: "warm", Load: 2}, 100e6)
		// A crash has come between the second trial's requests and the record that completes them.
		succeed(t, w.files.Remove(layout.RawTableOf[row.Trial]().File(specimenCells[0], 2)))

		run := openIn(t, store, "latest")
		_, err := store.reopen(run, nil)
		wantError(t, err, "still going on in another process")
		if run.Status() != "running" {
			t.Errorf("a locked run is %s", run.Status())
		}
		w.Close()
		wantRows(t, run, "select status, (select count(*) from requests) from runs", "[[interrupted 20]]")

		w, err = store.reopen(run, nil)
		succeed(t, err)
		defer w.Close()
		if storage.Exists(w.files, layout.RawTableOf[row.Request]().File(specimenCells[0], 2)) {
			t.Error("the incomplete trial's requests were kept")
		}
		cell = firstCell(t, w)
		appendLog(t, cell, "second\n")
		specimenTrial(t, cell, row.Trial{Stage: "noise", Load: 2}, 300e6)
		verdict, err := cell.Only(func(t row.Trial) bool { return t.Trial == 2 })(t.Context(), "select stage, e2e_p50_ms from points")
		if succeed(t, err); fmt.Sprint(verdict.Rows) != "[[noise 300]]" {
			t.Errorf("the second trial alone gives %v", verdict.Rows)
		}
		sheet, err := w.WriteScoreSheet([]byte("id,score\n"))
		succeed(t, err)
		succeed(t, os.WriteFile(sheet, []byte("edited"), 0o644))
		succeed(t, w.Seal(t.Context()))
		w.Close()

		run = openIn(t, store, w.Info.RunID[:13])
		wantRows(t, run, "select stage, count(*) from requests group by all order by all", "[[noise 20] [quality 20]]")
		if log, err := fs.ReadFile(run.files, layout.ServerLog(specimenCells[0])); string(log) != "first\nsecond\n" {
			t.Errorf("the log is %q, %v", log, err)
		}
		if store.files.Locked(layout.Lock(run.Info.RunID)) {
			t.Error("the sealed run is still locked")
		}
		wantAuditPassed(t, store, run.Info.RunID)
		_, err = store.reopen(run, nil)
		wantError(t, err, "has just finished")
	})
}

func TestARunThatCannotBeBegunLeavesNothing(t *testing.T) {
	onEachBackend(t, func(t *testing.T, store *Store) {
		d := specimenDeclaration()
		d.WorkloadRows = func(func(*row.WorkloadRow) error) error {
			if runs, err := store.Runs(); runs != nil || err != nil {
				t.Errorf("half a run shows: %v, %v", runs, err)
			}
			return errors.New("the trace has gone")
		}
		_, err := store.create(Info{}, d, nil, nil)
		wantError(t, err, "the trace has gone")
		w, _ := begun(t, store)
		w.Discard()
		left, err := storage.List(store.files, ".")
		if left = slices.DeleteFunc(left, func(name string) bool { return name == ".gitignore" || name == ".probe" }); err != nil || len(left) > 0 {
			t.Error(err, left)
		}
	})
}

func TestARunIsDerivedComparedExportedAndRetracted(t *testing.T) {
	onEachBackend(t, func(t *testing.T, store *Store) {
		parent := recordSpecimen(t, store)
		defer parent.Close()
		var dearer row.Declaration
		succeed(t, parent.Declared(&dearer))
		for i := range dearer.Cells {
			dearer.Cells[i].PerHour = new(7.2)
		}
		w, err := store.create(Info{Experiment: "specimen", Seed: 7}, &dearer, nil, parent)
		succeed(t, err)
		succeed(t, w.Seal(t.Context()))
		w.Close()
		child := openIn(t, store, "latest")
		if runs, err := store.Runs(); err != nil || len(runs) != 2 || runs[0].Info.Parent != parent.Info.RunID || runs[1].Status() != "complete" {
			t.Errorf("the store lists %v, %v", runs, err)
		}
		wantAuditPassed(t, store, "latest")

		comparison, err := Compare(Side{Run: parent}, Side{Run: child})
		succeed(t, err)
		defer comparison.Close()
		wantRows(t, comparison, "select distinct round(ratio, 9) from comparisons where metric = 'cost_per_request'", "[[2]]")
		all, err := store.All()
		succeed(t, err)
		defer all.Close()
		// Each of two cells has 12 trials of 20 requests and two of one, which the derived run does not repeat.
		wantRows(t, all, "select (select count(*) from decision), (select count(*) from requests)", "[[4 484]]")

		succeed(t, store.Retract(parent, "the card was shared"))
		_, err = store.All()
		wantError(t, err, "no finished run that is not retracted")
		archive, _ := exported(t, openIn(t, store, child.Info.RunID), nil)
		auditSays(t, savedArchive(t, archive), AuditOptions{}, true, "ok tables", "which was retracted on")
		wantError(t, store.Retract(opened(t, archive), "again"), "was not opened from the store")
	})
}

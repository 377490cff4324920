package artifacts

import (
	"fmt"
	"io"
	"math"
	"path/filepath"
	"testing"

	"assay/artifacts/internal/columnar"
	"assay/artifacts/internal/duck"
	"assay/artifacts/internal/layout"
	"assay/artifacts/internal/storage"
	"assay/internal/record"
	"assay/internal/row"
)

// begunByOlder is an unsealed run with no table of telemetry, and no versions in its declared scorers.
func begunByOlder(t *testing.T, store *Store) *Run {
	w, _ := begun(t, store)
	defer w.Close()
	type olderEval struct {
		Workload string `col:"workload"`
		Eval     string `col:"eval"`
		Scorer   string `col:"scorer"`
		Setting  string `col:"setting"`
		Graded   bool   `col:"graded"`
	}
	succeed(t, w.files.Remove(layout.RawTableOf[row.Sample]().Folder(layout.Raw)))
	succeed(t, w.files.Remove(layout.RawTableOf[row.Eval]().FirstFile()))
	succeed(t, storage.Put(w.files, layout.RawTableOf[row.Eval]().FirstFile(), storage.ReadOnly, func(to io.Writer) error {
		return columnar.Write(to, w.raw().key, []olderEval{{"chat", "sums", "exact", "", false}})
	}))
	return openIn(t, store, w.Info.RunID)
}

func TestAnOlderRunIsReadAndResumedWithTodaysColumns(t *testing.T) {
	onEachBackend(t, func(t *testing.T, store *Store) {
		run := begunByOlder(t, store)
		countFiles := func() int {
			names, err := storage.List(run.files, ".")
			succeed(t, err)
			return len(names)
		}
		before := countFiles()
		// Four outputs in five are right.
		wantRows(t, run, "select (select score from quality), (select count(*) from telemetry), (select scorer_version from declared_evals)", "[[0.8 0 <nil>]]")
		var d row.Declaration
		if succeed(t, run.Declared(&d)); d.Evals[0].ScorerVersion != 1 || countFiles() != before {
			t.Errorf("reading gave version %d, and %d files for %d", d.Evals[0].ScorerVersion, countFiles(), before)
		}

		for _, claim := range []*record.Claim{{Cells: specimenCells}, nil} {
			w, err := store.reopen(run, claim)
			succeed(t, err)
			table, err := firstCell(t, w).Only(func(row.Trial) bool { return true })(t.Context(), "select score, (select count(*) from points) from quality")
			if succeed(t, err); fmt.Sprint(table.Rows) != "[[0.8 0]]" || countFiles() != before+2 {
				t.Errorf("resuming gave %v, and %d files for %d; want one more for each table that has grown", table.Rows, countFiles(), before)
			}
			if claim == nil {
				succeed(t, w.Seal(t.Context()))
			}
			w.Close()
		}
		wantAuditPassed(t, store, run.Info.RunID)
	})
}

func TestARunWithAnUnknownRawTableIsNotResumed(t *testing.T) {
	store := emptyStore(t)
	w, _ := begun(t, store)
	succeed(t, w.put(layout.RawTable{Name: "invented", Written: layout.WithTrial}.FirstFile(), nil))
	w.Close()
	_, err := store.reopen(w.Run, nil)
	wantError(t, err, "has a raw table invented, which this assay does not know")
}

func TestOnlyTheDeclaredVersionOfAScorerCounts(t *testing.T) {
	store, parent := emptyStore(t), opened(t, specimenArchive(t))
	d := specimenDeclaration()
	d.Evals[0].ScorerVersion = 99
	w, err := store.create(Info{Experiment: "specimen", Seed: 7}, d, nil, parent)
	succeed(t, err)
	defer w.Close()
	const qualityTrial = 14
	succeed(t, firstCell(t, w).Score(qualityTrial, []row.Score{{Request: 4, Scorer: "exact", ScorerVersion: 99, Score: 1}}))
	succeed(t, w.Seal(t.Context()))
	wantRows(t, w.Run, "select count(score), sum(score) from answers", "[[1 1]]")

	auditSays(t, w.Dir(), AuditOptions{}, false, "ok tables", "and not version 99; use a newer assay")
	_, err = Compare(Side{Run: parent}, Side{Run: w.Run})
	wantError(t, err, "version of the exact scorer of sums: 1 against 99; `assay derive`")
}

func TestTablesAreDerivedAgainOnlyIfAColumnIsMissing(t *testing.T) {
	db, err := duck.Open(t.Context())
	succeed(t, err)
	defer db.Close()
	_, needs := comparisonSteps()
	run := opened(t, specimenArchive(t))
	paths, err := run.pathsMeeting(t.Context(), db, needs)
	if succeed(t, err); paths["decision"][0] != filepath.Join(run.Dir(), "data/tables/decision.parquet") {
		t.Errorf("a run of today's SQL is derived again, into %s", paths["decision"])
	}

	forger{t, run.Dir()}.rewrite("data/tables/decision.parquet", "select * exclude (cost_per_request) from t")
	paths, err = run.pathsMeeting(t.Context(), db, needs)
	succeed(t, err)
	// 3.60 an hour is 0.001 a second, in which four streams finish 4 / 0.10015 requests.
	_, rows, err := db.Query(t.Context(), "select cost_per_request from "+duck.Parquet(paths["decision"]...)+" where chosen")
	if err != nil || math.Abs(rows[0][0].(float64)-0.001*0.10015/4) > 1e-12 {
		t.Errorf("derived again, the cost is %v, %v", rows, err)
	}
}

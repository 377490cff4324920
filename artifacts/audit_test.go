package artifacts

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"assay/artifacts/internal/bag"
	"assay/artifacts/internal/duck"
	"assay/artifacts/internal/layout"
	"assay/artifacts/internal/storage"
)

// audited returns the audit as lines of "status subject: detail".
func audited(t *testing.T, ref string, options AuditOptions) (text string, passed bool) {
	t.Helper()
	audit, err := emptyStore(t).Audit(context.Background(), ref, options)
	succeed(t, err)
	for _, f := range append(audit.Checks, audit.Checklist...) {
		text += fmt.Sprintf("%s %s: %s\n", f.Status, f.Subject, f.Detail)
	}
	return text, audit.Passed()
}

func auditSays(t *testing.T, ref string, options AuditOptions, pass bool, wants ...string) {
	t.Helper()
	text, passed := audited(t, ref, options)
	if passed != pass {
		t.Errorf("passed = %v, want %v", passed, pass)
	}
	for _, want := range wants {
		if !strings.Contains(text, want) {
			t.Errorf("the audit does not say %q", want)
		}
	}
	if t.Failed() {
		t.Log("\n" + text)
	}
}

// forger edits a run's folder.
type forger struct {
	*testing.T
	dir string
}

func newForger(t *testing.T) forger { return forger{t, opened(t, specimenArchive(t)).Dir()} }

func (f forger) path(name string) string { return filepath.Join(f.dir, name) }

func (f forger) remove(name string) { succeed(f, os.Remove(f.path(name))) }

func (f forger) read(name string) []byte {
	content, err := os.ReadFile(f.path(name))
	succeed(f, err)
	return content
}

func (f forger) write(name string, content []byte) {
	_ = os.Remove(f.path(name))
	succeed(f, os.MkdirAll(filepath.Dir(f.path(name)), 0o777))
	succeed(f, os.WriteFile(f.path(name), content, 0o644))
}

func (f forger) replace(name, old, with string) {
	if !bytes.Contains(f.read(name), []byte(old)) {
		f.Fatalf("%s does not hold %q", name, old)
	}
	f.write(name, bytes.ReplaceAll(f.read(name), []byte(old), []byte(with)))
}

// rewrite replaces a Parquet file by a query of it, in which it is the table t.
func (f forger) rewrite(name, sql string) {
	db, err := duck.Open(context.Background())
	succeed(f, err)
	defer db.Close()
	scratch := filepath.Join(db.Scratch, "forged.parquet")
	succeed(f, db.Exec(context.Background(), "create view t as from "+duck.Parquet(f.path(name))+"; copy ("+sql+") to "+duck.Literal(scratch)))
	content, err := os.ReadFile(scratch)
	succeed(f, err)
	f.write(name, content)
}

func (f forger) writer() *writer { return &writer{Run: &Run{files: storage.Folder(f.dir)}} }

func (f forger) reseal() {
	succeed(f, f.writer().storeTags(context.Background()))
}

// sealAgain derives the tables anew as well, as a thorough forger would.
func (f forger) sealAgain() {
	succeed(f, os.Remove(f.path(bag.TagManifest)))
	succeed(f, f.writer().Seal(context.Background()))
}

func specimenFile(table string, trial int64, suffix string) string {
	return fmt.Sprintf("data/raw/%s/%s.%06d%s.parquet", table, layout.CellKey(specimenCells[0]), trial, suffix)
}

func TestAuditPassesAnIntactRun(t *testing.T) {
	run := opened(t, specimenArchive(t))
	digest, err := bag.Digest(run.files)
	succeed(t, err)
	// The name would be a pattern to DuckDB, and would end a string.
	dir := filepath.Join(t.TempDir(), "it's [a] run*")
	succeed(t, os.CopyFS(dir, os.DirFS(run.Dir())))
	auditSays(t, dir, AuditOptions{Digest: strings.ToUpper(digest)}, true,
		"ok tables: ", "ok scores: 160 scores", "ok sources: 1 stored file", "skipped commit: 0123456789ab is not at hand", "ok vouched by: the digest given",
		"answered Scenario: chat: concurrent, p95 e2e ≤ 300 ms\n",
		"answered Quality target: sums (exact): at least 0.5\n",
		"answered Closed or open: closed: m\n",
		"answered Can the hardware be rented: gpu: simulated\n",
		"answered Input and output shape: chat: 32 input tokens (32 to 32) and 11 output tokens (11 to 11) at the median\n",
		"missing How power was measured",
		"commit 0123456789ab of a repository with no remote; seed 7",
		"verdict at p95\n", "cold idle and start reported apart",
		"sweep: 4 points, load 2 to 4, 20 requests, 0.5 to 2 s",
		"answered Outcomes: 484 ok\n", // 2 cells × (12 trials × 20 + 2 cold requests)
		"answered Price basis: gpu: 3.6 USD an hour, list",
		"answered Noise floor: ",
		"only declared: revision; verified: precision\n")
}

func TestAuditNamesDamagedFiles(t *testing.T) {
	requests := specimenFile("requests", 3, "")
	for name, c := range map[string]struct {
		harm func(forger)
		want string
	}{
		"edited":           {func(f forger) { f.write(requests, append(f.read(requests), 0)) }, requests + " was changed"},
		"deleted":          {func(f forger) { f.remove(requests) }, requests + " is missing"},
		"added":            {func(f forger) { f.write("data/raw/requests/more.parquet", f.read(requests)) }, "more.parquet was added"},
		"added beside":     {func(f forger) { f.write("notes.txt", nil) }, "notes.txt was added"},
		"edited tag file":  {func(f forger) { f.write("README.txt", nil) }, "README.txt was changed"},
		"no manifest":      {func(f forger) { f.remove(bag.Manifest) }, "manifest-sha256.txt is missing"},
		"no tag manifest":  {func(f forger) { f.remove(bag.TagManifest) }, "tagmanifest-sha256.txt is missing"},
		"empty tags":       {func(f forger) { f.write(bag.TagManifest, nil) }, "does not list manifest-sha256.txt"},
		"manifest outside": {func(f forger) { f.replace(bag.Manifest, "data/run.json", "data/../../x") }, "outside the bag"},
		"run.json broken":  {func(f forger) { f.write("data/run.json", []byte("{")) }, "run.json is damaged"},
		"run.json gone":    {func(f forger) { f.remove("data/run.json") }, "no data/run.json"},
		"broken change":    {func(f forger) { f.write("changes/x.json", nil) }, "not a readable change-log entry"},
		"link": {func(f forger) {
			f.remove("bagit.txt")
			succeed(f, os.Symlink("README.txt", f.path("bagit.txt")))
		}, "bagit.txt is a link"},
		"pipe": {func(f forger) {
			f.remove(requests)
			succeed(f, syscall.Mkfifo(f.path(requests), 0o644))
		}, requests + " is a link or a device"},
	} {
		t.Run(name, func(t *testing.T) {
			f := newForger(t)
			c.harm(f)
			auditSays(t, f.dir, AuditOptions{}, false, "failed files: ", c.want)
		})
	}
}

func TestAuditNamesForgedTables(t *testing.T) {
	f := newForger(t)
	f.rewrite("data/tables/points.parquet", "select * replace (if(stage = 'sweep' and load = 4 and cell like '%slow%', 150, e2e_p95_ms) as e2e_p95_ms) from t")
	f.rewrite("data/tables/cold.parquet", "from t where kind = 'start'")
	f.rewrite("data/tables/curves.parquet", "from t union all select * replace ('ghost' as cell) from t limit 3")
	f.rewrite("data/tables/spend.parquet", "select * exclude (money) replace (held_s::varchar as held_s), 1 as more from t")
	f.write("data/tables/requests.parquet", f.read("data/tables/runs.parquet"))
	f.write("data/tables/noise.parquet", []byte("not Parquet"))
	f.remove("data/tables/quality.parquet")
	f.write("data/other/requests/x.parquet", f.read(specimenFile("requests", 3, "")))
	f.write("data/raw/invented/x.parquet", f.read("data/tables/runs.parquet"))
	f.replace("data/run.json", `"seed": 7`, `"seed": 8`)
	f.replace("data/source/files/e.cue", "specimen", "another")
	f.reseal()
	auditSays(t, f.dir, AuditOptions{}, false, "ok files",
		"table points, row (cell=m/bf16/slow/gpu/chat, stage=sweep, load=4), column e2e_p95_ms: stored 150, but the raw rows give 200\n",
		"table cold has 2 rows, but the raw rows give 4", "table cold, row (cell=m/bf16/fast/gpu/chat, kind=idle): it is missing",
		"table curves, row (cell=ghost): the raw rows do not give it",
		"table spend, column money: it is missing", "column more: the SQL does not make it", "column held_s: stored as VARCHAR, but derived as DOUBLE",
		"table requests is in data/tables, but the SQL does not make it", "table noise cannot be read", "table quality is missing",
		"data/other/requests/x.parquet is among the raw files", "data/raw/invented/x.parquet belongs to no raw table",
		"data/run.json has seed 8, but the raw rows have 7", "data/source/files/e.cue is not the e.cue that was run")
}

func TestAuditDoesNotRunEditedSQL(t *testing.T) {
	f := newForger(t)
	trace := filepath.Join(t.TempDir(), "ran.csv")
	f.write("data/sql/70_decision.sql", append(f.read("data/sql/70_decision.sql"),
		"update decision set cost_per_request = cost_per_request / 2; copy decision to "+duck.Literal(trace)+";\n"...))
	f.rewrite("data/tables/decision.parquet", "select * replace (cost_per_request / 2 as cost_per_request) from t")
	f.reseal()
	auditSays(t, f.dir, AuditOptions{}, false, "ok files", "failed SQL: ", "70_decision.sql", "skipped tables")
	if _, err := os.Stat(trace); err == nil {
		t.Error("the edited SQL was run")
	}
}

func TestAuditRecomputesScores(t *testing.T) {
	f := newForger(t)
	digest, err := bag.Digest(os.DirFS(f.dir))
	succeed(t, err)
	f.rewrite(specimenFile("scores", 14, ".001"), "select * replace (if(request = 9, 1, score) as score) from t")
	f.sealAgain()
	auditSays(t, f.dir, AuditOptions{Digest: digest}, false, "ok files", "ok tables", "failed digest", "warning vouched by: nothing",
		"table scores, row (cell=m/bf16/slow/gpu/chat, trial=14, request=9, eval=sums, item=9), column score: stored 1, but exact gives the stored output 0")
}

func TestAScoreCannotHideBehindAnotherVersion(t *testing.T) {
	f := newForger(t)
	f.rewrite(specimenFile("scores", 14, ".001"), "select * replace (if(request = 9, 99, scorer_version) as scorer_version) from t")
	f.sealAgain()
	auditSays(t, f.dir, AuditOptions{}, false, "failed scores", "not version 99")
}

func TestAuditOfAStoreWhoseRunCannotBeOpened(t *testing.T) {
	run, store := opened(t, specimenArchive(t)), emptyStore(t)
	f := forger{t, filepath.Join(store.location(), specimenCommit, run.Info.RunID)}
	succeed(t, os.CopyFS(f.dir, os.DirFS(run.Dir())))
	f.write("data/run.json", nil)
	for _, ref := range []string{"latest", run.Info.RunID, specimenCommit[:7]} {
		if audit, err := store.Audit(context.Background(), ref, AuditOptions{}); err != nil || audit.Passed() {
			t.Errorf("%s: %v, %v; want a failed audit", ref, audit, err)
		}
	}
	for _, ref := range []string{"absent.tar.gz", "ffffffff", t.TempDir()} {
		if _, err := store.Audit(context.Background(), ref, AuditOptions{}); err == nil {
			t.Errorf("%s: want an error, since it names no run", ref)
		}
	}
}

func TestConfinedSQLReachesNoOtherFile(t *testing.T) {
	f, ctx := newForger(t), context.Background()
	db, err := duck.Open(ctx)
	succeed(t, err)
	defer db.Close()
	succeed(t, db.Confine(ctx, []string{f.path("data/tables/runs.parquet")}))
	succeed(t, db.Exec(ctx, "from "+duck.Parquet(f.path("data/tables/runs.parquet"))))
	for _, sql := range []string{
		"from " + duck.Parquet(f.path("data/tables/cells.parquet")),
		"copy (select 1) to " + duck.Literal(f.path("new.csv")),
		"set enable_external_access = true",
		"set allowed_directories = [" + duck.Literal(f.dir) + "]",
	} {
		if db.Exec(ctx, sql) == nil {
			t.Errorf("allowed: %s", sql)
		}
	}
}

func TestChecklistOfARunThatLacksTables(t *testing.T) {
	f := newForger(t)
	_ = os.Remove(f.path("data/tables/energy.parquet"))
	f.remove("data/tables/noise.parquet")
	run, err := emptyStore(t).Open(f.dir)
	succeed(t, err)
	defer run.Close()
	items, err := run.checklist(context.Background())
	succeed(t, err)
	for _, item := range items {
		if missing := item.Question == "Noise floor" || item.Question == "How power was measured"; missing != (item.Answer == "") {
			t.Errorf("%s: %q", item.Question, item.Answer)
		}
	}
}

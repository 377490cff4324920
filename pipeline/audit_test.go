package pipeline

import (
	"crypto/sha256"
	"database/sql"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"assay/artifacts"
	"assay/cue"
)

func lines(findings []artifacts.Finding) (text string) {
	for _, f := range findings {
		text += fmt.Sprintf("%s %s: %s\n", f.Status, f.Subject, f.Detail)
	}
	return text
}

// auditSays holds an audit against its outcome and some of its lines.
func (l lab) auditSays(dir string, pass bool, wants ...string) {
	l.Helper()
	findings := must(Audit(l.Context(), l.store, dir, artifacts.AuditOptions{Repository: l.dir})).Checks
	text := lines(findings)
	sound := strings.Contains("\n"+text, "\nfailed ") != pass
	for _, want := range wants {
		if !strings.Contains(text, want) {
			l.Errorf("the audit does not say %q", want)
			sound = false
		}
	}
	if !sound {
		l.Errorf("want passed = %v, and the audit says:\n%s", pass, text)
	}
}

// forgery is a copy of a run that is edited, derived again and sealed again, as a publisher could.
type forgery struct {
	lab
	run string
}

func (l lab) forge(t *testing.T, run *artifacts.Run) forgery {
	l.T = t
	f := forgery{l, filepath.Join(t.TempDir(), "run")}
	f.do(os.CopyFS(f.run, os.DirFS(run.Dir())))
	return f
}

func (f forgery) do(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func (f forgery) files(pattern string) []string {
	f.Helper()
	names := must(fs.Glob(os.DirFS(f.run), "data/"+pattern))
	if names == nil {
		f.Fatalf("the run has no %s", pattern)
	}
	for i := range names {
		names[i] = filepath.Join(f.run, names[i])
	}
	return names
}

func (f forgery) exec(statements string) {
	f.Helper()
	db := must(sql.Open("duckdb", ""))
	defer db.Close()
	_, err := db.ExecContext(f.Context(), statements)
	f.do(err)
}

// rewrite replaces each file by a query of it, in which it is the table t.
func (f forgery) rewrite(pattern, query string) {
	f.Helper()
	var statements string
	for _, path := range f.files(pattern + ".parquet") {
		statements += fmt.Sprintf("create or replace table t as from '%s'; copy (%s) to '%[1]s';", path, query)
	}
	f.exec(statements)
}

func (f forgery) replace(name, old, with string) {
	f.Helper()
	path := f.files(name)[0]
	text := string(must(os.ReadFile(path)))
	if !strings.Contains(text, old) {
		f.Fatalf("%s does not hold %q", name, old)
	}
	f.do(os.WriteFile(path, []byte(strings.ReplaceAll(text, old, with)), 0o644))
}

// source edits a stored file, and gives it its new hash in run.json.
func (f forgery) source(name, old, with string) {
	f.Helper()
	hash := func() string {
		return fmt.Sprintf("%x", sha256.Sum256(must(os.ReadFile(f.files("source/files/" + name)[0]))))
	}
	before := hash()
	f.replace("source/files/"+name, old, with)
	f.replace("run.json", before, hash())
}

// trialFiles are those of every table, by the serving entry's name.
func trialFiles(serving string, trial int64) string {
	return fmt.Sprintf("*/*/*_%s_*.%06d*", serving, trial)
}

func (f forgery) ofTrial(serving string, trial int64) []string {
	return slices.DeleteFunc(f.files(trialFiles(serving, trial)), func(path string) bool {
		return slices.Contains([]string{"events", "facts"}, filepath.Base(filepath.Dir(path)))
	})
}

func (f forgery) drop(serving string, trial int64) {
	for _, path := range f.ofTrial(serving, trial) {
		f.do(os.Remove(path))
	}
}

func (f forgery) copyTrial(serving string, from, to int64) {
	var statements string
	for _, path := range f.ofTrial(serving, from) {
		renamed := strings.Replace(path, fmt.Sprintf(".%06d", from), fmt.Sprintf(".%06d", to), 1)
		statements += fmt.Sprintf("copy (select * replace (%d::bigint as trial) from '%s') to '%s';", to, path, renamed)
	}
	f.exec(statements)
}

// withoutSlowest takes a trial's slowest measured request out, and closes the gap in the numbers.
const withoutSlowest = `select * replace (row_number() over (partition by phase order by request) - 1 as request) from t
	where phase != 'measured' or request != (select arg_max(request, end_ns - scheduled_ns) from t where phase = 'measured')`

// says audits the forgery, once it is sealed.
func (f forgery) says(pass bool, wants ...string) {
	f.Helper()
	f.seal()
	f.auditSays(f.run, pass, append(wants, "ok files", "ok tables")...)
}

// seal derives the tables with the stored SQL, and writes the manifests anew.
func (f forgery) seal() {
	f.Helper()
	statements := fmt.Sprintf("set file_search_path = '%s/data';", f.run)
	for _, path := range f.files("sql/*.sql") {
		statements += string(must(os.ReadFile(path))) + "\n"
	}
	for _, path := range append(f.files("tables/*"), f.files("interim/*")...) {
		statements += fmt.Sprintf("copy %q to '%s';", strings.TrimSuffix(filepath.Base(path), ".parquet"), path)
	}
	f.exec(statements)
	manifest := func(name string, files []string) {
		var text string
		for _, file := range files {
			text += fmt.Sprintf("%x  %s\n", sha256.Sum256(must(os.ReadFile(filepath.Join(f.run, file)))), file)
		}
		f.do(os.WriteFile(filepath.Join(f.run, name), []byte(text), 0o644))
	}
	var payload []string
	f.do(fs.WalkDir(os.DirFS(f.run), "data", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			payload = append(payload, path)
		}
		return err
	}))
	manifest("manifest-sha256.txt", payload)
	manifest("tagmanifest-sha256.txt", []string{"README.txt", "bagit.txt", "manifest-sha256.txt"})
}

const searched = `
_search: true
baseline: serving: "a"
stages: {
	cold: {starts: 1, idle: "1ms"}
	noise: {repeats: 2, prompts: 2}
	sweep: shortcuts: false
	quality: sums: {dataset: "sums.csv", scorer: "contains", floor: 0.5}
}
`

func TestAuditNamesEachForgery(t *testing.T) {
	l := newLab(t)
	l.write("sums.csv", "question,answer\n3+4,7\n5+2,7\n1+1,2\n")
	run := l.run(searched+attachedTo("a", (&fakeServer{}).start(t))+attachedTo("b", (&fakeServer{}).start(t)), Options{})
	l.auditSays(run.Dir(), true, "ok experiment", "ok declared", "ok gaps", "ok search", "ok unmeasured: no cell", "ok other runs", "which a run does not keep: sums.csv")
	if text := lines(must(l.store.Audit(t.Context(), run.Dir(), artifacts.AuditOptions{})).Checks); !strings.Contains(text, "skipped experiment: Store.Audit does not") {
		t.Errorf("Store.Audit does not say what it leaves out:\n%s", text)
	}
	older := l.forge(t, run)
	for _, path := range must(filepath.Glob("../artifacts/sql/method1/*.sql")) {
		older.do(os.WriteFile(older.files("sql/" + filepath.Base(path))[0], must(os.ReadFile(path)), 0o644))
	}
	// Method 1 has no such step.
	older.do(os.Remove(older.files("interim/redactions.parquet")[0]))
	older.seal()
	l.auditSays(older.run, false, "failed SQL: data/sql is the SQL of method 1, but the run is of method 2")
	number := func(what, where string) int64 {
		return must(run.Query(t.Context(), "select "+what+"(trial) from trials where cell like '%/b/%' and "+where)).Rows[0][0].(int64)
	}
	last, swept, confirmed := number("max", "true"), number("min", "stage = 'sweep'"), number("max", "stage = 'confirm'")
	for name, c := range map[string]struct {
		edit  func(forgery)
		wants []string
	}{
		"declared rows": {func(f forgery) {
			f.rewrite("raw/declared_cells/*", `select * replace (if(serving = 'b', 1.8, per_hour) as per_hour, serving = 'b' as baseline, e2e_limit_ns * 2 as e2e_limit_ns) from t`)
			f.rewrite("raw/declared_evals/*", "select * replace (null::double as floor) from t")
			f.rewrite("raw/experiment/*", "select * replace (0.5::double as margin) from t")
			f.rewrite("raw/items/*", "select * replace (if(item = 0, 'easy', prompt) as prompt) from t")
			f.rewrite("raw/workload_rows/*", "select * replace (9 as input_tokens) from t")
		}, []string{
			"failed declared: table declared_cells, row (cell=m/bf16/b/h/w), column per_hour: stored 1.8, but the experiment gives 3.6",
			"(cell=m/bf16/a/h/w), column baseline: stored false", "column e2e_limit_ns: stored 7200000000000", "column floor: stored null, but the experiment gives 0.5",
			"table experiment, column margin: stored 0.5, but the experiment gives 0.02", "row (workload=w, eval=sums): the hash in column content",
			"table workload_rows, row (workload=w), column input_tokens: stored 9, but the experiment gives 20",
		}},
		"resolved.json as well": {func(f forgery) {
			f.rewrite("raw/declared_cells/*", "select * replace (1.8::double as per_hour) from t")
			f.replace("source/resolved.json", `"perHour":3.6`, `"perHour":1.8`)
		}, []string{"failed experiment: matrix.hardware.h.price.perHour is 1.8 in resolved.json, but 3.6 in the stored files", "failed declared"}},
		"a column that is dropped": {func(f forgery) {
			path := f.files("raw/declared_evals/declared.parquet")[0]
			f.exec(fmt.Sprintf("copy (from '%s' limit 0) to '%s/empty.parquet'", path, filepath.Dir(path)))
			f.rewrite("raw/declared_evals/declared", "select * exclude (floor) from t")
		}, []string{"column floor: stored null"}},
		"a tag that breaks the files": {func(f forgery) { f.replace("run.json", `"stages"`, `"tags": ["x=1"], "stages"`) }, []string{"failed experiment: the stored files give no experiment"}},
		"a secret tag that they lack": {func(f forgery) { f.replace("run.json", `"stages"`, `"tags": ["x=[redacted:K]"], "stages"`) }, []string{"failed experiment: the stored files give no experiment"}},
		"the files called data":       {func(f forgery) { f.replace("run.json", `"role": "experiment"`, `"role": "data"`) }, []string{"is no part of the experiment"}},
		"the matrix":                  {func(f forgery) { f.rewrite("raw/matrix/*", "from t limit 0") }, []string{"failed declared: table matrix"}},
		"every round": {func(f forgery) {
			for trial := number("min", "stage in ('noise', 'confirm')"); trial <= last; trial++ {
				f.drop("b", trial)
			}
			f.rewrite("raw/events/*_b_*", "select * replace (if(kind = 'finished', '', text) as text) from t")
		}, []string{"failed search: m/bf16/b/h/w: the stages ask for the trial (noise"}},
		"called an import": {func(f forgery) { f.replace("run.json", `"cold"`, `"import"`) }, []string{"failed experiment: run.json calls the run imported"}},
		"a cell's declaration": {func(f forgery) { f.rewrite("raw/declared_cells/*", "from t where serving = 'a'") }, []string{
			"failed gaps: trials has rows of the cell m/bf16/b/h/w", "1 of 2 cells left out of the run: m/bf16/b/h/w",
		}},
		"two trials":      {func(f forgery) { f.drop("b", swept); f.drop("b", swept+1) }, []string{fmt.Sprintf("failed gaps: m/bf16/b/h/w lacks trials %d to %d", swept, swept+1)}},
		"the last trials": {func(f forgery) { f.drop("b", last); f.drop("b", last-1) }, []string{"ok gaps", "failed search: m/bf16/b/h/w: the stages ask for the trial"}},
		"a trial with the last in its place": {func(f forgery) { f.drop("b", swept); f.copyTrial("b", last, swept); f.drop("b", last) }, []string{
			"failed search: m/bf16/b/h/w: the stages ask for the trial (sweep at 1 stream), which the run lacks",
		}},
		"a trial called interrupted": {func(f forgery) {
			f.rewrite(fmt.Sprintf("raw/trials/*_b_*.%06d", confirmed), "select * replace ('interrupted' as status) from t")
		}, []string{"the stages ask for the trial (confirm at"}},
		"a good trial again": {func(f forgery) { f.copyTrial("b", confirmed, last+1) }, []string{fmt.Sprintf("twice; one is trial %d", last+1)}},
		"a trial more": {func(f forgery) {
			f.copyTrial("b", confirmed, last+1)
			f.rewrite(fmt.Sprintf("raw/trials/*_b_*.%06d", last+1), "select * replace (77::bigint as repeat) from t")
		}, []string{fmt.Sprintf("failed search: m/bf16/b/h/w: no stage asks for trial %d", last+1)}},
		"requests": {func(f forgery) {
			f.rewrite(fmt.Sprintf("raw/requests/*_a_*.%06d", swept), "from t where request != 1")
			f.rewrite(fmt.Sprintf("raw/requests/*_a_*.%06d", swept+1), "select * replace (if(request = 1, 'cancelled', outcome) as outcome) from t")
			f.rewrite(fmt.Sprintf("raw/requests/*_b_*.%06d", swept), withoutSlowest)
			f.rewrite(fmt.Sprintf("raw/requests/*_b_*.%06d", swept+1), "select * replace (if(request = 3, 'cooldown', phase) as phase) from t")
			f.rewrite("raw/outputs/*_b_*", "from t where item != 2")
		}, []string{
			"its measured requests are numbered up to 3, but there are 3 of them", "1 of its measured requests are marked cancelled",
			fmt.Sprintf("m/bf16/b/h/w: trial %d has 3 measured requests, but its plan gives 4", swept), "1 of its requests are not in the phase", "it has 3 requests, but 2 outputs",
		}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := l.forge(t, run)
			c.edit(f)
			f.says(false, c.wants...)
		})
	}
}

// loose is an experiment that leaves its workload and trials to the test.
const loose = `
name: "test"
slo: {e2e: *"1h" | _, percentile: 50}
matrix: {
	model: m: {repo: "example/m", revision: "v1"}
	precision: bf16: {}
	serving: [_]: engine: "openai"
	hardware: h: price: perHour: *3.6 | _
}
`

func (l lab) runFile(text string, o Options, tags ...string) *artifacts.Run {
	l.Helper()
	e, err := cue.Load(l.write("e.cue", text), tags...)
	if err != nil {
		l.Fatal(err)
	}
	return l.opened(Run(l.Context(), l.store, e, o))
}

func TestAuditFindsRequestsTakenOutOfTimedTrials(t *testing.T) {
	t.Parallel()
	l := newLab(t)
	url := (&fakeServer{onRequest: func(int64, http.ResponseWriter, *http.Request) bool { time.Sleep(20 * time.Millisecond); return false }}).start(t)
	run := l.runFile(loose+attachedTo("a", url)+`
		matrix: workload: closed: {synthetic: {input: [for n in [10, 11, 12, 13, 14, 15, 16, 17] {tokens: n}], output: 4}, sweep: [2]}
		matrix: workload: open: {synthetic: {input: 10, output: 4}, scenario: "server", sweep: [40]}
		trial: {duration: "500ms", warmup: "50ms"}
		stages: sweep: search: false`, only("sweep"))
	l.auditSays(run.Dir(), true, "ok search")
	f := l.forge(t, run)
	f.rewrite("raw/requests/*_open-*", withoutSlowest)
	f.rewrite("raw/requests/*_closed-*", "select * replace (request - (phase = 'measured')::int as request) from t where (phase, request) != ('measured', 0)")
	// 40 a second for half a second.
	f.says(false, "ok gaps", "open: trial 1 has 19 measured requests, but its plan gives 20", "closed: trial 1: measured request", "but the seed gives")
}

func TestAuditFollowsTagsImportsAndSecrets(t *testing.T) {
	t.Parallel()
	l := newLab(t)
	l.write("cue.mod/module.cue", "module: \"example.com/e\"\nlanguage: version: \"v0.9.0\"\n")
	l.write("prices/list.cue", "package prices\n\nlist: 3.6\n")
	path := l.write("bench/e.cue", "package e\n\nimport \"example.com/e/prices\"\n"+loose+attachedTo("a", (&fakeServer{}).start(t))+`
		_share: *1 | number @tag(share,type=number)
		matrix: hardware: h: price: perHour: prices.list * _share
		matrix: serving: a: body: api_key: "sk-abcdefghijklmnopqrstuvwx"
		matrix: workload: w: {prompts: "talk.jsonl", maxOutput: 4, sweep: [1]}
		trial: {requests: 4, warmup: "0s"}
		stages: sweep: search: false`)
	l.write("bench/talk.jsonl", `{"messages": [{"role": "user", "content": "a b"}, {"role": "assistant", "content": "c"}, {"role": "user", "content": "d"}]}`+"\n")
	l.git(".", "init", "-q")
	l.git(".", "add", ".")
	l.git(".", "commit", "-qm", "Add the experiment")
	run := l.opened(Run(t.Context(), l.store, must(cue.Load(path, "share=0.5")), only("sweep")))
	l.want(run, "select per_hour from declared_cells", "1.8")
	l.auditSays(run.Dir(), true, "ok experiment: resolved.json is what the stored files give with -t share=0.5", "the fields that held a secret", "ok declared", "ok commit", "ok search")

	// A forger who edits everything to match leaves only the commit to tell.
	for file, edit := range map[string]func(forgery){
		"prices/list.cue is not what commit": func(f forgery) { f.source("up/prices/list.cue", "3.6", "1.8") },
		"in more than its secrets":           func(f forgery) { f.replace("source/files/e.cue", "* _share", "* _share / 2") },
	} {
		f := l.forge(t, run)
		edit(f)
		f.replace("source/resolved.json", `"perHour":1.8`, `"perHour":0.9`)
		f.rewrite("raw/declared_cells/*", "select * replace (0.9::double as per_hour) from t")
		f.says(false, "ok declared", "failed commit: ", file)
	}
	f := l.forge(t, run)
	f.source("up/prices/list.cue", "list: 3.6", "import \"list\"\nlet many = list.Range(0, 3000, 1)\n\"list\": len([for a in many for b in many for c in many {a}])")
	f.rewrite("raw/declared_cells/*", "select * replace (0.9::double as per_hour) from t")
	f.rewrite("raw/workload_rows/*", "select * replace (replace(messages, 'a b', 'a') as messages) from t")
	f.says(false, "warning experiment: the stored files were not evaluated", "column per_hour: stored 0.9, but the experiment gives 1.8", "table workloads, row (workload=w): the hash")
}

func TestAuditOfDerivedAndPartialRuns(t *testing.T) {
	t.Parallel()
	l := newLab(t)
	url := (&fakeServer{}).start(t)
	text := loose + attachedTo("a", url) + attachedTo("b", (&fakeServer{}).start(t)) + `
		baseline: serving: "a"
		matrix: workload: w: {synthetic: {input: 10, output: 4}, sweep: [1, 2]}
		trial: {requests: 4, warmup: "0s"}
		stages: noise: repeats: 2
	`
	run := l.runFile(text, Options{Only: []string{"sweep"}, Cells: "b"})
	l.auditSays(run.Dir(), true, "warning unmeasured: 1 of 2 cells left out of the run: m/bf16/a/h/w (the baseline)", "not asked for: cold, warm, noise\n", "ok search")
	// No request meets this SLO, so its own search would have confirmed nothing.
	derived := l.opened(Derive(t.Context(), l.store, run, must(cue.Load(l.write("e.cue", text+`slo: e2e: "1ns"`+"\nmatrix: hardware: h: price: perHour: 1"))), Options{}))
	l.auditSays(derived.Dir(), true, "ok declared", "ok search", "replayed under it: p50 e2e ≤ 1h0m0s")
	f := l.forge(t, derived)
	f.drop("b", must(run.Query(t.Context(), "select max(trial) from trials where stage = 'confirm'")).Rows[0][0].(int64))
	f.says(false, "the stages ask for the trial (confirm at")
	l.auditSays(run.Dir(), true, "warning other runs: its store also held 1 other run of test", derived.Info.RunID)
	if text := lines(must(auditInCopy(t.Context(), run, 1))); !strings.Contains(text, "warning experiment: the remaining checks against it were not made") {
		t.Errorf("with no memory to use, the audit says:\n%s", text)
	}
}

func TestAuditOfAnImport(t *testing.T) {
	t.Parallel()
	l := newLab(t)
	file := l.write("r.csv", "start_time,ttft,e2e,input_tokens,output_tokens\n0,0.25,1,16,4\n1,0.25,1,16,4\n2,0.25,1,16,4\n")
	o := ImportOptions{Loads: []float64{1}, Scenario: "concurrent", TimeUnit: "s", LatencyUnit: "s"}
	l.auditSays(l.opened(Import(t.Context(), l.store, "csv", []string{file}, o)).Dir(), true, "skipped declared", "skipped search")
	o.Experiment = l.experiment(attachedTo("a", "http://127.0.0.1:1") + `stages: quality: sums: {dataset: "sums.csv", floor: 0.5}`)
	run := l.opened(Import(t.Context(), l.store, "csv", []string{file}, o))
	l.auditSays(run.Dir(), true, "ok declared")
	f := l.forge(t, run)
	f.rewrite("raw/declared_cells/*", "select * replace (1::double as per_hour) from t")
	f.rewrite("raw/declared_evals/*", "from t limit 0")
	f.says(false, "column per_hour: stored 1, but the experiment gives 3.6", "table declared_evals, row (workload=w, eval=sums): it is missing")
}

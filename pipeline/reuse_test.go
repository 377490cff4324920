package pipeline

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"assay/artifacts"
	"assay/internal/lib/s3test"
	"assay/internal/result"
	"assay/internal/row"
)

// newSteady is a server that a check finds as it was however busy the machine is, since the first request of every four
// takes a hundred times as long as the rest: chance alone then allows a factor of about fifty.
func newSteady() *fakeServer {
	s := &fakeServer{}
	s.onRequest = func(n int64, _ http.ResponseWriter, _ *http.Request) bool {
		if n%4 == 1 {
			time.Sleep(200 * time.Millisecond)
		}
		return false
	}
	return s
}

func reusing(stages ...string) Options { return Options{Only: stages, Reuse: true} }

func (l lab) exported(run *artifacts.Run) string {
	l.Helper()
	path := filepath.Join(l.TempDir(), "run")
	if err := os.CopyFS(path, os.DirFS(run.Dir())); err != nil {
		l.Fatal(err)
	}
	return path
}

func TestAMatrixGrowsFromRunToRun(t *testing.T) {
	t.Parallel()
	l, a, b, c := newLab(t), newSteady(), newSteady(), newSteady()
	one := attachedTo("a", a.start(t))
	two := one + attachedTo("b", b.start(t))
	three := two + attachedTo("c", c.start(t))
	first := l.run(one, only("sweep"))
	second := l.run(two, reusing("sweep"))
	// The sweep has two trials of four requests, and the check one.
	if got := fmt.Sprint(a.requests.Load(), b.requests.Load()); got != "12 8" {
		t.Errorf("the servers got %s requests, want 12 8", got)
	}
	l.want(second, "select serving, reused_from, output_tokens from cells join spend using (cell) order by all", fmt.Sprintf("a %s 16; b <nil> 32", first.Info.RunID))

	third := l.run(three, reusing("warm", "sweep"))
	l.want(third, "select serving, reused_from from cells order by all", fmt.Sprintf("a %s; b %s; c <nil>", first.Info.RunID, second.Info.RunID))
	l.want(third, "select stage, count(*) from trials where run_id = '"+third.Info.RunID+"' group by all order by all", "check 1; sweep 2; warm 3")
	l.auditSays(l.exported(third), true, "ok reuse: 2 cells reused", "ok search")

	derived := l.opened(Derive(t.Context(), l.store, third, l.experiment(three+"matrix: hardware: h: price: perHour: 9"), Options{}))
	l.want(derived, "select count(reused_from) from cells", "2")
	all := must(l.store.All())
	defer all.Close()
	totals := must(all.Query(t.Context(), "select (select count(*) from requests), (select sum(output_tokens)::bigint from spend) // 4")).Rows[0]
	if sent := a.requests.Load() + b.requests.Load() + c.requests.Load(); totals[0] != sent || totals[1] != sent {
		t.Errorf("the store counts %v requests, and the servers %d", totals, sent)
	}

	comparison := must(artifacts.Compare(artifacts.Side{Run: second}, artifacts.Side{Run: third}))
	defer comparison.Close()
	found := must(result.ReadComparison(t.Context(), func(ctx context.Context, sql string) (*row.Table, error) {
		table, err := comparison.Query(ctx, sql)
		return (*row.Table)(table), err
	}))
	for _, g := range found.Gaps {
		// Without the noise stage there is no timing to compare.
		if g.Figure != "timing" && g.Verdict != "reused" || g.Low != nil {
			t.Errorf("a copy is compared as a measurement: %+v", g)
		}
	}
	if found.Copies != 2 || len(found.Gaps) != 4 {
		t.Errorf("%d copies and %d gaps, want 2 and 4", found.Copies, len(found.Gaps))
	}

	if err := l.store.Retract(must(l.store.Open(first.Info.RunID)), "a neighbour"); err != nil {
		t.Fatal(err)
	}
	_, err := Run(t.Context(), l.store, l.experiment(three), Options{ReuseRun: third.Info.RunID})
	l.wantError(err, "was retracted (a neighbour)")
	_, err = Run(t.Context(), l.store, l.experiment(three), reusing())
	l.wantError(err, "has no finished run")
}

func TestPlanSaysWhyEachCellIsMeasured(t *testing.T) {
	t.Parallel()
	l := newLab(t)
	text := fmt.Sprintf(`
matrix: serving: s: {command: ["sh", "serve.sh", %q, "{port}"]}
matrix: serving: dead: command: ["false", "{port}"]
cells: [_]: checkpoint: path: "weights"
`, must(os.Executable()))
	files := map[string]string{"serve.sh": `exec "$1" serve "$2"`, "weights": "1", "q.csv": "prompt,expected\nWhat is 3 + 4?,7\n"}
	why := func(extra string, o Options, edits ...string) (reasons []string) {
		for name, content := range files {
			l.write(name, content)
		}
		if edits != nil {
			l.write(edits[0], edits[1])
		}
		estimates, _, err := PlanIn(t.Context(), l.store, l.experiment(text+extra), o)
		if err != nil {
			t.Fatal(err)
		}
		for _, e := range estimates {
			if reasons = append(reasons, e.Why); (e.Most == 0) != (e.Why == "reused" || e.SharedWith != "") {
				t.Errorf("%s is estimated at %v, though %s", e.Cell, e.Most, e.Why)
			}
		}
		return reasons
	}
	why("", only("sweep"))
	run := l.run(text, only("sweep"))
	const set = `stages: quality: q: {dataset: "q.csv", scorer: "number"}`
	for _, c := range []struct {
		extra, want string
		edits       []string
	}{
		{"", "reused", nil},
		{"margin: 0.1\nbudget: money: 5\nmatrix: hardware: h: price: perHour: 9", "reused", nil},
		{set + "\nstages: cold: starts: 9", "reused", nil},
		{"seed: 2", "measured: seed was 1, and is now 2", nil},
		{`trial: timeout: "7s"`, "measured: trial.timeout was", nil},
		{"stages: noise: repeats: 7", "measured: stages.noise.repeats was 5, and is now 7", nil},
		{`matrix: serving: s: flags: "--fast": true`, "measured: serving.flags", nil},
		{`engines: fake: env: MODE: "b"`, "measured: engines.fake.env", nil},
		{`matrix: hardware: h: instance: "other"`, "measured: hardware.instance was not set", nil},
		{`matrix: workload: w: synthetic: input: 21`, "measured: workload.synthetic.input was 20", nil},
		{`slo: ttft: "1h"`, "measured: its trials were chosen under the SLO p50 e2e", nil},
		{"require: memoryHeadroom: 0.1", "measured: its loads were chosen under another require.memoryHeadroom", nil},
		{"require: contextLength: 50", "reused", nil},
		{"", "measured: its checkpoint has changed", []string{"weights", "2"}},
		{"", "measured: serve.sh has changed", []string{"serve.sh", "exit"}},
	} {
		if got := why(c.extra, reusing("sweep"), c.edits...); !strings.HasPrefix(got[1], c.want) || got[0] != "measured: it ended in error" {
			t.Errorf("with %q and %q: %q, want %q", c.extra, c.edits, got, c.want)
		}
	}
	if got := why(set, reusing("sweep", "quality")); got[1] != "reused, but it lacks quality" {
		t.Errorf("with another stage: %q", got)
	}
	if got := why("matrix: hardware: spot: price: perHour: 1", reusing("sweep")); !strings.HasPrefix(got[2], "reused, and shared") || got[3] != "reused" {
		t.Errorf("with another price: %q", got)
	}

	victim := must(filepath.Glob(filepath.Join(l.exported(run), "data/raw/requests/m_*")))[0]
	if err := os.WriteFile(victim, nil, 0o644); err != nil {
		t.Fatal(err)
	}
	_, err := Run(t.Context(), l.store, l.experiment(text), Options{ReuseRun: strings.Split(victim, "/data/")[0]})
	l.wantError(err, "is damaged")
}

func TestAReuseIsRefusedOnceTheServerHasChanged(t *testing.T) {
	t.Parallel()
	l, s := newLab(t), &fakeServer{}
	var refuses atomic.Bool
	s.onRequest = func(n int64, w http.ResponseWriter, _ *http.Request) bool {
		refused := refuses.Load() && n%2 == 0
		if refused {
			w.WriteHeader(http.StatusTooManyRequests)
		}
		return refused
	}
	text := attachedTo("a", s.start(t))
	l.run(text, only("sweep"))
	refused := func(parts ...string) {
		t.Helper()
		run, err := Run(t.Context(), l.store, l.experiment(text), reusing("sweep"))
		l.wantError(err, append(parts, "leave out --reuse")...)
		if runs := must(l.store.Runs()); run != nil || len(runs) != 1 || !errors.As(err, &InputError{}) {
			t.Errorf("the refusal left %d runs, and is %T", len(runs), err)
		}
	}
	refuses.Store(true)
	refused("in each of 3 tries", "2 of 4 failed")
	refuses.Store(false)
	s.version.Store(1)
	refused(`version was "1.0", and is now "1.1"`)
}

func TestAReuseResumesAndRunsAsJobs(t *testing.T) {
	t.Parallel()
	f, a, b := &fakeCluster{lab: newLab(t)}, newSteady(), newSteady()
	one := attachedTo("a", a.start(t))
	two := one + attachedTo("b", b.start(t)) + "matrix: hardware: spot: {slurm: {}, price: perHour: 1}\n"
	f.run(one, only("sweep"))
	if _, err := f.try(t.Context(), two+`budget: duration: "1ns"`, reusing("sweep")); !errors.Is(err, ErrBudget) {
		t.Fatalf("got %v, want the budget spent\n%s", err, &f.log)
	}
	run := f.run(two, Options{Resume: true})
	f.want(run, "select serving, hardware, reused_from is not null, split_part(measured_as, '/', 4), status from cells order by all",
		"a h true <nil> ok; a spot true h ok; b h false spot ok; b spot false <nil> ok")
	f.want(run, "select count(*) from reuse_checks where drift is null and cell like '%/a/spot/%'", "1")
	if got := b.requests.Load(); got != 8 {
		t.Errorf("the new server got %d requests, want 8", got)
	}
	f.auditSays(run.Dir(), true, "ok reuse", "ok shared")
}

func TestTwinsAreMeasuredOnce(t *testing.T) {
	t.Parallel()
	l, s := newLab(t), collapsing()
	priced := func(h, i, baseline string) string {
		return fmt.Sprintf("matrix: hardware: {h: price: perHour: %s, i: price: perHour: %s}\n_search: true\nstages: noise: repeats: 3\n%s\n", h, i, baseline)
	}
	server := attachedTo("a", s.start(t))
	run := l.run(server+priced("1e15", "1", ""), only("sweep"))
	l.want(run, "select distinct cell from trials", "m/bf16/a/i/w")
	l.want(run, "select confirmed, chosen, overlaps_chosen, round(cost_per_request / min(cost_per_request) over () / 1e15, 9) from decision order by cell",
		"true false false 1; true true false 0")
	l.auditSays(run.Dir(), true, "ok shared", "ok search")

	// The rows keep their name when the other twin comes to lead.
	text := server + priced("1", "2", `baseline: hardware: "h"`)
	l.opened(Derive(t.Context(), l.store, run, l.experiment(text), Options{}))
	more := l.run(text, Options{Resume: true, Only: []string{"warm"}})
	l.want(more, "select cell, count(*) from trials where stage = 'warm' group by all", "m/bf16/a/i/w 1")
	l.want(more, "select cost_change, cost_change_low, cost_change_high from decision where not chosen", "1 1 1")
	l.auditSays(more.Dir(), true, "ok search")
	if again := l.run(text, Options{Resume: true}); again.Info.RunID != more.Info.RunID {
		t.Error("a twin is taken to lack its stages")
	}
}

func TestATwinThatComesToLeadIsReplayedOnItsRows(t *testing.T) {
	t.Parallel()
	l := newLab(t)
	l.write("p.txt", "one\ntwo\nthree\nfour\nfive\n")
	text := attachedTo("a", (&fakeServer{}).start(t)) + attachedTo("b", (&fakeServer{}).start(t)) + `
baseline: {serving: "a", hardware: "h"}
matrix: hardware: i: price: perHour: *9 | _
stages: fidelity: f: {prompts: "p.txt", maxKL: 0.1}
`
	run := l.run(text, only("sweep", "fidelity"))
	l.want(run, "select distinct cell from trials where variant = 'f/greedy' order by all", "m/bf16/a/h/w; m/bf16/b/h/w")
	edited := text + "matrix: hardware: i: price: perHour: 1\nslo: ttft: \"1h\""
	derived := l.opened(Derive(t.Context(), l.store, run, l.experiment(edited), Options{}))
	said := lines(must(Audit(t.Context(), l.store, derived.Dir(), artifacts.AuditOptions{Repository: l.dir})).Checks)
	if !strings.Contains(said, "ok search") || !strings.Contains(said, "the trials of 4 cells were chosen under another SLO") || strings.Count(said, "warning search") != 1 {
		t.Errorf("the audit says:\n%s", said)
	}
}

func TestMaxLoadBearsOnTheNoiseOfAnAttachedServer(t *testing.T) {
	t.Parallel()
	l := newLab(t)
	text := attachedTo("a", (&fakeServer{}).start(t)) + "stages: noise: {repeats: 3, prompts: 2}\n"
	l.run(text, only("noise"))
	estimates, _, err := PlanIn(t.Context(), l.store, l.experiment(text+"stages: sweep: maxLoad: 2"), reusing("noise"))
	if err != nil || !strings.HasPrefix(estimates[0].Why, "measured: stages.sweep.maxLoad") {
		t.Errorf("got %+v, %v", estimates, err)
	}
}

func TestOnlyAPriceMakesTwins(t *testing.T) {
	t.Parallel()
	l := newLab(t)
	for extra, shared := range map[string]bool{
		`matrix: hardware: i: {interruptible: true, availability: "preview"}`:    true,
		`matrix: hardware: i: instance: "p5"`:                                    false,
		`matrix: hardware: {h: slurm: partition: "a", i: slurm: partition: "b"}`: false,
		`cells: [_]: C={serving: url: "http://127.0.0.1:1/" + C.hardware.name}`:  false,
		`cells: "m/bf16/s/i/w": flags: "--speed": 2`:                             false,
	} {
		server := launched("s")
		if strings.Contains(extra, "url") {
			server = "matrix: serving: s: {}\n"
		}
		estimates, _, err := Plan(t.Context(), l.experiment(server+"matrix: hardware: i: price: perHour: 9\n"+extra), Options{})
		if err != nil || (estimates[1].SharedWith != "") != shared {
			t.Errorf("with %s: %+v, %v", extra, estimates, err)
		}
	}
}

func TestAReusedCellIsConfirmedOnceNothingBeatsIt(t *testing.T) {
	t.Parallel()
	l := newLab(t)
	beaten := newSteady()
	slowly, refusing := beaten.onRequest, collapsing().onRequest
	beaten.onRequest = func(n int64, w http.ResponseWriter, r *http.Request) bool {
		return refusing(n, w, r) || slowly(n, w, r)
	}
	const rest = `
matrix: hardware: {h: price: perHour: 1, i: price: perHour: 1e15}
cells: [N=_]: skip: N !~ "/a/h/|/b/i/"
_search: true
stages: noise: repeats: 3
`
	b := attachedTo("b", beaten.start(t)) + rest
	l.want(l.run(attachedTo("a", collapsing().start(t))+b, only("sweep")), confirmedCells, "[a]")
	alone := l.run(b, reusing("sweep"))
	l.want(alone, "select cell, confirmed from decision where chosen", "m/bf16/b/i/w true")
	l.want(alone, "select count(*) from trials where stage = 'sweep'", "2")
}

func TestAReuseOfAReuseInABucket(t *testing.T) {
	l, text := newLab(t), ""
	l.store = must(artifacts.NewStore(s3test.Start(t).Use(t)))
	defer l.store.Close()
	var run *artifacts.Run
	for i, name := range []string{"a", "b", "c"} {
		text += attachedTo(name, newSteady().start(t))
		run = l.run(text, Options{Only: []string{"sweep"}, Reuse: i > 0})
	}
	l.want(run, "select count(distinct reused_from), count(*) from cells", "2 3")
	l.auditSays(run.Location(), true, "ok reuse: 2 cells reused", "ok search")
}

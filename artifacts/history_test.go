package artifacts

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"

	"assay/artifacts/internal/duck"
	"assay/artifacts/internal/layout"
	"assay/artifacts/internal/storage"
	"assay/internal/result"
	"assay/internal/row"
)

func TestHistoryAgreesWithCompare(t *testing.T) {
	store, random := emptyStore(t), rand.New(rand.NewPCG(1, 1))
	var runs []*Run
	// The gaps are near the noise, so that a test which was corrected otherwise would come out otherwise. The last run has another seed.
	for i, level := range []float64{100, 106, 100, 125} {
		run := timedRun{commit: fmt.Sprint(i), wrong: new([]int{0, 5, 14, 14}[i]), change: func(d *row.Declaration) { d.Experiment.Seed = int64(i / 3) }}
		for range 4 {
			var repeats []float64
			for range 4 {
				repeats = append(repeats, level*(1+0.015*random.NormFloat64()))
			}
			run.ms = append(run.ms, repeats)
		}
		runs = append(runs, run.record(t, store))
	}
	want := map[[3]string]any{}
	for i, run := range runs[1:] {
		comparison, err := Compare(Side{Run: runs[i]}, Side{Run: run})
		succeed(t, err)
		verdicts, err := comparison.Verdicts(t.Context())
		succeed(t, err)
		comparison.Close()
		for _, v := range verdicts.Records() {
			want[[3]string{v.Text("run_id"), v.Text("cell"), v.Text("metric")}] = v["verdict"]
		}
	}
	seen := map[any]int{}
	for _, metric := range []string{"cost_per_request", "requests_per_hour", "e2e_p50_ms", "ttft_p90_ms", "output_tokens_per_s", "quality:sums"} {
		rows := historyRows(t, store, result.Figure(metric))
		if len(rows) != 16 {
			t.Fatalf("%s has %d rows", metric, len(rows))
		}
		if metric == "e2e_p50_ms" {
			for cell := range 4 {
				rows = append(rows, historyRows(t, store, "e2e_p50_ms", timedCell(cell))...)
			}
		}
		for _, r := range rows {
			// At one price a capacity is judged as the cost is.
			verdict := want[[3]string{r.Text("run_id"), r.Text("cell"), strings.Replace(metric, "requests_per_hour", "cost_per_request", 1)}]
			changed := map[any]any{"better": true, "worse": true, "equivalent": false, "within_noise": false}[verdict]
			if seen[verdict]++; r["verdict"] != verdict || r["changed"] != changed {
				t.Errorf("compare says %v of %v", verdict, r)
			}
		}
	}
	if seen["better"] == 0 || seen["worse"] == 0 || seen["within_noise"] == 0 {
		t.Errorf("the runs do not try every verdict: %v", seen)
	}
}

func TestHistoryTellsPriceFromSpeed(t *testing.T) {
	store := emptyStore(t)
	at := func(commit string, ms, perHour float64, parent *Run) *Run {
		return timedRun{commit: commit, ms: [][]float64{about(ms)}, parent: parent, change: func(d *row.Declaration) { d.Cells[0].PerHour = &perHour }}.record(t, store)
	}
	first := at("1", 100, 3.6, nil)
	at("2", 100, 7.2, first)
	at("3", 200, 7.2, nil)
	at("4", 100, 14.4, nil)
	at("5", 50, 7.2, nil)
	at("6", 400, 7.2, nil)
	last := at("7", 50, 7.2, nil)
	at("8", 50, 7.2, last)
	rows := historyRows(t, store, "")
	wantColumn(t, rows, "value", "5e-05 0.0001 0.0002 0.0002 5e-05 - 5e-05 5e-05")
	wantColumn(t, rows, "changed", "- true true false true true false -")
	wantColumn(t, rows, "cause", "- price speed - price and speed speed - -")
	wantWords(t, rows[3].Text("note"), "the price went from 7.2 USD an hour to 14.4 USD an hour", "hides a step in speed")
	wantWords(t, rows[7].Text("note"), "not measured again")
	// The capacity comes back as it was before it was lost.
	if rows[6]["baseline_run_id"] != rows[4]["run_id"] {
		t.Errorf("after a run with no capacity: %v", rows[6])
	}
	rows = historyRows(t, store, "requests_per_hour")
	wantColumn(t, rows, "value", "7.2e+04 7.2e+04 3.6e+04 7.2e+04 1.44e+05 - 1.44e+05 1.44e+05")
	wantColumn(t, rows[:6], "verdict", "- - worse better better worse")
	wantColumn(t, rows, "changed", "- - true true true true false -")
	// Two streams of eleven tokens in the sweep's 101 ms, and no interval.
	rows = historyRows(t, store, "peak_output_tokens_per_s")
	wantColumn(t, rows, "changed", "- - - - - - - -")
	wantColumn(t, rows[:1], "value", "217.8")

	_, err := store.History(t.Context(), result.HistoryOf{Metric: "e2e_p51_ms"})
	wantError(t, err, "e2e_at_slo_ms, e2e_mean_ms, e2e_p50_ms")
	_, err = store.History(t.Context(), result.HistoryOf{Experiment: "other"})
	wantError(t, err, "it has runs of:\n  specimen")

	// A run's own page has what came before it, and nothing later.
	page := written(t, "html")(last.Report(t.Context()))
	wantWords(t, page, `data-plot="history"`, "At 7777777 it costs 0.0500 USD", "4 steps exceed the noise", "this run", "lost at 6666666")
	if strings.Contains(page, "8888888") || strings.Contains(written(t, "html")(first.Report(t.Context())), `data-plot="history"`) {
		t.Error("a report has runs that came after its own")
	}
}

func TestHistoryTellsPriceFromTokens(t *testing.T) {
	store := emptyStore(t)
	for i, r := range []struct {
		input, output float64
		tokens        int64
	}{{1, 2, 10}, {1, 4, 10}, {1, 3.9, 40}, {0.5, 1.95, 88}, {0.5, 1.95, 10}} {
		lengthen := func(q *row.Request) { q.OutputTokens, q.RequestedTokens = &r.tokens, r.tokens }
		timedRun{commit: fmt.Sprint(i), ms: [][]float64{about(100)}, edits: []func(*row.Request){lengthen}, change: func(d *row.Declaration) {
			d.Cells[0].PerHour, d.Cells[0].PerMillionInput, d.Cells[0].PerMillionOutput = nil, &r.input, &r.output
		}}.record(t, store)
	}
	rows := historyRows(t, store, "")
	// A request has 32 tokens of input.
	wantColumn(t, rows, "value", "5.2e-05 7.2e-05 0.000188 0.0001876 3.55e-05")
	wantColumn(t, rows, "cause", "- price price and tokens - tokens")
	wantWords(t, rows[3].Text("note"), "hides a step in tokens")
}

// A fifth of the requests fail. The experiment allows that, but its p95 is then infinite.
func TestHistoryMarksAPercentileThatIsLost(t *testing.T) {
	store := emptyStore(t)
	sound := timedRun{commit: "1", ms: [][]float64{about(100)}}.record(t, store)
	failSome := func(q *row.Request) {
		if q.Request%5 == 0 {
			q.Outcome = "server_error"
		}
	}
	failing := timedRun{
		commit: "2", ms: [][]float64{about(100)}, edits: []func(*row.Request){failSome}, change: func(d *row.Declaration) { d.Cells[0].MaxFailureRate = 0.5 },
	}.record(t, store)
	comparison, err := Compare(Side{Run: sound}, Side{Run: failing})
	succeed(t, err)
	defer comparison.Close()
	verdicts, err := comparison.Query(t.Context(), "select verdict from comparisons where metric = 'e2e_at_slo_ms'")
	succeed(t, err)
	wantColumn(t, verdicts.Records(), "verdict", "worse")
	rows := historyRows(t, store, "e2e_at_slo_ms")
	wantColumn(t, rows, "verdict", "- worse")
	wantWords(t, rows[1].Text("note"), "too many requests failed")
	wantColumn(t, historyRows(t, store, "e2e_p50_ms"), "changed", "- false")
}

func TestCompiledStudentAgreesWithTheSQL(t *testing.T) {
	db, err := duck.Open(t.Context())
	succeed(t, err)
	defer db.Close()
	statistics, _ := today.graph.Making("comparisons")
	succeed(t, db.Run(t.Context(), statistics[:len(statistics)-1]))
	const figures = `select unnest([t_tail(t, df) for t in [0, -0.3, 1, 2.5, 6]] || [t_critical(alpha, df) for alpha in [0.05, 0.08 / 18, 1e-5]])
		from unnest([1, 1.37, 4, 7.9, 29, 99, 999]::double[]) t(df)`
	_, want, err := db.Query(t.Context(), figures)
	succeed(t, cmp.Or(err, db.CompileStudent(t.Context())))
	_, got, err := db.Query(t.Context(), figures)
	if succeed(t, err); len(got) != 7*8 {
		t.Fatalf("there are %d figures", len(got))
	}
	for i := range got {
		if a, b := got[i][0].(float64), want[i][0].(float64); !(math.Abs(a-b) <= 1e-8*max(b, 0.01)) {
			t.Errorf("figure %d is %v, and in SQL %v", i, a, b)
		}
	}
}

func TestHistoryHoldsNothingAgainstWhatCompareRefuses(t *testing.T) {
	store := emptyStore(t)
	first := timedRun{commit: "0", ms: [][]float64{about(100)}, wrong: new(0)}.record(t, store)
	changes := []struct {
		term, metric string
		change       func(*row.Declaration)
	}{
		{"workload content", "e2e_p50_ms", func(d *row.Declaration) { d.Workloads[0].Content = "other" }},
		{"everyday load", "e2e_p50_ms", func(d *row.Declaration) { d.Cells[0].EverydayLoad = 3 }},
		{"scenario", "e2e_p50_ms", func(d *row.Declaration) { d.Cells[0].ThinkNS = 1e9 }},
		{"being simulated", "e2e_p50_ms", func(d *row.Declaration) { d.Cells[0].Simulated = false }},
		{"SLO", "cost_per_request", func(d *row.Declaration) { d.Cells[0].SLO, d.Cells[0].E2ELimitNS = "p95 e2e ≤ 400 ms", 400e6 }},
		{"currency", "cost_per_request", func(d *row.Declaration) { d.Cells[0].Currency = "EUR" }},
		{"utilization", "cost_per_request", func(d *row.Declaration) { d.Experiment.Utilization = 0.5 }},
		{"scorer", "quality:sums", func(d *row.Declaration) { d.Evals[0].ScorerVersion = 2 }},
	}
	for i, c := range changes {
		run := timedRun{commit: fmt.Sprint(i + 1), ms: [][]float64{about(200)}, wrong: new(15), change: c.change}.record(t, store)
		if _, err := Compare(Side{Run: first}, Side{Run: run}); err == nil {
			t.Errorf("compare takes another %s", c.term)
		}
	}
	for _, metric := range []string{"e2e_p50_ms", "cost_per_request", "quality:sums"} {
		rows := historyRows(t, store, result.Figure(metric))
		for i, c := range changes {
			if r := rows[i+1]; c.metric == metric && (r["changed"] != nil || r["baseline_run_id"] != nil || !strings.Contains(r.Text("note"), c.term)) {
				t.Errorf("with another %s: %v", c.term, r)
			}
		}
		// Money has no bearing on a latency.
		if r := rows[6]; metric == "e2e_p50_ms" && (r["changed"] != true || r["baseline_run_id"] != first.Info.RunID) {
			t.Errorf("with another currency: %v", r)
		}
	}
}

// copyAs puts a run into a store again, as if it had been measured later and at another commit.
func copyAs(t testing.TB, store *Store, run *Run, commit string, change ...func(*Info)) string {
	t.Helper()
	info := run.Info
	info.RunID, info.Commit, info.StartedAt = uuid.Must(uuid.NewV7()).String(), commit, time.Now()
	for _, do := range change {
		do(&info)
	}
	succeed(t, linkedCopy(store, run, info))
	return info.RunID
}

func TestHistoryFollowsCommits(t *testing.T) {
	if _, err := exec.LookPath("git"); err != nil {
		t.Skip("git is not installed")
	}
	dir := t.TempDir()
	git := func(args ...string) string {
		out, err := exec.CommandContext(t.Context(), "git", append([]string{"-C", dir, "-c", "user.name=a", "-c", "user.email=a@example.com", "-c", "commit.gpgsign=false"}, args...)...).Output()
		succeed(t, err)
		return strings.TrimSpace(string(out))
	}
	commit := func(name string) string {
		git("commit", "-q", "--allow-empty", "-m", name)
		return git("rev-parse", "HEAD")
	}
	git("init", "-q")
	a, b, c := commit("a"), commit("b"), commit("c")
	side := commit("side")
	git("checkout", "-q", c)
	d, e := commit("d"), commit("e")

	templates := emptyStore(t)
	fast, slow := timedRun{ms: [][]float64{about(100)}}.record(t, templates), timedRun{ms: [][]float64{about(200), about(100)}}.record(t, templates)
	once := timedRun{ms: [][]float64{{100}}}.record(t, templates)
	store := &Store{files: storage.Folder(filepath.Join(dir, "runs"))}
	// The regression at c is found by measuring b last. A branch mends it, and main does so only at e.
	ids := map[string]string{"a": copyAs(t, store, fast, a), "c": copyAs(t, store, slow, c), "side": copyAs(t, store, fast, side)}
	ids["d"] = copyAs(t, store, slow, d)
	ids["edit"] = copyAs(t, store, fast, d, func(i *Info) { i.Dirty = true })
	ids["once"], ids["e"], ids["b"] = copyAs(t, store, once, e), copyAs(t, store, fast, e), copyAs(t, store, fast, b)
	wrong, err := store.Open(copyAs(t, store, slow, b))
	succeed(t, err)
	succeed(t, store.Retract(wrong, "a neighbour"))
	succeed(t, os.Remove(filepath.Join(store.location(), e, copyAs(t, store, slow, e), "tagmanifest-sha256.txt")))

	named := func(names string) string {
		for name, id := range ids {
			names = strings.ReplaceAll(names, "<"+name+">", id)
		}
		return names
	}
	rows := historyRows(t, store, "e2e_p50_ms", timedCell(0))
	wantColumn(t, rows, "run_id", named("<a> <b> <c> <side> <d> <edit> <once> <e>"))
	wantColumn(t, rows, "baseline_run_id", named("- <a> <b> <c> <c> - <d> <d>"))
	wantColumn(t, rows, "value", "100 100 200 100 200 100 100 100")
	wantColumn(t, rows, "changed", "- false true true false - - true")
	// The second cell comes and goes.
	wantColumn(t, historyRows(t, store, "e2e_p50_ms", timedCell(1)), "baseline_run_id", named("- <c>"))
	h, err := store.History(t.Context(), result.HistoryOf{})
	wantWords(t, written(t, "md")(HistoryReport(h), err), "Left out: 1 retracted run and 1 unfinished run")

	succeed(t, os.RemoveAll(filepath.Join(dir, ".git")))
	wantColumn(t, historyRows(t, store, "e2e_p50_ms", timedCell(0)), "run_id", named("<a> <c> <side> <d> <edit> <once> <e> <b>"))
	h, err = store.History(t.Context(), result.HistoryOf{})
	wantWords(t, written(t, "md")(HistoryReport(h), err), "in the order of measuring")

	// A link shares its content with the other copies, so the file is replaced.
	table := filepath.Join(store.location(), c, ids["c"], layout.Table("noise"))
	succeed(t, os.Remove(table))
	succeed(t, os.WriteFile(table, []byte("PAR1"), 0o644))
	succeed(t, os.Remove(filepath.Join(store.location(), a, ids["a"], layout.Table("repeats"))))
	h, err = store.History(t.Context(), result.HistoryOf{Metric: "e2e_p50_ms"})
	succeed(t, err)
	wantError(t, h.LeftOut, ids["c"]+" is damaged: data/tables/noise.parquet was changed")
	wantError(t, h.LeftOut, ids["a"]+" is damaged: data/tables/repeats.parquet is missing")
	if slices.ContainsFunc(h.Rows, func(r *result.PastCell) bool { return r.RunID == ids["a"] || r.RunID == ids["c"] }) {
		t.Error("a damaged run has a row")
	}
}

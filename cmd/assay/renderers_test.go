package main

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"assay/artifacts"
	"assay/internal/record"
	"assay/internal/row"
)

// cannedRun stores two cells under an SLO at p90, at 3.60 an hour, and returns the store. A request of "slow", the
// baseline, takes 400 ms and one of "fast" 200 ms. It has ten tokens, and its longest stall is a tenth of its time.
func cannedRun(t *testing.T, slo row.Cell) string {
	dir := t.TempDir()
	store, err := artifacts.NewStore(dir)
	must(t, err)
	d := &row.Declaration{
		Experiment:   row.Experiment{Experiment: "canned", Margin: 0.02, Repeats: 3, Utilization: 1},
		WorkloadRows: func(func(*row.WorkloadRow) error) error { return nil },
	}
	var names []string
	for i, serving := range []string{"slow", "fast"} {
		c := slo
		c.Cell, c.Position, c.Baseline = "m/bf16/"+serving+"/gpu/chat", int64(i), i == 0
		c.Model, c.Precision, c.Serving, c.Hardware, c.Workload = "m", "bf16", serving, "gpu", "chat"
		c.Scenario, c.EverydayLoad, c.Percentile, c.Currency, c.PerHour = "concurrent", 2, 90, "USD", new(3.6)
		d.Cells, names = append(d.Cells, c), append(names, c.Cell)
	}
	_, w, err := store.Create(artifacts.Info{Experiment: "canned"}, d, nil, nil)
	must(t, err)
	defer w.Close()
	cells, err := w.Cells(names)
	must(t, err)
	for i, ms := range []int64{400, 200} {
		cell := cells[names[i]]
		must(t, cell.AddEvent(row.Event{Kind: row.Provisioned, Machine: "host"}))
		cannedTrial(t, cell, row.Trial{Stage: "sweep", Load: 8, SLO: slo.SLO}, slices.Repeat([]int64{ms}, 40))
		// Of 40 requests p90 is the 36th, which is a tenth slower in one repeat. The median and p95 never move.
		for repeat, p90 := range []int64{2 * ms, 2 * ms, 2 * ms * 11 / 10} {
			times := append(slices.Repeat([]int64{ms}, 35), p90, p90, 3*ms, 3*ms, 3*ms)
			cannedTrial(t, cell, row.Trial{Stage: "noise", Load: 2, Repeat: int64(repeat), SLO: slo.SLO}, times)
		}
		must(t, cell.AddEvent(row.Event{Kind: row.Finished}))
	}
	must(t, w.Seal(t.Context()))
	return dir
}

func cannedTrial(t *testing.T, cell record.CellRecord, trial row.Trial, timesMS []int64) {
	w, err := cell.Begin(trial.Stage, trial.Load)
	must(t, err)
	for i, ms := range timesMS {
		must(t, w.Add(&row.Request{
			Phase: "measured", Request: int64(i), Outcome: "ok", SentNS: new(int64(0)), FirstTokenNS: new(ms * 1e5), LastTokenNS: new(ms * 1e6),
			EndNS: new(ms * 1e6), InputTokens: new(int64(100)), OutputTokens: new(int64(10)), ChunkGapsUS: []int32{int32(ms * 100)},
		}))
	}
	trial.WindowEndNS = int64(len(timesMS)) * timesMS[0] * 1e6 / int64(trial.Load)
	trial.Status, trial.Scenario, trial.Machine, trial.LengthNS = row.Complete, "concurrent", "host", trial.WindowEndNS
	_, err = w.Finish(trial, nil, nil)
	must(t, err)
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// everyRenderer wants, of each list of words, a line that has them all: in the terminal, in Markdown and in HTML.
func everyRenderer(t *testing.T, store string, lines ...[]string) {
	t.Helper()
	eachPrints(t, append([][]string{{"show"}}, reports...), store, lines...)
}

var reports = [][]string{{"report", "--format", "md"}, {"report", "--format", "html"}}

func eachPrints(t *testing.T, commands [][]string, store string, lines ...[]string) {
	t.Helper()
	for _, command := range commands {
		var out strings.Builder
		if status := run(t.Context(), append(command, "--store", store), &out, &out); status != 0 {
			t.Fatalf("%v exits %d:\n%s", command, status, &out)
		}
		for _, wanted := range lines {
			if !slices.ContainsFunc(strings.Split(out.String(), "\n"), func(line string) bool {
				return !slices.ContainsFunc(wanted, func(word string) bool { return !strings.Contains(line, word) })
			}) {
				t.Errorf("%v has no line with %q:\n%.6000s", command, wanted, &out)
			}
		}
	}
}

func TestNoiseInTheTailIsThatOfTheSLOsPercentile(t *testing.T) {
	store := cannedRun(t, row.Cell{SLO: "p90 e2e ≤ 1s", E2ELimitNS: 1e9})
	// The standard error of the logarithms is ln 1.1 / √6 = 0.0389, a tail's t is 5.643, and sinh(5.643 × 0.0389) is 0.221.
	everyRenderer(t, store, []string{"e2e p50", "e2e p90 (SLO)"}, []string{"fast", "±22 %"}, []string{"slow", "±22 %"})
}

func TestAStallOnlySLOShowsTheStall(t *testing.T) {
	store := cannedRun(t, row.Cell{SLO: "p90 stall ≤ 100ms", StallLimitNS: 1e8})
	everyRenderer(t, store, []string{"stall p90", "eak"},
		[]string{"fast", "400", "20.0 ms", "0.0250", "chosen"}, []string{"slow", "200", "40.0 ms", "0.0500", "baseline"})
}

func TestEveryRendererShowsTheSameFigures(t *testing.T) {
	store := cannedRun(t, row.Cell{SLO: "p90 e2e ≤ 1s", E2ELimitNS: 1e9})
	// 8 streams at 200 ms are 40 requests and 400 tokens a second, and a second costs 0.001. At 400 ms they are half that.
	everyRenderer(t, store,
		[]string{"Deploy fast at 8 streams", "0.0250 USD per 1,000 requests"},
		[]string{"the baseline, slow"}, []string{"50 % less"},
		[]string{"fast", "40.0", "400", "200 ms", "0.0250", "chosen"},
		[]string{"slow", "20.0", "200", "400 ms", "0.0500", "baseline"},
		[]string{"from declared prices at 100 % utilization"},
		// Of the 120 requests at the everyday load, that at p90 takes twice the usual time, and its first token a tenth of that.
		[]string{"120", "40.0 ms", "400 ms"},
		[]string{"the best point measured, not confirmed by repeats"})
}

func TestWhatASealedRunIsOlderThanIsNotRecorded(t *testing.T) {
	store, older := cannedRun(t, row.Cell{SLO: "p90 stall ≤ 100ms", StallLimitNS: 1e8}), filepath.Join(t.TempDir(), "decision.parquet")
	if status := run(t.Context(), []string{"query", "--store", store, "select * exclude (stall_at_peak_ms, stall_at_capacity_ms) from decision", "-o", older}, os.Stdout, os.Stderr); status != 0 {
		t.Fatalf("query exits %d", status)
	}
	tables, _ := filepath.Glob(filepath.Join(store, "*", "*", "data", "tables"))
	must(t, os.Rename(older, filepath.Join(tables[0], "decision.parquet")))
	must(t, os.Remove(filepath.Join(tables[0], "crossovers.parquet")))
	eachPrints(t, reports, store, []string{"fast", "400", "not recorded", "0.0250"})
	everyRenderer(t, store, []string{"fast", "40.0", "20.0 ms", "0.0250"}, []string{"Not recorded", "older than these tables: crossovers."})
}

func TestWithNoRowsOfTheWorkloadItsShapeIsThatOfTheRequests(t *testing.T) {
	var page strings.Builder
	run(t.Context(), []string{"report", "--format", "html", "--store", cannedRun(t, row.Cell{SLO: "p90 e2e ≤ 1s", E2ELimitNS: 1e9})}, &page, &page)
	for _, want := range []string{"share of valid requests", "100 %: 100 input tokens", "100 %: 10 output tokens"} {
		if !strings.Contains(page.String(), want) {
			t.Errorf("%q is missing from:\n%.3000s", want, &page)
		}
	}
}

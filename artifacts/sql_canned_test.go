package artifacts_test

import (
	"cmp"
	"encoding/json"
	"math"
	"os"
	"slices"
	"strings"
	"testing"

	"assay/artifacts"
	"assay/internal/row"
)

const (
	milli  = int64(1e6)
	second = int64(1e9)
)

// cannedRun is a run whose rows are made by hand. Its tables come from the real store and the real SQL.
type cannedRun struct {
	row.Declaration
	lengths []row.WorkloadRow
	cells   []*cannedCell
	// reused, if set, is a run whose rows this one begins with.
	reused *artifacts.Run
}

type cannedCell struct {
	row.Cell
	ending  row.Event
	readyNS int64
	skipped bool
	facts   []row.Fact
	trials  []*cannedTrial
}

type cannedTrial struct {
	row.Trial
	requests cannedRows
	outputs  []row.Output
	scores   [][]row.Score
	samples  []row.Sample
	logprobs []row.Logprob
}

func newCannedRun() *cannedRun {
	return &cannedRun{Declaration: row.Declaration{Experiment: row.Experiment{
		Experiment: "canned", Seed: 1, Margin: 0.02, Repeats: 5, Utilization: 1, Edges: []int64{32, 128},
	}}}
}

// cell has an SLO of 1 s end to end at p95, and costs 36 an hour, which is 0.01 a second.
// What comes before a slash in its name is its workload, and a name that ends in "base" is a baseline's.
func (r *cannedRun) cell(name string) *cannedCell {
	workload, _, _ := strings.Cut(name, "/")
	c := &cannedCell{ending: row.Event{Kind: row.Finished}, Cell: row.Cell{
		Cell: name, Position: int64(len(r.cells) + 1), Model: "m", Workload: workload, Baseline: strings.HasSuffix(name, "base"),
		Scenario: "concurrent", EverydayLoad: 8, SLO: "the SLO", Percentile: 95, MaxFailureRate: 0.01, E2ELimitNS: second,
		Cards: 1, Currency: "USD", PerHour: new(36.0),
	}}
	r.cells = append(r.cells, c)
	return c
}

func (c *cannedCell) set(change func(*row.Cell)) *cannedCell {
	change(&c.Cell)
	return c
}

// trial adds the point's next repeat. Its window is the first 10 s.
func (c *cannedCell) trial(stage string, load float64, parts ...cannedRows) *cannedTrial {
	t := &cannedTrial{requests: slices.Concat(parts...), Trial: row.Trial{
		Stage: stage, Load: load, Repeat: 1, Status: row.Complete, Scenario: c.Scenario, SLO: c.SLO, Machine: "here",
		WindowEndNS: 10 * second, LengthNS: 10 * second,
	}}
	for _, earlier := range c.trials {
		if earlier.Stage == stage && earlier.Load == load {
			t.Repeat++
		}
	}
	for i := range t.requests {
		t.requests[i].Request = int64(i)
	}
	c.trials = append(c.trials, t)
	return t
}

// repeats adds a trial of n requests for each latency.
func (c *cannedCell) repeats(stage string, load float64, n int, latencies ...float64) *cannedCell {
	for _, ms := range latencies {
		c.trial(stage, load, replies(n, ms))
	}
	return c
}

type cannedRows []row.Request

// replies are n valid requests sent at time 0. Each has 100 tokens in and 10 out, and waits a tenth of
// its time for the first, so that its TTFT, TPOT and stall are each a tenth of its latency.
func replies(n int, ms float64) cannedRows {
	ns := int64(math.Round(ms * 1e6))
	return slices.Repeat(cannedRows{{
		Phase: "measured", Outcome: "ok", SentNS: new(int64(0)), FirstTokenNS: new(ns / 10), LastTokenNS: &ns, EndNS: &ns,
		InputTokens: new(int64(100)), OutputTokens: new(int64(10)), RequestedTokens: 10, ChunkGapsUS: []int32{1, int32(ns / 10_000)},
	}}, n)
}

func failures(n int, outcome string) cannedRows {
	return slices.Repeat(cannedRows{{Phase: "measured", Outcome: outcome, SentNS: new(int64(0)), EndNS: new(milli), RequestedTokens: 10}}, n)
}

func (rows cannedRows) with(change func(*row.Request)) cannedRows {
	for i := range rows {
		change(&rows[i])
	}
	return rows
}

func (rows cannedRows) in(phase string) cannedRows {
	return rows.with(func(r *row.Request) { r.Phase = phase })
}

func (rows cannedRows) long(tokens int64) cannedRows {
	return rows.with(func(r *row.Request) { r.OutputTokens, r.RequestedTokens = &tokens, tokens })
}

// whole makes each reply arrive in one chunk, as from a model that decodes in parallel.
func (rows cannedRows) whole() cannedRows {
	return rows.with(func(r *row.Request) { r.FirstTokenNS, r.ChunkGapsUS = r.LastTokenNS, nil })
}

// sentLate delays all but the scheduled time.
func (rows cannedRows) sentLate(ns int64) cannedRows {
	return rows.with(func(r *row.Request) {
		for _, at := range []**int64{&r.SentNS, &r.FirstTokenNS, &r.LastTokenNS, &r.EndNS} {
			if *at != nil {
				*at = new(**at + ns)
			}
		}
	})
}

func (rows cannedRows) at(ns int64) cannedRows {
	return rows.sentLate(ns).with(func(r *row.Request) { r.ScheduledNS += ns })
}

func (r *cannedRun) write(t *testing.T) *artifacts.TestWriter {
	t.Helper()
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	d, names := r.Declaration, []string{}
	d.WorkloadRows = func(use func(*row.WorkloadRow) error) (err error) {
		for i := range r.lengths {
			err = cmp.Or(err, use(&r.lengths[i]))
		}
		return err
	}
	for _, c := range r.cells {
		d.Cells, names = append(d.Cells, c.Cell), append(names, c.Cell.Cell)
	}
	store, err := artifacts.NewStore(t.TempDir())
	must(err)
	var w *artifacts.TestWriter
	if r.reused != nil {
		w, err = store.ReuseForTest(&d, r.reused, names)
	} else {
		w, err = store.CreateForTest(artifacts.Info{Method: int(d.Experiment.Method)}, &d, nil, nil)
	}
	must(err)
	t.Cleanup(w.Close)
	records, err := w.Cells(names)
	must(err)
	for _, c := range r.cells {
		if c.MeasuredAs != "" {
			continue
		}
		cell := records[c.Cell.Cell]
		must(cell.AddEvent(row.Event{Kind: row.Provisioned, Machine: "here", ReadyNS: c.readyNS}, c.facts...))
		for _, trial := range c.trials {
			writer, err := cell.Begin(trial.Stage, trial.Load)
			must(err)
			for _, request := range trial.requests {
				must(writer.Add(&request))
			}
			writer.SetLogprobs(trial.logprobs)
			done, err := writer.Finish(trial.Trial, trial.outputs, trial.samples)
			must(err)
			for _, revision := range trial.scores {
				must(cell.Score(done.Trial, revision))
			}
		}
		if c.skipped {
			must(cell.AddEvent(row.Event{Kind: row.Skipped, Machine: "here"}))
		}
		if c.ending.Kind != "" {
			must(cell.AddEvent(c.ending))
		}
	}
	return w
}

func (r *cannedRun) derive(t *testing.T) derivedTables {
	t.Helper()
	w := r.write(t)
	return derivedTables{t, w.Run, func(sql string) (*artifacts.Table, error) {
		table, err := w.Query(t.Context(), sql)
		return (*artifacts.Table)(table), err
	}}
}

type derivedTables struct {
	t     *testing.T
	run   *artifacts.Run
	query func(sql string) (*artifacts.Table, error)
}

// figures are expected values by column; nil is null.
type figures map[string]any

func (d derivedTables) rows(sql string) []artifacts.Record {
	d.t.Helper()
	table, err := d.query(sql)
	if err != nil {
		d.t.Fatalf("%s: %v", sql, err)
	}
	return table.Records()
}

// want checks a cell's rows, in the table's order. A condition may follow the table's name, after "where".
func (d derivedTables) want(from, cell string, want ...figures) {
	d.t.Helper()
	sql := "from (from " + from + ") where coalesce(cell, '') = '" + cell + "'"
	got := d.rows(sql)
	if len(got) != len(want) {
		d.t.Errorf("%s: %d rows, want %d: %v", sql, len(got), len(want), got)
		return
	}
	for i := range want {
		for column, value := range want[i] {
			if have, ok := got[i][column]; !ok || !sameFigure(have, value) {
				d.t.Errorf("%s: row %d: %s = %v, want %v", sql, i+1, column, have, value)
			}
		}
	}
}

// caveats checks that a cell, or with "" the run, has each kind of caveat, and none of those that start with "-".
func (d derivedTables) caveats(cell string, kinds ...string) {
	d.t.Helper()
	got := d.rows("select kind from caveats where coalesce(cell, '') = '" + cell + "' and text is not null")
	for _, kind := range kinds {
		name, absent := strings.CutPrefix(kind, "-")
		if slices.ContainsFunc(got, func(r artifacts.Record) bool { return r["kind"] == name }) == absent {
			d.t.Errorf("caveats of %q are %v, want %s", cell, got, kind)
		}
	}
}

func sameFigure(got, want any) bool {
	number := func(v any) (float64, bool) {
		switch v := v.(type) {
		case int:
			return float64(v), true
		case int64:
			return float64(v), true
		}
		x, ok := v.(float64)
		return x, ok
	}
	a, isNumber := number(got)
	if b, ok := number(want); ok && isNumber {
		return math.Abs(a-b) <= 1e-7*math.Abs(b)+1e-12
	}
	return got == want
}

// scipyValues is what testdata/stats/reference.py made with SciPy and statsmodels.
type scipyValues struct {
	Series map[string][]float64
	Values map[string]figures
}

func fromSciPy(t *testing.T) (s scipyValues) {
	t.Helper()
	text, err := os.ReadFile("testdata/stats/reference.json")
	if err = cmp.Or(err, json.Unmarshal(text, &s)); err != nil {
		t.Fatal(err)
	}
	return s
}

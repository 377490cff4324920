package artifacts

import (
	"cmp"
	"fmt"
	"strings"
	"testing"
	"time"

	"assay/internal/record"
	"assay/internal/row"
)

// pageCell is a canned cell. Its longest requests take baseMS + 10 ms for each stream, and it serves
// load / that many requests a second. From 40 streams on, half of them are rejected.
type pageCell struct {
	serving, workload string
	baseMS, perHour   float64
	// thorough adds every stage to the sweep, and has the capacity of 16 streams confirmed.
	thorough bool
	failure  string
	// loads are swept besides 4 and 16.
	loads []float64
	// measuredAs names the cell whose rows this one shares.
	measuredAs string
}

func (c pageCell) name() string { return "m/bf16/" + c.serving + "/gpu/" + cmp.Or(c.workload, "chat") }

// pageRun is a canned run under an SLO of 300 ms, unless another is given. Its first cell is the baseline.
type pageRun struct {
	commit, note string
	hardware     string
	limitMS      int64
	cells        []pageCell
	unsealed     bool
}

func pageCheck(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (p pageRun) declaration() *row.Declaration {
	limit := cmp.Or(p.limitMS, 300)
	d := &row.Declaration{
		Experiment: row.Experiment{
			Experiment: cmp.Or(p.note, "canned"), Margin: 0.02, Repeats: 3, Search: p.cells[0].thorough, Utilization: 1,
			DemandPerHour: new(1e6), Edges: []int64{8, 16}, Notes: []string{cmp.Or(p.note, "prices are illustrations")},
		},
		Mixes: []row.Mix{{Mix: "brief", Bucket: 1, Weight: 0.9}, {Mix: "brief", Bucket: 2, Weight: 0.06}, {Mix: "brief", Bucket: 3, Weight: 0.04}},
	}
	seen := map[string]bool{}
	for i, c := range p.cells {
		workload := cmp.Or(c.workload, "chat")
		d.Cells = append(d.Cells, row.Cell{
			Cell: c.name(), Position: int64(i), Model: "m", Precision: "bf16", Serving: c.serving, Hardware: cmp.Or(p.hardware, "gpu"), Workload: workload,
			Baseline: !seen[workload], Repo: "example/m", Revision: "v1", Engine: "vllm", Scenario: "concurrent", EverydayLoad: 4,
			SLO: fmt.Sprintf("p95 e2e ≤ %dms", limit), Percentile: 95, MaxFailureRate: 0.01, E2ELimitNS: limit * 1e6,
			Cards: 1, Currency: "USD", PriceBasis: "list", PerHour: new(c.perHour), MeasuredAs: c.measuredAs,
		})
		if seen[workload] {
			continue
		}
		seen[workload] = true
		d.Workloads = append(d.Workloads, row.Workload{Workload: workload, Content: "content", Rows: 4})
		if c.thorough {
			d.Evals = append(d.Evals, row.Eval{Workload: workload, Eval: "sums", Scorer: "number", Floor: new(0.5)})
		}
	}
	d.WorkloadRows = func(use func(*row.WorkloadRow) error) (err error) {
		for _, w := range d.Workloads {
			for k := range int32(4) {
				err = cmp.Or(err, use(&row.WorkloadRow{Workload: w.Workload, InputTokens: 100 << k, OutputTokens: 8 * (k + 1), Weight: 1}))
			}
		}
		return err
	}
	return d
}

func (p pageRun) record(t testing.TB, store *Store) *Run {
	t.Helper()
	d := p.declaration()
	source := Source{Path: "e.cue", Role: "experiment", SHA256: strings.Repeat("0", 64), Stored: "source/files/e.cue"}
	w, err := store.create(Info{Experiment: d.Experiment.Experiment, Commit: p.commit, Sources: []Source{source}}, d,
		map[string][]byte{source.Stored: []byte("name: \"" + d.Experiment.Experiment + "\"\n")}, nil)
	pageCheck(t, err)
	var names []string
	for _, c := range p.cells {
		names = append(names, c.name())
	}
	records, err := w.Cells(names)
	pageCheck(t, err)
	for _, c := range p.cells {
		if c.measuredAs == "" {
			c.measure(t, records[c.name()], d.Cells[0].SLO)
		}
	}
	if !p.unsealed {
		pageCheck(t, w.Seal(t.Context()))
	}
	w.Close()
	run, err := store.Open(w.Info.RunID)
	pageCheck(t, err)
	t.Cleanup(run.Close)
	return run
}

func (c pageCell) measure(t testing.TB, l record.CellRecord, slo string) {
	if c.failure != "" {
		pageCheck(t, l.AddEvent(row.Event{Kind: row.Error, Text: c.failure}))
		return
	}
	pageCheck(t, l.AddEvent(row.Event{Kind: row.Provisioned, Machine: "host"}))
	trial := func(stage, variant string, load float64, repeat int64) {
		c.trial(t, l, row.Trial{Stage: stage, Variant: variant, Load: load, Repeat: repeat, SLO: slo})
	}
	for _, load := range append([]float64{4, 16}, c.loads...) {
		trial("sweep", "", load, 0)
	}
	if c.thorough {
		trial("sweep", "", 32, 0)
		trial("sweep", "", 40, 0)
		for repeat := range int64(3) {
			trial("noise", "", 4, repeat)
			trial("confirm", "", 16, repeat)
		}
		trial("cold", "start", 1, 0)
		trial("quality", "", 16, 0)
	}
	pageCheck(t, l.AddEvent(row.Event{Kind: row.Finished}))
}

func (c pageCell) trial(t testing.TB, l record.CellRecord, trial row.Trial) {
	const requests = 40
	w, err := l.Begin(trial.Stage, trial.Load)
	pageCheck(t, err)
	longest := int64((c.baseMS + 10*trial.Load) * 1e6)
	var outputs []row.Output
	var scores []row.Score
	var samples []row.Sample
	// Repeats last 0, +1 and -1 % of the usual time, which leaves their pooled throughput as it is.
	trial.WindowEndNS = int64(requests * float64(longest) / trial.Load * []float64{1, 1.01, 0.99}[trial.Repeat])
	for i := range int64(requests) {
		end := longest * (1 + i%4) / 4
		r := row.Request{
			Phase: "measured", Request: i, Outcome: "ok", SentNS: new(int64(0)), FirstTokenNS: new(longest / 10), LastTokenNS: &end, EndNS: &end,
			InputTokens: new(int64(100)), OutputTokens: new(8 * (1 + i%4)), RequestedTokens: 8 * (1 + i%4), ChunkGapsUS: []int32{2000},
		}
		if trial.Load >= 40 && i%2 == 0 {
			r.Outcome = "rejected"
		}
		pageCheck(t, w.Add(&r))
		switch trial.Stage {
		case "quality":
			outputs = append(outputs, row.Output{Request: i, Eval: "sums", Item: i, Outcome: "ok", Output: "2"})
			scores = append(scores, row.Score{Request: i, Scorer: "number", Score: float64(min(1, i%10))})
		case "confirm":
			samples = append(samples, row.Sample{AtNS: trial.WindowEndNS * i / (requests - 1), Metric: "queue", Value: float64(i % 7)})
		}
	}
	trial.Status, trial.Scenario, trial.Machine, trial.LengthNS = row.Complete, "concurrent", "host", trial.WindowEndNS
	if trial.Stage == "cold" {
		trial.ReadyNS = int64(30 * time.Second)
	}
	trial, err = w.Finish(trial, outputs, samples)
	pageCheck(t, err)
	if scores != nil {
		pageCheck(t, l.Score(trial.Trial, scores))
	}
}

// twoCells has a baseline that takes 260 ms at 16 streams, and a cell that takes 200 ms at the same price.
func twoCells() pageRun {
	return pageRun{commit: strings.Repeat("a", 40), cells: []pageCell{
		{serving: "before", baseMS: 100, perHour: 3.6, thorough: true}, {serving: "after", baseMS: 40, perHour: 3.6, thorough: true},
	}}
}

func manyCells(n int) pageRun {
	var p pageRun
	for i := range n {
		p.cells = append(p.cells, pageCell{
			serving: fmt.Sprintf("batch%d-chunk%d-graphs", 8<<(i%5), 256*(1+i/5)), baseMS: float64(20 + (i*37+90)%300), perHour: 4 - float64(i%13)/5,
		})
	}
	return p
}

func written(t testing.TB, format string) func(*Report, error) string {
	return func(page *Report, err error) string {
		t.Helper()
		pageCheck(t, err)
		var out strings.Builder
		pageCheck(t, page.Write(&out, format))
		return out.String()
	}
}

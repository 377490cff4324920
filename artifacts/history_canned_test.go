package artifacts

import (
	"cmp"
	"fmt"
	"math"
	"strings"
	"testing"

	"assay/internal/result"
	"assay/internal/row"
	"assay/internal/view"
)

// timedRun is a canned run whose cells have a noise repeat at 2 streams for each of their latencies. It confirms that load with
// the same latencies, so that a cell whose requests take 100 ms serves 72,000 an hour, at 0.05 for 1,000.
type timedRun struct {
	commit string
	ms     [][]float64
	// wrong is how many of the first cell's answers are, where the run has a quality stage.
	wrong  *int
	change func(*row.Declaration)
	// edits are made to each request at 2 streams.
	edits  []func(*row.Request)
	parent *Run
}

func timedCell(i int) string { return fmt.Sprintf("m/bf16/s%d/gpu/chat", i) }

func about(ms float64) []float64 { return []float64{ms * 1.01, ms * 0.99, ms} }

func (r timedRun) record(t testing.TB, store *Store) *Run {
	t.Helper()
	d := specimenDeclaration()
	first, names := d.Cells[0], []string{}
	d.Cells, d.Experiment.Dirty, d.Experiment.Repeats = nil, false, int64(len(r.ms[0]))
	for i := range r.ms {
		cell := first
		cell.Cell, cell.Serving, cell.Position, cell.Baseline = timedCell(i), fmt.Sprint("s", i), int64(i), i == 0
		d.Cells, names = append(d.Cells, cell), append(names, cell.Cell)
	}
	if r.wrong == nil {
		d.Evals, d.Items = nil, nil
	}
	if r.change != nil {
		r.change(d)
	}
	w, err := store.create(Info{Experiment: d.Experiment.Experiment, Commit: strings.Repeat(r.commit, 40)[:40*min(1, len(r.commit))]}, d, nil, r.parent)
	succeed(t, err)
	defer w.Close()
	records, err := w.Cells(names)
	succeed(t, err)
	for i, name := range names {
		if r.parent != nil {
			break
		}
		cell := records[name]
		succeed(t, cell.AddEvent(row.Event{Kind: row.Provisioned, Machine: "machine"}))
		specimenTrial(t, cell, row.Trial{Stage: "sweep", Load: 2}, int64(r.ms[i][0]*1e6), r.edits...)
		specimenTrial(t, cell, row.Trial{Stage: "sweep", Load: 3}, 1000e6)
		for k, ms := range r.ms[i] {
			for _, stage := range []string{"noise", "confirm"} {
				specimenTrial(t, cell, row.Trial{Stage: stage, Load: 2, Repeat: int64(k + 1)}, int64(math.Round(ms*1e6)), r.edits...)
			}
		}
		if r.wrong != nil {
			trial, err := cell.Begin("quality", 2)
			succeed(t, err)
			var outputs []row.Output
			var scores []row.Score
			for item := range int64(specimenItems) {
				succeed(t, trial.Add(&row.Request{Phase: "measured", Request: item, Outcome: "ok", SentNS: new(int64(0)), EndNS: new(int64(1e8))}))
				outputs = append(outputs, row.Output{Request: item, Eval: "sums", Item: item, Outcome: "ok"})
				scores = append(scores, row.Score{Request: item, Scorer: "exact", ScorerVersion: d.Evals[0].ScorerVersion, Score: float64(min(1, max(0, item+1-int64(*r.wrong))))})
			}
			done, err := trial.Finish(row.Trial{Stage: "quality", Load: 2, Status: row.Complete, Scenario: "concurrent", Machine: "machine", WindowEndNS: 1e9, LengthNS: 1e9}, outputs, nil)
			succeed(t, cmp.Or(err, cell.Score(done.Trial, scores)))
		}
		succeed(t, cell.AddEvent(row.Event{Kind: row.Finished}))
	}
	succeed(t, w.Seal(t.Context()))
	run, err := store.Open(w.Info.RunID)
	succeed(t, err)
	t.Cleanup(run.Close)
	return run
}

// historyRows are what a program is given.
func historyRows(t testing.TB, store *Store, metric result.Figure, cells ...string) []Record {
	t.Helper()
	of := result.HistoryOf{Metric: metric}
	if cells != nil {
		of.Cells = func([]string) ([]string, error) { return cells, nil }
	}
	h, err := store.History(t.Context(), of)
	succeed(t, cmp.Or(err, h.LeftOut))
	return (*Table)(view.HistoryRows(h)).Records()
}

// wantColumn takes a column's values with spaces between them. A number has four digits.
func wantColumn(t testing.TB, rows []Record, column, want string) {
	t.Helper()
	var got []string
	for _, r := range rows {
		switch value := r[column].(type) {
		case nil:
			got = append(got, "-")
		case float64:
			got = append(got, fmt.Sprintf("%.4g", value))
		default:
			got = append(got, fmt.Sprint(value))
		}
	}
	if strings.Join(got, " ") != want {
		t.Errorf("%s is %q, want %q", column, strings.Join(got, " "), want)
	}
}

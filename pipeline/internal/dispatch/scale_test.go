package dispatch

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"

	"assay/internal/record"
	"assay/internal/rig"
	"assay/internal/row"
	"assay/internal/spec"
	"assay/pipeline/internal/planner"
)

// countingStore stands for the SQL with arithmetic, and counts the records that it is asked to read.
type countingStore struct {
	record.Writer
	records []*countedRecord
	reads   int
}

// countedRecord has spent a second on each trial.
type countedRecord struct {
	record.CellRecord
	store  *countingStore
	name   string
	cost   int
	trials []row.Trial
	events []row.Event
}

func (r *countedRecord) Trials() []row.Trial { return r.trials }
func (r *countedRecord) Events() []row.Event { return r.events }

func (r *countedRecord) finish() {
	r.trials, r.events = append(r.trials, row.Trial{Stage: "confirm"}), append(r.events, row.Event{Kind: row.Finished})
}

func (r *countedRecord) Only(_ func(row.Trial) bool, others ...record.CellRecord) row.Query {
	read := []*countedRecord{r}
	for _, other := range others {
		read = append(read, other.(*countedRecord))
	}
	return func(_ context.Context, sql string) (*row.Table, error) { return r.store.answer(sql, read), nil }
}

func (s *countingStore) Query(_ context.Context, sql string) (*row.Table, error) {
	return s.answer(sql, s.records), nil
}

func (s *countingStore) answer(sql string, read []*countedRecord) *row.Table {
	s.reads += len(read)
	if strings.Contains(sql, "entrants") {
		cheapest := slices.MinFunc(read, func(a, b *countedRecord) int { return a.cost - b.cost })
		return &row.Table{Columns: []string{"text"}, Rows: [][]any{{cheapest.name}}}
	}
	seconds, t := map[*countedRecord]float64{}, &row.Table{Columns: []string{"cell", "held_s", "money", "per_hour", "currency"}}
	for _, r := range read {
		seconds[r] = float64(len(r.trials))
	}
	for _, r := range s.records {
		t.Rows = append(t.Rows, []any{r.name, seconds[r], nil, nil, nil})
	}
	return t
}

// countedRun has cells whose costs are 0 to n - 1 in a scrambled order. The first is the baseline, and the dearest.
func countedRun(t testing.TB, n int) (*Run, *countingStore) {
	store := &countingStore{}
	r := &Run{Experiment: &spec.Experiment{Baseline: map[string]string{"serving": "s0"}}, Stages: []string{"sweep"}, Writer: store, Planner: planner.InBlocks{}}
	for i := range n {
		c := &spec.Cell{Name: fmt.Sprint("s", i)}
		c.Serving.Name = c.Name
		store.records = append(store.records, &countedRecord{store: store, name: c.Name, cost: (n - 1 + 37*i) % n})
		r.Experiment.Cells, r.Benches = append(r.Experiment.Cells, c), append(r.Benches, &rig.Bench{Cell: c, Record: store.records[i]})
	}
	if _, err := r.assign(); err != nil {
		t.Fatal(err)
	}
	return r, store
}

func TestEachRivalIsReadAboutOnce(t *testing.T) {
	const n = 400
	r, store := countedRun(t, n)
	cheapest := store.records[0]
	for i, c := range r.cells[1:] {
		if store.records[i].finish(); store.records[i].cost < cheapest.cost {
			cheapest = store.records[i]
		}
		if i < manyCells {
			continue
		}
		rivals, err := c.Rivals(t.Context())
		if want := []record.CellRecord{store.records[0], cheapest}; err != nil || !slices.Equal(rivals, want) {
			t.Fatalf("after %d cells there are %d rivals, and not the baseline and %s (%v)", i+1, len(rivals), cheapest.name, err)
		}
	}
	// Each new cell is read beside the baseline and the cheapest.
	if store.reads > 3*n {
		t.Errorf("%d records were read for %d cells", store.reads, n)
	}
	cheapest.events = append(cheapest.events, row.Event{Kind: row.Error})
	if rivals, _ := r.cells[n-1].Rivals(t.Context()); len(rivals) != 2 || rivals[1].(*countedRecord).cost != 1 {
		t.Errorf("the cheapest has failed, and the next does not take its place among %d rivals", len(rivals))
	}
}

func TestTheBudgetReadsOnlyWhatHasChanged(t *testing.T) {
	const n = 400
	r, store := countedRun(t, n)
	l := ledger{run: r}
	for i := range 2 * n {
		store.records[i%n].finish()
		cells, err := l.read(t.Context())
		seconds := 0.0
		for _, c := range cells {
			seconds += c.Seconds
		}
		if err != nil || seconds != float64(i+1) {
			t.Fatalf("%d trials took %v s (%v)", i+1, seconds, err)
		}
	}
	if want := n + 2*n - 1; store.reads != want {
		t.Errorf("%d records were read, and not all once and then one for each trial, which is %d", store.reads, want)
	}
}

// BenchmarkScaleStep is what the loop does between two steps, when every cell is in its rounds.
func BenchmarkScaleStep(b *testing.B) {
	for _, n := range []int{1000, 10_000} {
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			r, _ := countedRun(b, n)
			for _, c := range r.cells {
				c.progress.Status = planner.Waiting
			}
			for b.Loop() {
				r.nextSteps()
			}
		})
	}
}

func TestACellThatWasTriedAgainIsStillFinished(t *testing.T) {
	r := &countedRecord{}
	r.finish()
	r.events = append(r.events, row.Event{Kind: row.Released}, row.Event{Kind: row.Checked})
	if !hasFinished(r) {
		t.Error("a check unfinished the cell")
	}
	if r.events = append(r.events, row.Event{Kind: row.Provisioned}, row.Event{Kind: row.Released}); hasFinished(r) {
		t.Error("a cell that was launched again counts as finished")
	}
}

package pipeline

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"assay/artifacts"
	"assay/internal/result"
	"assay/internal/row"
)

// loser refuses half its requests once it is provisioned again, until it is mended.
// On a busy machine, a recheck of an honest server could overturn its bound.
type loser struct {
	fakeServer
	revisited, mended atomic.Bool
}

func newLoser() *loser {
	s := &loser{}
	s.onRequest = func(n int64, w http.ResponseWriter, _ *http.Request) bool {
		refused := n%2 == 0 && s.revisited.Load() && !s.mended.Load()
		if refused {
			w.WriteHeader(http.StatusTooManyRequests)
		}
		return refused
	}
	return s
}

func (s *loser) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.URL.Path == "/info" && s.requests.Load() > 0 {
		s.revisited.Store(true)
	}
	s.fakeServer.ServeHTTP(w, r)
}

// raceOf has a cell for each price, with a server of its own, so far apart in price that no noise in the timing matters.
func (l lab) raceOf(servers ...http.Handler) (experiment func(prices ...string) string) {
	text := `
stages: {sweep: race: true, noise: {repeats: 3, prompts: 0, spacing: "1ms"}, cold: {starts: 1, idle: "1ms"}}
cells: [_]: C={skip: C.serving.name != C.hardware.name}
`
	for i, s := range servers {
		server := httptest.NewServer(s)
		l.Cleanup(server.Close)
		text += attachedTo(string(rune('h'+i)), server.URL)
	}
	return func(prices ...string) string {
		priced := text
		for i, price := range prices {
			priced += fmt.Sprintf("matrix: hardware: %c: price: perHour: %s\n", 'h'+i, price)
		}
		return priced
	}
}

const standings = "select serving, chosen, dropped, reopened from decision join cells using (cell) order by all"

func TestARaceSpendsTheStagesOnItsFinalistAndANewPriceReopensIt(t *testing.T) {
	t.Parallel()
	l := newLab(t)
	h := newLoser()
	priced, search := l.raceOf(h, &fakeServer{}, newLoser()), "_search: true\n"
	first := l.run(priced("1e8", "1", "1e16")+search, Options{})
	l.want(first, standings, "h false true false; i true false false; j false true false")
	l.want(first, "select distinct serving from trials join cells using (cell) where stage in ('cold', 'warm', 'noise', 'confirm')", "i")
	l.want(first, "select count(*) filter (rechecks is not null), any_value(beaten_by) from eliminations", "1 m/bf16/i/i/w")
	l.auditSays(first.Dir(), true, "ok race: 2 cells dropped", "ok search")
	if again := l.run(priced("1e8", "1", "1e16")+search, Options{Resume: true}); again.Info.RunID != first.Info.RunID {
		t.Error("a race that is over was resumed")
	}

	t.Run("a dropped cell's trials are taken out", func(t *testing.T) {
		f := l.forge(t, first)
		for _, table := range []string{"trials", "requests"} {
			f.rewrite("raw/"+table+"/*_j_j_*", "from t limit 0")
		}
		f.says(false, "the race is not over; due a search: m/bf16/j/j/w")
	})

	derived := l.opened(Derive(t.Context(), l.store, first, l.experiment(priced("1e-8", "1", "1e16")+search), Options{}))
	l.want(derived, "select serving, dropped, reopened from decision join cells using (cell) order by all", "h false true; i false false; j true false")
	l.auditSays(derived.Dir(), true, "warning search: the race is not over")
	h.mended.Store(true)
	resumed := l.run(priced("1e-8", "1", "1e16")+search, Options{Resume: true})
	l.want(resumed, standings, "h true false false; i false false false; j false true false")
	l.auditSays(resumed.Dir(), true, "ok race: 1 cell dropped")

	comparison := must(artifacts.Compare(artifacts.Side{Run: first}, artifacts.Side{Run: resumed}))
	defer comparison.Close()
	found := must(result.ReadComparison(t.Context(), func(ctx context.Context, sql string) (*row.Table, error) {
		table, err := comparison.Query(ctx, sql)
		return (*row.Table)(table), err
	}))
	if !found.SetAside {
		t.Error("a comparison does not say that cells were set aside")
	}
}

func TestARaceMeasuresAMachineApartFromItsPriceByTheToken(t *testing.T) {
	t.Parallel()
	l := newLab(t)
	text := strings.Replace(l.raceOf(&fakeServer{}, newLoser())("1", "1e16"), "C.serving.name != C.hardware.name", `C.serving.name != {h: "h", i: "i", rented: "h"}[C.hardware.name]`, 1)
	run := l.run(text+`matrix: hardware: rented: price: {perMillionInput: 1e30, perMillionOutput: 1e30}`, only("sweep"))
	l.want(run, "select hardware, chosen, dropped, measured_as is null from decision join cells using (cell) order by all", "h true false true; i false true true; rented false false true")
	l.auditSays(run.Dir(), true, "ok race: 1 cell dropped")
}

func TestACellUnderTheFloorDropsNoOther(t *testing.T) {
	t.Parallel()
	l := newLab(t)
	l.write("sums.csv", "question,answer\n"+strings.Repeat("3+4,7\n", 12))
	wrong := &fakeServer{onRequest: func(_ int64, w http.ResponseWriter, _ *http.Request) bool {
		w.Header().Set("Content-Type", "text/event-stream")
		fmt.Fprint(w, `data: {"choices": [{"delta": {"content": "8"}, "finish_reason": "length"}], "usage": {"prompt_tokens": 20, "completion_tokens": 4}}`+"\n\ndata: [DONE]\n\n")
		return true
	}}
	floor := `stages: quality: sums: {dataset: "sums.csv", scorer: "contains", floor: 0.5, maxOutput: 4}`
	run := l.run(l.raceOf(wrong, &fakeServer{}, newLoser())("1", "1e8", "1e16")+floor, only("warm", "sweep", "quality"))
	l.want(run, standings, "h false false false; i true false false; j false true false")
	l.want(run, "select distinct stage, serving from trials join cells using (cell) where stage in ('quality', 'warm') order by all", "quality h; quality i; warm i")
	l.auditSays(run.Dir(), true, "ok race: 1 cell dropped")
}

func TestARaceWithNoLeaderGoesOnWhenQualityIsAskedFor(t *testing.T) {
	t.Parallel()
	l := newLab(t)
	l.write("sums.csv", "question,answer\n"+strings.Repeat("3+4,7\n", 12))
	text := l.raceOf(&fakeServer{})("1") + `stages: quality: sums: {dataset: "sums.csv", scorer: "contains", floor: 0.5, maxOutput: 4}`
	first := l.run(text, only("sweep"))
	l.want(first, standings, "h false false false")
	resumed := l.run(text, Options{Resume: true, Only: []string{"quality"}})
	l.want(resumed, standings, "h true false false")
	l.auditSays(resumed.Dir(), true, "ok race")
}

func TestARaceStepsBackFromAFirstLoadThatBreaksTheServer(t *testing.T) {
	t.Parallel()
	l := newLab(t)
	run := l.run(launched("s")+fmt.Sprintf(`
matrix: {serving: s: env: DIE_ONCE: %q, workload: w: sweep: [1, 2]}
stages: sweep: race: true`, filepath.Join(t.TempDir(), "died")), only("sweep"))
	l.want(run, "select load, status from trials order by trial", "2 interrupted; 1 complete; 2 complete")
	l.want(run, "select chosen, (select count(*) from caveats where text like '%broke at 2 streams%') from decision", "true 1")
	l.auditSays(run.Dir(), true, "ok race")
}

func TestARaceThatRunsOutOfBudgetNamesItsBestAndWhatItDidNotReach(t *testing.T) {
	t.Parallel()
	l := newLab(t)
	// The first cell is free, and any time at all on the second costs more than the budget.
	priced, o, log := l.raceOf(&fakeServer{}, newLoser(), newLoser())("0", "1e12", "1e16"), only("sweep"), &bytes.Buffer{}
	o.Progress = log
	cut, err := Run(t.Context(), l.store, l.experiment(priced+"budget: money: 1"), o)
	if l.opened(cut, nil); !errors.Is(err, ErrBudget) || !strings.Contains(log.String(), "the best so far is m/bf16/h/h/w") || !strings.Contains(log.String(), "not reached: i/i, j/j") {
		t.Fatalf("%v, after:\n%s", err, log)
	}
	run := l.run(priced, Options{Resume: true})
	l.want(run, standings, "h true false false; i false true false; j false true false")
	l.auditSays(run.Dir(), true, "ok race")
}

func TestARaceRunsAsJobsSideBySide(t *testing.T) {
	f := &fakeCluster{lab: newLab(t)}
	text := f.raceOf(newLoser(), &fakeServer{}, newLoser(), &fakeServer{})("1e8", "1", "1e16", "1e24")
	run := f.run(text+`matrix: hardware: [_]: slurm: {}
baseline: {serving: "k", hardware: "k"}`, Options{Only: []string{"warm", "sweep"}, Jobs: 2})
	f.want(run, standings, "h false true false; i true false false; j false true false; k false false false")
	f.want(run, "select distinct serving from trials join cells using (cell) where stage = 'warm' order by all", "i; k")
	if f.auditSays(run.Dir(), true, "ok race: 2 cells dropped"); f.mostAlive != 2 {
		t.Errorf("at most %d jobs were out, want 2", f.mostAlive)
	}
}

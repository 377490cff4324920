package pipeline

import (
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	"assay/artifacts"
)

func TestARunThatMeasuredNothingDoesNotStandForItsCommit(t *testing.T) {
	l, down := newLab(t), atomic.Bool{}
	server := &fakeServer{}
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if down.Load() {
			http.Error(w, "gone", http.StatusUnauthorized)
		} else {
			server.ServeHTTP(w, r)
		}
	}))
	defer front.Close()
	e := l.experiment(attachedTo("a", front.URL))
	l.git(".", "init", "-q")
	l.git(".", "add", ".")
	l.git(".", "commit", "-qm", "Add the experiment")
	good := l.opened(Run(t.Context(), l.store, e, only("warm")))
	down.Store(true)
	l.want(l.opened(Run(t.Context(), l.store, e, only("warm"))), "select status from runs", "partial")
	if got := l.opened(l.store.Open(good.Info.Commit)); got.Info.RunID != good.Info.RunID {
		t.Errorf("the commit's run is %s, want %s", got.Info.RunID, good.Info.RunID)
	}
}

func TestARunDeclaresWhatItLeftOut(t *testing.T) {
	l, server := newLab(t), &fakeServer{}
	l.write("q.csv", "question,answer\nfirst,7\n")
	url := server.start(t)
	extra := attachedTo("today", url+"/a") + attachedTo("rival", url) + attachedTo("unborn", url+"/b") + `
baseline: serving: "today"
cells: [_]: C={skip: C.serving.name == "unborn"}
stages: quality: q: {dataset: "q.csv", floor: 0.5}
`
	const (
		cells    = "--cells left out 1 of 3 cells, which was not measured: today (the baseline)"
		skip     = "`skip` left out 1 of 3 cells, which was not measured: unborn"
		unscored = "the quality stage was not run, so there is no score on q"
	)
	check := func(run *artifacts.Run, caveats string) {
		t.Helper()
		l.want(run, "select serving, baseline, coalesce(left_out, 'run') from matrix order by serving", "rival false run; today true cells; unborn false skip")
		l.want(run, "select serving from cells", "rival")
		l.want(run, "select text from caveats where kind like '%left_out'", caveats)
	}
	first := l.run(extra, Options{Only: []string{"sweep"}, Cells: "rival"})
	check(first, cells+"; "+unscored+"; "+skip)
	check(l.opened(Derive(t.Context(), l.store, first, l.experiment(extra+"matrix: hardware: h: price: perHour: 9"), Options{})), cells+"; "+unscored+"; "+skip)
	extended := l.run(extra, Options{Only: []string{"quality"}, ResumeRun: first.Info.RunID})
	check(extended, cells+"; "+skip)
	check(l.opened(Rerun(t.Context(), l.store, first, Options{})), cells+"; "+unscored+"; "+skip)
}

func TestTheBaselinesModelIsClosedThoughTheBaselineIsLeftOut(t *testing.T) {
	l, one, other := newLab(t), &fakeServer{}, &fakeServer{}
	urls := map[string]string{"m": one.start(t), "n": other.start(t)}
	run := l.run(`
matrix: model: n: {repo: "example/n", revision: "v1"}
matrix: serving: today: url: "`+urls["m"]+`/today"
matrix: serving: rivalM: url: "`+urls["m"]+`"
matrix: serving: rivalN: url: "`+urls["n"]+`"
cells: [_]: C={skip: (C.model.name == "n") != (C.serving.name == "rivalN")}
baseline: {model: "m", serving: "today"}
`, Options{Only: []string{"warm"}, Cells: "rival?"})
	l.want(run, "select model, division from cells order by model", "m closed; n open")
}

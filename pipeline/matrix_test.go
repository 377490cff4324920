package pipeline

import (
	"testing"

	"assay/artifacts"
)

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

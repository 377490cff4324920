package pipeline

import (
	"net/http"
	"strings"
	"testing"
)

// collapsing refuses the four requests of its second trial, so that one stream passes and two fail.
func collapsing() *fakeServer {
	return &fakeServer{onRequest: func(n int64, w http.ResponseWriter, _ *http.Request) bool {
		refused := n > 4 && n <= 8
		if refused {
			w.WriteHeader(http.StatusTooManyRequests)
		}
		return refused
	}}
}

// twoCells has two cells whose prices are so far apart that no noise in the timing matters.
func (l lab) twoCells() (experiment func(first, second string) string) {
	servers := attachedTo("a", collapsing().start(l.T)) + attachedTo("b", collapsing().start(l.T))
	return func(first, second string) string {
		return servers + strings.NewReplacer("FIRST", first, "SECOND", second).Replace(`
matrix: hardware: h: price: perHour: FIRST
matrix: hardware: i: price: perHour: SECOND
cells: [N=_]: skip: N !~ "/a/h/|/b/i/"
_search: true
stages: noise: repeats: 3
`)
	}
}

const confirmedCells = "select list(distinct split_part(cell, '/', 3) order by split_part(cell, '/', 3)) from trials where stage = 'confirm'"

func TestABeatenCellIsConfirmedOnlyOncePricesLetItWin(t *testing.T) {
	t.Parallel()
	l := newLab(t)
	priced := l.twoCells()
	first := l.run(priced("1", "1e15"), only("sweep"))
	l.want(first, confirmedCells, "[a]")
	l.want(first, "select beaten, reason from decision where not chosen", "true not confirmed: its best possible cost is already beaten")

	derived := l.opened(Derive(t.Context(), l.store, first, l.experiment(priced("1e15", "1")), Options{}))
	l.want(derived, "select cell, confirmed from decision where chosen", "m/bf16/b/i/w false")
	resumed := l.run(priced("1e15", "1"), Options{Resume: true})
	l.want(resumed, "select cell, confirmed, reason from decision where chosen", "m/bf16/b/i/w true <nil>")
	l.want(resumed, "select count(*) from trials where stage = 'sweep'", "4")
}

func TestEveryCellIsConfirmedWithoutShortcuts(t *testing.T) {
	t.Parallel()
	l := newLab(t)
	l.want(l.run(l.twoCells()("1", "1e15")+"stages: sweep: shortcuts: false", only("sweep")), confirmedCells, "[a b]")
}

func TestWorkloadsShareALaunch(t *testing.T) {
	l := newLab(t)
	three := launched("s") + `
matrix: workload: x: {synthetic: {input: 10, output: 2}, load: 1}
matrix: workload: y: {synthetic: {input: 10, output: 2}, load: 1}
cells: "m/bf16/s/h/y": flags: "--other": true
`
	// Each launch has a port of its own, and so a command line of its own.
	const launches = `select count(distinct observed) filter (fact = 'command'), string_agg(cell || ' ' || observed) filter (fact = 'launched_for'),
		(select sum(valid_requests)::int from points) from facts`
	l.want(l.run(three, only("warm")), launches, "2 m/bf16/s/h/x m/bf16/s/h/w 12")
	l.want(l.run(three+"stages: sweep: shortcuts: false", only("warm")), launches, "3 <nil> 12")
	// A server that has failed a request is not passed on.
	t.Setenv("STUMBLE", "1")
	l.want(l.run(three, only("warm")), launches, "3 <nil> 9")
}

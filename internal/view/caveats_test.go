package view

import (
	"fmt"
	"testing"

	"assay/internal/result"
)

func TestACaveatIsSaidOnceWithTheCellsThatItSinglesOut(t *testing.T) {
	var cells []*result.Cell
	var caveats []result.Caveat
	for i := range 12 {
		c := priced(fmt.Sprint("s", i), 1)
		cells = append(cells, c)
		for _, text := range []string{"of all", when(i < 10, "of many"), when(i < 2, "of two")} {
			if text != "" {
				caveats = append(caveats, result.Caveat{Cell: c.Name, Kind: "k", Text: text, Qualifies: "cost"})
			}
		}
	}
	run := runOf(cells...)
	run.Caveats = caveats
	wantLines(t, everyCaveat(Run{Run: run}).Items, "of all", "s0, s1, s2, s3 and 6 more: of many", "s0, s1: of two")
	wantLines(t, decisionCaveats(workloadsOf(Run{Run: run})[0])[0].Lines, "Of all", "s0, s1, s2, s3 and 6 more: of many", "s0, s1: of two")
}

func TestACaveatStandsByWhatItQualifies(t *testing.T) {
	winner, other := priced("a", 1, asChosen), priced("b", 2)
	run := runOf(winner, other)
	run.Caveats = []result.Caveat{
		{Kind: "simulated", Text: "in the banner", Qualifies: "all"},
		{Cell: winner.Name, Kind: "straddles", Text: "on the winner's score", Qualifies: "quality"},
		{Cell: other.Name, Kind: "lag", Text: "on another's latency", Qualifies: "latency"},
		{Cell: "m/bf16/a/gpu/batch", Kind: "overlap", Text: "on another workload", Qualifies: "cost"},
	}
	w, first := workloadsOf(Run{Run: run})[0], func(g CaveatGroup) string { return g.Lines[0] }
	wantLines(t, each(decisionCaveats(w), first), "a: on the winner's score")
	wantLines(t, each(caveatsOn(w, "latency"), first), "b: on another's latency")
}

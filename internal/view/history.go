package view

import (
	"cmp"
	"fmt"
	"slices"

	"assay/internal/lib/words"
	"assay/internal/result"
)

// OfHistory is the page of one cell's cost in many runs.
func OfHistory(h result.History) Page {
	standing := where(h.Runs, func(r result.PastRun) bool { return !h.PassedOver[r.ID] })
	standing, ofCommits := withoutCopies(standing), len(standing)
	latest, runs := standing[len(standing)-1], shortNames{}
	alike := where(standing, func(r result.PastRun) bool { return r.Terms == latest.Terms })
	t := &Table{Kind: "history"}
	for _, r := range slices.Backward(h.Runs) {
		runs[r.ID] = ShortID(r.ID)
		t.add(Row{Emphasis: pick(r.Eligible, "", RuledOut)},
			text("Commit", commitLabel(r)),
			text("Run", runs[r.ID]),
			text("Started", r.StartedAt.UTC().Format("2006-01-02 15:04")),
			number("Cost per 1,000 requests", RequestCost, r.PerRequest).between(r.PerRequestLow, r.PerRequestHigh),
			text("In", r.Currency),
			number("Price an hour", Plain, r.PricePerHour),
			number("Capacity", Setting, r.CapacityLoad),
			text("SLO", r.SLO),
			text("Note", joined("; ", when(r.Terms != latest.Terms, "not comparable with the latest"), when(r.Derived, "derived"),
				when(r.ReusedFrom != "", "reused from "+ShortID(r.ReusedFrom)),
				when(h.PassedOver[r.ID], "does not stand for its commit"), when(r.Method != latest.Method, fmt.Sprintf("method %d", r.Method)), r.Reason)))
	}
	caveats := runs.own(h.Caveats)
	b := abridged(t)
	b.Lead = when(latest.Simulated, simulatedPrefix) + trend(alike)
	b.Charts = nonEmpty(costOverTime(alike))
	b.Text = joined(" ", "A + marks uncommitted inputs. Retracted and unfinished runs are left out.",
		when(len(standing) < ofCommits, "A measurement that later runs reused is plotted once for each price."),
		when(ofCommits < len(h.Runs), "Only runs that stand for their commits are plotted, and no uncommitted what-if does."),
		when(len(alike) < len(standing), "A run with another workload, scenario, SLO, currency or utilization is not plotted, nor one whose method means another cost."),
		when(slices.ContainsFunc(alike, func(r result.PastRun) bool { return r.Method != latest.Method }),
			"The ranges of method 1 leave out what differs between launches."))
	b.Caveats = gather(caveats, runs, func(id string) bool { return id == latest.ID })
	return Page{
		Title: h.Cell, Byline: "Cost in " + words.Plural(len(h.Runs), "run"), Banners: banners("", onPlotted(caveats, alike)),
		Sections: []Section{{"Cost across commits", []Block{b}}},
	}
}

// withoutCopies leaves out the runs that repeat an earlier one's measurement at the same cost.
func withoutCopies(runs []result.PastRun) []result.PastRun {
	seen := map[string]bool{}
	return where(runs, func(r result.PastRun) bool {
		key := cmp.Or(r.ReusedFrom, r.ID) + r.Terms + sayCost(r.Cost)
		isCopy := seen[key]
		seen[key] = true
		return !isCopy
	})
}

// onPlotted makes the caveats of the plotted runs those of the whole page.
func onPlotted(caveats []result.Caveat, plotted []result.PastRun) []result.Caveat {
	var whole []result.Caveat
	for _, c := range caveats {
		if slices.ContainsFunc(plotted, func(r result.PastRun) bool { return r.ID == c.Cell }) {
			c.Cell = ""
			whole = append(whole, c)
		}
	}
	return whole
}

func commitLabel(r result.PastRun) string {
	if !isCommit(r.Commit) {
		return "no commit"
	}
	return r.Commit[:7] + when(r.Dirty, "+")
}

// trend holds the last of some runs against the first that has a cost.
func trend(runs []result.PastRun) string {
	latest := runs[len(runs)-1]
	if latest.PerRequest == nil {
		return "At " + commitLabel(latest) + " the cell has no cost (" + latest.Reason + ")."
	}
	text := "At " + commitLabel(latest) + " it costs " + sayCost(latest.Cost)
	if oldest := find(runs, func(r result.PastRun) bool { return r.PerRequest != nil }); oldest.ID != latest.ID {
		text += ", against " + RequestCost.withRange(oldest.PerRequest, oldest.PerRequestLow, oldest.PerRequestHigh) + " at " + commitLabel(oldest)
	}
	return text + "."
}

func costOverTime(runs []result.PastRun) Chart {
	const mostTicks = 5
	s, every := Series{Line: true}, (len(runs)+mostTicks-1)/mostTicks
	axis := Axis{Label: "commit, in the order measured", Tight: true, Reach: []float64{-0.3, float64(len(runs)) - 0.7}}
	for i, r := range runs {
		mark := Mark{X: float64(i), Hollow: !r.Eligible, Tip: lines(commitLabel(r)+", run "+ShortID(r.ID), sayCost(r.Cost), r.Reason)}
		mark.Y, mark.Range = plottedCost(r.Cost)
		s.Marks = append(s.Marks, mark)
		if (len(runs)-1-i)%every == 0 {
			axis.Ticks = append(axis.Ticks, Tick{mark.X, commitLabel(r)})
		}
	}
	return Chart{
		Kind: "history", Title: "Cost at the SLO, with its range",
		Note: "Two costs differ only where their ranges do not overlap. A gap is a run with no cost.",
		X:    axis, Y: Axis{Label: runs[0].Currency + " per 1,000 requests"}, Series: []Series{s},
	}
}

package view

import (
	"cmp"
	"slices"

	"assay/internal/result"
)

// frontierOfLoads has a mark for each load of the cells that are shown, and the frontier of all the cells.
func frontierOfLoads(w *workload, x *result.Explorable, oneOfSeveral bool) Chart {
	metric := w.terms.limited()[0]
	chart := Chart{
		Kind: "frontier-of-loads", Title: "Cost against latency, at every measured load" + when(oneOfSeveral, " of workload "+w.Name),
		Note: "The frontier joins the loads that no other beats on both, of those that miss nothing but this limit. " + hollowIsOut,
		X:    timeAxis(w.terms.atSLO(metric)), Y: Axis{Label: w.currency + " per 1,000 requests", Log: true}, Rules: []Rule{w.terms.limitRule(metric)},
	}
	chart.X.Tight, chart.Rules[0].Vertical = true, true
	var candidates []Mark
	for _, c := range w.field.Cells {
		for _, p := range x.Cells[c.Name].Evidence.Points {
			if isUsable(x, c, p) && missesOnly(w.terms, p, metric) {
				candidates = append(candidates, placeLoad(p, metric))
			}
		}
	}
	for _, c := range w.featuredFirst() {
		s := w.series(c)
		for _, p := range x.Cells[c.Name].Evidence.Points {
			if mark := placeLoad(p, metric); p.Stage != "recheck" && chart.Shows(mark) {
				mark.Hollow = p.Verdict != "pass" || !isUsable(x, c, p)
				mark.Tip = lines(w.names[c.Name]+" at "+w.terms.sayLoad(p.Load)+" ("+p.Stage+")", perThousand(p.Cost, w.currency),
					w.terms.atSLO(metric)+" "+Milliseconds.Format(mark.X), around("verdict: ", spaced(p.Verdict), ""))
				s.Marks = append(s.Marks, mark)
			}
		}
		chart.Series = append(chart.Series, s)
	}
	if edge := unbeaten(where(candidates, chart.Shows)); len(edge) > 1 {
		chart.Series = slices.Insert(chart.Series, len(w.featured), Series{Name: "frontier", Style: 5, Line: true, Dashed: true, Bare: true, Marks: edge})
	}
	return chart
}

const hollowIsOut = "A hollow mark did not pass, or its cell misses another requirement."

func placeLoad(p result.ExplorablePoint, metric result.Metric) Mark {
	return Mark{X: orNaN(p.LatencyMS[metric]), Y: 1000 * orNaN(p.Cost)}
}

// isUsable reports whether some limits would let a load be deployed.
func isUsable(x *result.Explorable, c *result.Cell, p result.ExplorablePoint) bool {
	return x.Cells[c.Name].Evidence.Faults == "" && p.Stage != "recheck" && p.Verdict != "failed" && p.Verdict != "too_few" &&
		p.Backlog != nil && !*p.Backlog && (x.Rules.RequiredMemory == nil || orNaN(p.Memory) >= *x.Rules.RequiredMemory)
}

// missesOnly reports whether a load is inside every limit but one.
func missesOnly(t terms, p result.ExplorablePoint, metric result.Metric) bool {
	return !slices.ContainsFunc(metrics, func(m result.Metric) bool {
		return m != metric && t.LimitMS(m) != nil && (p.LatencyMS[m] == nil || *p.LatencyMS[m] > *t.LimitMS(m))
	})
}

// unbeaten keeps the marks that no other is both left of and below, from the left.
func unbeaten(marks []Mark) (edge []Mark) {
	slices.SortFunc(marks, func(a, b Mark) int { return cmp.Or(cmp.Compare(a.X, b.X), cmp.Compare(a.Y, b.Y)) })
	for _, m := range marks {
		if edge == nil || m.Y < edge[len(edge)-1].Y {
			edge = append(edge, m)
		}
	}
	return edge
}

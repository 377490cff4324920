package report

import (
	"cmp"
	"slices"

	"assay/artifacts/internal/report/chart"
	"assay/internal/lib/words"
)

func (w *workload) cost() block {
	priced, money := having(w.cells, "cost_per_request"), w.currency()
	slices.SortStableFunc(priced, func(a, b Row) int { return cmp.Compare(a.number("cost_per_request"), b.number("cost_per_request")) })
	return block{
		Figures: drawn(w.costByCell(priced), w.frontier(priced)),
		Inner: []block{folded("Costs in other units", "costs", priced, w.cellColumn(),
			numbers(money+" an hour", words.Figure, "price_per_hour"),
			numbers(money+" per 1M output tokens", words.Figure, "cost_per_million_output_tokens"),
			numbers("as billed for a short job", words.Figure, "billed_per_million_without_startup"),
			numbers("with its start-up", words.Figure, "billed_per_million_with_startup"),
			numbers("Tokens per "+money, words.Figure, "output_tokens_per_unit_money"),
			numbers("Mean batch", words.Figure, "feasible_batch"),
			numbers("Replicas", count, "replicas"), numbers(money+" a month", words.Figure, "monthly_spend"))},
	}
}

func costTip(r Row) string {
	return r.say("cost_per_request", words.PerThousand) + " " + r.text("currency") + " per 1,000 requests" +
		around(" (", r.between("cost_per_request_low", "cost_per_request_high", words.PerThousand), ")")
}

func (w *workload) costMark(c Row) chart.Point {
	return chart.Point{
		Range: c.span("cost_per_request_low", "cost_per_request_high", 1000), Hollow: !c.is("eligible"),
		Tip: lines(w.nameOf(c), costTip(c), "at "+c.say("feasible_load", w.load), standing(c), c.text("reason")),
	}
}

func (w *workload) costByCell(priced []Row) figure {
	plot := &chart.Chart{X: chart.Axis{Label: w.currency() + " per 1,000 requests"}}
	for i, c := range priced {
		if i >= shownRows*2/3 && len(priced) > shownRows && !w.isFeatured(c) {
			continue
		}
		mark := w.costMark(c)
		mark.X, mark.Y = 1000*c.number("cost_per_request"), float64(len(plot.Rows))
		plot.Rows = append(plot.Rows, w.nameOf(c))
		plot.Series = append(plot.Series, chart.Series{Style: w.series(c).Style, Points: []chart.Point{mark}})
		if c.is("baseline") {
			plot.Rules = append(plot.Rules, chart.Rule{At: mark.X, Vertical: true, Label: "baseline"})
		}
	}
	return figure{"cost", "Cost by cell, with its range", joined(" ", pick(with(priced, "eligible", false) != nil, "A hollow mark is not eligible.", ""),
		pick(len(plot.Rows) < len(priced), "Shows "+count(float64(len(plot.Rows)))+" of "+words.Plural(len(priced), "cell")+" with a cost.", ""),
		pick(len(priced) < len(w.cells), "Left out for want of a capacity or a price: "+words.Plural(len(w.cells)-len(priced), "cell")+".", "")), plot}
}

// frontier takes the cells cheapest first.
func (w *workload) frontier(priced []Row) figure {
	metric := w.limited()[0]
	plot := &chart.Chart{
		X:     timeAxis(w.atSLO(metric) + " at capacity"),
		Y:     chart.Axis{Label: w.currency() + " per 1,000 requests", Log: true},
		Rules: []chart.Rule{{At: w.limit(metric), Vertical: true, Label: "SLO " + words.Millis(w.limit(metric)), Good: -1}},
	}
	plot.X.Tight = true
	marks := map[string]chart.Point{}
	edge := chart.Series{Style: 5, Line: true, Dashed: true, Bare: true}
	for _, c := range priced {
		at := first(atPoint(with(w.points, "cell", c["cell"]), c["capacity_stage"], c["feasible_load"]))
		mark := w.costMark(c)
		mark.X, mark.Y = at.number(metric+"_at_slo_ms"), 1000*c.number("cost_per_request")
		mark.Tip = lines(mark.Tip, around(w.atSLO(metric)+" ", at.say(metric+"_at_slo_ms", words.Millis), ""))
		if !w.isFeatured(c) {
			mark.Range = nil
		}
		marks[c.text("cell")] = mark
		if n := len(edge.Points); c.is("eligible") && mark.X > 0 && (n == 0 || mark.X < edge.Points[n-1].X) {
			edge.Points = append(edge.Points, chart.Point{X: mark.X, Y: mark.Y})
		}
	}
	for _, c := range w.featuredFirst() {
		if mark, ok := marks[c.text("cell")]; ok {
			s := w.series(c)
			s.Points = []chart.Point{mark}
			plot.Series = append(plot.Series, s)
		}
	}
	if len(edge.Points) > 1 {
		edge.Name = "frontier"
		plot.Series = slices.Insert(plot.Series, min(len(w.featured), len(plot.Series)), edge)
	}
	return figure{"frontier", "Cost against latency", pick(len(edge.Points) > 1,
		"The frontier joins the eligible cells that no other beats on both cost and latency.", "Lower and further left is better."), plot}
}

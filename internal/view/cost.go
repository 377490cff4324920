package view

import (
	"slices"

	"assay/internal/lib/words"
	"assay/internal/result"
)

func hasCost(c *result.Cell) bool { return c.PerRequest != nil }

func perThousand(cost *float64, currency string) string {
	return RequestCost.say(cost) + " " + currency + " per 1,000 requests"
}

// perPlay follows a cost of requests with that of a whole session, if the workload has any.
func perPlay(c *result.Cell, cost result.Added[*float64]) string {
	return around(" (", Plain.say(cost.Value), " "+c.Currency+" a "+terms{c.Terms}.play()+")")
}

func sayCost(c result.Cost) string {
	return perThousand(c.PerRequest, c.Currency) + around(" (", RequestCost.between(c.PerRequestLow, c.PerRequestHigh), ")")
}

// plottedCost is that of 1,000 requests.
func plottedCost(c result.Cost) (cost float64, ends []float64) {
	return 1000 * orNaN(c.PerRequest), []float64{1000 * orNaN(c.PerRequestLow), 1000 * orNaN(c.PerRequestHigh)}
}

func costEvidence(w *workload) Block {
	priced, money := cheapestFirst(where(w.Cells, hasCost)), w.currency
	t := &Table{Kind: "costs"}
	// A demand is met by copies of a whole cell, which may have replicas of its own.
	copies := pick(w.hasDeployments(), "copies", "replicas")
	for _, c := range priced {
		w.addRankedRow(t, c,
			number(money+" an hour", Plain, c.PricePerHour),
			number("Requests an hour", Plain, c.RequestsPerHour).inBrief("req/h"),
			number(money+" per 1M output tokens", Plain, c.PerMillionTokens).inBrief("per 1M tok"),
			number(money+" per 1M input tokens", Plain, c.PerMillionInput.Value).inBrief("per 1M input tok"),
			number("as billed for a short job", Plain, c.Billed).inBrief("billed"),
			number("with its start-up", Plain, c.BilledWithStartup).inBrief("with start-up"),
			number("Tokens per "+money, Plain, c.TokensPerUnitOfMoney),
			number("Mean batch", Plain, c.MeanBatch),
			count(capital(copies), c.Replicas).inBrief(copies),
			number(money+" a month", Plain, c.MonthlySpend).inBrief("a month"))
	}
	return Block{
		Charts: nonEmpty(costByCell(w, priced), frontier(w, priced)),
		Inner:  []Block{folded("Costs in other units", t).inBrief("Cost at capacity, in " + money)},
	}
}

// costMark has the cost on its Y.
func costMark(w *workload, c *result.Cell) Mark {
	m := Mark{Hollow: !c.Eligible, Tip: lines(w.names[c.Name], sayCost(c.Cost), "at "+w.terms.sayLoad(shownLoad(c.CostedLoad())), standing(c.Standing), c.Reason)}
	m.Y, m.Range = plottedCost(c.Cost)
	return m
}

func costByCell(w *workload, priced []*result.Cell) Chart {
	chart := Chart{Kind: "cost", Title: "Cost by cell, with its range", X: Axis{Label: w.currency + " per 1,000 requests"}}
	for i, c := range priced {
		if !survivesAbridging(i, len(priced)) && !w.isFeatured(c.Name) {
			continue
		}
		mark := costMark(w, c)
		mark.X, mark.Y = mark.Y, float64(len(chart.Rows))
		chart.Rows = append(chart.Rows, w.names[c.Name])
		chart.Series = append(chart.Series, Series{Style: w.series(c).Style, Marks: []Mark{mark}})
		if c.Baseline {
			chart.Rules = append(chart.Rules, Rule{At: mark.X, Vertical: true, Label: "baseline"})
		}
	}
	chart.Note = joined(" ",
		when(len(where(priced, isEligible)) < len(priced), "A hollow mark is not eligible."),
		when(len(chart.Rows) < len(priced), "Shows "+words.Count(int64(len(chart.Rows)))+" of "+words.Plural(len(priced), w.noun())+" with a cost."),
		when(len(priced) < len(w.Cells), "Left out for want of a capacity or a price: "+words.Plural(len(w.Cells)-len(priced), w.noun())+"."))
	return chart
}

// frontier takes the cells cheapest first.
func frontier(w *workload, priced []*result.Cell) Chart {
	metric := w.terms.limited()[0]
	chart := Chart{
		Kind: "frontier", Title: "Cost against latency", Note: "Lower and further left is better.",
		X: timeAxis(w.terms.atSLO(metric) + " at capacity"), Y: Axis{Label: w.currency + " per 1,000 requests", Log: true},
		Rules: []Rule{w.terms.limitRule(metric)},
	}
	chart.X.Tight, chart.Rules[0].Vertical = true, true
	marks := map[string]Mark{}
	edge := Series{Name: "frontier", Style: 5, Line: true, Dashed: true, Bare: true}
	for _, c := range priced {
		var latency *float64
		if p := pointAt(c, result.StageLoad{Stage: c.CapacityStage, Load: c.CapacityLoad}); p != nil {
			latency = p.Latency(metric).AtSLO
		}
		mark := costMark(w, c)
		mark.X, mark.Tip = orNaN(latency), lines(mark.Tip, around(w.terms.atSLO(metric)+" ", Milliseconds.say(latency), ""))
		if !w.isFeatured(c.Name) {
			mark.Range = nil
		}
		marks[c.Name] = mark
		if n := len(edge.Marks); c.Eligible && mark.X > 0 && (n == 0 || mark.X < edge.Marks[n-1].X) {
			edge.Marks = append(edge.Marks, Mark{X: mark.X, Y: mark.Y})
		}
	}
	for _, c := range where(w.featuredFirst(), hasCost) {
		s := w.series(c)
		s.Marks = []Mark{marks[c.Name]}
		chart.Series = append(chart.Series, s)
	}
	if len(edge.Marks) > 1 {
		chart.Series = slices.Insert(chart.Series, min(len(w.featured), len(chart.Series)), edge)
		chart.Note = "The frontier joins the eligible " + w.noun() + "s that no other beats on both cost and latency."
	}
	return chart
}

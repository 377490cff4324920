package view

import (
	"slices"

	"assay/internal/result"
)

func latencyEvidence(w *workload) Block {
	t := &Table{Kind: "latency"}
	for _, c := range w.Cells {
		if p := pointAt(c, w.Everyday); p != nil {
			w.addRow(t, c, slices.Concat([]field{text("At", w.terms.sayLoad(p.Load)), count("Requests", &p.Requests)}, latencies(w.terms, p))...)
		}
	}
	b := abridged(t)
	b.Charts = nonEmpty(each(metrics, func(m result.Metric) Chart { return percentileChart(w, m) })...)
	b.Inner = append(b.Inner, everyPoint(w))
	b.Caveats = caveatsOn(w, "latency")
	return b
}

// latencies has the stall only where the SLO limits it. Failures are beside them, since they count at the SLO's percentile.
func latencies(t terms, p *result.Point) []field {
	var fields []field
	for _, m := range []result.Metric{result.TTFT, result.TPOT, result.E2E, result.Stall} {
		if m != result.Stall || t.LimitMS(m) != nil {
			fields = append(fields,
				number(metricWords[m].name+" p50", Milliseconds, p.Latency(m).P50),
				number(t.markedAtSLO(m), Milliseconds, p.Latency(m).AtSLO).inBrief(metricWords[m].key+" "+t.percentile()))
		}
	}
	return append(fields, text("Failures", sayFailures(p.Failures)).inBrief("failures"))
}

// everyPoint has, in brief, each cell's points under the landmarks of its curve.
func everyPoint(w *workload) Block {
	t := &Table{Kind: "points"}
	for _, c := range w.Cells {
		name := w.names[c.Name]
		row := Row{group: joined(": ", name, sayCurve(c.Curve))}
		for i := range c.Points {
			p := &c.Points[i]
			t.add(row, append([]field{
				text("Cell", name),
				text("Stage", p.Stage).inBrief("stage"),
				number("Load", Setting, p.Load).inBrief("load"),
				text("Verdict", spaced(p.Verdict)).inBrief("verdict"),
				count("Requests", &p.Requests).inBrief("requests"),
				number("Requests/s", Plain, p.RequestsPerS).inBrief("req/s"),
				number("Goodput/s", Plain, p.GoodputPerS),
				number(capital(w.terms.tokens()+"tokens/s"), Plain, w.terms.throughput(p)).inBrief(w.terms.tokens() + "tok/s"),
			}, latencies(w.terms, p)...)...)
		}
	}
	return folded("Every point, at every stage and load", t).inBrief("")
}

func percentileChart(w *workload, m result.Metric) Chart {
	ticks := []Tick{{0, "p50"}, {1, "p90"}, {2, "p95"}, {3, "p99"}}
	chart := Chart{
		Kind: "percentiles-" + metricWords[m].key, Title: metricWords[m].title + " at " + w.everydayLoad(), Note: w.onlyFeatured(),
		X: Axis{Label: "percentile of valid requests", Tight: true, Ticks: ticks, Reach: []float64{0, 3}},
		Y: timeAxis(metricWords[m].name), Rules: []Rule{w.terms.limitRule(m)},
	}
	for _, c := range w.featured {
		p := pointAt(c, w.Everyday)
		if p == nil {
			continue
		}
		s, spread := w.series(c), p.Latency(m)
		s.Line = true
		for i, ms := range []*float64{spread.P50, spread.P90, spread.P95, spread.P99} {
			if ms != nil {
				s.Marks = append(s.Marks, Mark{X: ticks[i].At, Y: *ms, Hollow: p.Verdict != "pass",
					Tip: lines(metricWords[m].name+" "+ticks[i].Label+" "+Milliseconds.say(ms), pointTip(w, c, p))})
			}
		}
		chart.Series = append(chart.Series, s)
	}
	return chart
}

// timing is one time that each cell may have.
type timing struct {
	name string
	of   func(*result.Cell) *float64
}

// timingStyles come from the far end, so that they are not mistaken for those of the first cells.
var timingStyles = []Style{5, 6, 4, 7, 3}

// timesByCell gives a chart a row for each featured cell, and a series for as many timings as there are styles.
func timesByCell(w *workload, chart Chart, timings ...timing) Chart {
	chart.Note = joined(" ", chart.Note, w.onlyFeatured())
	chart.Rows = each(w.featured, func(c *result.Cell) string { return w.names[c.Name] })
	timings = timings[:min(len(timings), len(timingStyles))]
	for k, t := range timings {
		s := Series{Name: when(len(timings) > 1, t.name), Style: timingStyles[k]}
		nudge := 0.2 * (float64(k) - float64(len(timings)-1)/2)
		for i, c := range w.featured {
			if ms := t.of(c); ms != nil {
				s.Marks = append(s.Marks, Mark{X: *ms, Y: float64(i) + nudge, Tip: lines(w.names[c.Name], t.name+": "+Milliseconds.say(ms))})
			}
		}
		chart.Series = append(chart.Series, s)
	}
	return chart
}

package report

import (
	"slices"

	"assay/artifacts/internal/report/chart"
	"assay/internal/lib/words"
)

var percentiles = []string{"p50", "p90", "p95", "p99"}

func (w *workload) latency() block {
	var times []column
	for _, metric := range metrics[:3] {
		times = append(times, numbers(metricNames[metric]+" p50", words.Millis, metric+"_p50_ms"), numbers(w.atSLO(metric), words.Millis, metric+"_at_slo_ms"))
	}
	b := abridged("latency", w.atEveryday(w.points), w.isFeatured, append([]column{
		w.cellColumn(), worded("At", w.loadOf), numbers("Requests", count, "requests"), worded("Failures", failureCounts),
	}, times...)...)
	b.Caveats = w.caveatsOn("latency")
	for _, metric := range metrics {
		b.Figures = append(b.Figures, drawn(w.percentilesOf(metric))...)
	}
	columns := []column{
		w.cellColumn(), textColumn("Stage", "stage"), numbers("Load", words.Exact, "load"), worded("Verdict", func(p Row) string { return spaced(p.text("verdict")) }),
		numbers("Requests", count, "requests"), worded("Failures", failureCounts), numbers("Requests/s", words.Figure, "requests_per_s"),
		numbers("Goodput/s", words.Figure, "goodput_per_s"), numbers("Tokens/s", words.Figure, "output_tokens_per_s"),
	}
	b.Inner = append(b.Inner, folded("Every point, at every stage and load", "points", w.points, append(columns, times...)...))
	return b
}

func (w *workload) percentilesOf(metric string) figure {
	plot := &chart.Chart{Y: timeAxis(metricNames[metric]), X: chart.Axis{
		Label: "percentile of valid requests", Tight: true, Ticks: []float64{0, 1, 2, 3}, Reach: []float64{0, 3},
		Say: func(i float64) string { return percentiles[int(i)] },
	}, Rules: w.sloRule(metric)}
	everyday := w.atEveryday(w.points)
	for _, c := range w.featured {
		s, p := w.series(c), first(with(everyday, "cell", c["cell"]))
		for i, name := range percentiles {
			if column := metric + "_" + name + "_ms"; p.has(column) {
				s.Points = append(s.Points, chart.Point{X: float64(i), Y: p.number(column), Hollow: p["verdict"] != "pass",
					Tip: lines(metricNames[metric]+" "+name+" "+p.say(column, words.Millis), w.pointTip(c, p))})
			}
		}
		s.Line = true
		plot.Series = append(plot.Series, s)
	}
	return figure{"percentiles-" + metric, metricTitles[metric] + " at " + w.loadOf(w.everyday), w.onlyFeatured(), plot}
}

func (w *workload) cold() block {
	cold := w.table("cold")
	b := block{Caveats: w.caveatsOn("cold")}
	if cold == nil {
		return b
	}
	// One stream is the fair neighbour of a lone first request.
	warm, warmName := with(w.points, "stage", "speed"), "warm, one stream"
	if warm == nil {
		warm, warmName = w.atEveryday(w.points), "warm, at "+w.loadOf(w.everyday)
	}
	kinds := [][]Row{warm, with(cold, "kind", "idle"), with(cold, "kind", "start")}
	names := []string{warmName, "first after idleness", "first after a start"}
	b.Figures = drawn(
		figure{"cold", "Time to first token, cold and warm", joined(" ", "Medians. Cold and warm requests are never averaged.", w.onlyFeatured()),
			w.byCell(timeAxis("TTFT p50"), "ttft_p50_ms", names, kinds)},
		figure{"ready", "From launch to ready", w.onlyFeatured(), w.byCell(timeAxis("median start-up"), "ready_p50_ms", []string{"start-up"}, kinds[2:])})
	b.Inner = []block{folded("Cold figures", "cold", cold, w.cellColumn(), textColumn("After", "kind"), numbers("Samples", count, "samples"),
		numbers("Ready p50", words.Millis, "ready_p50_ms"), numbers("Ready max", words.Millis, "ready_max_ms"),
		numbers("TTFT p50", words.Millis, "ttft_p50_ms"), numbers("TTFT max", words.Millis, "ttft_max_ms"),
		numbers("e2e p50", words.Millis, "e2e_p50_ms"), numbers("e2e max", words.Millis, "e2e_max_ms"))}
	return b
}

// byCell has a row for each featured cell, and a series of times for each name.
func (w *workload) byCell(axis chart.Axis, column string, names []string, rows [][]Row) *chart.Chart {
	plot := &chart.Chart{X: axis}
	for _, c := range w.featured {
		plot.Rows = append(plot.Rows, w.nameOf(c))
	}
	for k, name := range names {
		// The styles are taken from the far end, so that they are not mistaken for those of the first cells.
		s := chart.Series{Name: pick(len(names) > 1, name, ""), Style: []chart.Style{5, 6, 4, 7, 3}[k]}
		for _, r := range having(rows[k], column) {
			if i := slices.IndexFunc(w.featured, func(c Row) bool { return c["cell"] == r["cell"] }); i >= 0 {
				nudge := 0.2 * (float64(k) - float64(len(names)-1)/2)
				s.Points = append(s.Points, chart.Point{X: r.number(column), Y: float64(i) + nudge, Tip: lines(w.nameOf(r), name+": "+r.say(column, words.Millis))})
			}
		}
		plot.Series = append(plot.Series, s)
	}
	return plot
}

package report

import (
	"assay/artifacts/internal/report/chart"
	"assay/internal/lib/words"
)

func (w *workload) quality() block {
	scores := w.own(w.ask("select q.*, c.verdict from quality q left join quality_comparisons c using (cell, eval) order by eval"))
	caveats := w.caveatsOn("quality")
	b := abridged("quality", scores, w.isFeatured, w.cellColumn(), textColumn("Set", "eval"), numbers("Items", count, "items"),
		numbers("Score, with its 95 % interval", words.Figure, "score", "low", "high"), numbers("Floor", words.Figure, "floor"),
		worded("Meets it", func(r Row) string { return map[any]string{true: "yes", false: "no"}[r["passed"]] }),
		worded("Against the baseline", func(r Row) string { return spaced(r.text("verdict")) }),
		numbers("At", w.load, "load"), numbers("e2e p95", words.Millis, "e2e_p95_ms"), caveatColumn(caveats))
	for _, eval := range distinct(scores, "eval") {
		b.Figures = append(b.Figures, drawn(w.qualityByLatency(eval, with(scores, "eval", eval)))...)
	}
	b.Caveats = caveats
	return b
}

func (w *workload) qualityByLatency(eval string, scores []Row) figure {
	floor := first(having(scores, "floor"))
	plot := &chart.Chart{
		X: timeAxis("e2e p95 while answering"), Y: chart.Axis{Label: "score", Tight: true},
		Rules: []chart.Rule{{At: floor.number("floor"), Label: "floor " + floor.say("floor", words.Figure), Good: 1}},
	}
	for _, c := range w.featuredFirst() {
		s := w.series(c)
		for _, q := range having(with(scores, "cell", c["cell"]), "score") {
			s.Points = append(s.Points, chart.Point{
				X: q.number("e2e_p95_ms"), Y: q.number("score"), Range: pick(w.isFeatured(c), q.span("low", "high", 1), nil), Hollow: q["passed"] == false,
				Tip: lines(w.nameOf(c)+" at "+w.loadOf(q), "score "+q.say("score", words.Figure)+around(" (", q.between("low", "high", words.Figure), ")"),
					"e2e p95 "+q.say("e2e_p95_ms", words.Millis), q.say("items", count)+" items"),
			})
		}
		plot.Series = append(plot.Series, s)
	}
	return figure{"quality", "Quality against latency: " + eval, "Bars are 95 % intervals." + pick(floor != nil, " A hollow mark misses the floor.", " No floor was set."), plot}
}

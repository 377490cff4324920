package view

import (
	"slices"

	"assay/internal/result"
)

func coldEvidence(w *workload) Block {
	t := &Table{Kind: "cold"}
	for _, c := range w.Cells {
		for _, r := range c.Cold {
			w.addRow(t, c,
				text("After", r.Kind).inBrief("after"),
				count("Samples", &r.Samples).inBrief("samples"),
				number("Ready p50", Milliseconds, r.Ready.P50).inBrief("ready"),
				number("Ready max", Milliseconds, r.Ready.Max),
				number("TTFT p50", Milliseconds, r.TTFT.P50).inBrief("ttft"),
				number("TTFT max", Milliseconds, r.TTFT.Max),
				number("e2e p50", Milliseconds, r.E2E.P50).inBrief("e2e"),
				number("e2e max", Milliseconds, r.E2E.Max))
		}
	}
	b := Block{Caveats: caveatsOn(w, "cold")}
	if t.Rows == nil {
		return b
	}
	m := pick(w.terms.Embeds, result.E2E, result.TTFT)
	first := func(kind string) func(*result.Cell) *float64 {
		return func(c *result.Cell) *float64 {
			r := coldAfter(c, kind)
			return pick(m == result.E2E, r.E2E, r.TTFT).P50
		}
	}
	b.Charts = nonEmpty(
		timesByCell(w, Chart{Kind: "cold", Title: metricWords[m].title + ", cold and warm", Note: "Medians. Cold and warm requests are never averaged.",
			X: timeAxis(metricWords[m].name + " p50")},
			warmMedian(w, m), timing{"first after idleness", first("idle")}, timing{"first after a start", first("start")}),
		timesByCell(w, Chart{Kind: "ready", Title: "From launch to ready", X: timeAxis("median start-up")},
			timing{"start-up", func(c *result.Cell) *float64 { return coldAfter(c, "start").Ready.P50 }}))
	b.Inner = []Block{folded("Cold figures", t).inBrief("Cold: the first request, as a median")}
	return b
}

func coldAfter(c *result.Cell, kind string) result.Cold {
	return find(c.Cold, func(r result.Cold) bool { return r.Kind == kind })
}

// warmMedian is that of one stream, the fair neighbour of a lone first request, if that was measured.
func warmMedian(w *workload, m result.Metric) timing {
	name, at := "warm, one stream", result.StageLoad{Stage: "speed", Load: new(1.0)}
	if !slices.ContainsFunc(w.Cells, func(c *result.Cell) bool { return pointAt(c, at) != nil }) {
		name, at = "warm, at "+w.everydayLoad(), w.Everyday
	}
	return timing{name, func(c *result.Cell) *float64 {
		if p := pointAt(c, at); p != nil {
			return p.Latency(m).P50
		}
		return nil
	}}
}

package view

import "assay/internal/result"

// gauge is a reading that is worth a chart over time, with what it is multiplied by to be in its unit.
type gauge struct {
	kind        result.Gauge
	title, unit string
	scale       float64
}

var gauges = []gauge{
	{result.RunningBatch, "Running batch", "requests", 1},
	{result.Queue, "Queue", "requests", 1},
	{result.KVUsage, "KV cache in use", "%", 100},
	{result.CardUtilization, "Card utilisation", "%", 100},
	{result.MemoryController, "Memory-controller load", "%", 100},
	{result.CardMemoryBytes, "Card memory in use", "GiB", 1.0 / (1 << 30)},
	{result.CardWatts, "Card power", "W", 1},
	{result.WallWatts, "Power at the wall", "W", 1},
	{result.ServerBytes, "The server's memory", "GiB", 1.0 / (1 << 30)},
}

func telemetryEvidence(w *workload) Block {
	charts := nonEmpty(each(gauges, func(g gauge) Chart { return timeline(w, g) })...)
	if len(charts) > 0 {
		charts[0].Note = joined(" ", "One trial of each cell: at its capacity, or else at its everyday load. A line follows the highest readings.",
			when(w.hasDeployments(), "Of several servers, it shows the highest one's."), w.onlyFeatured())
	}
	t := &Table{Kind: "energy"}
	for _, c := range w.Cells {
		for _, e := range c.Energy {
			w.addRow(t, c,
				text("Stage", e.Stage),
				number("Load", Setting, e.Load),
				number("W at the wall", Plain, e.Wall.Watts),
				number("Tokens/J at the wall", Plain, e.Wall.TokensPerJoule),
				number("W, cards only", Plain, e.Cards.Watts),
				number("Tokens/J, cards only", Plain, e.Cards.TokensPerJoule))
		}
	}
	return Block{Charts: charts, Inner: []Block{speculation(w), folded("Energy at each load", t)}, Caveats: caveatsOn(w, "energy", "telemetry")}
}

// speculation has the cells whose server drafted tokens.
func speculation(w *workload) Block {
	t := &Table{Kind: "speculation"}
	for _, c := range w.Cells {
		if p := readAt(w, c); p != nil && p.Acceptance.Value != nil {
			w.addRow(t, c,
				number("At", w.terms.load().unit, p.Load).inBrief("load"),
				number("Drafted tokens that were accepted", Share, p.Acceptance.Value).inBrief("accepted"))
		}
	}
	return abridged(t).inBrief("Speculative decoding")
}

func timeline(w *workload, g gauge) Chart {
	chart := Chart{Kind: "telemetry-" + string(g.kind), Title: g.title, X: Axis{Label: "seconds into the trial"}, Y: Axis{Label: g.unit}}
	for _, c := range w.featured {
		s := w.series(c)
		s.Line, s.Bare = true, true
		for _, r := range where(c.Readings, func(r result.Reading) bool { return r.Gauge == g.kind }) {
			value := g.scale * r.Value
			s.Marks = append(s.Marks, Mark{X: r.Seconds, Y: value, Tip: lines(w.names[c.Name]+" at "+w.terms.sayLoad(r.Load),
				Plain.Format(value)+" "+g.unit+" after "+Plain.Format(r.Seconds)+" s")})
		}
		chart.Series = append(chart.Series, s)
	}
	return chart
}

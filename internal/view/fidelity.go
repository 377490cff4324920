package view

import (
	"strings"

	"assay/internal/result"
)

func fidelityEvidence(w *workload) Block {
	caveats, t := caveatsOn(w, "fidelity"), &Table{Kind: "fidelity"}
	var all []result.Fidelity
	for _, c := range w.Cells {
		all = append(all, c.Fidelity...)
		for _, f := range c.Fidelity {
			w.addRow(t, c,
				text("Prompts", f.Name).inBrief("prompts"),
				text("Method", f.Method),
				count("Tokens", pick(f.Tokens > 0, &f.Tokens, nil)).inBrief("tokens"),
				number("KL in nats a token, with its 95 % interval", Plain, f.KL).between(f.KLLow, f.KLHigh).inBriefAs(briefColumn{head: "KL", rangeHead: "95 % interval"}),
				number("Noise floor", Plain, f.NoiseKL),
				number("Limit", Plain, f.MaxKL).inBrief("limit"),
				number("Same top token", Share, f.Agreement).inBrief("agree"),
				number("At least", Share, f.MinAgreement),
				number("Probability compared token by token", Share, f.Covered),
				text("Verdict", pick(f.Verdict == "baseline", "noise floor", spaced(f.Verdict))).inBrief("verdict"),
				caveatMarks(caveats, c.Name))
		}
	}
	b := abridged(t).inBrief("Fidelity")
	b.Text = when(all != nil, "KL is how far a cell's beliefs about the next token are from the baseline's. The baseline's own row holds it against itself.")
	for name, rows := range groups(all, func(f result.Fidelity) string { return f.Name }) {
		b.Charts = append(b.Charts, nonEmpty(costByKL(w, name, rows[0].MaxKL))...)
	}
	b.Caveats = caveats
	return b
}

func costByKL(w *workload, name string, limit *float64) Chart {
	chart := Chart{
		Kind: "fidelity", Title: "Cost against KL: " + name,
		Note: "Bars are the ranges of the costs. " + pick(limit != nil, "A hollow mark has not passed its limits.", "No limit on KL was set."),
		X:    Axis{Label: "KL from the baseline, nats a token", Log: true}, Y: Axis{Label: w.Cells[0].Currency + " per 1,000 requests"},
		Rules: []Rule{{At: orNaN(limit), Vertical: true, Label: "limit " + Plain.say(limit), Good: -1}},
	}
	for _, c := range w.featuredFirst() {
		series := w.series(c)
		for _, f := range where(c.Fidelity, func(f result.Fidelity) bool { return f.Name == name && f.KL != nil && c.PerRequest != nil }) {
			series.Marks = append(series.Marks, Mark{
				X: *f.KL, Y: 1000 * *c.PerRequest, Hollow: f.Passed != nil && !*f.Passed,
				Range: pick(w.isFeatured(c.Name) && c.PerRequestLow != nil, []float64{1000 * orNaN(c.PerRequestLow), 1000 * orNaN(c.PerRequestHigh)}, nil),
				Tip:   lines(w.names[c.Name], "KL "+Plain.withRange(f.KL, f.KLLow, f.KLHigh), Share.say(f.Agreement)+" have the same top token"),
			})
		}
		chart.Series = append(chart.Series, series)
	}
	return chart
}

// movedEvidence sets the two answers side by side, for the cells that the report features.
func movedEvidence(w *workload) Block {
	t := &Table{Kind: "moved"}
	for _, c := range where(w.featuredFirst(), func(c *result.Cell) bool { return w.isFeatured(c.Name) }) {
		for _, m := range c.Moved {
			w.addRow(t, c,
				text("Prompt", closing(m.Prompt, 120)),
				number("KL", Plain, m.KL),
				text("Both begin", closing(m.Common, 60)),
				text("The baseline goes on", opening(m.Baseline, 160)),
				text("The cell goes on", pick(m.Own+m.Baseline == "", "the same", opening(m.Own, 160))))
		}
	}
	return abridged(t)
}

func onOneLine(text string) []rune { return []rune(strings.Join(strings.Fields(text), " ")) }

func opening(text string, most int) string {
	line := onOneLine(text)
	return string(line[:min(len(line), most)]) + when(len(line) > most, "…")
}

func closing(text string, most int) string {
	line := onOneLine(text)
	return when(len(line) > most, "…") + string(line[max(0, len(line)-most):])
}

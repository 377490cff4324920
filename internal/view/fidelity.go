package view

import (
	"slices"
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
				text("Set", f.Name).inBrief("set"),
				text("Method", f.Method),
				count("Prompts", pick(f.Prompts > 0, &f.Prompts, nil)).inBrief("prompts"),
				count("Tokens", pick(f.Tokens > 0, &f.Tokens, nil)).inBrief("tokens"),
				number("KL, with its 95 % interval", Plain, f.KL).between(f.KLLow, f.KLHigh).inBriefAs(briefColumn{head: "KL", rangeHead: "95 % interval"}),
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
	b.Text = when(all != nil, "KL is how far a cell's beliefs about the next token are from the baseline's, in nats a token. The baseline's own row holds it against itself.")
	for name, rows := range groups(all, func(f result.Fidelity) string { return f.Name }) {
		b.Charts = append(b.Charts, nonEmpty(costByKL(w, name, rows[0].MaxKL))...)
	}
	b.Caveats = caveats
	return b
}

// leastKL is where a KL becomes rounding. A lower one is drawn there, since 0 has no place on the scale.
const leastKL = 1e-5

func costByKL(w *workload, name string, limit *float64) Chart {
	chart := Chart{
		Kind: "fidelity", Title: "Cost against KL: " + name,
		Note: "Bars are the range of the cost and the interval of the KL. " + pick(limit != nil, "A hollow mark has not passed its limits.", "No limit on KL was set."),
		X:    Axis{Label: "KL from the baseline, nats a token", Log: true}, Y: Axis{Label: w.Cells[0].Currency + " per 1,000 requests"},
		Rules: []Rule{{At: orNaN(limit), Vertical: true, Label: "limit " + Plain.say(limit), Good: -1}},
	}
	drawnAt, raised := func(kl *float64) float64 { return max(leastKL, orNaN(kl)) }, false
	for _, c := range w.featuredFirst() {
		series, featured := w.series(c), w.isFeatured(c.Name)
		for _, f := range where(c.Fidelity, func(f result.Fidelity) bool { return f.Name == name && f.KL != nil && c.PerRequest != nil }) {
			raised = raised || *f.KL < leastKL
			series.Marks = append(series.Marks, Mark{
				X: drawnAt(f.KL), Y: 1000 * *c.PerRequest, Hollow: f.Passed != nil && !*f.Passed, Label: when(featured, w.names[c.Name]),
				Range:  pick(featured && c.PerRequestLow != nil, []float64{1000 * orNaN(c.PerRequestLow), 1000 * orNaN(c.PerRequestHigh)}, nil),
				Across: pick(featured && *f.KL >= leastKL, []float64{drawnAt(f.KLLow), drawnAt(f.KLHigh)}, nil),
				Tip:    lines(w.names[c.Name], "KL "+Plain.withRange(f.KL, f.KLLow, f.KLHigh), Share.say(f.Agreement)+" have the same top token"),
			})
		}
		chart.Series = append(chart.Series, series)
	}
	chart.Note += when(raised, " A KL under 0.00001 is drawn at that.")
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
				text("The baseline goes on", goesOn(m, m.Baseline)),
				text("The cell goes on", goesOn(m, m.Own)))
		}
	}
	b := abridged(t)
	b.Text = when(len(t.Rows) > 0, "Each pair parts at the first token that differs. ↵ is a line break.")
	return b
}

func goesOn(m result.Moved, rest string) string {
	switch {
	case rest != "":
		return opening(rest, 120)
	case m.Own+m.Baseline != "":
		return "(ends)"
	case m.Common != "":
		return "(the same)"
	}
	return "(no answer was kept)"
}

// onOneLine shows line breaks, since two answers often part at one.
func onOneLine(text string) []rune {
	return []rune(strings.Join(strings.Fields(strings.ReplaceAll(text, "\n", " ↵ ")), " "))
}

// longestWord is how far a cut moves to fall between two words.
const longestWord = 15

func opening(text string, most int) string {
	line := onOneLine(text)
	if len(line) <= most {
		return string(line)
	}
	most -= longestWord
	return string(line[:most+max(0, slices.Index(line[most:most+longestWord], ' '))]) + "…"
}

func closing(text string, most int) string {
	line := onOneLine(text)
	if len(line) <= most {
		return string(line)
	}
	line = line[len(line)-most:]
	return "…" + string(line[1+slices.Index(line[:longestWord], ' '):])
}

package view

import (
	"slices"

	"assay/internal/result"
)

// headlineOf is a row of nulls if there is no cell, or if it has none.
func headlineOf(c *result.Cell) result.Headline {
	if c == nil || len(c.Headline) == 0 {
		return result.Headline{}
	}
	return c.Headline[0]
}

func sayHeadline(h result.Headline, currency string) string {
	name, unit := figureWords(h.Figure, 0)
	switch {
	case h.Value == nil:
		return ""
	case unit == RequestCost:
		return perThousand(h.Value, currency)
	case unit == Milliseconds:
		return name + " " + unit.say(h.Value)
	}
	return unit.say(h.Value) + " " + name
}

// headlines is the figure that a scenario is read by, where that is not the decision's cost.
func headlines(w *workload) Block {
	if !slices.ContainsFunc(w.Cells, func(c *result.Cell) bool {
		h := headlineOf(c)
		return h.Value != nil && h.Figure != result.CostPerRequest
	}) {
		return Block{}
	}
	t := &Table{Kind: "headlines"}
	for _, c := range w.Cells {
		h := headlineOf(c)
		name, unit := figureWords(h.Figure, 0)
		w.addRow(t, c,
			number("At", w.terms.load().unit, h.Load).inBrief("load"),
			number("Headline of the "+w.terms.Scenario+" scenario: "+name, unit, h.Value).inBrief(name),
			number("Its noise floor", Spread, h.Noise.Value).inBrief("noise"),
			number(w.currency+" per 1M output tokens", Plain, h.PerMillionTokens),
			number(w.currency+" per 1M input tokens", Plain, h.PerMillionInput.Value))
	}
	return abridged(t).inBrief("Headlines of workload " + w.Name + " (" + w.terms.Scenario + ")")
}

func energyAtHeadline(w *workload) Block {
	title := "Energy of workload " + w.Name + ", at the headline's load"
	t := &Table{Kind: "headline-energy"}
	for _, c := range w.Cells {
		if h := headlineOf(c); h.Wall != (result.Economy{}) || h.Cards != (result.Economy{}) {
			w.addRow(t, c,
				number("Tokens/J at the wall", Plain, h.Wall.TokensPerJoule).inBrief("wall tok/J"),
				number("J per stream, at the wall", Plain, h.Wall.JoulesPerStream).inBrief("wall J/stream"),
				number("Tokens/J, cards only", Plain, h.Cards.TokensPerJoule).inBrief("cards tok/J"),
				number("J per stream, cards only", Plain, h.Cards.JoulesPerStream).inBrief("cards J/stream"))
		}
	}
	b := abridged(t)
	b.Heading = when(b.Table != nil, title)
	return b.inBrief(title)
}

// sideBySide has a row for each workload.
func sideBySide(workloads []*workload) Block {
	t := &Table{Kind: "workloads"}
	for _, w := range workloads {
		chosen, name := w.chosen(), "none"
		if chosen != nil {
			name = w.names[chosen.Name]
		}
		h := headlineOf(chosen)
		t.add(Row{},
			text("Workload", w.Name),
			text("Scenario", w.terms.Scenario),
			text("SLO", w.terms.SLO),
			text("Chosen cell", name),
			text("Its headline", around("", sayHeadline(h, w.currency), " at "+w.terms.sayLoad(h.Load))),
			w.againstBaseline(chosen).field(changeHead(slices.ContainsFunc(workloads, (*workload).hasDemand))))
	}
	return Block{
		Table: t.pruned(),
		Text:  "Each workload is a contest of its own. Its figures describe other work than the next row's, so the rows are not ranked.",
	}
}

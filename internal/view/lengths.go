package view

import (
	"math"
	"slices"

	"assay/internal/lib/words"
	"assay/internal/result"
)

func lengthsEvidence(w *workload) Block {
	var composites []result.Composite
	var crossovers []result.Crossover
	for _, c := range w.Cells {
		composites, crossovers = append(composites, c.Composite...), append(crossovers, c.Crossovers...)
	}
	var mixes []timing
	for mix := range groups(composites, func(r result.Composite) string { return r.Mix }) {
		mixes = append(mixes, timing{pick(mix == result.OwnMix, "the workload's own mix", "mix "+mix), func(c *result.Cell) *float64 {
			return find(c.Composite, func(r result.Composite) bool { return r.Mix == mix }).P95
		}})
	}
	composite := folded("Composite end-to-end latency", compositeTable(w))
	// Under its own mix alone, a workload's composite says no more than its points do.
	if len(mixes) > 1 {
		composite = composite.inBrief("End-to-end latency by output mix, at " + w.everydayLoad())
	}
	return Block{
		Charts: nonEmpty(
			latencyByLength(w, where(crossovers, func(x result.Crossover) bool { return w.isFeatured(x.Cell) })),
			timesByCell(w, Chart{Kind: "composite", Title: "Composite latency at " + w.everydayLoad(),
				Note: "Each length is weighed by its share of the mix's requests.", X: timeAxis("e2e p95 of the mixture")}, mixes...)),
		Inner:   []Block{crossoverBlock(crossovers, w.names, w.isFeatured), composite},
		Caveats: caveatsOn(w, "composite"),
	}
}

func compositeTable(w *workload) *Table {
	t := &Table{Kind: "composite"}
	for _, c := range w.Cells {
		for _, r := range where(c.Composite, func(r result.Composite) bool { return r.P50 != nil }) {
			w.addRow(t, c,
				text("Mix", r.Mix).inBrief("mix"),
				number("Mean", Milliseconds, r.MeanMS).inBrief("mean"),
				number("p50", Milliseconds, r.P50).inBrief("p50"),
				number("p90", Milliseconds, r.P90),
				number("p95", Milliseconds, r.P95).inBrief("p95"),
				number("p99", Milliseconds, r.P99))
		}
	}
	return t
}

func crossoverBlock(crossovers []result.Crossover, names shortNames, matters func(cell string) bool) Block {
	t := &Table{Kind: "crossovers"}
	for _, x := range crossovers {
		t.add(Row{pinned: matters(x.FasterWhenShort) && matters(x.FasterWhenLong)},
			text("Faster below", names[x.FasterWhenShort]).inBrief("faster below"),
			number("Crossover, in output tokens", Count, &x.Tokens).inBrief("output tokens"),
			text("Faster above", names[x.FasterWhenLong]).inBrief("faster above"),
			text("Stage", x.Stage).inBrief("stage"),
			number("Load", Setting, x.Load).inBrief("load"))
	}
	return abridged(t).inBrief("Crossovers")
}

func latencyByLength(w *workload, crossovers []result.Crossover) Chart {
	chart := Chart{
		Kind: "lengths", Title: "Latency by output length at " + w.everydayLoad(), Note: joined(" ", "A mark is one bucket of lengths.", w.onlyFeatured()),
		// A crossover is interpolated on linear scales, and only there do the lines meet at it.
		X: Axis{Label: "output tokens"}, Y: Axis{Label: "mean e2e", Unit: Milliseconds},
	}
	for _, c := range w.featured {
		s := w.series(c)
		s.Line = true
		for _, b := range c.Buckets {
			lengths := words.Count(b.FromTokens) + " or more"
			if b.ToTokens != nil {
				lengths = words.Count(b.FromTokens) + " to " + words.Count(*b.ToTokens)
			}
			s.Marks = append(s.Marks, Mark{X: orNaN(b.MeanTokens), Y: orNaN(b.E2EMeanMS), Tip: lines(w.names[c.Name], lengths+" output tokens",
				"e2e mean "+Milliseconds.say(b.E2EMeanMS)+", p95 "+Milliseconds.say(b.E2EP95MS), validOf(b.ValidRequests, b.Requests))})
		}
		chart.Series = append(chart.Series, s)
	}
	for _, x := range crossovers[:min(len(crossovers), Styles)] {
		chart.Rules = append(chart.Rules, Rule{At: x.Tokens, Vertical: true, Label: "crossover at " + Count.Format(x.Tokens)})
	}
	return chart
}

func shapeEvidence(w *workload) Block {
	of := pick(w.Shape.Measured, "valid requests", "the workload")
	return Block{
		Charts:  nonEmpty(histogram("input", of, w.Shape.Input), histogram("output", of, pick(w.terms.Embeds, nil, w.Shape.Output))),
		Inner:   []Block{cacheTable(w)},
		Caveats: caveatsOn(w, "workload"),
	}
}

// histogram has a bar for each doubling of length.
func histogram(side, of string, bins []result.LengthBin) Chart {
	if bins == nil {
		return Chart{}
	}
	bars := Series{Style: Muted, BarWidth: 0.85}
	for _, b := range bins {
		lengths := slices.Compact([]string{words.Count(b.Shortest), words.Count(b.Longest)})
		bars.Marks = append(bars.Marks, Mark{X: b.Bin, Y: b.Share, Tip: Share.Format(b.Share) + ": " + joined(" to ", lengths...) + " " + side + " tokens"})
	}
	axis, low, high := Axis{Label: side + " tokens, up to", Tight: true}, bins[0].Bin, bins[len(bins)-1].Bin
	for bin := max(0, low-2); bin <= high+2; bin += pick(high-low > 8, 2.0, 1) {
		axis.Ticks = append(axis.Ticks, Tick{bin, pick(bin >= 10, roundNumber(math.Exp2(bin-10))+"k", roundNumber(math.Exp2(bin)))})
		axis.Reach = append(axis.Reach, bin)
	}
	return Chart{Kind: "shape-" + side, Title: capital(side) + " lengths", X: axis, Y: Axis{Label: "share of " + of, Unit: Share}, Series: []Series{bars}}
}

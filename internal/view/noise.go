package view

import "assay/internal/result"

func noiseEvidence(w *workload) Block {
	floors, gaps := &Table{Kind: "noise"}, &Table{Kind: "comparisons"}
	tail := w.terms.markedAtSLO(result.E2E)
	for _, c := range w.Cells {
		for _, n := range c.Noise {
			w.addRow(floors, c,
				number("At", w.terms.load().unit, n.Load),
				count("Repeats", n.Repeats),
				number("Noise in e2e p50", Spread, n.MedianE2E).inBrief("e2e p50"),
				number("in "+tail, Spread, n.E2EAtSLO).inBrief(tail),
				number("in "+w.terms.tokens()+"tokens/s", Spread, n.TokensPerS).inBrief(w.terms.tokens()+"tok/s"),
				count("Prompts resent", n.Prompts).inBrief("prompts"),
				number("Outputs changed, same load", Share, n.ChangedSameLoad).inBrief("same load"),
				number("at 4 × the load", Share, n.ChangedHigherLoad).inBrief("higher load"))
		}
		for _, g := range c.Gaps {
			w.addRow(gaps, c, gapFields(g)...)
		}
	}
	b := abridged(floors).inBrief("Noise at the everyday load, and outputs that change")
	b.Inner = append(b.Inner, folded("Each cell against the baseline, metric by metric", gaps).inBrief("Against the baseline"))
	return b
}

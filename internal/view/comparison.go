package view

import (
	"cmp"
	"fmt"
	"slices"

	"assay/internal/lib/words"
	"assay/internal/result"
)

// Comparison is B held against the baseline A.
type Comparison struct {
	result.Comparison
	// Unmatched are A's cells that B lacks.
	Unmatched []string
	// Rerun means that B measured A's stored experiment again.
	Rerun bool
	// EveryMetric puts the figures that no gate looks at on the brief page too.
	EveryMetric bool
	// A and B are the runs. The brief page needs neither.
	A, B Run
}

func (c Comparison) names() shortNames {
	cells := slices.Clone(c.Unmatched)
	for _, g := range c.Gaps {
		cells = append(cells, g.Cell, g.Baseline)
	}
	return words.ShortNames(cells)
}

// gated are the gaps that a gate looks at, or those of them that have one of the verdicts.
func (c Comparison) gated(verdicts ...string) []result.Gap {
	return where(c.Gaps, func(g result.Gap) bool { return g.Gates && (verdicts == nil || slices.Contains(verdicts, g.Verdict)) })
}

// GateFailures says why a gate fails, if it does.
func (c Comparison) GateFailures() []string {
	names := c.names()
	return append(
		each(c.gated("worse", "unknown"), func(g result.Gap) string { return fmt.Sprintf("%s: %s is %s", names[g.Cell], g.Figure, g.Verdict) }),
		each(c.Unmatched, func(cell string) string { return names[cell] + ": B has no such cell" })...)
}

// Sentence says what the comparison found.
func (c Comparison) Sentence() string {
	worse, better, unknown, all := len(c.gated("worse")), len(c.gated("better")), len(c.gated("unknown")), len(c.gated())
	var text string
	switch {
	case worse+better > 0 && c.Rerun:
		text = fmt.Sprintf("The rerun lands outside the published noise: of %d figures, %d worse and %d better.", all, worse, better)
	case worse+better > 0:
		text = fmt.Sprintf("B differs from A beyond the noise: of %d figures, %d worse and %d better.", all, worse, better)
	case unknown == 0 && all > 0 && len(c.gated("reused")) == all:
		text = "Nothing was compared: both sides hold the same measurements, which were reused."
	case unknown > 0:
		text = fmt.Sprintf("No result: %d of %d figures lack the repeats or scores to tell a gap from noise; only the noise stage gives repeats, and both sides need it.", unknown, all)
	case c.Rerun && c.OutsideNoise > 0:
		text = fmt.Sprintf("The rerun lands outside the published noise on %d of %d figures, but is itself too noisy to show a difference.", c.OutsideNoise, all)
	case c.Rerun:
		text = "The rerun lands inside the published noise."
	case len(c.gated("equivalent")) == all:
		text = "B is equivalent to A: every interval lies inside the margin."
	case len(c.gated("equivalent", "reused")) == all:
		text = "Where it was measured afresh, B is equivalent to A: every interval lies inside the margin."
	default:
		text = "No gap between A and B exceeds the noise, which does not show that they are equal."
	}
	return when(c.Simulated, simulatedPrefix) + text +
		when(c.Skipped, " Some cells were left unconfirmed as beaten, so only a wide gap in their cost can show; stages.sweep.shortcuts: false narrows it.") +
		when(c.SetAside, " A race set some cells aside, and these have no figures to compare; name a finalist on each side, as in RUN:CELL.")
}

// OfComparison is the page of two runs, or of two cells. It opens with the sentence.
func OfComparison(c Comparison, sentence string) Page {
	names, gated := c.names(), c.gated()
	slices.SortStableFunc(gated, func(x, y result.Gap) int {
		urgency := []string{"better", "unknown", "worse"}
		return cmp.Compare(slices.Index(urgency, y.Verdict), slices.Index(urgency, x.Verdict))
	})
	verdict := Section{Title: "Verdict", Blocks: verdictBlocks(c, sentence, gated, names)}
	if c.A.Run == nil || c.B.Run == nil {
		return Page{Sections: []Section{verdict}}
	}
	a := newSide("A", c.A, each(c.Gaps, func(g result.Gap) string { return g.Baseline }), names)
	b := newSide("B", c.B, each(c.Gaps, func(g result.Gap) string { return g.Cell }), names)
	verdict.Blocks = append(verdict.Blocks, a.caveatBlock(), b.caveatBlock())
	page := Page{
		Title:    joined(" and ", slices.Compact([]string{a.Experiment, b.Experiment})...) + ": B against A",
		Byline:   "A: " + byline(a.Header) + "\nB: " + byline(b.Header),
		Banners:  banners("", slices.Concat(a.caveats, b.caveats)),
		Sections: []Section{verdict, pairCharts(a, b, gated, names)},
	}
	for _, s := range pick(a.ID == b.ID, []side{a}, []side{a, b}) {
		for _, about := range aboutRun(s.Run) {
			about.Title += when(a.ID != b.ID, ": "+s.letter)
			page.Sections = append(page.Sections, about)
		}
	}
	return page
}

func pairName(g result.Gap, names shortNames) string {
	return names[g.Cell] + when(g.Cell != g.Baseline, " against "+names[g.Baseline])
}

func verdictBlocks(c Comparison, sentence string, gated []result.Gap, names shortNames) []Block {
	opening := Block{
		Lead: sentence, Tiles: costTiles(c.Gaps, names),
		Items: append(c.Notes(), each(c.Unmatched, func(cell string) string { return names[cell] + " has no counterpart in B, and is left out." })...),
	}
	shown, every := abridged(gapTable("comparison", gated, names)), folded("Every metric, gated or not", gapTable("metrics", c.Gaps, names))
	if c.EveryMetric {
		every = every.inBrief("")
	} else {
		shown = shown.inBrief("")
	}
	reading := Block{Text: "A ratio is B ÷ A. Within noise means that the data cannot tell, and not that the two are equal."}
	return []Block{opening.inBrief(""), shown, reading, every, crossoverBlock(c.Crossovers, names, func(string) bool { return false })}
}

func gapTable(kind string, gaps []result.Gap, names shortNames) *Table {
	t := &Table{Kind: kind}
	for _, g := range gaps {
		inRun := func(id string) string { return when(g.RunID != g.BaselineRunID, ShortID(id)+":") }
		row := Row{pinned: g.Verdict == "worse", group: inRun(g.RunID) + names[g.Cell] + " against " + inRun(g.BaselineRunID) + names[g.Baseline]}
		t.add(row, append([]field{text("Cell", pairName(g, names))}, gapFields(g)...)...)
	}
	return t
}

func gapFields(g result.Gap) []field {
	name, unit := figureWords(g.Figure, g.SLOPercentile)
	return []field{
		text("Metric", name).inBrief("metric"),
		text("Verdict", spaced(g.Verdict)).inBriefAs(briefColumn{head: "verdict", order: 1}),
		number("Load", Setting, g.Load),
		number("Baseline", unit, g.BaselineValue).inBrief("baseline"),
		number("Value", unit, g.Value).inBrief("value"),
		number("Ratio, with its interval", Plain, g.Ratio).between(g.Low, g.High).inBriefAs(briefColumn{head: "ratio", rangeHead: "interval"}),
	}
}

// figureWords names a figure, and gives its unit. A score keeps the name that its set was given.
func figureWords(f result.Figure, sloPercentile float64) (string, Unit) {
	switch m, statistic, isLatency := f.Latency(); {
	case isLatency && statistic == result.AtSLO:
		return terms{result.Terms{Percentile: sloPercentile}}.markedAtSLO(m), Milliseconds
	case isLatency:
		return metricWords[m].name + " " + statistic, Milliseconds
	case f == result.CostPerRequest:
		return "cost per 1,000 requests", RequestCost
	case f == result.QueryP99:
		return "query p99", Milliseconds
	case f == result.TokensPerS:
		return "output tokens/s", Plain
	case f == result.InputPerS:
		return "input tokens/s", Plain
	case f == result.RequestsPerS:
		return "requests/s", Plain
	}
	return string(f), Plain
}

// costTiles sets the changes in cost large, if they are few.
func costTiles(gaps []result.Gap, names shortNames) []Tile {
	const most = 4
	costs := where(gaps, func(g result.Gap) bool { return g.Figure == result.CostPerRequest && g.Ratio != nil })
	if len(costs) > most {
		return nil
	}
	return each(costs, func(g result.Gap) Tile {
		var ends string
		if g.Low != nil && g.High != nil {
			ends = words.MoreOrLess(*g.Low-1) + " to " + words.MoreOrLess(*g.High-1)
		}
		// A gap that the data cannot carry is not set large.
		differs := g.Verdict == "better" || g.Verdict == "worse"
		return Tile{"Cost of " + pairName(g, names), pick(differs, words.MoreOrLess(*g.Ratio-1), capital(spaced(g.Verdict))), rangeNote(ends)}
	})
}

// side is one run of a comparison, with those of its cells and caveats that bear on it.
type side struct {
	Run
	letter  string
	names   shortNames
	caveats []result.Caveat
}

func newSide(letter string, r Run, cells []string, names shortNames) side {
	s := side{Run: r, letter: letter, names: shortNames{}}
	for _, cell := range cells {
		s.names[cell] = names[cell]
	}
	s.caveats = where(s.names.own(r.Caveats), func(c result.Caveat) bool {
		return c.Kind != "overlap" && !slices.Contains([]string{"composite", "cold", "energy"}, c.Qualifies)
	})
	return s
}

func (s side) caveatBlock() Block {
	caveats := gather(s.caveats, s.names, func(string) bool { return true })
	return Block{Heading: when(caveats != nil, "Side "+s.letter), Caveats: caveats}
}

// curve charts one cell under the side's letter.
func (s side) curve(name string, style Style) Chart {
	cell := *s.Cell(name)
	// How it fared in its own run would mislead here.
	cell.Standing = result.Standing{}
	w := newWorkload(&result.Workload{Cells: []*result.Cell{&cell}}, nil)
	w.names[name], w.styles[name] = s.letter, style
	return latencyByThroughput(w, w.terms.limited()[0])
}

// pairCharts takes the gaps with the most to answer for first, and charts the first few pairs.
func pairCharts(a, b side, gated []result.Gap, names shortNames) Section {
	const most = 8
	s, pairs := Section{Title: "Evidence"}, 0
	for _, gaps := range groups(gated, func(g result.Gap) string { return g.Cell }) {
		if pairs++; pairs > most {
			continue
		}
		curves := b.curve(gaps[0].Cell, 0)
		curves.Series, curves.Note = append(curves.Series, a.curve(gaps[0].Baseline, 1).Series...), hollowDidNotPass
		s.Blocks = append(s.Blocks, Block{Heading: pairName(gaps[0], names), Charts: nonEmpty(ratioChart(gaps), curves)})
	}
	if pairs > most {
		s.Blocks = append(s.Blocks, Block{Text: "Only in the table: " + words.Plural(pairs-most, "more pair") + "."})
	}
	return s
}

func ratioChart(gaps []result.Gap) Chart {
	chart := Chart{
		Kind: "ratios", Title: "Each ratio, with its interval",
		X: Axis{Label: "B ÷ A", Log: true, Tight: true, Reach: []float64{0.9, 1.1}}, Rules: []Rule{{At: 1, Vertical: true, Label: "same"}},
	}
	for i, g := range where(gaps, func(g result.Gap) bool { return g.Ratio != nil }) {
		name, unit := figureWords(g.Figure, g.SLOPercentile)
		style, decided := map[string]Style{"better": 2, "worse": 1, "equivalent": 0}[g.Verdict]
		chart.Rows = append(chart.Rows, name)
		chart.Series = append(chart.Series, Series{Name: spaced(g.Verdict), Style: pick(decided, style, Muted), Marks: []Mark{{
			X: *g.Ratio, Y: float64(i), Range: []float64{orNaN(g.Low), orNaN(g.High)},
			Tip: lines(name+": "+spaced(g.Verdict), "A "+unit.say(g.BaselineValue)+", B "+unit.say(g.Value), "ratio "+Plain.withRange(g.Ratio, g.Low, g.High)),
		}}})
	}
	return chart
}

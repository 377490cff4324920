package report

import (
	"cmp"
	"slices"
	"strings"

	"assay/artifacts/internal/report/chart"
	"assay/internal/lib/words"
)

// Comparison is B held against the baseline A.
type Comparison struct {
	A, B     *Run
	Sentence string
	// Verdicts has a row for each pair of cells and each metric.
	Verdicts  []Row
	Unmatched []string
}

// plottedPairs is how many pairs of cells get plots. Those with the most to answer for come first.
const plottedPairs = 8

// OfComparison is the page of two runs, or of two cells.
func OfComparison(c *Comparison) (*Page, error) {
	a, b := &reader{query: c.A.Query}, &reader{query: c.B.Query}
	sides := [2]side{readSide("A", c.A, a, distinct(c.Verdicts, "baseline")), readSide("B", c.B, b, distinct(c.Verdicts, "cell"))}
	short := words.ShortNames(slices.Concat(distinct(c.Verdicts, "cell"), distinct(c.Verdicts, "baseline"), c.Unmatched))
	name := func(r Row) string {
		return short[r.text("cell")] + pick(r["cell"] == r["baseline"], "", " against "+short[r.text("baseline")])
	}
	gating := with(c.Verdicts, "gates", true)
	slices.SortStableFunc(gating, func(x, y Row) int {
		order := []any{"better", "unknown", "worse"}
		return cmp.Compare(slices.Index(order, y["verdict"]), slices.Index(order, x["verdict"]))
	})
	columns := append([]column{worded("Cell", name)}, verdictColumns()...)
	verdict := abridged("comparison", gating, func(r Row) bool { return r["verdict"] == "worse" }, columns...)
	verdict.Lead = c.Sentence
	verdict.Text = joined(" ", verdict.Text, "A ratio is B ÷ A. Within noise means that the data cannot tell, and not that the two are equal.")
	verdict.Inner = append(verdict.Inner, folded("Every metric, gated or not", "metrics", c.Verdicts, columns...))
	for _, cell := range c.Unmatched {
		verdict.Items = append(verdict.Items, short[cell]+" has no counterpart in B, and is left out.")
	}
	if costs := having(with(c.Verdicts, "metric", "cost_per_request"), "ratio"); len(costs) <= 4 {
		for _, r := range costs {
			change := func(ratio float64) string { return words.MoreOrLess(ratio - 1) }
			// A gap that the data cannot carry is not set large.
			differs := r["verdict"] == "better" || r["verdict"] == "worse"
			verdict.Tiles = append(verdict.Tiles, tile{"Cost of " + name(r), pick(differs, r.say("ratio", change), capital(spaced(r.text("verdict")))),
				cmp.Or(around("range: ", r.between("low", "high", change), ""), noRange)})
		}
	}
	page := &Page{Title: pick(c.A.Experiment == c.B.Experiment, c.B.Experiment, c.A.Experiment+" and "+c.B.Experiment) + ": B against A",
		Byline: "A: " + c.A.byline() + "\nB: " + c.B.byline()}
	page.Banners = banners("", slices.Concat(sides[0].caveats, sides[1].caveats))
	plots, cells := section{Title: "Evidence"}, distinct(gating, "cell")
	for _, cell := range cells[:min(len(cells), plottedPairs)] {
		rows := with(gating, "cell", cell)
		plots.Blocks = append(plots.Blocks, block{Heading: name(rows[0]), Figures: drawn(ratios(rows), bothCurves(sides, rows[0]))})
	}
	if len(cells) > plottedPairs {
		plots.Blocks = append(plots.Blocks, block{Text: "Only in the table: " + words.Plural(len(cells)-plottedPairs, "more pair") + "."})
	}
	page.Sections = []section{{"Verdict", []block{verdict, sides[0].caveatBlock(short), sides[1].caveatBlock(short)}}, plots}
	for _, s := range slices.CompactFunc(sides[:], func(x, y side) bool { return x.run.ID == y.run.ID }) {
		for _, about := range []section{checklist(s.run, s.reader), configuration(s.run, s.reader), commands(s.run, s.caveats)} {
			about.Title += pick(c.A.ID == c.B.ID, "", ": "+s.letter)
			page.Sections = append(page.Sections, about)
		}
	}
	return page, cmp.Or(a.err, b.err)
}

// side is what a comparison shows of one run.
type side struct {
	*reader
	letter                 string
	run                    *Run
	names                  []string
	cells, points, caveats []Row
}

func readSide(letter string, run *Run, d *reader, names []string) side {
	return side{
		reader: d, letter: letter, run: run, names: names,
		cells:   d.rows("from declared_cells"),
		points:  d.rows("from points order by load"),
		caveats: where(d.rows("from caveats where qualifies not in ('composite', 'cold', 'energy') and kind != 'overlap'"), func(c Row) bool { return c["cell"] == nil || slices.Contains(names, c.text("cell")) }),
	}
}

func (s side) caveatBlock(short map[string]string) block {
	own := map[string]string{}
	for _, name := range s.names {
		own[name] = short[name]
	}
	caveats := gather(s.caveats, own, func(Row) bool { return true })
	return block{Heading: pick(caveats != nil, "Side "+s.letter, ""), Caveats: caveats}
}

var metricWords = strings.NewReplacer("_at_slo_ms", " at the SLO's percentile", "_ms", "", "_per_s", "/s", "cost_per_request", "cost per 1,000 requests",
	"ttft", "TTFT", "tpot", "TPOT", "quality:", "quality: ", "_", " ")

func metricValue(r Row, column string) string {
	switch metric := r.text("metric"); {
	case metric == "cost_per_request":
		return r.say(column, words.PerThousand)
	case strings.HasSuffix(metric, "_ms") && !strings.HasPrefix(metric, "quality:"):
		return r.say(column, words.Millis)
	}
	return r.say(column, words.Figure)
}

func verdictColumns() []column {
	value := func(head, name string) column {
		return column{head, true, func(r Row) cell { return cell{Text: metricValue(r, name)} }}
	}
	return []column{
		worded("Metric", func(r Row) string { return metricWords.Replace(r.text("metric")) }),
		worded("Verdict", func(r Row) string { return spaced(r.text("verdict")) }), numbers("Load", words.Exact, "load"),
		value("Baseline", "baseline_value"), value("Value", "value"), numbers("Ratio, with its interval", words.Figure, "ratio", "low", "high"),
	}
}

func ratios(rows []Row) figure {
	plot := &chart.Chart{X: chart.Axis{Label: "B ÷ A", Log: true, Tight: true, Reach: []float64{0.9, 1.1}}, Rules: []chart.Rule{{At: 1, Vertical: true, Label: "same"}}}
	for i, r := range having(rows, "ratio") {
		metric, verdict := metricWords.Replace(r.text("metric")), spaced(r.text("verdict"))
		style, decided := map[string]chart.Style{"better": 2, "worse": 1, "equivalent": 0}[verdict]
		plot.Rows = append(plot.Rows, strings.Replace(metric, "the SLO's percentile", "the SLO", 1))
		plot.Series = append(plot.Series, chart.Series{Name: verdict, Style: pick(decided, style, chart.Muted), Points: []chart.Point{{
			X: r.number("ratio"), Y: float64(i), Range: r.span("low", "high", 1),
			Tip: lines(metric+": "+verdict, "A "+metricValue(r, "baseline_value")+", B "+metricValue(r, "value"),
				"ratio "+r.say("ratio", words.Figure)+around(" (", r.between("low", "high", words.Figure), ")")),
		}}})
	}
	return figure{"ratios", "Each ratio, with its interval", "", plot}
}

func bothCurves(sides [2]side, pair Row) figure {
	var f figure
	for i, s := range slices.Backward(sides[:]) {
		name := pair.text([]string{"baseline", "cell"}[i])
		cells := with(s.cells, "cell", name)
		w := &workload{cells: cells, featured: cells, points: with(s.points, "cell", name),
			short: map[string]string{name: s.letter}, styles: map[string]chart.Style{name: chart.Style(1 - i)}}
		if curve := w.latencyByThroughput(w.limited()[0]); f.Chart == nil {
			f = curve
		} else {
			f.Chart.Series = append(f.Chart.Series, curve.Chart.Series...)
		}
	}
	f.Note = "A hollow mark did not pass."
	return f
}

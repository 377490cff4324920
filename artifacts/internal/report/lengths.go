package report

import (
	"cmp"
	"math"

	"assay/artifacts/internal/report/chart"
	"assay/internal/lib/words"
)

// maxMixes is how many mixes the composite's plot has styles for. Its table has them all.
const maxMixes = 5

func (w *workload) lengths() block {
	composite := w.atEveryday(w.own(w.ask("from composite where metric = 'e2e' and cell in (select cell from own) order by mix != 'workload', mix")))
	mixes := distinct(composite, "mix")
	mixes = mixes[:min(len(mixes), maxMixes)]
	var byMix [][]Row
	for i, mix := range mixes {
		byMix, mixes[i] = append(byMix, with(composite, "mix", mix)), pick(mix == "workload", "the workload's own mix", "mix "+mix)
	}
	crossovers := where(w.atEveryday(w.table("crossovers")), w.isFeatured)
	b := block{Caveats: w.caveatsOn("composite"), Figures: drawn(w.buckets(crossovers),
		figure{"composite", "Composite latency at " + w.loadOf(w.everyday),
			joined(" ", "Each length is weighed by its share of the mix's requests.", w.onlyFeatured()),
			w.byCell(timeAxis("e2e p95 of the mixture"), "p95_ms", mixes, byMix)})}
	for _, x := range crossovers[:min(len(crossovers), chart.Styles)] {
		b.Items = append(b.Items, crossing(x, w.short))
	}
	b.Inner = []block{folded("Composite end-to-end latency", "composite", having(composite, "p50_ms"), w.cellColumn(), textColumn("Mix", "mix"),
		numbers("Mean", words.Millis, "mean_ms"), numbers("p50", words.Millis, "p50_ms"), numbers("p90", words.Millis, "p90_ms"),
		numbers("p95", words.Millis, "p95_ms"), numbers("p99", words.Millis, "p99_ms"))}
	return b
}

func crossing(x Row, short map[string]string) string {
	return short[x.text("faster_when_short")] + " is faster below about " + x.say("output_tokens", count) +
		" output tokens, and " + short[x.text("faster_when_long")] + " above."
}

func (w *workload) buckets(crossovers []Row) figure {
	plot := &chart.Chart{X: chart.Axis{Label: "output tokens"}, Y: timeAxis("mean e2e")}
	// A crossover is interpolated on linear scales, and only there do the lines meet at it.
	plot.Y.Log = false
	buckets := w.atEveryday(w.table("buckets"))
	for _, c := range w.featured {
		s := w.series(c)
		s.Line = true
		for _, r := range with(buckets, "cell", c["cell"]) {
			s.Points = append(s.Points, chart.Point{X: r.number("output_tokens_mean"), Y: r.number("e2e_mean_ms"), Tip: lines(
				w.nameOf(c), cmp.Or(r.between("from_tokens", "to_tokens", count), r.say("from_tokens", count)+" or more")+" output tokens",
				"e2e mean "+r.say("e2e_mean_ms", words.Millis)+", p95 "+r.say("e2e_p95_ms", words.Millis),
				r.say("valid_requests", count)+" valid of "+r.say("requests", count)+" requests")})
		}
		plot.Series = append(plot.Series, s)
	}
	for _, x := range crossovers[:min(len(crossovers), chart.Styles)] {
		plot.Rules = append(plot.Rules, chart.Rule{At: x.number("output_tokens"), Vertical: true, Label: "crossover at " + x.say("output_tokens", count)})
	}
	return figure{"lengths", "Latency by output length at " + w.loadOf(w.everyday), joined(" ", "A mark is one bucket of lengths.", w.onlyFeatured()), plot}
}

func (w *workload) shape() block {
	source, name := "workload_rows where workload = "+literal(w.name), "the workload"
	if w.ask("from "+source+" limit 1") == nil {
		source, name = "(select *, 1 as weight from requests where phase = 'measured' and outcome = 'ok' and cell in (select cell from own)) where true", "valid requests"
	}
	return block{Caveats: w.caveatsOn("workload"), Figures: drawn(w.histogram("input", source, name), w.histogram("output", source, name))}
}

// histogram has a bar for each doubling of length.
func (w *workload) histogram(side, source, name string) figure {
	bins := w.ask("select ceil(log2(" + side + "_tokens)) as bin, min(" + side + "_tokens) as low, max(" + side + `_tokens) as high,
		sum(weight) / sum(sum(weight)) over () as share from ` + source + " and weight > 0 and " + side + "_tokens > 0 group by bin order by bin")
	bars := chart.Series{Style: chart.Muted, BarWidth: 0.85}
	axis := chart.Axis{Label: side + " tokens, up to", Tight: true, Say: func(bin float64) string {
		return pick(bin >= 10, chart.Number(math.Exp2(bin-10))+"k", chart.Number(math.Exp2(bin)))
	}}
	for _, r := range bins {
		bars.Points = append(bars.Points, chart.Point{X: r.number("bin"), Y: r.number("share"), Tip: r.say("share", words.Percent) + ": " +
			pick(r["low"] == r["high"], r.say("low", count), r.between("low", "high", count)) + " " + side + " tokens"})
	}
	if len(bins) > 0 {
		low, high := bins[0].number("bin"), bins[len(bins)-1].number("bin")
		for bin := max(0, low-2); bin <= high+2; bin += pick(high-low > 8, 2.0, 1) {
			axis.Ticks = append(axis.Ticks, bin)
		}
		axis.Reach = axis.Ticks
	}
	return figure{"shape-" + side, capital(side) + " lengths", "", &chart.Chart{X: axis, Y: shareAxis("share of " + name), Series: []chart.Series{bars}}}
}

package report

import (
	"cmp"
	"slices"
	"strings"

	"assay/internal/lib/words"
)

func (w *workload) decision(summary Decision, named bool) []block {
	caveats, metric := w.decisionCaveats(), w.limited()[0]
	change := numbers("Against the baseline", signed, "cost_change", "cost_change_low", "cost_change_high")
	contest := abridged("decision", w.cells, w.isFeatured, w.cellColumn(),
		column{head: "Standing", value: func(r Row) cell { return cell{Text: standing(r), Small: r.text("reason")} }},
		numbers(w.currency()+" per 1,000 requests", words.PerThousand, "cost_per_request", "cost_per_request_low", "cost_per_request_high"),
		column{change.head, true, func(r Row) cell { return change.value(pick(r.is("baseline"), nil, r)) }},
		numbers("Capacity, "+w.loadUnit(), words.Exact, "feasible_load"),
		numbers("Requests an hour", words.Figure, "requests_per_hour"),
		numbers("Quality", words.Figure, "quality_score"),
		numbers("Peak tokens/s", words.Figure, "peak_output_tokens_per_s"),
		numbers(w.atSLO(metric)+" at peak", words.Millis, metric+"_at_peak_ms"),
		caveatColumn(caveats))
	contest.Text, contest.Caveats = joined(" ", contest.Text, w.costBasis()), caveats
	opening := block{Heading: pick(named, "Workload "+w.name, ""), Lead: summary.Sentence, Tiles: w.tiles(), Items: summary.Details}
	return []block{opening, w.headlines(), contest}
}

// decisionCaveats are those with no place in the evidence, and those on the winner's quality and throughput,
// which its row shows. A banner has already said that a whole run is simulated or imported.
func (w *workload) decisionCaveats() []caveat {
	onWinner := distinct(where(with(w.caveats, "cell", first(with(w.cells, "chosen", true)).text("cell")), func(c Row) bool {
		return c["qualifies"] == "quality" || c["qualifies"] == "throughput"
	}), "kind")
	return gather(where(w.caveats, func(c Row) bool {
		bannered := c["cell"] == nil && (c["kind"] == "simulated" || c["kind"] == "imported" || c["kind"] == "retracted")
		return !bannered && !slices.Contains(inEvidence, c.text("qualifies")) || slices.Contains(onWinner, c.text("kind"))
	}), w.short, w.isFeatured)
}

func standing(r Row) string {
	place := "eligible"
	switch {
	case r.is("chosen"):
		place = "chosen"
	case !r.is("eligible"):
		place = "not eligible"
	case r.is("beaten"):
		place = "beaten"
	case r.is("overlaps_chosen"):
		place = "overlaps the chosen"
	}
	return joined(", ", place, pick(r.is("baseline"), "baseline", ""), pick(r["division"] == "open", "open", ""))
}

const noRange = "no range: a capacity is not confirmed"

// tiles are the figures that someone who reads nothing else should take away.
func (w *workload) tiles() []tile {
	c, baseline := first(with(w.cells, "chosen", true)), first(with(w.cells, "baseline", true))
	if c == nil {
		return w.nearestMiss()
	}
	money := func(x float64) string { return words.Figure(x) + " " + c.text("currency") }
	var tiles []tile
	if c.has("cost_change") && !c.is("baseline") {
		tiles = append(tiles, tile{"Cost against the baseline", words.MoreOrLess(c.number("cost_change")),
			cmp.Or(around("range: ", c.between("cost_change_high", "cost_change_low", words.MoreOrLess), ""), noRange)})
	}
	tiles = append(tiles,
		tile{"Cost per 1,000 requests", money(1000 * c.number("cost_per_request")),
			cmp.Or(around("range: ", c.between("cost_per_request_low", "cost_per_request_high", words.PerThousand), ""), noRange)},
		tile{"Capacity", c.say("feasible_load", w.load), c.say("requests_per_hour", words.Figure) + " requests an hour"})
	if c.has("monthly_spend") {
		replicas := c.say("replicas", func(n float64) string { return words.Plural(int(n), "replica") })
		tiles = append(tiles, tile{"Cost a month", c.say("monthly_spend", money),
			joined("; ", joined(" ", replicas, "for", c.say("demand_per_hour", words.Figure), "requests an hour"),
				pick(c.is("baseline"), "", around("the baseline takes ", baseline.say("monthly_spend", money), "")))})
	}
	return tiles
}

// nearestMiss shows, for each limit that no load met, the lowest figure that was measured.
func (w *workload) nearestMiss() []tile {
	var tiles []tile
	for _, metric := range w.limited() {
		name := metric + "_at_slo_ms"
		if swept := having(w.swept(), name); len(swept) > 0 {
			best := slices.MinFunc(swept, func(a, b Row) int { return cmp.Compare(a.number(name), b.number(name)) })
			if best.number(name) > w.limit(metric) {
				tiles = append(tiles, tile{"Lowest " + w.atSLO(metric) + " in the sweep", best.say(name, words.Millis),
					w.nameOf(best) + " at " + w.loadOf(best) + "; the limit is " + words.Millis(w.limit(metric))})
			}
		}
	}
	return tiles
}

func (w *workload) costBasis() string {
	priced := having(w.cells, "cost_per_request")
	if priced == nil {
		return ""
	}
	var bases []string
	for _, r := range priced {
		bases = append(bases, cmp.Or(r.text("price_basis"), "declared"))
	}
	slices.Sort(bases)
	return "Costs are taken at each cell's capacity, without start-up, from " + strings.Join(slices.Compact(bases), " and ") +
		" prices at " + priced[0].say("utilization", words.Percent) + " utilization."
}

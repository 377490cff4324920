package report

import (
	"cmp"
	"slices"

	"assay/internal/lib/words"
)

var (
	metrics      = []string{"e2e", "ttft", "tpot", "stall"}
	metricTitles = map[string]string{"e2e": "End-to-end latency", "ttft": "Time to first token", "tpot": "Time per output token", "stall": "Longest stall"}
	metricNames  = map[string]string{"e2e": "e2e", "ttft": "TTFT", "tpot": "TPOT", "stall": "stall"}
	loadUnits    = map[string]string{"server": "requests/s offered", "offline": "requests in flight", "multi-stream": "samples per query"}
)

// declared is any one cell, for what all of a workload's cells share.
func (w *workload) declared() Row { return first(w.cells) }

// limited lists the metrics that the SLO limits, or else end-to-end latency.
func (w *workload) limited() []string {
	limited := slices.DeleteFunc(slices.Clone(metrics), func(m string) bool { return !w.declared().has(m + "_limit_ns") })
	return pick(len(limited) == 0, metrics[:1], limited)
}

func (w *workload) limit(metric string) float64 { return w.declared().number(metric+"_limit_ns") / 1e6 }

func (w *workload) percentile() string { return "p" + w.declared().say("percentile", words.Exact) }

func (w *workload) atSLO(metric string) string { return metricNames[metric] + " " + w.percentile() }

func (w *workload) currency() string { return cmp.Or(append(distinct(w.cells, "currency"), "")...) }

func (w *workload) loadUnit() string {
	return cmp.Or(loadUnits[w.declared().text("scenario")], "streams")
}

func (w *workload) load(load float64) string {
	if scenario := w.declared().text("scenario"); scenario == "offline" || scenario == "multi-stream" {
		return words.Exact(load) + " " + w.loadUnit()
	}
	return words.Load(load, w.declared().text("scenario"))
}

func (w *workload) loadOf(r Row) string { return cmp.Or(r.say("load", w.load), "an unknown load") }

// headline words a row of the table `headlines`.
func headline(r Row) string {
	switch r.text("metric") {
	case "cost_per_request":
		return around("", r.say("value", words.PerThousand), " "+r.text("currency")+" per 1,000 requests")
	case "output_tokens_per_s":
		return around("", r.say("value", words.Figure), " output tokens/s")
	case "query_p99_ms":
		return around("query p99 ", r.say("value", words.Millis), "")
	}
	return around("e2e p90 ", r.say("value", words.Millis), "")
}

// headlines is the figure that a scenario is read by, where that is not the decision's cost.
func (w *workload) headlines() block {
	rows := where(having(w.table("headlines"), "value"), func(r Row) bool { return r["metric"] != "cost_per_request" })
	return abridged("headlines", rows, w.isFeatured, w.cellColumn(), worded("At", w.loadOf),
		column{"Headline of the " + w.declared().text("scenario") + " scenario", true, func(r Row) cell { return cell{Text: headline(r)} }},
		numbers(w.currency()+" per 1M output tokens", words.Figure, "cost_per_million_output_tokens"),
		numbers("J per stream, at the wall", words.Figure, "wall_joules_per_stream"),
		numbers("J per stream, cards only", words.Figure, "device_joules_per_stream"))
}

// sideBySide has a row for each workload, in the order of their names.
func sideBySide(d *reader, cells []Row, tables []string) block {
	var headlines, rows []Row
	if slices.Contains(tables, "headlines") {
		headlines = d.rows("select h.*, d.currency from headlines h join decision d using (cell)")
	}
	for _, name := range slices.Sorted(slices.Values(distinct(cells, "workload"))) {
		own := with(cells, "workload", name)
		chosen := first(with(own, "chosen", true))
		best := first(with(headlines, "cell", chosen.text("cell")))
		rows = append(rows, Row{
			"workload": name, "scenario": own[0]["scenario"], "slo": own[0]["slo"], "cost_change": chosen["cost_change"],
			"cost_change_low": chosen["cost_change_low"], "cost_change_high": chosen["cost_change_high"],
			"cell":     cmp.Or(words.ShortNames(distinct(own, "cell"))[chosen.text("cell")], "none"),
			"headline": around("", headline(best), " at "+words.Load(best.number("load"), best.text("scenario"))),
		})
	}
	return block{
		Table: tabulate("workloads", rows, textColumn("Workload", "workload"), textColumn("Scenario", "scenario"), textColumn("SLO", "slo"),
			textColumn("Chosen cell", "cell"), textColumn("Its headline", "headline"),
			numbers("Cost against the baseline", signed, "cost_change", "cost_change_low", "cost_change_high")),
		Text: "Each workload is a contest of its own. Its figures describe other work than the next row's, so the rows are not ranked.",
	}
}

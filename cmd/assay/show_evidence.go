package main

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"assay/artifacts"
	"assay/internal/lib/words"
)

var failureOutcomes = []string{"timeout", "rejected", "context_overflow", "bad_request", "server_error", "truncated", "malformed", "short", "connection", "client"}

func failures(r artifacts.Record) any {
	var counts []string
	for _, outcome := range failureOutcomes {
		if n := r.Number(outcome + "_requests"); n > 0 {
			counts = append(counts, fmt.Sprintf("%.0f %s", n, outcome))
		}
	}
	return strings.Join(counts, ", ")
}

// curves prints each cell's points under the landmarks of its curve.
func (v *view) curves() {
	points := v.rows(`from points order by list_position(['speed', 'warm', 'noise', 'sweep', 'confirm'], stage), load`)
	for _, c := range v.rows("select * from declared_cells left join curves using (cell) order by position") {
		heading := v.short[c.Text("cell")]
		if c["last_load"] != nil {
			heading += ": " + landmarks(c)
		}
		p := " p" + words.Exact(c.Number("percentile"))
		columns := []column{
			plain("stage", "stage"), figures("load", words.Exact, "load"), plain("verdict", "verdict"), plain("requests", "requests"),
			figures("req/s", words.Figure, "requests_per_s"), figures("tok/s", words.Figure, "output_tokens_per_s"),
		}
		for _, metric := range []string{"ttft", "tpot", "e2e", "stall"} {
			if metric != "stall" || c["stall_limit_ns"] != nil {
				columns = append(columns, figures(metric+p, words.Millis, metric+"_at_slo_ms"))
			}
		}
		v.section(heading, slices.DeleteFunc(slices.Clone(points), func(r artifacts.Record) bool { return r["cell"] != c["cell"] }),
			append(columns, column{"failures", failures})...)
	}
}

func landmarks(c artifacts.Record) string {
	var parts []string
	for _, name := range []string{"peak", "plateau", "collapse"} {
		if c[name+"_load"] != nil {
			parts = append(parts, name+" at "+words.Exact(c.Number(name+"_load")))
		} else {
			parts = append(parts, "no "+name)
		}
	}
	text := strings.Join(parts, ", ")
	if c["collapse_load"] == nil {
		text += " up to " + words.Exact(c.Number("last_load"))
	}
	if c["shape"] != nil {
		text += "; " + c.Text("shape")
	}
	return text
}

func plusMinus(share float64) string { return "±" + words.Percent(share) }

func (v *view) name(header, name string) column {
	return column{header, func(r artifacts.Record) any { return v.short[r.Text(name)] }}
}

func (v *view) byCell(query string) []artifacts.Record {
	return v.rows("select t.* from (" + query + ") t join cells c using (cell) order by c.position, t")
}

// headlines prints what the decision's table does not: energy, and the figure of a scenario that is not read by its cost.
func (v *view) headlines() {
	cell, ordered := v.cellColumn(), v.byCell
	v.section("Headlines", ordered("from headlines where metric != 'cost_per_request'"), cell, plain("scenario", "scenario"),
		figures("load", words.Exact, "load"), plain("metric", "metric"), figures("value", words.Figure, "value"))
	v.section("Energy, at the headline's load", ordered("from headlines where coalesce(wall_tokens_per_joule, device_tokens_per_joule) is not null"), cell,
		figures("wall tok/J", words.Figure, "wall_tokens_per_joule"), figures("wall J/stream", words.Figure, "wall_joules_per_stream"),
		figures("cards tok/J", words.Figure, "device_tokens_per_joule"), figures("cards J/stream", words.Figure, "device_joules_per_stream"))
}

// evidence prints the other stages' tables, each only if it has rows.
func (v *view) evidence() {
	cell, ordered := v.cellColumn(), v.byCell
	v.section("Cost at capacity", ordered("from costs where cost_per_request is not null"), cell,
		figures("req/h", words.Figure, "requests_per_hour"), figures("per 1M tok", words.Figure, "cost_per_million_output_tokens"),
		figures("billed", words.Figure, "billed_per_million_without_startup"), figures("with start-up", words.Figure, "billed_per_million_with_startup"),
		plain("replicas", "replicas"), figures("a month", words.Figure, "monthly_spend"), plain("in", "currency"))
	v.section("Cold: the first request, as a median", ordered("from cold"), cell, plain("after", "kind"), plain("samples", "samples"),
		figures("ready", words.Millis, "ready_p50_ms"), figures("ttft", words.Millis, "ttft_p50_ms"), figures("e2e", words.Millis, "e2e_p50_ms"))
	tail := "e2e at the SLO's percentile"
	if declared := v.rows("select distinct percentile from declared_cells"); len(declared) == 1 {
		tail = "e2e p" + words.Exact(declared[0].Number("percentile")) + " (SLO)"
	}
	v.section("Noise at the everyday load, and outputs that change", ordered(`
		from (select cell, max(floor) filter (metric = 'e2e_p50_ms') as p50, max(floor) filter (metric = 'e2e_at_slo_ms') as tail,
				max(floor) filter (metric = 'output_tokens_per_s') as throughput
			from noise where stage = 'noise' group by cell) full join disagreement using (cell)`), cell,
		figures("e2e p50", plusMinus, "p50"), figures(tail, plusMinus, "tail"), figures("tok/s", plusMinus, "throughput"),
		plain("prompts", "prompts"), figures("same load", words.Percent, "same_load_rate"), figures("higher load", words.Percent, "other_load_rate"))
	v.section("Quality", ordered("select q.*, c.verdict from quality q left join quality_comparisons c using (cell, eval)"), cell,
		plain("set", "eval"), figures("score", words.Figure, "score"), figures("95 % interval", words.Figure, "low", "high"),
		figures("floor", words.Figure, "floor"), plain("passed", "passed"), figures("e2e p95", words.Millis, "e2e_p95_ms"), plain("vs baseline", "verdict"))
	const everyday = "stage = (select min(stage) from points where stage in ('noise', 'warm'))"
	v.section("End-to-end latency by output mix, at the everyday load",
		ordered("from composite where metric = 'e2e' and "+everyday+" and exists (from mixes)"), cell, plain("mix", "mix"),
		figures("mean", words.Millis, "mean_ms"), figures("p50", words.Millis, "p50_ms"), figures("p95", words.Millis, "p95_ms"))
	v.section("Crossovers, at the everyday load", ordered("from crossovers where "+everyday),
		v.name("faster below", "faster_when_short"), figures("output tokens", words.Figure, "output_tokens"), v.name("faster above", "faster_when_long"))
	v.section("Against the baseline", ordered("from comparisons where gates"), append([]column{cell}, comparisonColumns()...)...)
	for _, spent := range v.rows("select sum(held_s) as held_s, sum(money) as money, max(currency) as currency from spend") {
		text := "Measuring took " + words.Span(seconds(spent.Number("held_s")))
		if spent["money"] != nil {
			text += " and " + words.Figure(spent.Number("money")) + " " + spent.Text("currency")
		}
		v.Break()
		v.Say(text + ".")
	}
}

func seconds(s float64) time.Duration { return time.Duration(s * float64(time.Second)) }

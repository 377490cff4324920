package main

import (
	"cmp"
	"slices"
	"strings"

	"assay/artifacts"
	"assay/cmd/assay/internal/render"
	"assay/internal/lib/words"
)

func (v *view) decision(answerFirst bool) {
	summaries, err := v.run.Summaries(v.ctx)
	v.err = cmp.Or(v.err, err)
	all := v.rows(`
		select d.*, (select slo from cells where cell = d.cell) as slo, c.scenario, c.percentile, c.e2e_limit_ns, c.ttft_limit_ns, c.tpot_limit_ns, c.stall_limit_ns,
			k.price_basis, k.utilization
		from decision d join declared_cells c using (cell) left join costs k using (cell)
		order by d.chosen desc, d.eligible desc, d.cost_per_request nulls last, c.position`)
	for _, summary := range summaries {
		rows := slices.DeleteFunc(slices.Clone(all), func(r artifacts.Record) bool { return r["workload"] != summary.Workload })
		if len(rows) == 0 {
			continue
		}
		v.Heading("Decision for workload " + summary.Workload + " (" + rows[0].Text("slo") + ")")
		if answerFirst {
			v.answer(summary)
			v.Break()
		}
		v.decisionTable(rows)
		if !answerFirst {
			v.Break()
			v.answer(summary)
		}
	}
}

func (v *view) answer(summary artifacts.Summary) {
	v.Say(summary.Sentence)
	for _, detail := range summary.Details {
		v.Item(detail)
	}
}

var loadUnits = map[string]string{"server": "req/s", "offline": "in flight", "multi-stream": "samples"}

// tightest is the metric that a table has room to show: e2e if it is limited, else TTFT, TPOT or the stall.
func tightest(r artifacts.Record) string {
	for _, metric := range []string{"ttft", "tpot", "stall"} {
		if r["e2e_limit_ns"] == nil && r[metric+"_limit_ns"] != nil {
			return metric
		}
	}
	return "e2e"
}

func (v *view) decisionTable(rows []artifacts.Record) {
	first, currency := rows[0], ""
	var cells []string
	for _, r := range rows {
		cells, currency = append(cells, r.Text("cell")), cmp.Or(currency, r.Text("currency"))
	}
	short, metric := words.ShortNames(cells), tightest(first)
	v.Table(tabulate(rows,
		column{"cell", func(r artifacts.Record) any { return short[r.Text("cell")] }},
		figures("peak tok/s", words.Figure, "peak_output_tokens_per_s"),
		figures(metric+" at peak", words.Millis, metric+"_at_peak_ms"),
		figures(cmp.Or(loadUnits[first.Text("scenario")], "streams"), words.Exact, "feasible_load"),
		figures(currency+"/1k req", words.PerThousand, "cost_per_request"),
		column{"range", costRange},
		column{"", standing}))
	var notes []string
	for _, r := range rows {
		if reason := r.Text("reason"); r.Is("beaten") && r.Is("eligible") {
			continue
		} else if reason != "" && reason != "no capacity: the sweep was not run" && r["slo"] != "no SLO" {
			notes = append(notes, short[r.Text("cell")]+": "+reason)
		}
	}
	if slices.ContainsFunc(rows, func(r artifacts.Record) bool { return r.Is("beaten") }) {
		notes = append(notes, "beaten: not confirmed, since it cannot win even at its best; stages.sweep.shortcuts: false confirms every cell")
	}
	if basis := costBasis(rows); basis != "" {
		notes = append(notes, basis)
	}
	if v.Format == "md" {
		v.Break()
	}
	for _, note := range notes {
		v.Item(note)
	}
}

func costRange(r artifacts.Record) any {
	if r.Is("skipped") && r["cost_per_request_low"] != nil {
		return render.Figure("at least " + words.PerThousand(r.Number("cost_per_request_low")))
	}
	return figures("", words.PerThousand, "cost_per_request_low", "cost_per_request_high").value(r)
}

func standing(r artifacts.Record) any {
	var marks []string
	for _, mark := range []struct {
		text string
		set  bool
	}{
		{"chosen", r.Is("chosen")}, {"overlaps", r.Is("overlaps_chosen")}, {"ineligible", !r.Is("eligible")},
		{"beaten", r.Is("beaten")}, {"baseline", r.Is("baseline")}, {"open", r["division"] == "open"},
	} {
		if mark.set {
			marks = append(marks, mark.text)
		}
	}
	return strings.Join(marks, ", ")
}

func costBasis(rows []artifacts.Record) string {
	var bases []string
	utilization := 0.0
	for _, r := range rows {
		if r["cost_per_request"] != nil {
			bases, utilization = append(bases, cmp.Or(r.Text("price_basis"), "declared")), r.Number("utilization")
		}
	}
	if bases == nil {
		return ""
	}
	slices.Sort(bases)
	return "costs are at the load shown, warm, from " + strings.Join(slices.Compact(bases), " and ") + " prices at " + words.Percent(utilization) + " utilization"
}

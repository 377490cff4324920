package artifacts

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"assay/internal/lib/words"
)

// Summary is the decision on one workload, in words.
type Summary struct {
	Workload string
	// Sentence says what to deploy and why.
	Sentence string
	// Details are what the sentence leaves out: the baseline, the peak's winner, close rivals.
	Details []string
}

// Summaries puts the run's decision into words, workload by workload.
func (r *Run) Summaries(ctx context.Context) ([]Summary, error) {
	table, err := r.Query(ctx, `
		select d.*, c.slo, c.scenario, c.status, k.cell is not null as swept, h.value as headline,
			k.best_swept_load is not null as has_best, d.cell in (select cell from points where stage = 'import' and verdict = 'pass') as passed,
			d.cell in (select cell from declared_cells where slo = 'no SLO') as no_slo
		from decision d join cells c using (cell) left join capacity k using (cell) left join headlines h using (cell)
		order by d.workload, d.cost_per_request nulls last, c.position`)
	if err != nil {
		return nil, err
	}
	var summaries []Summary
	for rows := table.Records(); len(rows) > 0; {
		n := 1
		for n < len(rows) && rows[n]["workload"] == rows[0]["workload"] {
			n++
		}
		summaries, rows = append(summaries, summarize(rows[:n])), rows[n:]
	}
	return summaries, nil
}

func where(rows []Record, keep func(Record) bool) []Record {
	return slices.DeleteFunc(slices.Clone(rows), func(r Record) bool { return !keep(r) })
}

func having(rows []Record, column string) []Record {
	return where(rows, func(r Record) bool { return r.Is(column) })
}

// contest is the rows of one workload's decision, cheapest first.
type contest struct {
	rows  []Record
	short map[string]string
}

func (c contest) name(r Record) string { return c.short[r.Text("cell")] }

func (c contest) names(rows []Record) string {
	var names []string
	for _, r := range rows[:min(len(rows), 6)] {
		names = append(names, c.name(r))
	}
	if len(rows) > len(names) {
		names = append(names, fmt.Sprintf("and %d more", len(rows)-len(names)))
	}
	return strings.Join(names, ", ")
}

func summarize(rows []Record) Summary {
	var cells []string
	for _, r := range rows {
		cells = append(cells, r.Text("cell"))
	}
	c, s := contest{rows, words.ShortNames(cells)}, Summary{Workload: rows[0].Text("workload")}
	slo, chosen, eligible := rows[0].Text("slo"), having(rows, "chosen"), having(rows, "eligible")
	task := "hold " + slo
	if rows[0]["scenario"] == "offline" {
		task = "do the work"
	}
	uncosted := where(rows, func(r Record) bool { return r.Is("passed") && !r.Is("has_best") })
	switch {
	case slices.ContainsFunc(rows, func(r Record) bool { return r["status"] == "unfinished" }):
		s.Sentence = "No decision yet: the run is not finished."
	case len(chosen) > 0:
		s.Sentence, s.Details = c.winner(chosen[0], len(eligible)), c.details(chosen[0])
	case len(eligible) > 0:
		s.Sentence = fmt.Sprintf("No cell is ranked: %s can %s, but no price is given.", c.names(eligible), task)
	case !slices.ContainsFunc(rows, func(r Record) bool { return r["status"] == "ok" }):
		s.Sentence = "No decision: no cell could be measured."
	case rows[0].Is("no_slo"):
		s.Sentence = "No decision: cost is taken at the SLO, and none was given."
	case len(having(rows, "swept")) == 0:
		s.Sentence = "No decision: cost is taken at a cell's capacity, and the sweep was not run."
	case slices.ContainsFunc(rows, func(r Record) bool { return r["feasible_load"] != nil }):
		s.Sentence = fmt.Sprintf("Deploy none of these: each cell that can %s misses another requirement.", task)
	case len(uncosted) > 0:
		s.Sentence = fmt.Sprintf("No decision: %s can %s, but the load or the throughput is unknown.", c.names(uncosted), task)
	default:
		s.Sentence = fmt.Sprintf("Deploy none of these: no cell was shown to %s.", task)
	}
	if len(having(rows, "simulated")) > 0 {
		s.Sentence = "Simulated: " + s.Sentence
	}
	return s
}

func (c contest) winner(w Record, eligible int) string {
	why := "the cheapest eligible cell"
	if eligible == 1 {
		why = "the only eligible cell"
	} else if len(having(c.rows, "tied")) > 1 {
		why = "tied for cheapest and the one with most headroom"
	}
	does := "holds " + w.Text("slo")
	if w["scenario"] == "offline" {
		does = "delivers " + words.Figure(w.Number("headline")) + " tokens/s"
	}
	return fmt.Sprintf("Deploy %s at %s: it %s for %s %s per 1,000 requests, and is %s.", c.name(w),
		words.Load(w.Number("feasible_load"), w.Text("scenario")), does, words.PerThousand(w.Number("cost_per_request")), w.Text("currency"), why)
}

func (c contest) details(w Record) []string {
	var details []string
	for _, b := range having(c.rows, "baseline") {
		switch {
		case w.Is("baseline"):
			details = append(details, "It is the baseline, so there is nothing to change.")
		case w["cost_change"] == nil:
			details = append(details, fmt.Sprintf("The baseline, %s, has no cost to compare (%s).", c.name(b), b.Text("reason")))
		default:
			line := fmt.Sprintf("That is %s than the baseline, %s", words.MoreOrLess(w.Number("cost_change")), c.name(b))
			if w["cost_change_low"] != nil && w["cost_change_high"] != nil {
				line += fmt.Sprintf(" (from %s to %s)", words.MoreOrLess(w.Number("cost_change_high")), words.MoreOrLess(w.Number("cost_change_low")))
			}
			details = append(details, line+".")
		}
	}
	if peaks := having(c.rows, "highest_peak"); len(peaks) > 0 && !w.Is("highest_peak") {
		p := peaks[0]
		but := "costs more at the SLO"
		switch {
		case !p.Is("eligible"):
			but = "is not eligible (" + p.Text("reason") + ")"
		case p["cost_per_request"] == nil:
			but = "has no price"
		case p.Is("tied"):
			but = "costs the same within the margin, with less headroom"
		case p.Is("beaten") && w.Number("cost_per_request") > 0:
			but = "even at its best costs " + words.MoreOrLess(p.Number("cost_per_request_low")/w.Number("cost_per_request")-1) + " at the SLO"
		case w.Number("cost_per_request") > 0:
			but = "costs " + words.MoreOrLess(p.Number("cost_per_request")/w.Number("cost_per_request")-1) + " at the SLO"
		}
		details = append(details, fmt.Sprintf("The peak-throughput winner is another cell: %s reaches %s tokens/s, but %s.",
			c.name(p), words.Figure(p.Number("peak_output_tokens_per_s")), but))
	}
	if rivals := having(c.rows, "overlaps_chosen"); len(rivals) > 0 {
		details = append(details, "The data does not separate it from "+c.names(rivals)+": their cost ranges overlap.")
	}
	if !w.Is("confirmed") {
		details = append(details, "Its capacity is not confirmed, so the gaps may be noise.")
	}
	if open := where(c.rows, func(r Record) bool { return r.Is("skipped") && !r.Is("beaten") && r.Is("eligible") }); len(open) > 0 {
		details = append(details, "Beaten when measured, so not confirmed, but now in question: "+c.names(open)+". `assay run --resume` confirms them.")
	}
	if failed := where(c.rows, func(r Record) bool { return r["status"] == "error" }); len(failed) > 0 {
		details = append(details, "Not measured, and so not in the contest: "+c.names(failed)+".")
	}
	return details
}

package main

import (
	"context"
	"fmt"
	"slices"

	"assay/artifacts"
	"assay/cmd/assay/internal/render"
	"assay/internal/lib/words"
)

// result is what a comparison found.
type result struct {
	table      *artifacts.Table
	rows       []artifacts.Record
	crossovers []artifacts.Record
	unmatched  []string
	simulated  bool
	// skipped means that some cost is unconfirmed.
	skipped bool
	short   map[string]string
}

func readComparison(ctx context.Context, c *artifacts.Comparison) (*result, error) {
	verdicts, err := c.Verdicts(ctx)
	if err != nil {
		return nil, err
	}
	var tables [3]*artifacts.Table
	for i, sql := range []string{
		"from decision where skipped and ((run_id, cell) in (select run_id, cell from pairs) or (run_id, cell) in (select baseline_run_id, baseline from pairs)) limit 1",
		"from crossovers qualify stage = min(stage) filter (stage in ('noise', 'warm')) over () or stage = 'sweep' order by cell, stage, load",
		"from cells where simulated limit 1",
	} {
		if tables[i], err = c.Query(ctx, sql); err != nil {
			return nil, err
		}
	}
	r := &result{
		table: verdicts, rows: verdicts.Records(), crossovers: tables[1].Records(), unmatched: c.Unmatched,
		skipped: len(tables[0].Rows) > 0, simulated: len(tables[2].Rows) > 0,
	}
	cells := slices.Clone(c.Unmatched)
	for _, row := range r.rows {
		cells = append(cells, row.Text("cell"), row.Text("baseline"))
	}
	r.short = words.ShortNames(cells)
	return r, nil
}

func (r *result) gating(verdicts ...string) []artifacts.Record {
	return slices.DeleteFunc(slices.Clone(r.rows), func(row artifacts.Record) bool {
		return !row.Is("gates") || verdicts != nil && !slices.Contains(verdicts, row.Text("verdict"))
	})
}

// failing says why a gate fails, if it does.
func (r *result) failing() []string {
	var reasons []string
	for _, row := range r.gating("worse", "unknown") {
		reasons = append(reasons, fmt.Sprintf("%s: %s is %s", r.short[row.Text("cell")], row.Text("metric"), row.Text("verdict")))
	}
	for _, cell := range r.unmatched {
		reasons = append(reasons, r.short[cell]+": B has no such cell")
	}
	return reasons
}

func comparisonColumns() []column {
	return []column{
		plain("metric", "metric"), figures("baseline", words.Figure, "baseline_value"), figures("value", words.Figure, "value"),
		figures("ratio", words.Figure, "ratio"), figures("interval", words.Figure, "low", "high"), plain("verdict", "verdict"),
	}
}

func (r *result) print(page render.Page, a, b *artifacts.Run, everyMetric bool) {
	rows := r.gating()
	if everyMetric {
		rows = r.rows
	}
	page.Say(r.sentence(a, b))
	for _, cell := range r.unmatched {
		page.Item(r.short[cell] + " has no counterpart in B, and is left out")
	}
	for len(rows) > 0 {
		first, n := rows[0], 1
		for n < len(rows) && rows[n]["cell"] == first["cell"] {
			n++
		}
		side := func(run *artifacts.Run, column string) string {
			if a.Info.RunID == b.Info.RunID {
				return r.short[first.Text(column)]
			}
			return shortID(run.Info.RunID) + ":" + r.short[first.Text(column)]
		}
		page.Heading(side(b, "cell") + " against " + side(a, "baseline"))
		page.Table(tabulate(rows[:n], comparisonColumns()...))
		for _, x := range r.crossovers {
			if x["cell"] == first["cell"] && first["cell"] != first["baseline"] {
				page.Item(fmt.Sprintf("%s at load %s: %s is faster below about %s output tokens, and %s above", x.Text("stage"), words.Exact(x.Number("load")),
					r.short[x.Text("faster_when_short")], words.Figure(x.Number("output_tokens")), r.short[x.Text("faster_when_long")]))
			}
		}
		rows = rows[n:]
	}
}

func (r *result) sentence(a, b *artifacts.Run) string {
	worse, better, unknown, all := len(r.gating("worse")), len(r.gating("better")), len(r.gating("unknown")), len(r.gating())
	rerun := b.Info.RerunOf == a.Info.RunID
	outside := 0
	for _, row := range r.gating() {
		if row["inside_baseline_noise"] == false {
			outside++
		}
	}
	var text string
	switch {
	case worse+better > 0 && rerun:
		text = fmt.Sprintf("The rerun lands outside the published noise: of %d figures, %d worse and %d better.", all, worse, better)
	case worse+better > 0:
		text = fmt.Sprintf("B differs from A beyond the noise: of %d figures, %d worse and %d better.", all, worse, better)
	case unknown > 0:
		text = fmt.Sprintf("No result: %d of %d figures lack the repeats or scores to tell a gap from noise; only the noise stage gives repeats, and both sides need it.", unknown, all)
	case rerun && outside > 0:
		text = fmt.Sprintf("The rerun lands outside the published noise on %d of %d figures, but is itself too noisy to show a difference.", outside, all)
	case rerun:
		text = "The rerun lands inside the published noise."
	case len(r.gating("equivalent")) == all:
		text = "B is equivalent to A: every interval lies inside the margin."
	default:
		text = "No gap between A and B exceeds the noise, which does not show that they are equal."
	}
	if r.skipped {
		text += " Some cells were left unconfirmed as beaten, so only a wide gap in their cost can show; stages.sweep.shortcuts: false narrows it."
	}
	if r.simulated {
		return "Simulated: " + text
	}
	return text
}

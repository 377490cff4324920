package stages

import (
	"context"
	"fmt"
	"slices"

	"assay/internal/lib/words"
	"assay/internal/record"
	"assay/internal/rig"
	"assay/internal/row"
)

// pooled is `points` without its telemetry, which no verdict needs.
const pooled = "from samples where trial is null"

// measurePoint runs the given repeats of the workload at one load, and returns the pooled point.
func measurePoint(ctx context.Context, b *rig.Bench, stage string, at float64, repeats ...int) (record.Row, error) {
	anyFresh := false
	for _, repeat := range repeats {
		_, fresh, err := b.Measure(ctx, rig.Trial{Stage: stage, Repeat: repeat, Plan: b.Plan(at, repeat)})
		if err != nil {
			return nil, err
		}
		anyFresh = anyFresh || fresh
	}
	point, err := askOne(ctx, b, func(t row.Trial) bool { return t.Stage == stage && t.Load == at }, pooled)
	if err == nil && anyFresh {
		b.Say(stage, "%s", pointLine(b, point))
	}
	return point, err
}

// askOne returns the first row of a query over some of the cell's trials, or an empty one.
func askOne(ctx context.Context, b *rig.Bench, keep func(row.Trial) bool, query string) (record.Row, error) {
	rows, err := b.Ledger.Ask(ctx, keep, query)
	if err != nil || len(rows) == 0 {
		return record.Row{}, err
	}
	return rows[0], nil
}

func inStages(names ...string) func(row.Trial) bool {
	return func(t row.Trial) bool { return slices.Contains(names, t.Stage) }
}

func pointLine(b *rig.Bench, p record.Row) string {
	slo := b.Cell.Workload.SLO
	line := fmt.Sprintf("%-11s  %-7s", words.Load(p.Number("load"), p.Text("scenario")), p.Text("verdict"))
	if p["output_tokens_per_s"] != nil {
		line += fmt.Sprintf("  %6s tok/s", words.Figure(p.Number("output_tokens_per_s")))
	}
	for _, metric := range slo.Metrics() {
		if column := metric + "_at_slo_ms"; p[column] != nil {
			line += fmt.Sprintf("  %s p%s %s", metric, words.Exact(slo.Percentile), words.Millis(p.Number(column)))
		}
	}
	if failures := p.Number("requests") - p.Number("valid_requests"); failures > 0 {
		line += fmt.Sprintf("  %.0f of %.0f failed", failures, p.Number("requests"))
	}
	return line
}

func numbers(from, n int) []int {
	list := make([]int, n)
	for i := range list {
		list[i] = from + i
	}
	return list
}

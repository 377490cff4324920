package stages

import (
	"context"
	"fmt"
	"slices"

	"assay/internal/lib/words"
	"assay/internal/result"
	"assay/internal/rig"
	"assay/internal/row"
)

// measurePoint runs the given repeats of the workload at one load, and returns the pooled point.
func measurePoint(ctx context.Context, b *rig.Bench, stage string, at float64, repeats ...int) (result.Verdict, error) {
	anyFresh := false
	for _, repeat := range repeats {
		_, fresh, err := b.Measure(ctx, rig.Trial{Stage: stage, Repeat: repeat, Plan: b.Plans().At(at, repeat)})
		if err != nil {
			return result.Verdict{}, err
		}
		anyFresh = anyFresh || fresh
	}
	point, err := result.ReadVerdict(ctx, b.Record.Only(func(t row.Trial) bool { return t.Stage == stage && t.Load == at }))
	if err == nil && anyFresh {
		b.Lines().Say(stage, "%s", pointLine(b, point))
	}
	return point, err
}

// kindOf asks the record, unless the workload is synthetic: only a file can hold sessions.
func kindOf(ctx context.Context, b *rig.Bench) (result.Kind, error) {
	if b.Cell.Workload.Synthetic != nil {
		return result.Kind{Embeds: b.Cell.Embeds()}, nil
	}
	return result.ReadKind(ctx, b.Record.Only(inStages()), b.Cell.Name)
}

func inStages(names ...string) func(row.Trial) bool {
	return func(t row.Trial) bool { return slices.Contains(names, t.Stage) }
}

func pointLine(b *rig.Bench, p result.Verdict) string {
	slo := b.Cell.Workload.SLO
	width := len("100 streams")
	if p.Sessions {
		width = len("0.125 sessions/s")
	}
	line := fmt.Sprintf("%-*s  %-7s", width, words.LoadOf(p.Sessions, p.Load, p.Scenario), p.Verdict)
	if (p.Embeds || p.Sessions || isTimed(b)) && p.RequestsPerS != nil {
		line += fmt.Sprintf("  %6s req/s", words.Figure(*p.RequestsPerS))
	}
	if p.Embeds && p.InputTokensPerS != nil {
		line += fmt.Sprintf("  %6s input tok/s", words.Figure(*p.InputTokensPerS))
	}
	if p.OutputTokensPerS != nil {
		line += fmt.Sprintf("  %6s tok/s", words.Figure(*p.OutputTokensPerS))
	}
	for _, metric := range slo.Metrics() {
		if ms := p.AtSLO(metric); ms != nil {
			line += fmt.Sprintf("  %s p%s %s", metric, words.Exact(slo.Percentile), words.Millis(*ms))
		}
	}
	if failures := p.Requests - p.ValidRequests - p.Overdue.Value; failures > 0 {
		line += fmt.Sprintf("  %d of %d failed", failures, p.Requests)
	}
	if p.Overdue.Value > 0 {
		line += fmt.Sprintf("  %d of %d overdue", p.Overdue.Value, p.Requests)
	}
	if p.EndedEarly.Value != "" {
		line += "  sure after " + words.Millis(1000*p.WindowS)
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

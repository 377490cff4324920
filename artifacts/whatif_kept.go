package artifacts

// A what-if is quick as far as it can take what the run has stored, and need not derive it again.

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"assay/artifacts/internal/duck"
	"assay/artifacts/internal/layout"
)

var (
	// interim are the steps that a run keeps beside its tables. All are small, and with them another price reads no request.
	// The first three are raw tables, each gathered from its many files into one.
	interim = []string{
		"trials", "events", "facts",
		"tallies", "query_latency", "raced", "bounds", "point_numbers", "cut_short", "takings", "deliveries",
		"run_caveats", "deployment_caveats", "traffic_caveats", "fidelity_caveats", "redactions", "reply_caveats", "reuse_caveats",
	}
	// The SQL reads limits and latencies from the same rows, so its needs cannot show all that the terms leave alone.
	// These are of the stages that no limit judges.
	unmoved = []string{"cold", "disagreement", "answers", "quality", "fidelity", "moved_prompts", "fidelity_caveats", "redactions"}
	// These take no verdict, and so move only if other trials count.
	unmovedByVerdicts = []string{
		"readings", "query_latency", "balance", "point_numbers", "buckets", "weights", "composite", "cut_short", "deliveries", "reply_caveats",
	}
)

// interimOf leaves out those that a method's SQL does not make.
func interimOf(script duck.Script) (names []string) {
	for _, file := range script {
		names = append(names, slices.DeleteFunc(file.Makes(), func(name string) bool { return !slices.Contains(interim, name) })...)
	}
	return names
}

// keep finds what a sealed run has stored that stays the same when these columns of its declared tables change.
func (w *WhatIf) keep(ctx context.Context, changed map[string][]string) error {
	tables, err := w.run.tableFiles()
	steps, listErr := w.run.list(layout.Interim)
	if err := cmp.Or(err, listErr); err != nil {
		return err
	}
	stored := layout.InterimFiles(steps)
	// No file may stand in for the rows that the terms edit.
	maps.DeleteFunc(stored, func(name string, _ []string) bool { return !slices.Contains(interim, name) })
	maps.Copy(stored, tables)
	keepAllBut := func(affected map[string]bool) {
		w.kept = maps.Clone(stored)
		maps.DeleteFunc(w.kept, func(name string, _ []string) bool { return affected[name] || w.edited[name] != nil })
	}
	keepAllBut(w.steps.Affected(changed, unmoved...))
	if !slices.Contains(changed["declared_cells"], "slo") {
		return nil
	}
	early, err := w.Query(ctx, "select 1 from trials where ended_early != 'pass' limit 1")
	if err == nil && len(early.Rows) == 0 {
		keepAllBut(w.steps.Affected(changed, slices.Concat(unmoved, unmovedByVerdicts)...))
	}
	return err
}

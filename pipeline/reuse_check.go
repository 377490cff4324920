package pipeline

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"assay/internal/lib/progress"
	"assay/internal/result"
	"assay/internal/rig"
	"assay/internal/row"
	"assay/stages"
)

// refusedReuse ends a run before it has measured anything of its own.
type refusedReuse struct{ error }

// checkReuse tries one reused cell again, before any other is measured. A run that is resumed or derived does not do so twice.
func (r *runner) checkReuse(ctx context.Context, w *writer, reporter *progress.Reporter) error {
	if w.Info.Reused == nil || w.Info.Parent != "" {
		return nil
	}
	run, err := r.directed(ctx, w, reporter)
	if err != nil || slices.ContainsFunc(run.Benches, func(b *rig.Bench) bool { return stages.WasChecked(b, w.Info.RunID) }) {
		return err
	}
	checkable, err := result.ReadCheckable(ctx, w.Query)
	if err != nil || checkable == nil {
		return err
	}
	b := run.Benches[slices.IndexFunc(run.Benches, func(b *rig.Bench) bool { return r.measurement(b.Cell.Name) == r.measurement(checkable[0]) })]
	if err := run.Checking(b.Cell.Name).Measure(ctx); err != nil || stages.WasChecked(b, w.Info.RunID) {
		return err
	}
	var why string
	for _, e := range b.Record.Events() {
		if e.Kind == row.Error {
			why = strings.ReplaceAll(e.Text, "\n", "\n  ")
		}
	}
	return refusedReuse{fmt.Errorf("--reuse: refused, on trying %s again: %s\n"+
		"no run was kept; leave out --reuse to measure every cell afresh, or put the server back as it was", b.Cell.Name, why)}
}

package artifacts

import (
	"bytes"
	"context"
	"maps"
	"slices"

	"assay/artifacts/internal/columnar"
	"assay/artifacts/internal/layout"
	"assay/internal/result"
	"assay/internal/row"
	"assay/internal/view"
)

var explorerSQL = readRules("sql/explorer").graph.Script()

// Of these tables the explorer uses nothing that depends on which trials count.
var sameUnderAnySLO = []string{"trials", "events", "facts", "raced", "cells", "capacity", "costs", "curves", "quality", "fidelity"}

// addExplorer tells a failure only on the page, since the report is worth having without the section.
func (r *Run) addExplorer(ctx context.Context, page *view.Page, run view.Run) {
	if x, err := r.explorable(ctx); err != nil {
		*page = page.WithoutExplorer(err)
	} else {
		*page = page.WithExplorer(run, x)
	}
}

// explorable reads what the report's script decides from. It is nil for a run of a later method.
func (r *Run) explorable(ctx context.Context) (*result.Explorable, error) {
	if _, known := methods[r.Info.Method]; !known {
		return nil, nil
	}
	stored := r.sealedWithTodaysSQL()
	x, err := r.explore(ctx, stored, "", nil)
	if err != nil {
		return nil, err
	}
	for slo, cells := range x.Recounts {
		under, err := r.explore(ctx, stored, slo, cells)
		if err != nil {
			return nil, err
		}
		x.Recount(slo, cells, under)
	}
	return x, nil
}

// sealedWithTodaysSQL reports whether the stored tables are sure to have the columns that the explorer reads.
func (r *Run) sealedWithTodaysSQL() bool {
	if !r.Sealed() {
		return false
	}
	own, err := r.ownSQL(true)
	return err == nil && own.Hash() == r.script().Hash()
}

// declaredUnder is declared_cells with another text for the SLO, which changes only which trials count.
func (r *Run) declaredUnder(slo string) ([]byte, error) {
	var cells []row.Cell
	files, _, err := r.rawFiles()
	if err == nil {
		err = readRows(r, files, &cells)
	}
	if err != nil {
		return nil, err
	}
	for i := range cells {
		cells[i].SLO = slo
	}
	var file bytes.Buffer
	err = columnar.Write(&file, columnar.Key{Commit: r.Info.Commit, RunID: r.Info.RunID}, cells)
	return file.Bytes(), err
}

// explore derives the explorer's tables as a what-if does its own, from what is stored as far as it can.
// Given an SLO, they are of the trials that count under it, and hold only for the cells given.
func (r *Run) explore(ctx context.Context, stored bool, slo string, cells []string) (x *result.Explorable, err error) {
	w := &WhatIf{
		run: r, steps: slices.Concat(r.script(), explorerSQL).Steps(),
		edited: map[string][]byte{}, rawPaths: map[string][]string{}, made: map[string]bool{},
	}
	defer w.Close()
	if w.raw, _, err = r.rawFiles(); err == nil && stored {
		err = w.keep(ctx, nil)
	}
	if err == nil && slo != "" {
		err = w.recount(slo, cells)
	}
	if err == nil {
		err = w.deriveExplorer(ctx)
	}
	if err != nil {
		return nil, err
	}
	return result.ReadExplorable(ctx, forResult(w.Query))
}

// recount reads no more requests than those of some cells, unless their floors must be derived again, which takes the baseline's too.
func (w *WhatIf) recount(slo string, cells []string) error {
	measuredAs, err := w.run.measuredAs()
	if err != nil {
		return err
	}
	if w.kept != nil {
		maps.DeleteFunc(w.kept, func(table string, _ []string) bool { return !slices.Contains(sameUnderAnySLO, table) })
		owners := map[string]bool{"": true}
		for _, cell := range cells {
			owners[layout.CellKey(measuredAs(cell))] = true
		}
		for _, table := range []string{"requests", "telemetry"} {
			w.raw[table] = slices.DeleteFunc(slices.Clone(w.raw[table]), func(name string) bool { return !owners[layout.Owner(name)] })
		}
	}
	w.edited["declared_cells"], err = w.run.declaredUnder(slo)
	return err
}

func (w *WhatIf) deriveExplorer(ctx context.Context) error {
	db, err := w.open(ctx)
	if err != nil {
		return err
	}
	// Each view of the requests reads the footers of all their files.
	if err := db.Exec(ctx, "set parquet_metadata_cache = true"); err != nil {
		return err
	}
	if w.kept["points"] != nil {
		// This one takes longest, and is stored in two halves.
		if err := w.derive(ctx, db, "points", "repeats"); err != nil {
			return err
		}
		if err := db.Exec(ctx, "create temp view samples as from points union all by name from repeats"); err != nil {
			return err
		}
		w.note("samples")
	}
	return w.derive(ctx, db, "experiment", "explored_cells", "explored_points", "explored_capacity", "recounts")
}

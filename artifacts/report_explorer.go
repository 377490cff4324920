package artifacts

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"slices"

	"assay/artifacts/internal/columnar"
	"assay/artifacts/internal/duck"
	"assay/artifacts/internal/layout"
	"assay/internal/result"
	"assay/internal/row"
)

var explorerSQL = readRules("sql/explorer").graph.Script()

// Of these tables the explorer uses nothing that depends on which trials count.
var sameUnderAnySLO = []string{"cells", "capacity", "costs", "curves", "quality", "fidelity"}

// explorable reads what the report's script decides from. It is nil for a run of a later method.
func (r *Run) explorable(ctx context.Context) (*result.Explorable, error) {
	if _, known := methods[r.Info.Method]; !known {
		return nil, nil
	}
	stored, err := r.tablesOfTodaysSQL()
	if err != nil {
		return nil, err
	}
	x, err := r.explore(ctx, stored, nil)
	if err != nil {
		return nil, err
	}
	maps.DeleteFunc(stored, func(table string, _ []string) bool { return !slices.Contains(sameUnderAnySLO, table) })
	for slo, cells := range x.Recounts {
		declared, err := r.declaredUnder(slo)
		if err != nil {
			return nil, err
		}
		under, err := r.explore(ctx, stored, map[string][]byte{"declared_cells": declared})
		if err != nil {
			return nil, err
		}
		x.Recount(slo, cells, under)
	}
	return x, nil
}

// tablesOfTodaysSQL lists the stored tables, which spare the explorer most of the work of sealing, if it can be sure of their columns.
func (r *Run) tablesOfTodaysSQL() (layout.Files, error) {
	if r.Sealed() {
		if own, err := r.ownSQL(true); err == nil && own.Hash() == r.script().Hash() {
			return r.tableFiles()
		}
	}
	return nil, nil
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

// explore derives the explorer's tables as a what-if does its own: from the tables that are kept, and raw rows for the rest.
func (r *Run) explore(ctx context.Context, kept layout.Files, edited map[string][]byte) (*result.Explorable, error) {
	raw, _, err := r.rawFiles()
	if err != nil {
		return nil, err
	}
	db, err := duck.Open(ctx)
	if err != nil {
		return nil, err
	}
	defer db.Close()
	// Each view of the requests reads the footers of all their files.
	if err := db.Exec(ctx, "set parquet_metadata_cache = true"); err != nil {
		return nil, err
	}
	w := &WhatIf{
		run: r, steps: slices.Concat(r.script(), explorerSQL).Steps(), edited: edited, kept: kept, raw: raw,
		rawPaths: map[string][]string{}, made: map[string]bool{},
	}
	if kept["points"] != nil {
		// This one is not stored, and takes longest.
		if err = w.derive(ctx, db, "points", "repeats"); err == nil {
			err = db.Exec(ctx, "create temp view samples as from points union all by name from repeats")
		}
		w.note("samples")
	}
	if err == nil {
		err = w.derive(ctx, db, "explored_cells", "explored_points", "explored_capacity", "recounts")
	}
	if err != nil {
		return nil, fmt.Errorf("deriving what the report explores: %w", err)
	}
	return result.ReadExplorable(ctx, func(ctx context.Context, sql string) (*row.Table, error) {
		columns, rows, err := db.Query(ctx, sql)
		return &row.Table{Columns: columns, Rows: rows}, err
	})
}

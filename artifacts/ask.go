package artifacts

import (
	"cmp"
	"context"
	"io"
	"path/filepath"
	"sync"

	"assay/artifacts/internal/columnar"
	"assay/artifacts/internal/duck"
	"assay/internal/lib/durable"
	"assay/internal/record"
	"assay/internal/row"
)

func (l *ledger) Only(keep func(row.Trial) bool, others ...record.CellRecord) row.Query {
	files := map[string][]string{}
	for table := range declared(&row.Declaration{}) {
		files[table] = []string{l.w.rawPath(table, "declared")}
	}
	for table := range measured {
		files[table] = []string{l.w.rawPath(table, "empty")}
		for _, cell := range append([]record.CellRecord{l}, others...) {
			files[table] = append(files[table], cell.(*ledger).kept(table, keep)...)
		}
	}
	return func(ctx context.Context, sql string) (*row.Table, error) { return ask(ctx, files, sql) }
}

func (w *writer) Query(ctx context.Context, query string) (*row.Table, error) {
	return ask(ctx, allRawFiles(w.dir), query)
}

var scriptIndex = sync.OnceValue(script.Index)

func ask(ctx context.Context, files map[string][]string, query string) (*row.Table, error) {
	db, err := duck.Open(ctx)
	if err != nil {
		return nil, err
	}
	defer db.Close()
	if err := derive(ctx, db, files, scriptIndex().For(query)); err != nil {
		return nil, err
	}
	columns, rows, err := db.Query(ctx, query)
	return &row.Table{Columns: columns, Rows: rows}, err
}

// HourlyPrices is how package pipeline prices cells before there is a run. It leaves out those with no price by the hour.
func HourlyPrices(ctx context.Context, cells []row.Cell) (map[string]*float64, error) {
	db, err := duck.Open(ctx)
	if err != nil {
		return nil, err
	}
	defer db.Close()
	path := filepath.Join(db.Scratch, "cells.parquet")
	if err := durable.Write(path, readOnly, func(w io.Writer) error { return rowsOf(cells)(w, columnar.Key{}) }); err != nil {
		return nil, err
	}
	if err := cmp.Or(createViews(ctx, db, map[string][]string{"declared_cells": {path}}), db.Run(ctx, script.Making("prices"))); err != nil {
		return nil, err
	}
	_, rows, err := db.Query(ctx, "select cell, per_hour from prices where per_hour is not null")
	prices := map[string]*float64{}
	for _, r := range rows {
		prices[r[0].(string)] = new(r[1].(float64))
	}
	return prices, err
}

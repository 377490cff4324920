package artifacts

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"slices"

	"assay/artifacts/internal/columnar"
	"assay/artifacts/internal/duck"
	"assay/artifacts/internal/layout"
	"assay/artifacts/internal/storage"
	"assay/internal/row"
)

// withViews ends the first file, which says where raw files are found, with a view of each table.
func withViews(files duck.Script, tables []layout.RawTable) duck.Script {
	files[0].Text += "\n"
	for _, table := range tables {
		files[0].Text += fmt.Sprintf("create view %s as from raw(%s);\n", table.Name, duck.Literal(table.Name))
	}
	return files
}

// queryRaw derives, from some of a run's raw files, only what a query reads. If cells are named, their twins are left out.
func queryRaw(ctx context.Context, run *Run, files layout.Files, query string, cells ...string) (*row.Table, error) {
	db, err := duck.Open(ctx)
	if err != nil {
		return nil, err
	}
	defer db.Close()
	named, err := db.TablesIn(ctx, query)
	if err != nil {
		return nil, err
	}
	steps, inputs := run.rules().graph.For(named...)
	if declared := layout.RawTableOf[row.Cell]().Name; run.Info.Twins && !slices.Contains(inputs, declared) {
		inputs = append(inputs, declared)
	}
	var raw []layout.RawTable
	paths := map[string][]string{}
	for _, name := range inputs {
		if table, ok := layout.RawTableNamed(name); ok {
			raw = append(raw, table)
			if paths[name], err = storage.LocalPaths(ctx, run.files, files[name]); err != nil {
				return nil, err
			}
		}
	}
	if err := db.Derive(ctx, paths, run.withViews(steps, raw, cells...).WithoutUnusedMacros(query)); err != nil {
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
	var declared bytes.Buffer
	if err := columnar.Write(&declared, columnar.Key{}, cells); err != nil {
		return nil, err
	}
	path, err := db.ScratchFile("cells.parquet", declared.Bytes())
	if err != nil {
		return nil, err
	}
	steps, _ := today.graph.Making("prices")
	if err := cmp.Or(db.CreateViews(ctx, map[string][]string{"declared_cells": {path}}), db.Run(ctx, steps)); err != nil {
		return nil, err
	}
	_, rows, err := db.Query(ctx, "select cell, per_hour from prices where per_hour is not null")
	prices := map[string]*float64{}
	for _, r := range rows {
		prices[r[0].(string)] = new(r[1].(float64))
	}
	return prices, err
}

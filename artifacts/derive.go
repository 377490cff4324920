package artifacts

import (
	"cmp"
	"context"
	"embed"
	"io"
	"path/filepath"
	"sync"

	"assay/artifacts/internal/columnar"
	"assay/artifacts/internal/duck"
	"assay/artifacts/internal/layout"
	"assay/artifacts/internal/storage"
	"assay/internal/lib/durable"
	"assay/internal/row"
)

//go:embed sql/*.sql
var sqlFiles embed.FS

var script = func() duck.Script {
	s, err := duck.ReadScript(sqlFiles, "sql")
	if err != nil {
		panic(err)
	}
	return s
}()

var scriptIndex = sync.OnceValue(script.Index)

// queryRaw derives, from some of a run's raw files, only what a query reads.
func queryRaw(ctx context.Context, run storage.Backend, files layout.Files, query string) (*row.Table, error) {
	paths, err := storage.LocalTables(ctx, run, files)
	if err != nil {
		return nil, err
	}
	db, err := duck.Open(ctx)
	if err != nil {
		return nil, err
	}
	defer db.Close()
	if err := db.Derive(ctx, paths, scriptIndex().For(query)); err != nil {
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
	if err := durable.Write(path, storage.ReadOnly, func(w io.Writer) error { return columnar.Write(w, columnar.Key{}, cells) }); err != nil {
		return nil, err
	}
	if err := cmp.Or(db.CreateViews(ctx, map[string][]string{"declared_cells": {path}}), db.Run(ctx, script.Making("prices"))); err != nil {
		return nil, err
	}
	_, rows, err := db.Query(ctx, "select cell, per_hour from prices where per_hour is not null")
	prices := map[string]*float64{}
	for _, r := range rows {
		prices[r[0].(string)] = new(r[1].(float64))
	}
	return prices, err
}

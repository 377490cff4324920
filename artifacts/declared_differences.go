package artifacts

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"assay/artifacts/internal/columnar"
	"assay/artifacts/internal/duck"
	"assay/artifacts/internal/layout"
	"assay/artifacts/internal/storage"
	"assay/internal/row"
)

// firstDeclared are the tables and columns that every run has, and so none can lack for its age. A price of cached
// input came later, but so did the field that sets it.
var firstDeclared = map[string]string{
	"experiment": `experiment seed margin repeats search utilization demand_per_hour required_context_length required_memory_headroom imported edges notes`,
	"declared_cells": `cell position model precision serving hardware workload baseline repo revision checkpoint engine attached simulated request_body
		forced_length scenario arrivals prefix gap_cv think_ns everyday_load slo percentile max_failure_rate ttft_limit_ns tpot_limit_ns e2e_limit_ns
		stall_limit_ns cards availability interruptible currency price_basis per_hour per_million_input per_million_output purchase lifetime_years
		power_kw per_kwh pue overhead_per_year per_million_cached_input`,
	"declared_evals": `workload eval content max_output_tokens scorer setting graded floor relative_floor`,
	"mixes":          `mix bucket output_tokens weight`,
	"workloads":      `workload content rows clipped_rows dropped_rows timed unit_assumed block_tokens`,
	"workload_rows":  `workload input_tokens output_tokens at_ns weight clipped blocks turn messages`,
	"items":          `eval item prompt messages expected`,
}

// mostDiffering bounds the rows read of one table. Only the copies of data files can have more.
const mostDiffering = 100_000

// DeclaredDifferences is how package pipeline holds the declared rows, as the SQL reads them, against those of d.
func (r *Run) DeclaredDifferences(ctx context.Context, d *row.Declaration) (differences []row.Difference, err error) {
	db, err := duck.Open(ctx)
	if err != nil {
		return nil, err
	}
	defer db.Close()
	paths, err := r.currentRawPaths(ctx, db)
	if err != nil {
		return nil, err
	}
	if err := (rawWriter{files: storage.Folder(db.Scratch)}).declare(d); err != nil {
		return nil, err
	}
	for _, table := range layout.RawTables {
		if table.Written != layout.WithRun {
			continue
		}
		recorded := strings.Fields(firstDeclared[table.Name])
		if table.Name == "matrix" && r.Info.Method > 1 {
			recorded = columnar.Names(table.Row)
		}
		if first, err := r.files.Local(ctx, table.FirstFile()); err == nil && storage.Exists(r.files, table.FirstFile()) {
			names, _ := columnar.NamesIn(first)
			recorded = append(recorded, names...)
		}
		found, err := tableDifferences(ctx, db, table, duck.Parquet(paths[table.Name]...), duck.Parquet(filepath.Join(db.Scratch, table.FirstFile())))
		if err != nil {
			return nil, fmt.Errorf("table %s cannot be read: %w", table.Name, err)
		}
		for _, difference := range found {
			difference.Unrecorded = difference.Stored == nil && (len(recorded) == 0 || difference.Column != "" && !slices.Contains(recorded, difference.Column))
			differences = append(differences, difference)
		}
	}
	return differences, nil
}

// tableDifferences pairs rows by their key, and those that share one by their order.
func tableDifferences(ctx context.Context, db *duck.DB, table layout.RawTable, stored, expected string) (differences []row.Difference, err error) {
	columns := columnar.Names(table.Row)[2:]
	key := slices.DeleteFunc([]string{"workload", "eval", "item", "mix"}, func(name string) bool { return !slices.Contains(columns, name) })
	if slices.Contains(columns, "cell") {
		key = []string{"cell"}
	}
	name := "concat_ws(', ', null"
	for _, column := range key {
		name += ", " + duck.Literal(column+"=") + " || " + duck.Identifier(column)
	}
	name += ")"
	var values, differs []string
	for _, column := range columns {
		s, e := "s."+duck.Identifier(column), "e."+duck.Identifier(column)
		differ := fmt.Sprintf("nullif(%s::varchar, '[]') is distinct from nullif(%s::varchar, '[]')", s, e)
		if table.Name == "workload_rows" && column == "weight" {
			// A distribution's weights may be rounded otherwise on another processor.
			differ = fmt.Sprintf("not coalesce(abs(%s - %s) <= 1e-6 * %[2]s, false)", s, e)
		}
		values, differs = append(values, differ, s, e), append(differs, differ)
	}
	numbered := func(source string) string {
		return "(select *, row_number() over (partition by row_name order by place) as nth from (select *, " + name + " as row_name, row_number() over () as place from " + source + "))"
	}
	_, rows, err := db.Query(ctx, fmt.Sprintf("select row_name, nth, s.place, e.place, %s from %s s full join %s e using (row_name, nth) where %s order by 1, 2 limit %d",
		strings.Join(values, ", "), numbered(stored), numbered(expected), strings.Join(differs, " or "), mostDiffering))
	for _, r := range rows {
		at := row.Difference{Table: table.Name, Row: r[0].(string)}
		if nth := r[1].(int64); nth > 1 {
			at.Row = strings.TrimPrefix(fmt.Sprintf("%s, number %d", at.Row, nth), ", ")
		}
		if r[2] == nil || r[3] == nil {
			at.Stored, at.Expected = r[2], r[3]
			differences = append(differences, at)
			continue
		}
		for i, column := range columns {
			if r[4+3*i] == true {
				at.Column, at.Stored, at.Expected = column, r[5+3*i], r[6+3*i]
				differences = append(differences, at)
			}
		}
	}
	return differences, err
}

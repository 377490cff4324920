package audit

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"assay/artifacts/internal/duck"
	"assay/artifacts/internal/layout"
)

// rawRows makes sure that every reader finds the same raw rows, and that they are those of the run that run.json describes.
func (c *checker) rawRows(ctx context.Context, db *duck.DB, raw layout.Files, paths map[string][]string) {
	var problems []string
	counted := map[string]bool{}
	for _, table := range slices.Sorted(maps.Keys(raw)) {
		for _, path := range raw[table] {
			counted[path] = true
		}
		_, owners, err := query(ctx, db, "select distinct run_id from "+duck.Identifier(table)+" order by all")
		_, isView, _ := query(ctx, db, "select 1 from duckdb_views() where not internal and not temporary and view_name = "+duck.Literal(table))
		if len(isView) == 0 {
			problems = append(problems, raw[table][0]+" belongs to no raw table")
		} else if err != nil {
			problems = append(problems, table+" cannot be read: "+firstLine(err))
		}
		problems = append(problems, misfiled(ctx, db, table, paths[table])...)
		for _, owner := range owners {
			if id := owner.text("run_id"); id != c.run.ID && !slices.Contains(c.run.Ancestors, id) && !slices.Contains(c.run.Reused, id) {
				problems = append(problems, fmt.Sprintf("%s has rows of run %q, which %s does not name", table, id, layout.Info))
			}
		}
	}
	for _, file := range c.files {
		if table, found := layout.GlobbedAs(file); found && raw[table] != nil && !counted[file] {
			problems = append(problems, file+" is among the raw files, but is part of no recorded trial")
		}
	}
	c.judge("raw rows", append(problems, c.describedBy(ctx, db)...), "they are those of the run that run.json describes")
}

// misfiled names the files with rows of another trial or event than their name says. The SQL goes by the rows, and the stages by the names.
func misfiled(ctx context.Context, db *duck.DB, name string, paths []string) (problems []string) {
	table, known := layout.RawTableNamed(name)
	if !known || table.Written == layout.WithRun {
		return nil
	}
	number := "trial"
	if table.Written == layout.WithEvent {
		number = "event"
	}
	_, rows, err := query(ctx, db, "select distinct file, cell, "+number+" as number from read_parquet("+duck.Paths(paths)+
		", union_by_name = true, hive_partitioning = false, filename = 'file') order by all")
	if err != nil {
		return []string{name + " cannot be read: " + firstLine(err)}
	}
	for _, r := range rows {
		if n, _ := r["number"].(int64); layout.OfTrial([]string{r.text("file")}, r.text("cell"), n) == nil {
			problems = append(problems, fmt.Sprintf("%s has rows of %s %d of %s, which belong in another file", r.text("file"), number, n, r.text("cell")))
		}
	}
	return problems
}

func (c *checker) describedBy(ctx context.Context, db *duck.DB) (problems []string) {
	_, rows, err := query(ctx, db, "select * replace (coalesce(parent_run_id, '') as parent_run_id) from experiment limit 2")
	if err != nil || len(rows) != 1 {
		return []string{"the raw table experiment does not have exactly one row"}
	}
	reused, _ := rows[0]["reused_runs"].([]any)
	if fmt.Sprint(reused) != fmt.Sprint(c.run.Reused) {
		problems = append(problems, fmt.Sprintf("%s has reused %v, but the raw rows have %v", layout.Info, c.run.Reused, reused))
	}
	for _, field := range []struct {
		name, column string
		value        any
	}{
		{"run_id", "run_id", c.run.ID}, {"git_commit", "git_commit", c.run.Commit}, {"experiment", "experiment", c.run.Experiment},
		{"dirty", "dirty", c.run.Dirty}, {"started_at", "started_at", c.run.StartedAt.Truncate(time.Microsecond)},
		{"method", "method", c.run.Method}, {"seed", "seed", c.run.Seed}, {"parent", "parent_run_id", c.run.Parent},
		{"ancestors", "parent_run_id", append(slices.Clone(c.run.Ancestors), "")[0]},
	} {
		if raw := rows[0][field.column]; !sameValue(field.value, raw) {
			problems = append(problems, fmt.Sprintf("%s has %s %s, but the raw rows have %s", layout.Info, field.name, shown(field.value), shown(raw)))
		}
	}
	return problems
}

package artifacts

import (
	"context"
	_ "embed"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"assay/artifacts/internal/duck"
)

//go:embed released_sql.txt
var releasedSQL string

// maxSQLBytes is far more than any released SQL, which keeps an unknown one out of memory.
const maxSQLBytes = 16 << 20

func released(hash string) bool { return slices.Contains(strings.Split(releasedSQL, "\n"), hash) }

func (a *auditor) knownSQL() (duck.Script, bool) {
	entries, _ := os.ReadDir(filepath.Join(a.run.dir, "data", "sql"))
	var size int64
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil {
			size += info.Size()
		}
	}
	if size > maxSQLBytes {
		return nil, a.judge("SQL", []string{"data/sql is larger than any SQL that assay has released"}, "")
	}
	stored, err := duck.ReadScript(os.DirFS(a.run.dir), "data/sql")
	if err != nil {
		return nil, a.judge("SQL", []string{err.Error()}, "")
	}
	if released(stored.Hash()) {
		return stored, a.judge("SQL", nil, fmt.Sprintf("%.12s is SQL that assay released", stored.Hash()))
	}
	problem := fmt.Sprintf("data/sql (%.12s) is not SQL that this assay knows: it was edited, or a newer or unreleased assay wrote it", stored.Hash())
	var differing []string
	for _, file := range stored {
		if !slices.Contains(script, file) {
			differing = append(differing, file.Name)
		}
	}
	if differing != nil {
		problem += "; it differs from this assay's in " + strings.Join(differing[:min(len(differing), 5)], ", ")
	}
	return nil, a.judge("SQL", []string{problem}, "")
}

// rederive runs the stored SQL where it can reach the run's Parquet files and nothing else.
func (a *auditor) rederive(ctx context.Context, db *duck.DB, stored duck.Script) bool {
	raw := allRawFiles(a.run.dir)
	reach := slices.Concat(slices.Concat(slices.Collect(maps.Values(raw))...), parquetIn(filepath.Join(a.run.dir, "data", "tables")))
	err := db.Confine(ctx, reach)
	if err == nil {
		err = derive(ctx, db, raw, stored)
	}
	return err == nil || a.judge("tables", []string{"they cannot be derived from the raw rows: " + firstLine(err)}, "")
}

func firstLine(err error) string {
	line, _, _ := strings.Cut(err.Error(), "\n")
	return line
}

func records(ctx context.Context, db *duck.DB, sql string) ([]Record, error) {
	columns, rows, err := db.Query(ctx, sql)
	return (&Table{columns, rows}).Records(), err
}

// rawRows makes sure that every reader finds the same raw rows, and that they are those of the run that run.json describes.
func (a *auditor) rawRows(ctx context.Context, db *duck.DB, files []string) {
	info, raw := a.run.Info, allRawFiles(a.run.dir)
	var problems []string
	counted := map[string]bool{}
	for _, table := range slices.Sorted(maps.Keys(raw)) {
		for _, path := range raw[table] {
			counted[path] = true
		}
		owners, err := records(ctx, db, "select distinct run_id from "+duck.Identifier(table)+" order by all")
		isView, _ := records(ctx, db, "select 1 from duckdb_views() where not internal and not temporary and view_name = "+duck.Literal(table))
		if len(isView) == 0 {
			problems = append(problems, raw[table][0]+" belongs to no raw table")
		} else if err != nil {
			problems = append(problems, table+" cannot be read: "+firstLine(err))
		}
		for _, owner := range owners {
			if id := owner.Text("run_id"); id != info.RunID && !slices.Contains(info.Ancestors, id) {
				problems = append(problems, fmt.Sprintf("%s has rows of run %q, which data/run.json does not name", table, id))
			}
		}
	}
	for _, file := range files {
		// Stock DuckDB finds raw files by this pattern.
		found, _ := filepath.Match("data/*/*/*.parquet", file)
		if found && raw[filepath.Base(filepath.Dir(file))] != nil && !counted[filepath.Join(a.run.dir, file)] {
			problems = append(problems, file+" is among the raw files, but is part of no recorded trial")
		}
	}
	a.judge("raw rows", append(problems, a.describedBy(ctx, db)...), "they are those of the run that run.json describes")
}

func (a *auditor) describedBy(ctx context.Context, db *duck.DB) (problems []string) {
	rows, err := records(ctx, db, "select * replace (coalesce(parent_run_id, '') as parent_run_id) from experiment limit 2")
	if err != nil || len(rows) != 1 {
		return []string{"the raw table experiment does not have exactly one row"}
	}
	info := a.run.Info
	for _, field := range []struct {
		name, column string
		value        any
	}{
		{"run_id", "run_id", info.RunID}, {"git_commit", "git_commit", info.Commit}, {"experiment", "experiment", info.Experiment},
		{"dirty", "dirty", info.Dirty}, {"started_at", "started_at", info.StartedAt.Truncate(time.Microsecond)},
		{"method", "method", int64(info.Method)}, {"seed", "seed", info.Seed}, {"parent", "parent_run_id", info.Parent},
		{"ancestors", "parent_run_id", append(slices.Clone(info.Ancestors), "")[0]},
	} {
		if raw := rows[0][field.column]; !sameValue(field.value, raw) {
			problems = append(problems, fmt.Sprintf("data/run.json has %s %s, but the raw rows have %s", field.name, shown(field.value), shown(raw)))
		}
	}
	return problems
}

package artifacts

// Raw tables gain columns, and new ones are added. DuckDB matches the columns of a table's files by name,
// so one file with today's columns and no rows makes an older run read as if it had them, all null.

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"slices"

	"assay/artifacts/internal/columnar"
	"assay/artifacts/internal/duck"
	"assay/artifacts/internal/layout"
	"assay/artifacts/internal/storage"
)

// currentRawPaths is rawPaths with every table and column that there is today.
func (r *Run) currentRawPaths(ctx context.Context, db *duck.DB) (map[string][]string, error) {
	paths, err := r.rawPaths(ctx)
	if err != nil {
		return nil, err
	}
	for _, table := range layout.RawTables {
		if paths[table.Name], err = withCurrentColumns(db, table, paths[table.Name]); err != nil {
			return nil, err
		}
	}
	return paths, nil
}

// withCurrentColumns adds a file of no rows that lasts as long as db, since a reader may not write to a run.
func withCurrentColumns(db *duck.DB, table layout.RawTable, paths []string) ([]string, error) {
	var empty bytes.Buffer
	if err := columnar.WriteEmpty(&empty, table.Row); err != nil {
		return nil, err
	}
	path, err := db.ScratchFile("columns-of-"+table.Name+".parquet", empty.Bytes())
	return append(paths, path), err
}

// addNewColumns gives a run that an older assay began a file of today's columns in each raw table that has none,
// so that the SQL that it is sealed with runs on its files alone.
func (w *writer) addNewColumns() error {
	counted, _, err := w.rawFiles()
	if err != nil {
		return err
	}
	for name := range counted {
		if _, known := layout.RawTableNamed(name); !known {
			return fmt.Errorf("run %s has a raw table %s, which this assay does not know; resume it with assay %s", w.Info.RunID, name, w.Info.Tool)
		}
	}
	for _, table := range layout.RawTables {
		shared := slices.DeleteFunc(counted[table.Name], func(name string) bool { return layout.Owner(name) != "" })
		paths, err := storage.LocalPaths(context.Background(), w.files, shared)
		if err != nil {
			return err
		}
		columns := columnar.Names(table.Row)
		has, err := hasColumns(paths, columns)
		if err == nil && !has {
			err = w.raw().write(table, table.SchemaFile(columns), nil)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// hasColumns reports whether there are files, and whether between them they have the columns.
func hasColumns(paths, columns []string) (bool, error) {
	stored, err := columnar.NamesIn(paths...)
	return len(paths) > 0 && !slices.ContainsFunc(columns, func(column string) bool { return !slices.Contains(stored, column) }), err
}

// pathsMeeting gives a sealed run's files of the tables that today's SQL needs. They are the stored ones if those have every
// column that is needed. If not, all are derived again from the raw rows, and last as long as db.
func (r *Run) pathsMeeting(ctx context.Context, db *duck.DB, needs []duck.Need) (map[string][]string, error) {
	raw, err := r.currentRawPaths(ctx, db)
	stored, storedErr := r.tablePaths(ctx)
	if err := cmp.Or(err, storedErr); err != nil {
		return nil, err
	}
	paths, derived := map[string][]string{}, map[string][]string{}
	for _, need := range needs {
		if raw[need.Table] != nil {
			paths[need.Table] = raw[need.Table]
		} else {
			paths[need.Table], derived[need.Table] = stored[need.Table], append(derived[need.Table], need.Columns...)
		}
	}
	for table, columns := range derived {
		if has, err := hasColumns(stored[table], columns); err != nil {
			return nil, err
		} else if !has {
			again, err := r.deriveAgain(ctx, db.Scratch, raw, slices.Collect(maps.Keys(derived)))
			maps.Copy(paths, again)
			return paths, err
		}
	}
	return paths, nil
}

// deriveAgain makes some tables with today's SQL for the run's method, and saves them in a folder.
func (r *Run) deriveAgain(ctx context.Context, dir string, raw map[string][]string, tables []string) (map[string][]string, error) {
	db, err := duck.Open(ctx)
	if err != nil {
		return nil, err
	}
	defer db.Close()
	steps, _ := r.rules().graph.For(tables...)
	if err := db.Derive(ctx, raw, r.withViews(steps, layout.RawTables)); err != nil {
		return nil, err
	}
	paths := map[string][]string{}
	for _, table := range tables {
		path := filepath.Join(dir, r.Info.RunID+"-"+table+".parquet")
		if err := db.Save(ctx, table, path); err != nil {
			return nil, err
		}
		paths[table] = []string{path}
	}
	return paths, nil
}

package artifacts

import (
	"context"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"assay/artifacts/internal/duck"
	"assay/internal/row"
)

// derive runs a script over a run's raw files.
func derive(ctx context.Context, db *duck.DB, files map[string][]string, s duck.Script) error {
	if err := db.SetFiles(ctx, files); err != nil {
		return err
	}
	if !isSmall(files) {
		return db.RunBounded(ctx, s)
	}
	// On little data, handing work between threads costs more than the work.
	if err := db.Exec(ctx, "set threads = 1"); err != nil {
		return err
	}
	return db.Run(ctx, s)
}

func isSmall(files map[string][]string) bool {
	left := int64(8 << 20)
	for _, paths := range files {
		for _, path := range paths {
			if info, err := os.Stat(path); err == nil {
				left -= info.Size()
			}
			if left < 0 {
				return false
			}
		}
	}
	return true
}

func tableFiles(dir string) map[string][]string {
	files := map[string][]string{}
	for _, path := range parquetIn(filepath.Join(dir, "data", "tables")) {
		files[strings.TrimSuffix(filepath.Base(path), ".parquet")] = []string{path}
	}
	return files
}

func createViews(ctx context.Context, db *duck.DB, files map[string][]string) error {
	for _, name := range slices.Sorted(maps.Keys(files)) {
		if err := db.CreateView(ctx, name, files[name]); err != nil {
			return err
		}
	}
	return nil
}

// attachTables gives a sealed run's stored tables. Those of an unsealed one are derived, with this
// program's SQL, from what has been measured so far. Neither runs any SQL that the run holds.
func (r *Run) attachTables(ctx context.Context, db *duck.DB) error {
	files := allRawFiles(r.dir)
	var err error
	if r.Sealed() {
		maps.Copy(files, tableFiles(r.dir))
		err = createViews(ctx, db, files)
	} else {
		err = derive(ctx, db, files, script)
	}
	if err != nil || r.Sealed() && len(r.Retractions) == 0 {
		return err
	}
	// Temporary tables hide the run's own, which cannot know what happened after them.
	if err := db.Exec(ctx, "create temp table runs as select * replace ("+duck.Literal(r.Status())+" as status) from memory.main.runs"); err != nil {
		return err
	}
	var retracted string
	for _, change := range r.Retractions {
		retracted += "select git_commit, run_id, null::varchar as cell, 'retracted' as kind, " +
			duck.Literal(change.caveat(r.Info.RunID)) + " as text, 'all' as qualifies from runs union all by name "
	}
	return db.Exec(ctx, "create temp table caveats as "+retracted+"from memory.main.caveats")
}

// Union is the tables of every sealed run in a store that is not retracted. It holds each measurement once:
// a derived run adds its tables, but not the raw rows that it inherits.
type Union struct{ database }

// All opens the union of the store's runs. The caller closes it.
func (s *Store) All() (*Union, error) {
	runs, err := s.Runs()
	if err != nil {
		return nil, err
	}
	var dirs, rawDirs []string
	present := map[string]bool{}
	for _, run := range runs {
		present[run.Info.RunID] = true
	}
	for _, run := range slices.Backward(runs) {
		if run.Sealed() && len(run.Retractions) == 0 {
			dirs, rawDirs = append(dirs, run.dir), append(rawDirs, filepath.Join(run.dir, "data", "raw"))
			// What was measured elsewhere, as by an archive's run, is taken from the first run here to inherit it.
			if ancestors := run.Info.Ancestors; ancestors != nil && !slices.ContainsFunc(ancestors, func(id string) bool { return present[id] }) {
				rawDirs = append(rawDirs, filepath.Join(run.dir, "data", "inherited"))
				for _, id := range ancestors {
					present[id] = true
				}
			}
		}
	}
	if len(dirs) == 0 {
		return nil, errors.New(s.dir + " has no finished run that is not retracted")
	}
	// A query reads each footer three times, and sealed files do not change.
	attach := func(ctx context.Context, db *duck.DB) error { return db.Exec(ctx, "set parquet_metadata_cache = true") }
	return &Union{database{attach: attach, unopened: unionViews(dirs, rawDirs)}}, nil
}

// unionViews names the tables of some runs. Raw files, which are many, are listed only when a query needs them.
func unionViews(dirs, rawDirs []string) duck.Views {
	views, derived := duck.Views{}, map[string][]string{}
	for _, dir := range dirs {
		for name, paths := range tableFiles(dir) {
			derived[name] = append(derived[name], paths...)
			views[name] = func() []string { return derived[name] }
		}
	}
	for _, name := range slices.Concat(slices.Collect(maps.Keys(measured)), slices.Collect(maps.Keys(declared(&row.Declaration{})))) {
		views[name] = func() (paths []string) {
			for _, dir := range rawDirs {
				paths = append(paths, slices.DeleteFunc(parquetIn(filepath.Join(dir, name)), orphan)...)
			}
			return paths
		}
	}
	return views
}

// Close frees the union's database.
func (u *Union) Close() { u.close() }

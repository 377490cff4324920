package artifacts

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"assay/artifacts/internal/duck"
)

// derive runs a script over a run's raw files.
func derive(ctx context.Context, db *duck.DB, files map[string][]string, s duck.Script) error {
	if err := db.SetFiles(ctx, files); err != nil {
		return err
	}
	// On little data, handing work between threads costs more than the work.
	if isSmall(files) {
		if err := db.Exec(ctx, "set threads = 1"); err != nil {
			return err
		}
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
		if err := db.Exec(ctx, "create view "+duck.Identifier(name)+" as from "+duck.Parquet(files[name]...)); err != nil {
			return fmt.Errorf("table %s cannot be read (`assay audit` finds damage): %w", name, err)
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
	files := map[string][]string{}
	present := map[string]bool{}
	for _, run := range runs {
		present[run.Info.RunID] = true
	}
	for _, run := range slices.Backward(runs) {
		if run.Sealed() && len(run.Retractions) == 0 {
			folders := []string{"raw"}
			// What was measured elsewhere, as by an archive's run, is taken from the first run here to inherit it.
			if ancestors := run.Info.Ancestors; ancestors != nil && !slices.ContainsFunc(ancestors, func(id string) bool { return present[id] }) {
				folders = append(folders, "inherited")
				for _, id := range ancestors {
					present[id] = true
				}
			}
			for _, set := range []map[string][]string{rawFiles(run.dir, folders...), tableFiles(run.dir)} {
				for name, paths := range set {
					files[name] = append(files[name], paths...)
				}
			}
		}
	}
	if len(files) == 0 {
		return nil, errors.New(s.dir + " has no finished run that is not retracted")
	}
	return &Union{database{attach: func(ctx context.Context, db *duck.DB) error { return createViews(ctx, db, files) }}}, nil
}

// Close frees the union's database.
func (u *Union) Close() { u.close() }

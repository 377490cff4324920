package duck

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
)

// Views are Parquet tables that have not been opened yet, each with a way to list its files.
// To make a view DuckDB reads the footer of every file, which over a whole store is too much to do for each table.
type Views map[string]func(context.Context, *DB) (paths []string, err error)

// Making is an entry of Views that has no files. Its function makes the table, and takes it off the map.
func Making(table func(context.Context, *DB) error) func(context.Context, *DB) ([]string, error) {
	return func(ctx context.Context, db *DB) ([]string, error) { return nil, table(ctx, db) }
}

var (
	// A guess saves DuckDB from binding a query once for each table in it. No answer depends on one.
	likelyTable  = regexp.MustCompile(`(?i)\b(?:from|join)\s+"?(\w+)`)
	missingTable = regexp.MustCompile(`Table with name "?(\w+)"? does not exist`)
	listsTables  = regexp.MustCompile(`(?i)\b(duckdb_|information_schema|pg_|sqlite_|pragma_|show\b)`)
	listsNames   = regexp.MustCompile(`^select table_name(?: as \w+)? from information_schema\.tables$`)
)

// With calls run, which executes the one statement given, until each view that it needs is there.
func (v Views) With(ctx context.Context, db *DB, statement string, run func() error) error {
	if listsNames.MatchString(statement) {
		return v.withNamesAlone(ctx, db, run)
	}
	var names []string
	for _, match := range likelyTable.FindAllStringSubmatch(statement, -1) {
		names = append(names, strings.ToLower(match[1]))
	}
	if listsTables.MatchString(statement) {
		names = slices.Sorted(maps.Keys(v))
	}
	for {
		if err := v.Open(ctx, db, names...); err != nil {
			return err
		}
		err := run()
		match := missingTable.FindStringSubmatch(fmt.Sprint(err))
		if match == nil || len(v) == 0 {
			return err
		}
		// For a name that is no table's, DuckDB is shown them all, so that it suggests the right one.
		if names = []string{strings.ToLower(match[1])}; v[names[0]] == nil {
			return cmp.Or(v.withNamesAlone(ctx, db, run), err)
		}
	}
}

// withNamesAlone calls run while each view that is not open has a stand-in, from which nothing can be read.
func (v Views) withNamesAlone(ctx context.Context, db *DB, run func() error) error {
	if len(v) == 0 {
		return run()
	}
	var create, drop string
	for name := range v {
		create += "create view " + Identifier(name) + " as select error('this table is not open');"
		drop += "drop view if exists " + Identifier(name) + ";"
	}
	err := db.Exec(ctx, create)
	if err == nil {
		err = run()
	}
	return cmp.Or(db.Exec(context.WithoutCancel(ctx), drop), err)
}

// Open makes those of some views that are not there yet.
func (v Views) Open(ctx context.Context, db *DB, names ...string) error {
	for _, name := range names {
		if v[name] == nil {
			continue
		}
		paths, err := v[name](ctx, db)
		if err == nil && v[name] != nil {
			err = db.createView(ctx, name, paths)
		}
		if err != nil {
			return err
		}
		delete(v, name)
	}
	return nil
}

// CreateViews makes a table of each list of Parquet files.
func (db *DB) CreateViews(ctx context.Context, files map[string][]string) error {
	for _, name := range slices.Sorted(maps.Keys(files)) {
		if err := db.createView(ctx, name, files[name]); err != nil {
			return err
		}
	}
	return nil
}

func (db *DB) createView(ctx context.Context, name string, paths []string) error {
	if err := db.Exec(ctx, "create view "+Identifier(name)+" as from "+Parquet(paths...)); err != nil {
		return fmt.Errorf("table %s cannot be read (`assay audit` finds damage): %w", name, err)
	}
	return nil
}

package artifacts

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"assay/artifacts/internal/columnar"
	"assay/artifacts/internal/duck"
	"assay/artifacts/internal/storage"
)

// database is a set of tables that is attached to DuckDB on first use.
type database struct {
	// attach, if there is one, makes tables at once. Those of unopened are made as queries name them.
	attach   func(context.Context, *duck.DB) error
	unopened duck.Views
	// mend, if there is one, is called when a query cannot read its files. It reports whether the query is worth another try.
	mend func() bool
	db   *duck.DB
}

// A mistake in a query shows before any rows are read.
var mistake = regexp.MustCompile(`^(Parser|Catalog|Binder) Error`)

// execute calls run, which executes the one statement given, once the tables that it names are there.
func (d *database) execute(ctx context.Context, sql string, run func(*duck.DB) error) error {
	db, err := d.open(ctx)
	if err != nil {
		return err
	}
	err = d.unopened.With(ctx, db, sql, func() error { return run(db) })
	switch {
	case err == nil:
		return nil
	case d.mend != nil && ctx.Err() == nil && !mistake.MatchString(err.Error()) && d.mend():
		return d.execute(ctx, sql, run)
	}
	return queryError(err)
}

func (d *database) open(ctx context.Context) (*duck.DB, error) {
	if d.db == nil {
		db, err := duck.Open(ctx)
		if err != nil {
			return nil, err
		}
		if d.attach != nil {
			if err := d.attach(ctx, db); err != nil {
				db.Close()
				return nil, err
			}
		}
		d.db = db
	}
	return d.db, nil
}

func (d *database) close() {
	if d.db != nil {
		d.db.Close()
		d.db = nil
	}
}

// selectOnly has DuckDB refuse anything but one SELECT, so that a query cannot write to a run.
func selectOnly(sql string) string { return "from query(" + duck.Literal(sql) + ")" }

// Query runs one SELECT.
func (d *database) Query(ctx context.Context, sql string) (*Table, error) {
	table := &Table{}
	err := d.execute(ctx, sql, func(db *duck.DB) (err error) {
		table.Columns, table.Rows, err = db.Query(ctx, selectOnly(sql))
		return err
	})
	if err != nil {
		return nil, err
	}
	return table, nil
}

// WriteQuery runs one SELECT and writes its result as a "parquet" or an "arrow" file.
func (d *database) WriteQuery(ctx context.Context, w io.Writer, format, sql string) error {
	var path string
	err := d.execute(ctx, sql, func(db *duck.DB) error {
		path = filepath.Join(db.Scratch, "result.parquet")
		return db.Exec(ctx, "copy ("+selectOnly(sql)+") to "+duck.Literal(path))
	})
	if err != nil {
		return err
	}
	if format == "arrow" {
		return columnar.ToArrow(w, path)
	}
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	defer f.Close()
	_, err = io.Copy(w, f)
	return err
}

var wrapperLine = regexp.MustCompile(`(?s)\n+LINE \d+:.*`)

func queryError(err error) error {
	if errors.Is(err, context.Canceled) || storage.Unavailable(err) {
		return err
	}
	// DuckDB points into our wrapper, not into the user's text.
	text := wrapperLine.ReplaceAllString(err.Error(), "")
	if strings.Contains(text, "Table with name") {
		text += "\n`assay query` with no SQL lists the tables"
	}
	return fmt.Errorf("the query failed: %s", text)
}

// Table is the result of a query. A value is nil, a bool, an int64, a *big.Int,
// a float64, a string, a time.Time, or a []any or map[string]any of those.
type Table struct {
	Columns []string
	Rows    [][]any
}

// Record is one row, by column name.
type Record map[string]any

// Records returns the rows by column name.
func (t *Table) Records() []Record {
	records := make([]Record, len(t.Rows))
	for i, values := range t.Rows {
		records[i] = make(Record, len(values))
		for j, value := range values {
			records[i][t.Columns[j]] = value
		}
	}
	return records
}

// Text is a column's string, or "" if it is null.
func (r Record) Text(column string) string {
	text, _ := r[column].(string)
	return text
}

// Number is a column's number, or 0 if it is null.
func (r Record) Number(column string) float64 {
	if n, ok := r[column].(int64); ok {
		return float64(n)
	}
	x, _ := r[column].(float64)
	return x
}

// Is reports whether a column is true.
func (r Record) Is(column string) bool { return r[column] == true }

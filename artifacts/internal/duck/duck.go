// Package duck runs SQL in a private, in-memory DuckDB that loads no extension.
package duck

import (
	"context"
	"database/sql"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	_ "github.com/duckdb/duckdb-go/v2" // registers the driver

	"assay/internal/lib/interrupt"
)

// DB is one connection, so that temporary macros and variables last until Close.
type DB struct {
	pool *sql.DB
	conn *sql.Conn
	// Scratch is a folder that is removed on Close.
	Scratch string
}

// Open starts an empty database.
func Open(ctx context.Context) (*DB, error) {
	scratch, err := interrupt.MkdirTemp("assay-")
	if err != nil {
		return nil, err
	}
	db := &DB{Scratch: scratch}
	if db.pool, err = sql.Open("duckdb", "?autoinstall_known_extensions=false&autoload_known_extensions=false&allow_community_extensions=false"); err == nil {
		db.conn, err = db.pool.Conn(ctx)
	}
	if err == nil {
		// The default place to spill is the working folder.
		err = db.Exec(ctx, "set temp_directory = "+Literal(scratch))
	}
	if err != nil {
		db.Close()
		return nil, fmt.Errorf("starting DuckDB: %w", err)
	}
	return db, nil
}

// Close frees the database.
func (db *DB) Close() {
	if db.conn != nil {
		_ = db.conn.Close()
	}
	if db.pool != nil {
		_ = db.pool.Close()
	}
	interrupt.RemoveAll(db.Scratch)
}

// Exec runs statements that return nothing.
func (db *DB) Exec(ctx context.Context, statements string, args ...any) error {
	_, err := db.conn.ExecContext(ctx, statements, args...)
	return orCause(ctx, err)
}

// Query returns the names of the columns and every row, as plain values.
func (db *DB) Query(ctx context.Context, query string, args ...any) (columns []string, rows [][]any, err error) {
	result, err := db.conn.QueryContext(ctx, query, args...)
	if err != nil {
		return nil, nil, orCause(ctx, err)
	}
	defer result.Close()
	types, err := result.ColumnTypes()
	if err != nil {
		return nil, nil, err
	}
	pointers := make([]any, len(types))
	for _, t := range types {
		columns = append(columns, t.Name())
	}
	for result.Next() {
		row := make([]any, len(columns))
		for i := range row {
			pointers[i] = &row[i]
		}
		if err := result.Scan(pointers...); err != nil {
			return nil, nil, err
		}
		for i, value := range row {
			row[i] = plain(value, types[i].DatabaseTypeName())
		}
		rows = append(rows, row)
	}
	return columns, rows, orCause(ctx, result.Err())
}

func orCause(ctx context.Context, err error) error {
	if err != nil && ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}

// Confine keeps SQL, from now on, away from every file but these and those under Scratch. DuckDB lets nothing undo it.
func (db *DB) Confine(ctx context.Context, paths []string) error {
	var allowed []string
	for _, path := range paths {
		allowed = append(allowed, Literal(path))
		if pattern := unglob.Replace(path); pattern != path {
			allowed = append(allowed, Literal(pattern))
		}
	}
	return db.Exec(ctx, "set allowed_paths = ["+strings.Join(allowed, ", ")+"]; set allowed_directories = ["+Literal(db.Scratch)+
		"]; set enable_external_access = false")
}

// ScratchFile makes a file that lasts until Close, and returns its path.
func (db *DB) ScratchFile(name string, content []byte) (string, error) {
	path := filepath.Join(db.Scratch, name)
	return path, os.WriteFile(path, content, 0o600)
}

// Save writes a table as a Parquet file.
func (db *DB) Save(ctx context.Context, table, path string) error {
	return db.Exec(ctx, "copy "+Identifier(table)+" to "+Literal(path))
}

// Literal quotes text as a SQL string.
func Literal(text string) string { return "'" + strings.ReplaceAll(text, "'", "''") + "'" }

// Identifier quotes a table's or a column's name.
func Identifier(name string) string { return `"` + strings.ReplaceAll(name, `"`, `""`) + `"` }

var unglob = strings.NewReplacer("[", "[[]", "*", "[*]", "?", "[?]")

// Paths is a SQL list of files, each of which stands for itself and not for a pattern.
func Paths(paths []string) string {
	quoted := make([]string, len(paths))
	for i, path := range paths {
		quoted[i] = Literal(unglob.Replace(path))
	}
	return "[" + strings.Join(quoted, ", ") + "]"
}

// Parquet is a table expression over the files, with their columns matched by name.
func Parquet(paths ...string) string {
	return "read_parquet(" + Paths(paths) + ", union_by_name = true, hive_partitioning = false)"
}

// Package artifacts is the store: it records runs as sealed bags of Parquet,
// derives their tables with SQL, and opens, queries, exports and audits them.
// docs/format.md describes what is on disk.
package artifacts

import (
	"crypto/sha256"
	"embed"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"assay/artifacts/internal/columnar"
	"assay/artifacts/internal/duck"
	"assay/internal/row"
)

const (
	// formatVersion changes when an older reader could no longer open a run.
	formatVersion = 1
	// methodVersion changes when a figure's meaning does. Runs of different methods are not compared.
	methodVersion = 1

	noCommit  = "no-commit"
	readOnly  = 0o444
	emptyFile = "empty.parquet"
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

type fill func(io.Writer, columnar.Key) error

func rowsOf[T any](rows []T) fill {
	return func(w io.Writer, key columnar.Key) error { return columnar.Write(w, key, rows) }
}

func streamOf[T any](rows row.Stream[T]) fill {
	return func(to io.Writer, key columnar.Key) error {
		w, err := columnar.NewWriter[T](to, key)
		if err == nil {
			err = rows.Each(w.Append)
		}
		if err != nil {
			return err
		}
		return w.Close()
	}
}

// measured are the raw tables that a derived run inherits, each with its zero-row file.
var measured = map[string]fill{
	"trials": rowsOf[row.Trial](nil), "requests": rowsOf[row.Request](nil), "outputs": rowsOf[row.Output](nil),
	"scores": rowsOf[row.Score](nil), "events": rowsOf[row.Event](nil), "facts": rowsOf[row.Fact](nil),
	"telemetry": rowsOf[row.Sample](nil),
}

// completedBy says which table's file of the same name, written later, makes a file count.
var completedBy = map[string]string{"requests": "trials", "outputs": "trials", "telemetry": "trials", "facts": "events"}

// declared are the raw tables that each run writes for itself.
func declared(d *row.Declaration) map[string]fill {
	return map[string]fill{
		"experiment": rowsOf([]row.Experiment{d.Experiment}), "declared_cells": rowsOf(d.Cells),
		"declared_evals": rowsOf(d.Evals), "mixes": rowsOf(d.Mixes), "workloads": rowsOf(d.Workloads),
		"workload_rows": streamOf(d.WorkloadRows), "items": rowsOf(d.Items),
	}
}

var unsafeInName = regexp.MustCompile(`[^A-Za-z0-9_-]`)

// cellKey starts the name of each file of a cell. The hash keeps apart names that are long, or differ only in case.
func cellKey(cell string) string {
	readable := unsafeInName.ReplaceAllString(cell, "_")
	sum := sha256.Sum256([]byte(cell))
	return fmt.Sprintf("%s-%x", readable[:min(len(readable), 100)], sum[:6])
}

func numbered(cell string, n int64) string { return fmt.Sprintf("%s.%06d", cellKey(cell), n) }

// parquetIn lists the regular Parquet files of a folder. A link could lead out of the run, so it is passed over.
func parquetIn(dir string) []string {
	if info, err := os.Lstat(dir); err != nil || !info.IsDir() {
		return nil
	}
	entries, _ := os.ReadDir(dir)
	var paths []string
	for _, entry := range entries {
		if entry.Type().IsRegular() && strings.HasSuffix(entry.Name(), ".parquet") {
			paths = append(paths, filepath.Join(dir, entry.Name()))
		}
	}
	return paths
}

// rawFiles lists, by table, the files that count in the given folders of a run: "inherited" and "raw".
func rawFiles(dir string, folders ...string) map[string][]string {
	files := map[string][]string{}
	for _, folder := range folders {
		root := filepath.Join(dir, "data", folder)
		tables, _ := os.ReadDir(root)
		for _, table := range tables {
			for _, path := range parquetIn(filepath.Join(root, table.Name())) {
				if !orphan(path) {
					files[table.Name()] = append(files[table.Name()], path)
				}
			}
		}
	}
	return files
}

func allRawFiles(dir string) map[string][]string { return rawFiles(dir, "inherited", "raw") }

// orphan reports whether a crash came between a file and the one that completes it.
func orphan(path string) bool {
	tableDir := filepath.Dir(path)
	last, ok := completedBy[filepath.Base(tableDir)]
	if !ok || filepath.Base(path) == emptyFile {
		return false
	}
	_, err := os.Lstat(filepath.Join(filepath.Dir(tableDir), last, filepath.Base(path)))
	return err != nil
}

// Package enginetest takes each engine through whole runs: the real servers that install anywhere, and mocks of the rest.
package enginetest

import (
	"bytes"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"assay/artifacts"
	"assay/cue"
	"assay/pipeline"
)

// TestMain doubles as the mocks, under the names of the programs that the engines launch.
func TestMain(m *testing.M) {
	if mock := mocks[filepath.Base(os.Args[0])]; mock != nil {
		serveMock(mock, os.Args[1:])
	}
	if len(os.Args) > 1 && os.Args[1] == "sim" {
		panic("this is not assay, and would run the tests again")
	}
	programs, err := os.MkdirTemp("", "mocks")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(programs)
	self, _ := os.Executable()
	for name := range mocks {
		if err := os.Symlink(self, filepath.Join(programs, name)); err != nil {
			panic(err)
		}
	}
	docker, _ := filepath.Abs("../../internal/deploy/process/testdata/bin")
	mockPath = programs + ":" + docker + ":"
	m.Run()
}

var mockPath string

const (
	repo     = "example/small"
	revision = "0123456789abcdef0123456789abcdef01234567"
	common   = `
name: "test"
slo: {e2e: "100s", percentile: 50}
matrix: {
	model: m: {repo: "` + repo + `", revision: *"` + revision + `" | string}
	hardware: h: {}
	workload: w: {synthetic: {input: *40 | int, output: 4}, load: 1}
}
trial: {requests: *2 | int, warmup: "0s"}
`
)

type result struct {
	*testing.T
	run      *artifacts.Run
	store    *artifacts.Store
	progress bytes.Buffer
}

func load(t *testing.T, source string) (*cue.Experiment, error) {
	t.Helper()
	return loadWhole(t, source+common)
}

func loadWhole(t *testing.T, source string) (*cue.Experiment, error) {
	t.Helper()
	file := filepath.Join(t.TempDir(), "test.cue")
	if err := os.WriteFile(file, []byte(source), 0o644); err != nil {
		t.Fatal(err)
	}
	return cue.Load(file)
}

func try(t *testing.T, source string, only ...string) (*result, error) {
	t.Helper()
	e, err := load(t, source)
	if err != nil {
		return nil, err
	}
	return tryExperiment(t, e, only...)
}

func tryExperiment(t *testing.T, e *cue.Experiment, only ...string) (*result, error) {
	t.Helper()
	return tryWatched(t, e, io.Discard, only...)
}

// tryWatched also writes the progress to watcher.
func tryWatched(t *testing.T, e *cue.Experiment, watcher io.Writer, only ...string) (*result, error) {
	t.Helper()
	store, err := artifacts.NewStore(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	r := &result{T: t, store: store}
	if r.run, err = pipeline.Run(t.Context(), store, e, pipeline.Options{Only: only, Progress: io.MultiWriter(&r.progress, watcher)}); r.run != nil {
		t.Cleanup(r.run.Close)
	}
	return r, err
}

func measure(t *testing.T, source string, only ...string) *result {
	t.Helper()
	r, err := try(t, source, only...)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

// want holds a query's rows, each as its values with spaces between them, against lines.
func (r *result) want(query string, lines ...string) {
	r.Helper()
	table, err := r.run.Query(r.Context(), query)
	if err != nil {
		r.Fatal(err)
	}
	var got []string
	for _, values := range table.Rows {
		got = append(got, strings.TrimSpace(fmt.Sprintln(values...)))
	}
	if got, want := strings.Join(got, "\n"), strings.Join(lines, "\n"); got != want {
		r.Errorf("%s\ngot:\n%s\nwant:\n%s\nprogress:\n%s", query, got, want, &r.progress)
	}
}

// number is the one value that a query gives.
func (r *result) number(query string) float64 {
	r.Helper()
	table, err := r.run.Query(r.Context(), query)
	if err != nil {
		r.Fatal(err)
	}
	if len(table.Rows) == 1 {
		if value, ok := table.Rows[0][0].(float64); ok {
			return value
		}
	}
	r.Fatalf("%s\ngot %v, want one number\nprogress:\n%s", query, table.Rows, &r.progress)
	return 0
}

// wantFacts takes lines of fact, observed value and status, in the order of the facts' names.
func (r *result) wantFacts(cell string, lines ...string) {
	r.Helper()
	var names []string
	for _, line := range lines {
		names = append(names, "'"+strings.Fields(line)[0]+"'")
	}
	r.want(fmt.Sprintf("select fact, coalesce(observed, '-'), status from facts where cell = 'm/%s/h/w' and fact in (%s) order by fact",
		cell, strings.Join(names, ", ")), lines...)
}

// hides looks for a secret in the progress, in every stored file, and in every table, since Parquet is compressed.
func (r *result) hides(secret string) {
	r.Helper()
	if strings.Contains(r.progress.String(), secret) {
		r.Error("the terminal shows the secret")
	}
	err := filepath.WalkDir(r.run.Dir(), func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := os.ReadFile(path)
		if bytes.Contains(data, []byte(secret)) {
			r.Errorf("%s holds the secret", path)
		}
		return err
	})
	if err != nil {
		r.Fatal(err)
	}
	for _, table := range []string{"facts", "cells", "requests", "caveats"} {
		r.want(fmt.Sprintf("select count(*) from %s t where contains(t::varchar, '%s')", table, secret), "0")
	}
}

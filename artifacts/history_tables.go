package artifacts

// A history reads a few columns of a few small files of each run, and never a request. So neither its time nor, for a
// bucket, what it fetches grows with what the runs measured.

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"assay/artifacts/internal/bag"
	"assay/artifacts/internal/duck"
	"assay/artifacts/internal/layout"
	"assay/artifacts/internal/storage"
	"assay/internal/lib/durable"
)

// pastTable is what a history takes of one table.
type pastTable struct {
	name string
	// columns are named by their type. One that a run is older than is null.
	texts, numbers, counts, flags string
	where                         string
}

// pastTables are all that artifacts/sql/history reads, with the comparisons' SQL. The metric adds columns to points and repeats.
var pastTables = []pastTable{
	{name: "experiment", numbers: "margin utilization", counts: "method seed"},
	{
		name: "declared_cells", texts: "cell workload scenario arrivals prefix slo currency api",
		numbers: "gap_cv everyday_load percentile per_million_input per_million_cached_input per_million_output",
		counts:  "position think_ns batch ttft_limit_ns tpot_limit_ns e2e_limit_ns stall_limit_ns",
	},
	{name: "workloads", texts: "workload content"},
	{name: "cells", texts: "cell error reused_from", flags: "simulated"},
	{
		name: "decision", texts: "cell reason", flags: "eligible skipped",
		numbers: "cost_per_request cost_per_request_low cost_per_request_high requests_per_hour feasible_load peak_output_tokens_per_s peak_input_tokens_per_s",
	},
	{name: "capacity", texts: "cell", numbers: "load requests_per_s_low requests_per_s_high"},
	{name: "spend", texts: "cell", numbers: "per_hour"},
	{name: "points", texts: "cell stage verdict", numbers: "load e2e_at_slo_ms", counts: "requests valid_requests", where: "stage in ('noise', 'warm')"},
	{name: "noise", texts: "cell stage metric", numbers: "load value low high", where: "stage = 'noise'"},
	{name: "repeats", texts: "cell stage", numbers: "load e2e_at_slo_ms", counts: "repeat requests valid_requests", where: "stage in ('noise', 'warm')"},
	{name: "declared_evals", texts: "workload eval content scorer setting", counts: "max_output_tokens scorer_version"},
	{name: "quality", texts: "cell eval", numbers: "score low high noise_floor", flags: "graded"},
	{name: "answers", texts: "cell eval", numbers: "score", counts: "item"},
	{name: "caveats", texts: "cell kind text qualifies"},
}

func pastTablesNamed(names ...string) (tables []pastTable) {
	for _, name := range names {
		tables = append(tables, pastTables[slices.IndexFunc(pastTables, func(t pastTable) bool { return t.name == name })])
	}
	return tables
}

// with adds columns of numbers.
func (t pastTable) with(columns ...string) pastTable {
	for _, column := range columns {
		if !slices.Contains(strings.Fields(t.numbers), column) {
			t.numbers += " " + column
		}
	}
	return t
}

func (t pastTable) file() string {
	if raw, declared := layout.RawTableNamed(t.name); declared {
		return raw.FirstFile()
	}
	return layout.Table(t.name)
}

// creation makes the table from one file of each run. A row takes its id from the run that holds it: a folder that was copied
// under another id still has the old one in its files, and every join on that would multiply the rows.
func (t pastTable) creation(ids, paths []string) string {
	var declared, schema []string
	for _, group := range [][2]string{{"varchar", t.texts}, {"double", t.numbers}, {"bigint", t.counts}, {"boolean", t.flags}} {
		for _, name := range strings.Fields(group[1]) {
			declared = append(declared, duck.Identifier(name)+" "+group[0])
			schema = append(schema, fmt.Sprintf("%s: {name: %[1]s, type: '%s', default_value: null}", duck.Literal(name), group[0]))
		}
	}
	create := "create or replace table past_" + t.name
	if paths == nil {
		return create + " (run_id varchar, " + strings.Join(declared, ", ") + ");"
	}
	// With the schema given, DuckDB reads each footer once.
	return create + fmt.Sprintf(` as
		with rows as materialized (select file_index::bigint as file, * from read_parquet(%s, hive_partitioning = false, schema = map {%s}) where %s)
		select * exclude (file) from rows join (select unnest(%s) as run_id, unnest(range(%d)) as file) using (file);`,
		duck.Paths(paths), strings.Join(schema, ", "), cmp.Or(t.where, "true"), textList(ids), len(ids))
}

func textList(texts []string) string {
	literals := make([]string, len(texts))
	for i, text := range texts {
		literals[i] = duck.Literal(text)
	}
	return "([" + strings.Join(literals, ", ") + "]::varchar[])"
}

// past is a database of some sealed runs' pastTables, each of which is empty until it is loaded.
type past struct {
	database
	// runs are those that are whole as far as they have been read, and damage says what is wrong with the others.
	runs   []*pastRun
	damage error
	loaded map[string]pastTable
}

type pastRun struct {
	*Run
	// sums are the hashes that the files of pastTables were sealed with.
	sums map[string]string
}

var pastFiles = func() map[string]bool {
	files := map[string]bool{}
	for _, t := range pastTables {
		files[t.file()] = true
	}
	return files
}()

func openPast(ctx context.Context, runs []*Run) (*past, error) {
	p := &past{loaded: map[string]pastTable{}}
	for _, run := range runs {
		p.runs = append(p.runs, &pastRun{Run: run})
	}
	empty := "set enable_external_file_cache = false; create table past_runs (run_id varchar);"
	for _, t := range pastTables {
		empty += t.creation(nil, nil)
	}
	p.attach = func(ctx context.Context, db *duck.DB) error { return db.Exec(ctx, empty) }
	_, err := p.open(ctx)
	return p, err
}

// load fills some tables. A run is left out from then on if one of those files is not as it was sealed.
func (p *past) load(ctx context.Context, tables ...pastTable) error {
	tables = slices.DeleteFunc(tables, func(t pastTable) bool { return p.loaded[t.name] == t })
	if len(tables) == 0 {
		return nil
	}
	paths, faults := make([][]string, len(p.runs)), make([]error, len(p.runs))
	checks, checking := errgroup.WithContext(ctx)
	checks.SetLimit(runtime.GOMAXPROCS(0))
	if len(p.runs) > 0 && p.runs[0].remote != nil {
		checks.SetLimit(remoteRunsAtOnce)
	}
	for i, run := range p.runs {
		checks.Go(func() error {
			// A run that is out of reach is not damaged, and an answer without it would be wrong.
			if paths[i], faults[i] = run.checkedFiles(checking, tables); storage.Unavailable(faults[i]) {
				return faults[i]
			}
			return context.Cause(checking)
		})
	}
	if err := checks.Wait(); err != nil {
		return err
	}
	var whole []*pastRun
	var wholeIDs []string
	ids, files := make([][]string, len(tables)), make([][]string, len(tables))
	for i, run := range p.runs {
		if faults[i] != nil {
			p.damage = errors.Join(p.damage, run.damaged(faults[i]))
			continue
		}
		whole, wholeIDs = append(whole, run), append(wholeIDs, run.Info.RunID)
		for k, path := range paths[i] {
			if path != "" {
				ids[k], files[k] = append(ids[k], run.Info.RunID), append(files[k], path)
			}
		}
	}
	p.runs = whole
	sql := "create or replace table past_runs as select unnest(" + textList(wholeIDs) + ") as run_id;"
	for k, t := range tables {
		sql += t.creation(ids[k], files[k])
		p.loaded[t.name] = t
	}
	if err := p.db.Exec(ctx, sql); err != nil {
		return fmt.Errorf("the runs' tables cannot be read (`assay audit` finds damage): %w", err)
	}
	return nil
}

// checkedFiles gives the path of each table's file, or "" where the run was sealed without one.
func (r *pastRun) checkedFiles(ctx context.Context, tables []pastTable) ([]string, error) {
	if r.sums == nil {
		manifests, err := storage.LocalPaths(ctx, r.files, []string{bag.TagManifest, bag.Manifest})
		if err != nil {
			return nil, err
		}
		if r.sums, err = bag.ListedAmong(storage.Folder(filepath.Dir(manifests[0])), pastFiles); err != nil {
			return nil, err
		}
	}
	paths := make([]string, len(tables))
	return paths, storage.Each(r.files, tables, func(i int, t pastTable) (err error) {
		if name := t.file(); r.sums[name] != "" {
			if paths[i], err = r.checkedFile(ctx, name); err != nil && !storage.Unavailable(err) {
				return fmt.Errorf("%s %w", name, err)
			}
		}
		return err
	})
}

func (r *pastRun) checkedFile(ctx context.Context, name string) (string, error) {
	errMissing := errors.New("is missing")
	path, err := r.files.Local(ctx, name)
	if errors.Is(err, fs.ErrNotExist) {
		return "", errMissing
	} else if err != nil {
		return "", err
	}
	if r.remote == nil {
		if info, err := fs.Lstat(r.files, name); err != nil || !info.Mode().IsRegular() {
			return "", errMissing
		}
		return path, r.checkFile(name, r.sums[name], math.MaxInt64)
	}
	sum, err := durable.Hash(path)
	if err == nil && sum != r.sums[name] {
		err = errChangedFile
	}
	return path, err
}

package artifacts

import (
	"bytes"

	"context"
	"errors"
	"io"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"assay/artifacts/internal/columnar"
	"assay/artifacts/internal/duck"
	"assay/artifacts/internal/layout"
	"assay/artifacts/internal/storage"
	"assay/internal/record"
	"assay/internal/row"
)

// Replay is how package pipeline takes a sealed run through the stages again. It calls use with the records of the cells, which
// judge their trials by these declared rows in place of the stored ones, and keep nothing that is written to them.
func (r *Run) Replay(ctx context.Context, cells []row.Cell, use func(map[string]record.CellRecord) error) error {
	db, err := duck.Open(ctx)
	if err != nil {
		return err
	}
	defer db.Close()
	p, err := newReplay(ctx, r, db, cells)
	if err != nil {
		return err
	}
	var names []string
	for _, cell := range cells {
		names = append(names, cell.Cell)
	}
	records, err := (&writer{Run: r}).Cells(names)
	if err != nil {
		return err
	}
	for name, stored := range records {
		records[name] = replayed{stored.(*cellRecord), p}
	}
	return use(records)
}

// samplesTable takes most of a query's time to derive. Each of its rows depends on one point's trials alone, so it is derived once for all.
const samplesTable = "samples"

// replay has what the queries of all cells share.
type replay struct {
	run *Run
	// shared are, for each raw table, the files that are no cell's, and one with today's columns.
	shared  map[string][]string
	samples string
}

func newReplay(ctx context.Context, r *Run, db *duck.DB, cells []row.Cell) (*replay, error) {
	p := &replay{run: r, shared: map[string][]string{}, samples: filepath.Join(db.Scratch, "samples.parquet")}
	paths, err := r.currentRawPaths(ctx, db)
	if err != nil {
		return nil, err
	}
	var declared bytes.Buffer
	if err := columnar.Write(&declared, columnar.Key{Commit: r.Info.Commit, RunID: r.Info.RunID}, cells); err != nil {
		return nil, err
	}
	path, err := db.ScratchFile("declared.parquet", declared.Bytes())
	if err != nil {
		return nil, err
	}
	paths[layout.RawTableOf[row.Cell]().Name] = []string{path}
	for table, all := range paths {
		p.shared[table] = slices.DeleteFunc(slices.Clone(all), func(path string) bool { return layout.Owner(path) != "" && filepath.Dir(path) != db.Scratch })
	}
	steps, inputs := r.rules().graph.For(samplesTable)
	if err := db.Derive(ctx, paths, r.withViews(steps, rawAmong(inputs))); err != nil {
		return nil, err
	}
	return p, db.Save(ctx, samplesTable, p.samples)
}

func rawAmong(names []string) []layout.RawTable {
	return slices.DeleteFunc(slices.Clone(layout.RawTables), func(t layout.RawTable) bool { return !slices.Contains(names, t.Name) })
}

// query is queryRaw over some files of cells. If points is not empty, it picks their rows of the samples.
func (p *replay) query(ctx context.Context, files layout.Files, points, sql string, cells []string) (*row.Table, error) {
	db, err := duck.Open(ctx)
	if err != nil {
		return nil, err
	}
	defer db.Close()
	named, err := db.TablesIn(ctx, sql)
	if err != nil {
		return nil, err
	}
	graph := p.run.rules().graph
	if points != "" {
		graph = graph.Given(samplesTable)
	}
	steps, inputs := graph.For(named...)
	if slices.Contains(inputs, samplesTable) {
		if err := db.Exec(ctx, "create table "+samplesTable+" as from "+duck.Parquet(p.samples)+" where "+points); err != nil {
			return nil, err
		}
	}
	raw, paths := rawAmong(inputs), maps.Clone(p.shared)
	for _, table := range raw {
		own, err := storage.LocalPaths(ctx, p.run.files, files[table.Name])
		if err != nil {
			return nil, err
		}
		paths[table.Name] = slices.Concat(own, p.shared[table.Name])
	}
	if err := db.Derive(ctx, paths, p.run.withViews(steps, raw, cells...).WithoutUnusedMacros(sql)); err != nil {
		return nil, err
	}
	columns, rows, err := db.Query(ctx, sql)
	return &row.Table{Columns: columns, Rows: rows}, err
}

// replayed implements record.CellRecord.
type replayed struct {
	stored *cellRecord
	replay *replay
}

var errReplayed = errors.New("nothing is measured into a run that is replayed")

func (c replayed) Trials() []row.Trial                       { return c.stored.trials }
func (c replayed) Events() []row.Event                       { return c.stored.events }
func (replayed) AddEvent(row.Event, ...row.Fact) error       { return nil }
func (replayed) Begin(string, float64) (record.Trial, error) { return nil, errReplayed }
func (replayed) Log() (io.WriteCloser, error)                { return nil, errReplayed }
func (replayed) Score(int64, []row.Score) error              { return errReplayed }

// Outputs has none, so that no stage runs a scorer: that may be a command, and the run may be anyone's.
func (replayed) Outputs(int64) ([]row.Output, []row.Score, error) { return nil, nil, nil }

func (c replayed) Only(keep func(row.Trial) bool, others ...record.CellRecord) row.Query {
	files, points, whole := layout.Files{}, []string{"false"}, true
	var cells []string
	for _, each := range append([]record.CellRecord{c}, others...) {
		cell := each.(replayed).stored
		cell.addKept(files, keep)
		cells = append(cells, cell.askedFor)
		kept := map[string]bool{}
		for _, t := range cell.trials {
			point := "(cell, stage, coalesce(load, 0)) = (" + duck.Literal(cell.askedFor) + ", " + duck.Literal(t.Stage) + ", " + duck.Literal(strconv.FormatFloat(t.Load, 'g', -1, 64)) + "::double)"
			was, seen := kept[point]
			if kept[point] = keep(t); kept[point] && !seen {
				points = append(points, point)
			}
			whole = whole && (!seen || was == kept[point])
		}
	}
	if !whole {
		points = nil
	}
	return func(ctx context.Context, sql string) (*row.Table, error) {
		return c.replay.query(ctx, files, strings.Join(points, " or "), sql, cells)
	}
}

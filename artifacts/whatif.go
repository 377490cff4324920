package artifacts

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"

	"assay/artifacts/internal/columnar"
	"assay/artifacts/internal/duck"
	"assay/artifacts/internal/layout"
	"assay/artifacts/internal/storage"
	"assay/internal/row"
)

// WhatIf is a run's tables under other terms. Each is made when a query first names it, and none is stored.
// One more, break_even, has the prices at which another cell is chosen.
type WhatIf struct {
	database

	run   *Run
	steps duck.Steps
	// edited are the declared tables that the terms change, as Parquet.
	edited map[string][]byte
	// kept are the stored tables and steps that the terms cannot change.
	kept layout.Files
	raw  layout.Files
	// sums are the hashes that a sealed run's files are held against as they are read. With none, a folder's are not checked.
	sums map[string]string
	// rawPaths are those of the raw tables that have been opened.
	rawPaths map[string][]string
	made     map[string]bool
}

// WhatIf judges the run's raw rows under other terms, by the run's own SQL. The run must stay open while it is in use.
// It fails, as a query of it does, rather than read a sealed run's file that is missing or was changed.
func (r *Run) WhatIf(ctx context.Context, terms Terms) (*WhatIf, error) {
	sealed := r.Sealed()
	script, err := r.ownSQL(sealed)
	if err != nil {
		return nil, err
	}
	w := &WhatIf{run: r, steps: script.Steps(), rawPaths: map[string][]string{}, made: map[string]bool{}}
	if err := w.listRaw(sealed); err != nil {
		return nil, err
	}
	changed, err := w.declare(ctx, terms)
	if err != nil {
		return nil, err
	}
	w.offer(append(script.Tables(), "prices"), sealed)
	if sealed {
		if err := w.keep(ctx, changed); err != nil {
			w.Close()
			return nil, err
		}
	}
	return w, nil
}

// Close frees the tables.
func (w *WhatIf) Close() { w.close() }

// ownSQL is what the run was sealed with, or will be. Anyone can write an archive, so only SQL that assay knows is run.
func (r *Run) ownSQL(sealed bool) (duck.Script, error) {
	if !sealed {
		return r.script(), r.checkMethod()
	}
	names, err := r.list(layout.SQL)
	if err == nil {
		_, err = r.checkedPaths(context.Background(), names)
	}
	if err != nil {
		return nil, err
	}
	stored, err := duck.ReadScript(r.files, layout.SQL)
	if err != nil {
		return nil, r.damaged(err)
	}
	hash := stored.Hash()
	if method, released := releasedMethods()[hash]; released && method == int64(r.Info.Method) || hash == r.script().Hash() {
		return stored, nil
	}
	return nil, fmt.Errorf("run %s has SQL (%.12s) that this assay does not know, and so will not run: it was edited, or assay %s wrote it; use that version",
		r.Info.RunID, hash, r.Info.Tool)
}

// listRaw goes by a sealed run's manifest, so that a file that was lost is missed, and one that was added is not read.
func (w *WhatIf) listRaw(sealed bool) (err error) {
	if !sealed {
		w.raw, _, err = w.run.rawFiles()
		return err
	}
	w.sums, err = w.run.sealedSums()
	w.raw, _ = layout.RawFiles(slices.Sorted(maps.Keys(w.sums)))
	return w.run.damaged(err)
}

// soundPaths fetches some files, and fails for one that is not as it was sealed.
func (w *WhatIf) soundPaths(ctx context.Context, names []string) ([]string, error) {
	if !w.run.Sealed() {
		return storage.LocalPaths(ctx, w.run.files, names)
	}
	for i := 0; w.sums != nil && i < len(names); i++ {
		if err := w.run.checkFile(names[i], w.sums[names[i]], math.MaxInt64); err != nil {
			return nil, w.run.damaged(fmt.Errorf("%s %w", names[i], err))
		}
	}
	return w.run.checkedPaths(ctx, names)
}

// declare applies the terms to the declared rows, and names the columns that they change.
func (w *WhatIf) declare(ctx context.Context, terms Terms) (changed map[string][]string, err error) {
	if _, err := w.soundPaths(ctx, slices.Concat(w.raw["declared_cells"], w.raw["experiment"])); err != nil {
		return nil, err
	}
	var cells []row.Cell
	var experiments []row.Experiment
	if err := cmp.Or(readRows(w.run, w.raw, &cells), readRows(w.run, w.raw, &experiments)); err != nil {
		return nil, w.run.damaged(err)
	}
	if len(experiments) != 1 {
		return nil, w.run.damaged(fmt.Errorf("its table experiment has %d rows", len(experiments)))
	}
	ofCells, ofExperiment, err := terms.apply(cells, &experiments[0])
	if err != nil {
		return nil, err
	}
	if experiments[0].Imported != "" && terms.Limits != nil {
		if err := terms.checkRecorded(ctx, w.run); err != nil {
			return nil, err
		}
	}
	var cellFile, experimentFile bytes.Buffer
	key := columnar.Key{Commit: w.run.Info.Commit, RunID: w.run.Info.RunID}
	err = cmp.Or(columnar.Write(&cellFile, key, cells), columnar.Write(&experimentFile, key, experiments))
	w.edited = map[string][]byte{"declared_cells": cellFile.Bytes(), "experiment": experimentFile.Bytes()}
	return map[string][]string{"declared_cells": ofCells, "experiment": ofExperiment}, err
}

// offer lets queries name the tables. Those of a run that is unfinished or retracted say so, as its own do.
func (w *WhatIf) offer(derived []string, sealed bool) {
	w.unopened = duck.Views{}
	for _, table := range layout.RawTables {
		w.unopened[table.Name] = func(ctx context.Context, db *duck.DB) ([]string, error) {
			// An older run's SQL has no view of a table that came later.
			if !slices.ContainsFunc(w.steps, func(s duck.Step) bool { return s.Makes == table.Name }) {
				return withCurrentColumns(db, table, nil)
			}
			return nil, w.derive(ctx, db, table.Name)
		}
	}
	for _, table := range derived {
		w.unopened[table] = duck.Making(func(ctx context.Context, db *duck.DB) error { return w.derive(ctx, db, table) })
	}
	w.unopened["break_even"] = duck.Making(w.makeBreakEven)
	if !sealed || len(w.run.Retractions) > 0 {
		withStatus := duck.Making(func(ctx context.Context, db *duck.DB) error {
			if err := w.derive(ctx, db, "runs", "caveats"); err != nil {
				return err
			}
			return w.run.showStatus(ctx, db)
		})
		w.unopened["runs"], w.unopened["caveats"] = withStatus, withStatus
	}
}

var rawCall = regexp.MustCompile(`\braw\('(\w+)'\)`)

// derive makes some tables, and whatever they take that is not there yet.
func (w *WhatIf) derive(ctx context.Context, db *duck.DB, tables ...string) error {
	steps, inputs := w.steps.For(func(name string) bool { return w.made[name] || w.kept[name] != nil }, tables...)
	for _, name := range inputs {
		if w.made[name] {
			continue
		}
		paths, err := w.soundPaths(ctx, w.kept[name])
		if err == nil {
			err = db.CreateViews(ctx, map[string][]string{name: paths})
		}
		if err != nil {
			return err
		}
		w.note(name)
	}
	if steps == nil {
		return nil
	}
	for _, step := range steps {
		if call := rawCall.FindStringSubmatch(step.Text); call != nil {
			if err := w.findRaw(ctx, db, call[1]); err != nil {
				return err
			}
		}
	}
	if err := db.Derive(ctx, w.rawPaths, steps.Script()); err != nil {
		return err
	}
	for _, step := range steps {
		w.note(step.Makes)
	}
	return nil
}

func (w *WhatIf) note(made string) {
	w.made[made] = true
	delete(w.unopened, made)
}

func (w *WhatIf) findRaw(ctx context.Context, db *duck.DB, name string) error {
	if w.rawPaths[name] != nil {
		return nil
	}
	if content, edited := w.edited[name]; edited {
		path, err := db.ScratchFile(name+".parquet", content)
		w.rawPaths[name] = []string{path}
		return err
	}
	paths, err := w.soundPaths(ctx, w.raw[name])
	if table, known := layout.RawTableNamed(name); known && err == nil {
		w.rawPaths[name], err = withCurrentColumns(db, table, paths)
	}
	return err
}

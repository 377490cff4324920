package pipeline

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"assay/artifacts"
	"assay/cue"
	"assay/internal/lib/progress"
	"assay/internal/spec"
	"assay/stages"
)

// derivable are the fields that change how raw rows are judged, and not what is measured.
var derivable = []string{
	"name", "description", "notes", "margin", "slo", "baseline", "require", "budget",
	"stages.cost", "stages.composite",
	"stages.quality.*.floor", "stages.quality.*.relativeFloor", "stages.quality.*.scorer", "stages.quality.*.pattern", "stages.quality.*.command",
	"matrix.hardware.*.price", "matrix.hardware.*.availability", "matrix.hardware.*.interruptible", "matrix.workload.*.slo",
	"cells.*.hardware.price", "cells.*.hardware.availability", "cells.*.hardware.interruptible", "cells.*.workload.slo",
}

// Derive makes a run from parent's raw rows under e, an edit of its experiment with other prices,
// mixes, floors, scorers or SLO. It measures nothing. Of the options, only Progress applies.
func Derive(ctx context.Context, store *artifacts.Store, parent *artifacts.Run, e *cue.Experiment, o Options) (*artifacts.Run, error) {
	return newJob(spec.Open(e), Options{Progress: o.Progress}).derive(ctx, store, parent)
}

// DeriveScores makes a run from parent's raw rows with the scores that people gave on its sheet.
func DeriveScores(ctx context.Context, store *artifacts.Store, parent *artifacts.Run, sheetPath string, o Options) (*artifacts.Run, error) {
	e, err := storedExperiment(parent, anySecret)
	if err != nil {
		return nil, InputError{err}
	}
	j := newJob(e, Options{Progress: o.Progress})
	j.stored = parent
	if j.sheet, err = readSheet(ctx, parent, sheetPath); err != nil {
		return nil, j.refuse(err)
	}
	return j.derive(ctx, store, parent)
}

func (j *job) derive(ctx context.Context, store *artifacts.Store, parent *artifacts.Run) (*artifacts.Run, error) {
	if err := j.prepareDerived(parent); err != nil {
		return nil, j.refuse(err)
	}
	w, err := j.create(store, parent)
	if err != nil {
		return nil, j.refuse(err)
	}
	reporter := progress.New(j.Progress)
	if err = j.rescore(ctx, w, reporter); err == nil {
		err = j.seal(ctx, w, reporter)
	}
	reporter.Close()
	if err != nil {
		// It holds no measurement of its own, and would otherwise stand as the latest run.
		w.Discard()
		return nil, redacted{err, j.secrets}
	}
	w.Close()
	return store.Open(w.Dir())
}

func (j *job) prepareDerived(parent *artifacts.Run) (err error) {
	if err := keepsExperiment(parent); err != nil {
		return err
	}
	if !parent.Sealed() {
		return fmt.Errorf("run %s is not finished; resume it first", parent.Info.RunID)
	}
	j.Only = append([]string{}, parent.Info.Stages...)
	if err := cmp.Or(j.sameCells(parent), j.pick()); err != nil {
		return err
	}
	if j.inputs, err = j.readInputs(parent, j.stored == nil); err != nil {
		return err
	}
	if err := errors.Join(j.inputs.missing...); err != nil {
		return err
	}
	if j.stored != nil {
		return nil
	}
	if err := j.unchanged(parent, func(path []string) bool { return under(path, derivable...) }); err != nil {
		return fmt.Errorf("these changes need new measurements, which `assay run` makes:\n%w", err)
	}
	for _, source := range parent.Info.Sources {
		if source.Role == "checkpoint" {
			j.inputs.checkpoints[source.Path] = source.SHA256
		}
	}
	return nil
}

func (j *job) rescore(ctx context.Context, w *writer, reporter *progress.Reporter) error {
	benches, err := j.benches(w, reporter)
	if err != nil {
		return err
	}
	for _, b := range benches {
		if j.sheet != nil {
			err = j.sheet.record(b.Cell.Name, b.Record)
		} else {
			err = stages.Rescore(ctx, b)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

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
	"assay/pipeline/internal/inputs"
)

// derivable are the fields that change how raw rows are judged, and not what is measured.
var derivable = []string{
	"name", "description", "notes", "margin", "slo", "baseline", "require", "budget",
	"stages.cost", "stages.composite",
	"stages.fidelity.*.maxKL", "stages.fidelity.*.minAgreement",
	"stages.quality.*.floor", "stages.quality.*.relativeFloor", "stages.quality.*.scorer", "stages.quality.*.pattern", "stages.quality.*.command",
	"matrix.hardware.*.price", "matrix.hardware.*.availability", "matrix.hardware.*.interruptible", "matrix.workload.*.slo",
	"cells.*.hardware.price", "cells.*.hardware.availability", "cells.*.hardware.interruptible", "cells.*.workload.slo",
}

// Derive makes a run from parent's raw rows under e, an edit of its experiment with other prices,
// mixes, floors, scorers or SLO. It measures nothing. Of the options, only Progress applies.
func Derive(ctx context.Context, store *artifacts.Store, parent *artifacts.Run, e *cue.Experiment, o Options) (*artifacts.Run, error) {
	return derive(ctx, newRunner(spec.Open(e), Options{Progress: o.Progress}), store, parent, nil)
}

// DeriveScores makes a run from parent's raw rows with the scores that people gave on its sheet.
func DeriveScores(ctx context.Context, store *artifacts.Store, parent *artifacts.Run, sheetPath string, o Options) (*artifacts.Run, error) {
	e, err := experimentOf(parent, inputs.AnySecret)
	if err != nil {
		return nil, InputError{err}
	}
	r := newRunner(e, Options{Progress: o.Progress})
	r.stored = parent
	scores, err := readScoreSheet(ctx, parent, sheetPath)
	if err != nil {
		return nil, r.refuse(err)
	}
	return derive(ctx, r, store, parent, scores)
}

func derive(ctx context.Context, r *runner, store *artifacts.Store, parent *artifacts.Run, scores *scoreSheet) (*artifacts.Run, error) {
	if err := prepareDerived(r, parent); err != nil {
		return nil, r.refuse(err)
	}
	w, err := r.create(store, parent, scores)
	if err != nil {
		return nil, r.refuse(err)
	}
	reporter := progress.New(r.options.Progress)
	defer reporter.Close()
	if scores != nil {
		err = scores.record(w.Writer)
	} else {
		err = r.rescore(ctx, w, reporter)
	}
	if err == nil {
		err = seal(ctx, w, reporter)
	}
	run, err := keepOrDiscard(store, w, err)
	if err != nil {
		return nil, redacted{err, r.secrets}
	}
	return run, nil
}

func prepareDerived(r *runner, parent *artifacts.Run) error {
	if _, err := originalsOf(parent); err != nil {
		return err
	}
	if !parent.Sealed() {
		return fmt.Errorf("run %s is not finished; resume it first", parent.Info.RunID)
	}
	r.options.Only = append([]string{}, parent.Info.Stages...)
	if err := cmp.Or(r.pickCellsOf(parent), r.pick(r.options)); err != nil {
		return err
	}
	if err := r.readInputs(parent, r.stored != nil); err != nil {
		return err
	}
	if err := errors.Join(r.inputs.Missing...); err != nil || r.stored != nil {
		return err
	}
	if err := changesSince(parent, r, func(path []string) bool { return inputs.Under(path, derivable...) }); err != nil {
		return fmt.Errorf("these changes need new measurements, which `assay run` makes:\n%w", err)
	}
	for _, source := range parent.Info.Sources {
		if source.Role == "checkpoint" {
			r.inputs.Checkpoints[source.Path] = source.SHA256
		}
	}
	return nil
}

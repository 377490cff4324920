package dispatch

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"assay/internal/lib/durable"
	"assay/internal/rig"
	"assay/stages"
)

// localExecutor measures cells on this machine, one at a time.
type localExecutor struct {
	run *Run
	eta *etaEstimator
	// steps are the one to run, and those that are likely to follow it.
	steps []work
	// heir is the cell that may have been handed a running server.
	heir *cell
}

func (x *localExecutor) start(_ context.Context, steps []work) error {
	if x.steps = steps; x.eta == nil {
		x.eta = &etaEstimator{began: time.Now()}
		for _, w := range steps {
			x.eta.total += likelyTime(w.cell.Bench, w.Stages...)
		}
		x.run.announce(len(steps), "")
		x.run.Progress.Left(x.eta.total)
	}
	if x.heir == steps[0].cell {
		x.heir = nil
	}
	return x.releaseHeir()
}

// wait runs the step. A fault of the cell's is recorded, and the others go on;
// an interrupt, a spent budget or a failing disk is returned, and stops the run.
func (x *localExecutor) wait(ctx context.Context) error {
	defer x.run.budget.stopClocks()
	w, err := x.steps[0], error(nil)
	if w.Repeat > 0 {
		err = x.repeat(ctx, w)
	} else {
		err = x.throughStages(ctx, w)
	}
	switch _, onDisk := errors.AsType[*durable.Error](err); {
	case onDisk:
		_ = w.cell.Release()
		return err
	case err != nil && ctx.Err() != nil:
		return cmp.Or(w.cell.Release(), context.Cause(ctx))
	case err != nil:
		err = w.cell.Fail(err)
	}
	x.run.readProgress(w.cell, true)
	return err
}

func (x *localExecutor) stop(_ context.Context, cause error) error {
	return cmp.Or(cause, x.releaseHeir())
}

func (x *localExecutor) releaseHeir() error {
	heir := x.heir
	if x.heir = nil; heir == nil {
		return nil
	}
	return heir.Release()
}

func (x *localExecutor) throughStages(ctx context.Context, w work) error {
	b := w.cell.Bench
	if err := stages.Provision(ctx, b); err != nil {
		return err
	}
	b.Interleaved = w.DeferRepeats && b.RestartsCheaply()
	for _, stage := range stagesNamed(w.Stages) {
		if err := stage.Run(ctx, b); err != nil {
			return err
		}
		if stage.Name() != "noise" || !b.Interleaved {
			x.run.Progress.Left(x.eta.advance(likelyTime(b, stage.Name())))
		}
	}
	if b.Interleaved {
		return b.Release()
	}
	if len(x.steps) > 1 {
		x.heir = x.steps[1].cell
		b.HandOver(x.heir.Bench)
	}
	var done []string
	for _, stage := range stagesNamed(slices.Concat(w.cell.progress.StagesDone, w.Stages)) {
		done = append(done, stage.Name())
	}
	return b.Finish(done)
}

func (x *localExecutor) repeat(ctx context.Context, w work) error {
	b, repeats := w.cell.Bench, x.run.Experiment.Stages.Noise.Repeats
	if err := stages.Repeat(ctx, b, w.Repeat); err != nil {
		return err
	}
	x.run.Progress.Left(x.eta.advance(likelyTime(b, "noise") / time.Duration(repeats)))
	if w.Repeat < repeats {
		return b.Release()
	}
	return b.Finish(x.run.Stages)
}

func stagesNamed(names []string) []stages.Stage {
	return slices.DeleteFunc(stages.Measuring(), func(s stages.Stage) bool { return !slices.Contains(names, s.Name()) })
}

// Estimate is the least and the most time that the stages should hold a cell's hardware, start-up aside.
func Estimate(b *rig.Bench, names ...string) (least, most time.Duration) {
	return stages.Estimate(b, stagesNamed(names)...)
}

func likelyTime(b *rig.Bench, names ...string) time.Duration {
	least, most := Estimate(b, names...)
	return least + (most-least)/4
}

// etaEstimator corrects the estimate of the time left by how the estimates so far have held.
type etaEstimator struct {
	began       time.Time
	total, done time.Duration
}

func (p *etaEstimator) advance(estimated time.Duration) (left time.Duration) {
	p.done += estimated
	// A twentieth of the run counts as having gone to plan, so that one quick stage does not swing the figure.
	prior := p.total/20 + 1
	return time.Duration(float64(p.total-p.done) * float64(time.Since(p.began)+prior) / float64(p.done+prior))
}

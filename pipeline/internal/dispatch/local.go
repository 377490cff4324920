package dispatch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"assay/internal/lib/durable"
	"assay/internal/lib/host"
	"assay/internal/result"
	"assay/pipeline/internal/planner"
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
	// outclassed has the best possible cost of each cell that is not worth confirming. It is nil until that is asked.
	outclassed map[string]float64
}

func (x *localExecutor) start(_ context.Context, steps []work) error {
	if x.steps = steps; x.eta == nil {
		x.eta = &etaEstimator{began: time.Now()}
		for _, w := range steps {
			x.eta.total += likely(Estimate(w.cell.Bench, w.Stages...))
		}
		if x.run.racing != nil {
			x.eta.total = x.run.racing.estimate()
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
	w, killedBefore, err := x.steps[0], host.KilledForMemory(), error(nil)
	switch {
	case IsCheck(w.Stages):
		err = stages.TryAgain(ctx, w.cell.Bench, x.run.ID)
	case w.Turn != nil:
		err = x.turn(ctx, w)
	case w.Round:
		err = x.round(ctx, w.cell)
	case w.Repeat > 0:
		err = x.repeat(ctx, w)
	default:
		err = x.throughStages(ctx, w)
	}
	// Only a job has a control group to itself.
	if x.run.shared && host.KilledForMemory() > killedBefore {
		err = outOfMemory(ctx, w.cell, err)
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

// outOfMemory explains a step's failure, which on its own tells only of a server that died. A search may have taken that for a limit on the load.
func outOfMemory(ctx context.Context, c *cell, failure error) error {
	_, total, _ := host.Memory()
	text := fmt.Sprintf("the job ran out of memory, of which it has %d MiB, and a process was killed; give it more", total>>20)
	if failure == nil {
		c.Lines().Warn(ctx, "memory", text)
		return nil
	}
	return fmt.Errorf("%s: %w", text, failure)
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
	c, b := w.cell, w.cell.Bench
	c.rounds, x.outclassed = 0, nil
	if c.progress.Status == planner.Overdue && b.Method > 1 {
		if err := stages.Recall(b, c.recalls[len(c.recalls)-1]); err != nil {
			return err
		}
	}
	if slices.Contains(w.Stages, "sweep") {
		if err := stages.Promote(ctx, b); err != nil {
			return err
		}
	}
	if err := stages.Provision(ctx, b); err != nil {
		return err
	}
	b.Interleaved = b.Method == 1 && w.DeferRepeats && b.RestartsCheaply()
	for _, stage := range stagesNamed(w.Stages) {
		if err := stage.Run(ctx, b); err != nil {
			return err
		}
		x.run.Progress.Left(x.eta.advance(likely(stages.Estimate(b, stage))))
	}
	if b.Interleaved {
		return b.Release()
	}
	_, _, rounds := stages.EstimateRounds(b, w.Stages)
	for more := b.Method > 1 && !w.DeferRepeats; more; {
		var err error
		if more, err = x.nextRound(ctx, c, w.Stages); err != nil {
			return err
		}
	}
	if len(x.steps) > 1 {
		x.heir = x.steps[1].cell
		b.HandOver(x.heir.Bench)
	}
	if b.Method > 1 && w.DeferRepeats && rounds > 0 {
		return b.Release()
	}
	return c.finish(w.Stages)
}

// finish records that the cell has been through these stages too.
func (c *cell) finish(names []string) error {
	var done []string
	for _, stage := range stagesNamed(slices.Concat(c.progress.StagesDone, names)) {
		done = append(done, stage.Name())
	}
	return c.Finish(done)
}

func (x *localExecutor) round(ctx context.Context, c *cell) error {
	if measured, err := x.nextRound(ctx, c, x.run.Stages); measured || err != nil {
		return err
	}
	return c.finish(x.run.Stages)
}

// nextRound reports whether the cell had a round due.
func (x *localExecutor) nextRound(ctx context.Context, c *cell, names []string) (bool, error) {
	if c.rounds == 0 && slices.Contains(names, "sweep") && stages.MaySkip(c.Bench) {
		if err := x.skipIfOutclassed(ctx, c); err != nil {
			return false, err
		}
	}
	measured, err := stages.Round(ctx, c.Bench, names)
	least, most, rounds := stages.EstimateRounds(c.Bench, names)
	// What is left of the estimate goes with the last round.
	share := min(1, max(0, rounds-c.rounds))
	if !measured {
		share = max(0, rounds-c.rounds)
	}
	if c.rounds++; len(c.recalls) == 0 {
		x.run.Progress.Left(x.eta.advance(likely(least, most) * time.Duration(share) / time.Duration(max(1, rounds))))
	}
	return measured, err
}

// skipIfOutclassed asks once for all the cells whose searches are over, other jobs' included.
func (x *localExecutor) skipIfOutclassed(ctx context.Context, c *cell) error {
	if x.outclassed == nil && len(x.run.Experiment.Cells) > 1 {
		contest, err := x.run.contest()
		if err != nil {
			return err
		}
		cells, err := result.ReadOutclassed(ctx, contest)
		if err != nil {
			return err
		}
		x.outclassed = map[string]float64{}
		for _, cell := range cells {
			x.outclassed[cell.Cell] = cell.BestPossibleCost
		}
	}
	if best, ok := x.outclassed[c.Cell.Name]; ok {
		return stages.Skip(c.Bench, best)
	}
	return nil
}

// repeat is a noise repeat that method 1 deferred.
func (x *localExecutor) repeat(ctx context.Context, w work) error {
	b, repeats := w.cell.Bench, x.run.Experiment.Stages.Noise.Repeats
	if err := stages.Repeat(ctx, b, w.Repeat); err != nil {
		return err
	}
	if w.Repeat < repeats {
		return b.Release()
	}
	return b.Finish(x.run.Stages)
}

func stagesNamed(names []string) []stages.Stage {
	return slices.DeleteFunc(stages.Measuring(), func(s stages.Stage) bool { return !slices.Contains(names, s.Name()) })
}

package pipeline

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/mattn/go-runewidth"

	"assay/internal/lib/durable"
	"assay/internal/lib/progress"
	"assay/internal/lib/words"
	"assay/internal/record"
	"assay/internal/rig"
	"assay/stages"
)

func (j *job) cellNames() []string {
	names := make([]string, len(j.cells))
	for i, cell := range j.cells {
		names[i] = cell.Name
	}
	return names
}

// labelled are the cells that a label must tell apart. A job's lines are labelled again by its coordinator.
func (j *job) labelled() []string {
	if j.whole != nil && !j.onNode {
		return j.whole.cellNames()
	}
	return j.cellNames()
}

// benches are the cells with their inputs. Without a writer they can only be estimated.
func (j *job) benches(w *writer, reporter *progress.Reporter) ([]*rig.Bench, error) {
	var ledgers map[string]record.CellRecord
	if w != nil {
		var err error
		if ledgers, err = w.Cells(j.cellNames()); err != nil {
			return nil, err
		}
	}
	short, width := words.ShortNames(j.labelled()), 0
	for _, name := range short {
		width = max(width, len(name))
	}
	var benches []*rig.Bench
	for _, c := range j.cells {
		benches = append(benches, &rig.Bench{
			Experiment: j.Experiment, Cell: c, Label: runewidth.FillRight(short[c.Name], width),
			Workload: j.inputs.workloads[c.Workload.Name], Sets: j.setsOf(c.Workload.Name), Settings: j.inputs.settings,
			Checkpoint: j.inputs.checkpoints[c.Checkpoint.Path],
			Program:    j.Program, Record: ledgers[c.Name], Secrets: j.secrets, Progress: reporter,
		})
	}
	return benches, nil
}

// session measures cells on this machine, one at a time.
type session struct {
	*job
	w        *writer
	reporter *progress.Reporter
	pace     pace
	// waiting are through all but their noise repeats.
	waiting []*rig.Bench
}

func (j *job) measure(ctx context.Context, w *writer, reporter *progress.Reporter) error {
	all, err := j.benches(w, reporter)
	if err != nil {
		return err
	}
	benches := slices.DeleteFunc(j.baselinesFirst(all), func(b *rig.Bench) bool { return b.Done(j.stageNames()) })
	ctx, budget, err := j.watchBudget(ctx, w)
	if err != nil {
		return err
	}
	defer budget.stop()

	s := &session{job: j, w: w, reporter: reporter, pace: pace{began: time.Now()}}
	for _, b := range all {
		b.BeforeTrial = func(ctx context.Context) error { return budget.check(ctx, b.Cell.Name) }
		b.Rivals = s.rivalsOf(b.Cell)
	}
	for _, b := range benches {
		s.pace.total += midway(stages.Estimate(b, j.stages...))
	}
	reporter.Printf("run %s: %s of %s; %s", w.Info.RunID, words.Plural(len(benches), "cell"), j.Name,
		strings.Join(append([]string{"provision"}, j.stageNames()...), ", "))
	reporter.Left(s.pace.total)

	if err := s.inTurn(ctx, benches, len(benches) > 1); err != nil {
		return err
	}
	if err := s.interleave(ctx); err != nil {
		return err
	}
	overdue, err := s.overdue(ctx, all)
	if err != nil {
		return err
	}
	return s.inTurn(ctx, overdue, false)
}

// inTurn takes each cell through the stages.
func (s *session) inTurn(ctx context.Context, benches []*rig.Bench, mayInterleave bool) error {
	for i, b := range benches {
		err := s.throughStages(ctx, b, mayInterleave)
		switch {
		case err != nil:
		case b.Interleaved:
			err = b.Release()
		case i+1 < len(benches):
			b.HandOver(benches[i+1])
			if err = b.Finish(s.stageNames()); err != nil {
				_ = benches[i+1].Release()
			}
		default:
			err = b.Finish(s.stageNames())
		}
		if ok, err := s.settle(ctx, b, err); err != nil {
			return err
		} else if ok && b.Interleaved {
			s.waiting = append(s.waiting, b)
		}
	}
	return nil
}

func (j *job) stageNames() []string {
	names := []string{}
	for _, stage := range j.stages {
		names = append(names, stage.Name())
	}
	return names
}

func (s *session) throughStages(ctx context.Context, b *rig.Bench, mayInterleave bool) error {
	if err := stages.Provision(ctx, b); err != nil {
		return err
	}
	b.Interleaved = mayInterleave && s.runs("noise") && b.RestartsCheaply()
	for _, stage := range s.stages {
		if err := stage.Run(ctx, b); err != nil {
			return err
		}
		if stage.Name() != "noise" || !b.Interleaved {
			s.reporter.Left(s.pace.advance(midway(stages.Estimate(b, stage))))
		}
	}
	return nil
}

// interleave runs the noise repeats in turns, forwards and then backwards, so that drift favours no cell.
func (s *session) interleave(ctx context.Context) error {
	benches, repeats := s.waiting, s.Stages.Noise.Repeats
	s.waiting = nil
	noise := slices.IndexFunc(s.stages, func(stage stages.Stage) bool { return stage.Name() == "noise" })
	for repeat := 1; repeat <= repeats; repeat++ {
		var survivors []*rig.Bench
		for _, b := range benches {
			err := stages.Repeat(ctx, b, repeat)
			if err == nil && repeat == repeats {
				err = b.Finish(s.stageNames())
			} else if err == nil {
				err = b.Release()
			}
			if ok, err := s.settle(ctx, b, err); err != nil {
				return err
			} else if ok {
				survivors = append(survivors, b)
			}
			s.reporter.Left(s.pace.advance(midway(stages.Estimate(b, s.stages[noise])) / time.Duration(repeats)))
		}
		benches = survivors
		slices.Reverse(benches)
	}
	return nil
}

// settle deals with how a step on one cell ended. A fault of the cell's is recorded, and the others
// go on; an interrupt, a spent budget or a failing disk is returned, and stops the run.
func (s *session) settle(ctx context.Context, b *rig.Bench, err error) (ok bool, stop error) {
	var disk *durable.Error
	switch {
	case err == nil:
		return true, nil
	case errors.As(err, &disk):
		_ = b.Release()
		return false, err
	case ctx.Err() != nil:
		return false, cmp.Or(b.Release(), context.Cause(ctx))
	}
	return false, b.Fail(err)
}

// Package dispatch is the one loop that runs a planner's steps, on this machine or as batch jobs.
// It keeps to the budget, and sees that a job which is cut short is followed by another.
package dispatch

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"assay/internal/lib/progress"
	"assay/internal/lib/secret"
	"assay/internal/lib/words"
	"assay/internal/race"
	"assay/internal/record"
	"assay/internal/rig"
	"assay/internal/spec"
	"assay/pipeline/internal/planner"
)

// Run is an unsealed run, with all that measuring its cells takes.
type Run struct {
	ID         string
	Experiment *spec.Experiment
	Stages     []string
	// Benches are the cells to measure, in the run's order, each with its record.
	Benches  []*rig.Bench
	Planner  planner.Planner
	Writer   record.Writer
	Secrets  *secret.Set
	Progress *progress.Reporter
	// Batch says which cells are measured by batch jobs, and how. Its zero value has all measured here.
	Batch Batch

	// shared means that other processes are measuring the run's other cells.
	shared bool
	// rivals, if a job is given any, are the cells that it holds its own against.
	rivals []string
	cells  []*cell
	named  map[string]*cell
	// paces are by workload.
	paces  map[string]*pace
	budget *budget
	// racing is nil unless this process leads a race.
	racing *racing
}

// cell is one of the run's cells, and how far it has come.
type cell struct {
	*rig.Bench
	progress planner.Progress
	executor executor
	// baseline is that of its workload, if this process has it.
	baseline *cell
	rounds   int
	// recalls are the stages that it has been found due after it was finished, the latest last.
	recalls []string
	// raced is its record as a turn on this machine has just left it, which saves reading it again.
	raced *race.Record
}

func (c *cell) isLocal() bool {
	_, local := c.executor.(*localExecutor)
	return local
}

// work is a step with its cell.
type work struct {
	planner.Step
	cell *cell
}

// executor runs the steps of some of the cells, and keeps their progress up to date.
type executor interface {
	// start begins as many of the steps as there is room for, in order.
	start(context.Context, []work) error
	// wait returns when a step may have ended, or there may be room for another.
	wait(context.Context) error
	// stop is told why the loop has ended, and returns that with anything that it adds.
	stop(ctx context.Context, cause error) error
}

// Measure takes the planner's steps until there is none. A cell that cannot be measured
// is recorded as such. What stops the run is returned: ctx, the budget, or a failing disk.
func (r Run) Measure(ctx context.Context) (err error) {
	ctx, r.budget = newBudget(ctx, &r)
	defer r.budget.close()
	executors, err := r.assign()
	if err != nil {
		return err
	}
	if r.races() {
		if r.racing, err = newRacing(ctx, &r, r.Writer.Query); err != nil {
			return err
		}
		r.Planner = r.racing.order
	}
	// A job knows too little of the other cells to recall its own, unless that is what it was sent for.
	mayRecall := !r.shared || r.Writer.Method() == 1 || r.cells[0].progress.Status == planner.Finished
	for err = r.loop(ctx, executors); err == nil && mayRecall; mayRecall = mayRecall && !r.shared {
		if mayRecall, err = r.findOverdue(ctx); mayRecall && err == nil {
			err = r.loop(ctx, executors)
		}
	}
	for _, x := range executors {
		err = x.stop(ctx, err)
	}
	if r.racing != nil && err != nil {
		r.racing.stopped()
	}
	return err
}

// assign gives each cell an executor. This machine's is the last.
func (r *Run) assign() (executors []executor, err error) {
	here, baselines := &localExecutor{run: r}, map[string]*cell{}
	r.named, r.paces = map[string]*cell{}, map[string]*pace{}
	for _, b := range r.Benches {
		c := &cell{Bench: b, executor: here}
		b.BeforeTrial = func(ctx context.Context) error { return r.budget.beforeTrial(ctx, b.Cell.Name) }
		b.BaselineRecord = func() (record.CellRecord, error) { return r.baselineRecord(c) }
		r.readProgress(c, false)
		r.cells, r.named[b.Cell.Name] = append(r.cells, c), c
		if r.Experiment.IsBaseline(b.Cell) {
			baselines[b.Cell.Workload.Name] = c
		}
	}
	for _, c := range r.cells {
		c.baseline = baselines[c.Cell.Workload.Name]
		c.Rivals = r.rivalsOf(c)
	}
	if err := r.reopenUncompared(); err != nil {
		return nil, err
	}
	for _, scheduler := range r.Batch.Schedulers {
		x, err := newBatchExecutor(r, scheduler)
		if err != nil {
			return nil, err
		}
		executors = append(executors, x)
	}
	return append(executors, here), nil
}

// loop serves one executor at a time, the first that has anything to do. So no cell
// is timed here while we watch a queue, or shares its server with a job.
func (r *Run) loop(ctx context.Context, executors []executor) error {
	for {
		if r.racing != nil {
			if err := r.racing.catchUp(ctx); err != nil {
				return cmp.Or(context.Cause(ctx), err)
			}
		}
		wanted := r.nextSteps()
		i := slices.IndexFunc(executors, func(x executor) bool {
			return wanted[x] != nil || slices.ContainsFunc(r.cells, func(c *cell) bool { return c.executor == x && c.progress.Status == planner.Running })
		})
		if i < 0 {
			return nil
		}
		x := executors[i]
		if err := x.start(ctx, wanted[x]); err != nil {
			return err
		}
		if err := x.wait(ctx); err != nil {
			return err
		}
	}
}

func (r *Run) state() planner.State {
	state := planner.State{Stages: r.Stages, Repeats: r.Experiment.Stages.Noise.Repeats, Cells: make([]planner.Cell, 0, len(r.cells))}
	for _, c := range r.cells {
		state.Cells = append(state.Cells, planner.Cell{Name: c.Cell.Name, Baseline: r.Experiment.IsBaseline(c.Cell), Rounds: c.rounds, Progress: c.progress})
	}
	return state
}

func (r *Run) nextSteps() map[executor][]work {
	var steps []work
	for _, step := range r.Planner.Next(r.state()) {
		steps = append(steps, work{step, r.named[step.Cell]})
	}
	wanted := map[executor][]work{}
	for _, w := range r.afterBaselines(steps) {
		wanted[w.cell.executor] = append(wanted[w.cell.executor], w)
	}
	return wanted
}

func (r *Run) readProgress(c *cell, stepEnded bool) {
	c.progress = planner.ReadProgress(c.Record.Events(), c.Record.Trials(), r.Stages, stepEnded)
}

// announce opens an executor's progress lines.
func (r *Run) announce(cells int, how string) {
	if r.racing != nil {
		cells, how = len(r.cells), ", raced"+how
	}
	r.Progress.Printf("run %s: %s of %s%s; %s", r.ID, words.Plural(cells, "cell"), r.Experiment.Name, how,
		strings.Join(append([]string{"provision"}, r.Stages...), ", "))
}

// pause reports whether it lasted, and was not cut short.
func pause(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}

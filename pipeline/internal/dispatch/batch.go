package dispatch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"

	"assay/internal/batch"
	"assay/internal/batch/spool"
	"assay/internal/lib/words"
	"assay/internal/spec"
	"assay/pipeline/internal/planner"
)

// Batch is how cells run as batch jobs.
type Batch struct {
	Schedulers []batch.Scheduler
	// Program is the assay binary, as the nodes find it.
	Program string
	// Limit is the most jobs that are queued or running at a time; 0 means 8.
	Limit int
	// Pins are what each cell's job must find on its node, by cell.
	Pins map[string]Pins
	// Env is what each cell's job needs of our environment, by cell, if it does not inherit all of it.
	Env map[string][]string
	Patience
}

// Patience is how long a run waits for a cluster.
type Patience struct {
	// The pause between two looks at the queue grows from the first to the second while nothing changes.
	LeastPause, MostPause time.Duration
	// Outage is how long the scheduler may fail to answer, and CancelGrace how long cancelled jobs get to end.
	Outage, CancelGrace time.Duration
	// A job that fits no node is given up after Unfit. One stops asking for its node after NodeAway, which
	// is long because a node that is only promised to another job looks the same as one that is down.
	Unfit, NodeAway time.Duration
	// FileLag is how late a file that another machine wrote may show.
	FileLag time.Duration
	// SignalLag is how late a signal may reach a job whose server it has already ended.
	SignalLag time.Duration
}

// UsualPatience suits a shared cluster with a network file system.
var UsualPatience = Patience{
	LeastPause: 500 * time.Millisecond, MostPause: 15 * time.Second, Outage: 30 * time.Minute, CancelGrace: time.Minute,
	Unfit: 5 * time.Minute, NodeAway: time.Hour, FileLag: 2 * time.Minute, SignalLag: 2 * time.Second,
}

const defaultLimit = 8

// batchExecutor runs each step as a job of one scheduler. What it must not forget
// is in the spool before it acts, so that another can take over at any point.
type batchExecutor struct {
	*Run
	scheduler batch.Scheduler
	// remote is the scheduler again, if it is one.
	remote   batch.Remote
	dialect  batch.Dialect
	spool    spool.Spool
	jobCells map[*cell]*jobCell
	// ordered has the same cells, in the run's order.
	ordered []*jobCell
	// experiment is the file that jobs read it from, and withheld its secrets.
	experiment, withheld string

	begun bool
	// full means that the cluster takes no more jobs until one of ours has ended.
	full bool
	// crowdedSince is when it began to take none, with none of ours in it, and silentSince when it stopped answering.
	crowdedSince, silentSince time.Time
	// submitFailed means that an answer about the queue does not end the silence.
	submitFailed bool
	// interval is the next pause, which changed sets back to the least.
	interval time.Duration
	changed  bool
}

// unanswered is a failure of the scheduler, which may pass.
type unanswered struct{ error }

// newBatchExecutor takes the run's cells that are the scheduler's, with any jobs that an earlier process left out.
func newBatchExecutor(r *Run, scheduler batch.Scheduler) (*batchExecutor, error) {
	x := &batchExecutor{Run: r, scheduler: scheduler, dialect: scheduler.Dialect(), jobCells: map[*cell]*jobCell{}, interval: r.Batch.LeastPause}
	for i, c := range r.cells {
		if scheduler.Options(&c.Cell.Hardware) != nil {
			j := &jobCell{cell: c, x: x, position: i + 1}
			c.executor, x.jobCells[c], x.ordered = x, j, append(x.ordered, j)
		}
	}
	if x.ordered == nil {
		return x, nil
	}
	if remote, ok := scheduler.(batch.Remote); ok {
		var cells []*spec.Cell
		for _, j := range x.ordered {
			cells = append(cells, j.Cell)
		}
		x.remote = remote.Serving(r.Batch.Program, cells)
		x.scheduler = x.remote
	}
	var text []byte
	text, x.withheld = pack(r.Experiment.JSON, r.Secrets)
	x.spool = spool.Spool{Files: r.Writer.Spool()}
	var err error
	if x.experiment, err = x.spool.KeepExperiment(text); err != nil {
		return nil, err
	}
	return x, x.takeOver()
}

// takeOver picks up the tickets of an earlier process, and finishes the closing of any that it died in.
func (x *batchExecutor) takeOver() error {
	tickets, err := x.spool.Tickets()
	if err != nil || tickets == nil {
		return err
	}
	for _, ticket := range tickets {
		if ticket.Cell < 1 || ticket.Cell > len(x.cells) {
			return fmt.Errorf("%s is of no cell of this run; remove it", ticket.Location())
		} else if j := x.jobCells[x.cells[ticket.Cell-1]]; j != nil {
			if err := j.takeOver(ticket); err != nil {
				return err
			}
		}
	}
	var idle []string
	for _, j := range x.ordered {
		if j.ticket == nil {
			idle = append(idle, j.Cell.Name)
		}
	}
	if err := x.Writer.RemoveOrphansOf(idle); err != nil {
		return err
	}
	records, err := x.Writer.Cells(idle)
	for _, j := range x.ordered {
		if latest := records[j.Cell.Name]; latest != nil && rowsOf(latest) > rowsOf(j.Record) {
			j.Record = latest
			x.readProgress(j.cell, false)
		}
	}
	return err
}

// out are the cells that have a job.
func (x *batchExecutor) out() []*jobCell {
	return slices.DeleteFunc(slices.Clone(x.ordered), func(j *jobCell) bool { return j.ticket == nil })
}

func (x *batchExecutor) limit() int { return cmp.Or(x.Batch.Limit, defaultLimit) }

func (x *batchExecutor) start(ctx context.Context, steps []work) error {
	if !x.begun {
		x.begun = true
		x.announce(len(steps)+len(x.out()), fmt.Sprintf(" as %s jobs, at most %d at a time", x.dialect.Name, x.limit()))
		for _, name := range x.dialect.IgnoredVariables {
			x.Progress.Printf("warning: %s is not passed on, since assay sets that option of its jobs itself", name)
		}
		if err := x.poll(ctx); err != nil {
			return x.tolerate(ctx, err)
		}
	}
	err := x.submit(ctx, steps)
	x.submitFailed = err != nil
	return x.tolerate(ctx, err)
}

func (x *batchExecutor) submit(ctx context.Context, steps []work) error {
	out, budgeted := x.out(), false
	if len(out) == 0 {
		x.full = false
	}
	for _, w := range steps {
		if len(out) >= x.limit() || x.full {
			break
		}
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		if slices.ContainsFunc(out, func(other *jobCell) bool { return sameServer(w.cell.Cell, other.Cell) }) {
			continue
		}
		if !budgeted {
			if err := x.budget.beforeJob(ctx); err != nil {
				return err
			}
			budgeted = true
		}
		if err := x.jobCells[w.cell].submit(ctx, w.Step, len(out)); err != nil {
			return err
		}
		out = x.out()
	}
	return nil
}

// sameServer reports whether two cells would load one attached server, and so time each other.
func sameServer(a, b *spec.Cell) bool {
	theirs := attachedHosts(b)
	return slices.ContainsFunc(attachedHosts(a), func(host string) bool { return slices.Contains(theirs, host) })
}

// attachedHosts has the replicas' too, since two routers may stand before the same ones.
func attachedHosts(c *spec.Cell) (hosts []string) {
	for _, address := range append([]string{c.Serving.URL}, c.Serving.ReplicaURLs...) {
		if u, err := url.Parse(address); err == nil && c.Attached() {
			hosts = append(hosts, strings.ToLower(u.Host))
		}
	}
	return hosts
}

func (x *batchExecutor) wait(ctx context.Context) error {
	for len(x.out()) > 0 || x.full || !x.silentSince.IsZero() {
		if x.changed && x.silentSince.IsZero() {
			x.interval, x.changed = x.Batch.LeastPause, false
		}
		x.summarise()
		if !pause(ctx, x.interval) {
			return context.Cause(ctx)
		}
		x.interval = min(x.interval+x.interval/4, x.Batch.MostPause)
		err := x.poll(ctx)
		if err == nil && x.submitFailed {
			break
		}
		if stop := x.tolerate(ctx, err); stop != nil || err == nil {
			return stop
		}
	}
	return context.Cause(ctx)
}

// tolerate returns nil for a scheduler that does not answer, until that has lasted too long.
func (x *batchExecutor) tolerate(ctx context.Context, err error) error {
	name, outage := x.dialect.Name, x.Batch.Outage
	switch silent := errors.As(err, &unanswered{}); {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case !silent && err != nil:
		return err
	case !silent && !x.silentSince.IsZero():
		x.Progress.Printf("%s answers again", name)
		x.silentSince = time.Time{}
	case silent && !x.hasSubmitted():
		return fmt.Errorf("cannot reach %s: %w", name, err)
	case silent && x.silentSince.IsZero():
		x.Progress.Printf("warning: %s does not answer; the jobs go on, and it is asked again for %s: %s", name, words.Span(outage), x.Secrets.Redact(err.Error()))
		x.silentSince = time.Now()
	case silent && time.Since(x.silentSince) > outage:
		return fmt.Errorf("no answer from %s for %s: %w", name, words.Span(outage), err)
	}
	return nil
}

// poll looks at the queue, and settles the jobs that have ended.
func (x *batchExecutor) poll(ctx context.Context) error {
	queue, err := x.queue(ctx)
	if err != nil {
		return err
	}
	for _, j := range x.out() {
		name := jobPrefix(x.ID) + j.ticket.Name()
		status, ok := queue[name]
		if !ok {
			status = batch.Status{ID: j.status.ID, State: batch.Lost, Text: "no longer in the queue"}
		}
		if err := j.follow(ctx, status); err != nil {
			return err
		}
		if j.ticket != nil {
			delete(queue, name)
		}
	}
	// These have closed tickets and can do no harm, but they hold a place in the queue. The next poll tries again.
	if ids := x.lingering(queue); ids != nil {
		_ = x.scheduler.Cancel(ctx, ids)
	}
	return nil
}

// queue has the run's jobs by name.
func (x *batchExecutor) queue(ctx context.Context) (map[string]batch.Status, error) {
	jobs, err := x.scheduler.List(ctx, jobPrefix(x.ID))
	if err != nil {
		return nil, unanswered{err}
	}
	// The jobs of a process that has taken over would pass for strays, and be cancelled.
	if err := x.Writer.Superseded(); err != nil {
		return nil, err
	}
	queue := map[string]batch.Status{}
	for _, job := range jobs {
		if twin, ok := queue[job.Name]; !ok || twin.State.Ended() {
			queue[job.Name] = job
		}
	}
	return queue, nil
}

// lingering are the jobs that stay in the cluster unless they are cancelled.
func (x *batchExecutor) lingering(queue map[string]batch.Status) (ids []string) {
	for _, job := range queue {
		if x.remote != nil || !job.State.Ended() {
			ids = append(ids, job.ID)
		}
	}
	slices.Sort(ids)
	return ids
}

func (x *batchExecutor) summarise() {
	var running, queued, unsubmitted, done int
	for _, j := range x.ordered {
		switch {
		case j.progress.Status == planner.Finished, j.progress.Status == planner.Failed:
			done++
		case j.ticket == nil:
			unsubmitted++
		case j.status.State < batch.Running:
			queued++
		default:
			running++
		}
	}
	x.Progress.Doing(fmt.Sprintf("%d running, %d queued, %d to submit, %d of %d done", running, queued, unsubmitted, done, len(x.ordered)))
}

// stop leaves the jobs running, which loses nothing, unless the cause is a wish or a spent budget.
func (x *batchExecutor) stop(ctx context.Context, cause error) error {
	if err := x.Writer.Superseded(); err != nil {
		return cmp.Or(cause, err)
	}
	out := x.out()
	if len(out) == 0 {
		x.sweep(ctx)
		return cause
	}
	var ids []string
	for _, j := range out {
		if j.status.ID != "" && !j.status.State.Ended() {
			ids = append(ids, j.status.ID)
		}
	}
	if ctx.Err() == nil && !errors.Is(cause, ErrBudget) || errors.Is(context.Cause(ctx), batch.ErrDetach) {
		if ids != nil {
			command := x.dialect.CancelProgram + " " + strings.Join(ids, " ")
			if x.remote != nil {
				command = x.remote.CancelCommand(ids)
			}
			x.Progress.Printf("%s left running, which --resume finds again; to end them instead:\n  %s", words.Plural(len(ids), "job"), command)
		}
		return cause
	}
	x.Progress.Printf("cancelling %s", words.Plural(len(out), "job"))
	left := x.cancel(context.WithoutCancel(ctx), ids)
	var err error
	for _, j := range out {
		err = cmp.Or(err, j.close())
	}
	if left != nil {
		x.Progress.Printf("warning: these jobs have not ended yet, but can no longer write to the run: %s", strings.Join(left, " "))
	}
	return errors.Join(cause, err)
}

// sweep waits for a cluster that keeps ended jobs to be rid of the run's.
func (x *batchExecutor) sweep(ctx context.Context) {
	if x.remote == nil || !x.silentSince.IsZero() || !x.hasSubmitted() {
		return
	}
	if left := x.cancel(context.WithoutCancel(ctx), nil); left != nil {
		x.Progress.Printf("warning: these jobs are still in the cluster, but can no longer write to the run: %s", strings.Join(left, " "))
	}
}

func (x *batchExecutor) hasSubmitted() bool {
	return slices.ContainsFunc(x.ordered, func(j *jobCell) bool { return j.issued > 0 })
}

// cancel ends these jobs and any other of the run's, and returns those that have not ended in time.
// They get a while to stop their servers and record the time that they held.
func (x *batchExecutor) cancel(ctx context.Context, ids []string) (left []string) {
	ctx, cancel := context.WithTimeout(ctx, x.Batch.CancelGrace)
	defer cancel()
	var told []string
	for listed := false; ; listed = true {
		if fresh := slices.DeleteFunc(slices.Clone(ids), func(id string) bool { return slices.Contains(told, id) }); len(fresh) > 0 && x.scheduler.Cancel(ctx, fresh) == nil {
			told = append(told, fresh...)
		}
		if listed && !pause(ctx, x.Batch.LeastPause) {
			return ids
		}
		if queue, err := x.queue(ctx); err == nil {
			if ids = x.lingering(queue); ids == nil {
				return nil
			}
		}
	}
}

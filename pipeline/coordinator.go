package pipeline

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"assay/internal/batch"
	"assay/internal/batch/slurm"
	"assay/internal/lib/progress"
	"assay/internal/lib/words"
)

// coordinator keeps a job out for each unfinished cell, up to the limit. What it must
// not forget is in the spool before it acts, so that another can take over at any point.
type coordinator struct {
	*job
	w        *writer
	reporter *progress.Reporter
	tasks    []*task
	withheld string
	// full means that the cluster takes no more jobs until one of ours has ended.
	full bool
	// crowdedSince is when it began to take none, with none of ours in it.
	crowdedSince time.Time
	// changed is whether anything has happened since the last pause.
	changed bool
}

// unanswered is a failure of the scheduler, which may pass.
type unanswered struct{ error }

func (j *job) coordinate(ctx context.Context, w *writer, reporter *progress.Reporter) error {
	c := &coordinator{job: j, w: w, reporter: reporter}
	defer reporter.Doing("")
	if err := cmp.Or(c.listTasks(ctx), c.takeOver()); err != nil {
		return err
	}
	left := c.tasksWhere(func(t *task) bool { return !t.done })
	if len(left) == 0 {
		return nil
	}
	reporter.Printf("run %s: %s of %s as Slurm jobs, at most %d at a time; %s", w.Info.RunID, words.Plural(len(left), "cell"), j.Name,
		c.limit(), strings.Join(append([]string{"provision"}, j.stageNames()...), ", "))
	for _, name := range slurm.Overruled(os.Environ()) {
		reporter.Printf("warning: %s is not passed on, since assay sets that option of its jobs itself", name)
	}
	err := c.watch(ctx)
	if err == nil {
		return nil
	}
	// Jobs that are left lose nothing, so only a wish or a spent budget ends them.
	if ctx.Err() != nil && !errors.Is(context.Cause(ctx), batch.ErrDetach) || errors.Is(err, ErrBudget) {
		return errors.Join(err, c.recall(context.WithoutCancel(ctx)))
	}
	c.leave()
	return err
}

func (c *coordinator) limit() int { return cmp.Or(c.Jobs, defaultJobs) }

func (c *coordinator) watch(ctx context.Context) error {
	var failingSince time.Time
	for wait := c.cluster.leastPause; ; wait = min(wait+wait/4, c.cluster.mostPause) {
		err := c.round(ctx)
		switch failing := errors.As(err, &unanswered{}); {
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case !failing && err != nil:
			return err
		case !failing && !failingSince.IsZero():
			c.reporter.Printf("Slurm answers again")
			failingSince = time.Time{}
		case failing && !slices.ContainsFunc(c.tasks, func(t *task) bool { return t.issued > 0 }):
			return fmt.Errorf("cannot reach Slurm: %w", err)
		case failing && failingSince.IsZero():
			c.reporter.Printf("warning: Slurm does not answer; the jobs go on, and it is asked again for %s: %s", words.Span(c.cluster.outage), c.secrets.Redact(err.Error()))
			failingSince = time.Now()
		case failing && time.Since(failingSince) > c.cluster.outage:
			return fmt.Errorf("no answer from Slurm for %s: %w", words.Span(c.cluster.outage), err)
		}
		if !slices.ContainsFunc(c.tasks, func(t *task) bool { return !t.done }) {
			return nil
		}
		if c.changed && failingSince.IsZero() {
			wait, c.changed = c.cluster.leastPause, false
		}
		c.summarise()
		if !pause(ctx, wait) {
			return context.Cause(ctx)
		}
	}
}

// round looks at the queue, settles the jobs that have ended, and submits what there is room for.
func (c *coordinator) round(ctx context.Context) error {
	queue, err := c.queue(ctx)
	if err != nil {
		return err
	}
	for _, t := range c.out() {
		name := jobPrefix(c.w.Info.RunID) + t.ticket.Name()
		status, ok := queue[name]
		if !ok {
			status = batch.Status{ID: t.status.ID, State: batch.Lost, Text: "no longer in the queue"}
		}
		if err := c.follow(ctx, t, status); err != nil {
			return err
		}
		if t.ticket != "" {
			delete(queue, name)
		}
	}
	// These have closed tickets and can do no harm, but they hold a place in the queue. The next round tries again.
	if ids := alive(queue); ids != nil {
		_ = c.cluster.Cancel(ctx, ids)
	}
	return c.submitMore(ctx)
}

// queue has the run's jobs by name.
func (c *coordinator) queue(ctx context.Context) (map[string]batch.Status, error) {
	jobs, err := c.cluster.List(ctx, jobPrefix(c.w.Info.RunID))
	if err != nil {
		return nil, unanswered{err}
	}
	queue := map[string]batch.Status{}
	for _, job := range jobs {
		if twin, ok := queue[job.Name]; !ok || twin.State.Ended() {
			queue[job.Name] = job
		}
	}
	return queue, nil
}

func alive(queue map[string]batch.Status) (ids []string) {
	for _, job := range queue {
		if !job.State.Ended() {
			ids = append(ids, job.ID)
		}
	}
	slices.Sort(ids)
	return ids
}

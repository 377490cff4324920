package pipeline

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"assay/internal/batch"
	"assay/internal/durable"
	"assay/internal/progress"
	"assay/internal/slurm"
	"assay/internal/spec"
	"assay/internal/spool"
	"assay/internal/version"
	"assay/internal/words"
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

// task is one cell on its way through the cluster.
type task struct {
	cell     *spec.Cell
	position int
	label    string
	// order is that of the job that is out, or else of the next one.
	order order
	// issued counts the cell's tickets. ticket is the open one, if any.
	issued int
	ticket spool.Ticket
	done   bool
	flight
}

// flight is what is known of the job that is out.
type flight struct {
	status batch.Status
	// watched means that this coordinator has seen it alive.
	watched bool
	// since is when it was first seen in its present state.
	since, endedAt time.Time
	// relayed is how much of its output has been shown.
	relayed int64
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

func (c *coordinator) tasksWhere(keep func(*task) bool) []*task {
	return slices.DeleteFunc(slices.Clone(c.tasks), func(t *task) bool { return !keep(t) })
}

func (c *coordinator) out() []*task {
	return c.tasksWhere(func(t *task) bool { return t.ticket != "" })
}

func (c *coordinator) listTasks(ctx context.Context) error {
	text, withheld := c.pack()
	path := filepath.Join(spoolOf(c.w.Run), fmt.Sprintf("experiment-%.8x.json", sha256.Sum256(text)))
	c.withheld = withheld
	benches, err := c.benches(c.w, c.reporter)
	if err = cmp.Or(err, durable.WriteBytes(path, 0o644, text)); err != nil {
		return err
	}
	hashes, stamps := map[string]string{}, map[string]string{}
	if c.stored != nil {
		table, err := c.stored.Query(ctx, checkpointsQuery)
		if err != nil {
			return err
		}
		for _, r := range table.Records() {
			hashes[r.Text("checkpoint")] = r.Text("sha256")
		}
	}
	s := &session{job: c.job, w: c.w}
	for _, b := range benches {
		b.Rivals = s.rivalsOf(b.Cell)
	}
	overdue, err := s.overdue(ctx, benches)
	if err != nil {
		return err
	}
	for i, b := range benches {
		if !c.remote(b.Cell) {
			continue
		}
		o := order{Tool: version.Tool(), Run: c.w.Dir(), Cell: b.Cell.Name, Stages: c.stageNames(), Experiment: path, Dir: c.Dir}
		done := b.Done(c.stageNames()) && !slices.Contains(overdue, b)
		if o.Headway, _ = headway(b.Ledger); !done {
			if o.Node, err = homeOf(ctx, b.Cell, b.Ledger); err != nil {
				return err
			}
		}
		for _, name := range c.with(b.Cell).allScripts() {
			o.Scripts = append(o.Scripts, c.relative(c.Path(name)))
		}
		if name := b.Cell.Checkpoint.Path; name != "" {
			if stamps[name] == "" {
				stamps[name] = stamp(c.Path(name))
			}
			o.Stamp, o.Checkpoint = stamps[name], hashes[name]
		}
		c.tasks = append(c.tasks, &task{cell: b.Cell, position: i + 1, label: b.Label, order: o, done: done})
	}
	return nil
}

// takeOver picks up the tickets of earlier coordinators.
func (c *coordinator) takeOver() error {
	tickets, err := spool.Tickets(spoolOf(c.w.Run))
	if err != nil {
		return err
	}
	for _, ticket := range tickets {
		position, n := ticket.Numbers()
		i := slices.IndexFunc(c.tasks, func(t *task) bool { return t.position == position })
		if i < 0 {
			return fmt.Errorf("%s is of no cell of this run; remove it", ticket)
		}
		t, o := c.tasks[i], order{}
		t.issued = n
		switch err = ticket.Order(&o); {
		case err == nil:
			t.ticket, t.done = ticket, false
			t.order.Headway, t.order.Fruitless, t.order.Node = o.Headway, o.Fruitless, o.Node
		case errors.Is(err, spool.ErrClosed), errors.Is(err, fs.ErrNotExist):
			err = c.archive(ticket)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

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

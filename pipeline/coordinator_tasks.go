package pipeline

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"time"

	"assay/internal/batch"
	"assay/internal/batch/spool"
	"assay/internal/lib/durable"
	"assay/internal/lib/version"
	"assay/internal/result"
	"assay/internal/spec"
)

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

func (c *coordinator) tasksWhere(keep func(*task) bool) []*task {
	return slices.DeleteFunc(slices.Clone(c.tasks), func(t *task) bool { return !keep(t) })
}

func (c *coordinator) out() []*task {
	return c.tasksWhere(func(t *task) bool { return t.ticket != "" })
}

func (c *coordinator) listTasks(ctx context.Context) error {
	text, withheld := c.pack()
	path := filepath.Join(c.w.Folders().Spool, fmt.Sprintf("experiment-%.8x.json", sha256.Sum256(text)))
	c.withheld = withheld
	benches, err := c.benches(c.w, c.reporter)
	if err = cmp.Or(err, durable.WriteBytes(path, 0o644, text)); err != nil {
		return err
	}
	hashes, stamps := map[string]string{}, map[string]string{}
	if c.stored != nil {
		measured, err := result.ReadCheckpoints(ctx, queryOf(c.stored))
		if err != nil {
			return err
		}
		for _, r := range measured {
			hashes[r.Path] = r.SHA256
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
		if o.Headway, _ = headway(b.Record); !done {
			if o.Node, err = homeOf(ctx, b.Cell, b.Record); err != nil {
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
	tickets, err := spool.Tickets(c.w.Folders().Spool)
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

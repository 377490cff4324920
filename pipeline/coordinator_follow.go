package pipeline

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
	"time"

	"assay/internal/batch"
	"assay/internal/lib/words"
)

// A cell is given up when this many jobs in a row have ended with no new trial, or it has started on this many machines.
const maxFruitless, maxMachines = 3, 5

// follow takes in what the scheduler says of a task's job.
func (c *coordinator) follow(ctx context.Context, t *task, status batch.Status) error {
	// A job's lines go after the news that it runs, and before the news that it does not.
	if status.State == batch.Running {
		defer c.relay(t)
	} else {
		c.relay(t)
	}
	before := t.status
	if t.status = status; status.ID != "" && status.State != batch.Ending && (status.Text != before.Text || status.ID != before.ID) {
		c.changed = true
		c.say(t, "%s", status.Text)
	}
	if status.State != before.State || t.since.IsZero() {
		t.since = time.Now()
	}
	switch lasted := time.Since(t.since); {
	case status.State == batch.Unfit && lasted >= c.cluster.unfit:
		if err := c.close(t); err != nil {
			return err
		}
		return c.fail(t, fmt.Errorf("job %s cannot start as it is, and was cancelled: %s; change its slurm options", status.ID, status.Text))
	case status.State == batch.NodeAway && t.order.Node != "" && lasted >= c.cluster.nodeAway:
		t.order.Node = ""
		c.say(t, "is replaced by one that takes any node")
		return c.close(t)
	case status.State.Ended(), status.State == batch.Stuck:
		return c.settle(ctx, t)
	case status.State != batch.Ending:
		t.watched = true
	}
	return nil
}

// settle believes a receipt, once all that it counts can be seen from here. The scheduler's word only explains a missing one.
func (c *coordinator) settle(ctx context.Context, t *task) error {
	if t.endedAt.IsZero() {
		t.endedAt = time.Now()
	}
	mayShow := time.Since(t.endedAt) < c.cluster.lag
	var r receipt
	var o order
	switch err := t.ticket.Receipt(&r); {
	case errors.Is(err, fs.ErrNotExist) && t.status.State == batch.Succeeded && mayShow:
		return nil
	case errors.Is(err, fs.ErrNotExist):
		return c.retry(ctx, t)
	case err != nil:
		return err
	}
	c.w.Refresh()
	var seen string
	ledger, err := ledgerOf(c.w, t.cell.Name)
	if err == nil {
		seen, err = tally(ctx, ledger)
	}
	switch {
	case seen != r.Rows && mayShow:
		return nil
	case err != nil:
		return err
	case seen != r.Rows:
		return fmt.Errorf("some files that the job of %s wrote do not show here after %s; check the file system under the store", t.cell.Name, words.Span(c.cluster.lag))
	}
	if err := errors.Join(t.ticket.Order(&o), c.close(t)); err != nil {
		return err
	}
	// A job of an earlier coordinator may have run out of a budget that has been raised since.
	if r.Budget != "" && o.Experiment == t.order.Experiment {
		return fmt.Errorf("%w%s", ErrBudget, strings.TrimPrefix(r.Budget, ErrBudget.Error()))
	}
	// It may also have been given fewer stages than this resume asks for.
	t.done = r.Budget == "" && !slices.ContainsFunc(t.order.Stages, func(name string) bool { return !slices.Contains(o.Stages, name) })
	return nil
}

// retry deals with a job that was cut short, or never began.
func (c *coordinator) retry(ctx context.Context, t *task) error {
	ticket := t.ticket
	// A file that is there but empty still shows that a node has reached the store.
	output, _ := os.ReadFile(ticket.Output())
	silent := output == nil
	if err := c.close(t); err != nil {
		return err
	}
	if t.status.ID == "" && silent {
		// No job came of this ticket.
		return nil
	}
	if t.status.State == batch.Cancelled && t.watched {
		return c.fail(t, fmt.Errorf("job %s was cancelled, and not by assay", t.status.ID))
	}
	c.w.Refresh()
	ledger, err := ledgerOf(c.w, t.cell.Name)
	if err != nil {
		return err
	}
	trials, machines := headway(ledger)
	if trials > t.order.Headway {
		t.order.Headway, t.order.Fruitless = trials, 0
	} else if t.status.State != batch.Cancelled {
		t.order.Fruitless++
	}
	if machines >= maxMachines {
		return c.fail(t, fmt.Errorf("it has started on %d machines and finished on none; the last job was %s, %s; set slurm.nodelist, or use a partition that is not pre-empted",
			machines, t.status.ID, t.status.Text))
	}
	// A node that has failed, or that gave the last job nothing for a reason other than time, is not asked for again.
	if t.order.Node = ""; t.status.State != batch.NodeLost && (t.order.Fruitless == 0 || t.status.State == batch.TimedOut) {
		if t.order.Node, err = homeOf(ctx, t.cell, ledger); err != nil {
			return err
		}
	}
	if t.order.Fruitless < maxFruitless {
		return nil
	}
	text := fmt.Sprintf("%d jobs in a row ended with no new trial; the last was job %s, %s", maxFruitless, t.status.ID, t.status.Text)
	if t.status.State == batch.TimedOut {
		text += "; raise slurm.time"
	}
	if lines := strings.Split(strings.TrimSpace(string(output)), "\n"); silent {
		text += fmt.Sprintf("\nit left no output in %s; the nodes must see the store at this same path", ticket)
	} else if text += "\nits output ends:\n" + strings.Join(lines[max(0, len(lines)-outputTail):], "\n"); !strings.HasPrefix(lines[0], "job ") {
		text += fmt.Sprintf("\nthe nodes must be able to run %s, as this same version", c.Program)
	}
	return c.fail(t, errors.New(text))
}

// fail records the error of a cell that has no job out.
func (c *coordinator) fail(t *task, cause error) error {
	benches, err := c.with(t.cell).benches(c.w, c.reporter)
	if err != nil {
		return err
	}
	t.done, benches[0].Label = true, t.label
	return benches[0].Fail(cause)
}

func (c *coordinator) close(t *task) error {
	c.relay(t)
	if err := c.archive(t.ticket); err != nil {
		return err
	}
	t.ticket, c.changed, c.full = "", true, false
	return nil
}

package pipeline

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
)

func (c *coordinator) submitMore(ctx context.Context) error {
	out, budgeted := c.out(), false
	if len(out) == 0 {
		c.full = false
	}
	for _, t := range c.tasks {
		if len(out) >= c.limit() || c.full {
			break
		}
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		if t.done || t.ticket != "" || slices.ContainsFunc(out, func(other *task) bool { return sameServer(t.cell, other.cell) }) {
			continue
		}
		if !budgeted {
			if err := c.checkBudget(ctx); err != nil {
				return err
			}
			budgeted = true
		}
		if err := c.submit(ctx, t, len(out)); err != nil {
			return err
		}
		out = c.out()
	}
	return nil
}

// sameServer reports whether two cells would load one attached server, and so time each other.
func sameServer(a, b *spec.Cell) bool {
	if !a.Attached() || !b.Attached() {
		return false
	}
	first, errA := url.Parse(a.Serving.URL)
	second, errB := url.Parse(b.Serving.URL)
	return errA != nil || errB != nil || strings.EqualFold(first.Host, second.Host)
}

func (c *coordinator) checkBudget(ctx context.Context) error {
	ctx, budget, err := c.watchBudget(ctx, c.w)
	if err != nil {
		return err
	}
	defer budget.stop()
	return budget.check(ctx, "")
}

// submit writes the ticket first. Whatever becomes of sbatch's answer, the job is then found by its name, or else shut out.
func (c *coordinator) submit(ctx context.Context, t *task, others int) error {
	t.issued++
	ticket := spool.TicketFor(c.w.Folders().Spool, t.position, t.issued)
	if err := ticket.Open(t.order); err != nil {
		return err
	}
	t.ticket, t.flight, c.changed = ticket, flight{}, true
	job := c.batchJob(t.cell, c.w.Info.RunID, ticket)
	job.Env, job.Node = []string{withheldVariable + "=" + c.withheld}, t.order.Node
	id, err := c.cluster.Submit(ctx, job)
	var refusal *batch.Refusal
	if err == nil {
		t.status.ID, t.watched, c.crowdedSince = id, true, time.Time{}
		c.say(t, "submitted")
		return nil
	} else if !errors.As(err, &refusal) {
		return unanswered{err}
	}
	if err := c.close(t); err != nil {
		return err
	}
	switch {
	case refusal.Full && others > 0:
		c.full = true
		c.reporter.Printf("%s  %-9s  waits, since the cluster takes no more of your jobs now", t.label, "job")
	case refusal.Full && c.crowdedSince.IsZero():
		c.crowdedSince = time.Now()
		c.reporter.Printf("%s  %-9s  waits up to %s for your other jobs to make room: %s", t.label, "job", words.Span(c.cluster.outage), c.secrets.Redact(refusal.Message))
		fallthrough
	case refusal.Full && time.Since(c.crowdedSince) < c.cluster.outage:
		// Nothing has happened, so the pause before the next try grows.
		c.full, c.changed = true, false
	case job.Node != "":
		t.order.Node = ""
	default:
		return c.fail(t, fmt.Errorf("the job was refused: %w", refusal))
	}
	return nil
}

// recall cancels the run's jobs. They get a while to stop their servers and record the time that they held.
func (c *coordinator) recall(ctx context.Context) (err error) {
	if len(c.out()) == 0 {
		return nil
	}
	c.reporter.Printf("cancelling %s", words.Plural(len(c.out()), "job"))
	ctx, cancel := context.WithTimeout(ctx, c.cluster.farewell)
	defer cancel()
	var left, told []string
	for _, t := range c.out() {
		if t.status.ID != "" && !t.status.State.Ended() {
			left = append(left, t.status.ID)
		}
	}
	for listed := false; ; {
		if fresh := slices.DeleteFunc(slices.Clone(left), func(id string) bool { return slices.Contains(told, id) }); len(fresh) > 0 && c.cluster.Cancel(ctx, fresh) == nil {
			told = append(told, fresh...)
		}
		if listed && !pause(ctx, c.cluster.leastPause) {
			break
		}
		listed = true
		if queue, err := c.queue(ctx); err == nil {
			if left = alive(queue); left == nil {
				break
			}
		}
	}
	for _, t := range c.out() {
		err = cmp.Or(err, c.close(t))
	}
	if left != nil {
		c.reporter.Printf("warning: these jobs have not ended yet, but can no longer write to the run: %s", strings.Join(left, " "))
	}
	return err
}

// leave says what goes on without us.
func (c *coordinator) leave() {
	var ids []string
	for _, t := range c.out() {
		if t.status.ID != "" && !t.status.State.Ended() {
			ids = append(ids, t.status.ID)
		}
	}
	if ids != nil {
		c.reporter.Printf("%s left running, which --resume finds again; to end them instead:\n  scancel %s", words.Plural(len(ids), "job"), strings.Join(ids, " "))
	}
}

package dispatch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"assay/internal/lib/words"
)

// ErrBudget is why a run stopped that has used its budget.
var ErrBudget = errors.New("the budget is spent")

// budget ends a run's context when the run, over all its resumes, has used its time or its money.
type budget struct {
	run    *Run
	spent  ledger
	cancel context.CancelCauseFunc
	// The clocks cut a trial short, so that hardware paid by the hour is not held past the budget.
	timeClock, moneyClock *time.Timer
}

func newBudget(ctx context.Context, r *Run) (context.Context, *budget) {
	ctx, cancel := context.WithCancelCause(ctx)
	return ctx, &budget{run: r, spent: ledger{run: r}, cancel: cancel}
}

// beforeTrial fails if the budget is spent, and otherwise sets the clocks by the cell's price.
func (b *budget) beforeTrial(ctx context.Context, cell string) (err error) {
	// Where other jobs use up the time as well, a clock does not stay right.
	if ctx.Err() == nil && (b.timeClock == nil || b.run.shared) {
		err = b.setTimeClock(ctx)
	}
	if ctx.Err() == nil && err == nil {
		err = b.setMoneyClock(ctx, cell)
	}
	return cmp.Or(context.Cause(ctx), err)
}

// beforeJob fails if the budget is spent. It leaves no clock running, since the wait in a queue is free.
func (b *budget) beforeJob(ctx context.Context) error {
	defer b.stopClocks()
	return b.beforeTrial(ctx, "")
}

func (b *budget) setTimeClock(ctx context.Context) error {
	limit := b.run.Experiment.Budget.Duration
	if limit == nil {
		return nil
	}
	cells, err := b.spent.read(ctx)
	if err != nil {
		return err
	}
	var held float64
	for _, spent := range cells {
		held += spent.Seconds
	}
	b.set(&b.timeClock, limit.Duration-time.Duration(held*float64(time.Second)),
		fmt.Errorf("%w: the run has used its %s; raise budget.duration to go on", ErrBudget, limit))
	return nil
}

func (b *budget) setMoneyClock(ctx context.Context, cell string) error {
	limit := b.run.Experiment.Budget.Money
	if limit == nil {
		return nil
	}
	cells, err := b.spent.read(ctx)
	if err != nil {
		return err
	}
	left, perHour := *limit, 0.0
	for _, spent := range cells {
		if left -= spent.Money; spent.Cell == cell {
			perHour = spent.PerHour
		}
	}
	// A cell with no price by the hour has all the time that a Duration can hold.
	hours := 0.0
	if left > 0 {
		hours = min(left/perHour, 1e6)
	}
	b.set(&b.moneyClock, time.Duration(hours*float64(time.Hour)),
		fmt.Errorf("%w: the run has used its %s %s; raise budget.money to go on", ErrBudget, words.Exact(*limit), cells[0].Currency))
	return nil
}

func (b *budget) set(clock **time.Timer, left time.Duration, cause error) {
	if *clock != nil {
		(*clock).Stop()
	}
	if left <= 0 {
		b.cancel(cause)
	}
	*clock = time.AfterFunc(left, func() { b.cancel(cause) })
}

func (b *budget) stopClocks() {
	for _, clock := range []*time.Timer{b.timeClock, b.moneyClock} {
		if clock != nil {
			clock.Stop()
		}
	}
	b.timeClock, b.moneyClock = nil, nil
}

func (b *budget) close() {
	b.stopClocks()
	b.cancel(nil)
}

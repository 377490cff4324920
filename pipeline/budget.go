package pipeline

import (
	"context"
	"fmt"
	"time"

	"assay/internal/lib/words"
	"assay/internal/result"
)

// budget ends a run's context when the run, over all its resumes, has used its time or its money.
type budget struct {
	*job
	w      *writer
	cancel context.CancelCauseFunc
	// The clocks cut a trial short, so that hardware paid by the hour is not held past the budget.
	timeClock, moneyClock *time.Timer
}

func (j *job) watchBudget(ctx context.Context, w *writer) (context.Context, *budget, error) {
	b := &budget{job: j, w: w}
	ctx, b.cancel = context.WithCancelCause(ctx)
	if err := b.setTimeClock(ctx); err != nil {
		b.stop()
		return nil, nil, err
	}
	return ctx, b, nil
}

func (b *budget) setTimeClock(ctx context.Context) error {
	limit := b.Budget.Duration
	if limit == nil {
		return nil
	}
	held, err := result.ReadHeldSeconds(ctx, b.w.Query)
	if err != nil {
		return err
	}
	if b.timeClock != nil {
		b.timeClock.Stop()
	}
	left := limit.Duration - time.Duration(held*float64(time.Second))
	b.timeClock = b.endIn(left, fmt.Errorf("%w: the run has used its %s; raise budget.duration to go on", ErrBudget, limit))
	return nil
}

func (b *budget) endIn(left time.Duration, cause error) *time.Timer {
	if left <= 0 {
		b.cancel(cause)
	}
	return time.AfterFunc(left, func() { b.cancel(cause) })
}

// check comes before each trial of a cell, and sets the clock by that cell's price.
func (b *budget) check(ctx context.Context, cell string) error {
	// Other jobs use up the time as well.
	if b.onNode && ctx.Err() == nil {
		if err := b.setTimeClock(ctx); err != nil {
			return err
		}
	}
	if b.Budget.Money == nil || ctx.Err() != nil {
		return context.Cause(ctx)
	}
	cells, err := result.ReadSpent(ctx, b.w.Query)
	if err != nil {
		return err
	}
	left, perHour := *b.Budget.Money, 0.0
	for _, spent := range cells {
		if left -= spent.Money; spent.Cell == cell {
			perHour = spent.PerHour
		}
	}
	if b.moneyClock != nil {
		b.moneyClock.Stop()
	}
	cause := fmt.Errorf("%w: the run has used its %s %s; raise budget.money to go on", ErrBudget, words.Exact(*b.Budget.Money), cells[0].Currency)
	if left <= 0 {
		b.cancel(cause)
	} else if perHour > 0 {
		b.moneyClock = b.endIn(time.Duration(min(left/perHour, 1e6)*float64(time.Hour)), cause)
	}
	return context.Cause(ctx)
}

func (b *budget) stop() {
	for _, clock := range []*time.Timer{b.timeClock, b.moneyClock} {
		if clock != nil {
			clock.Stop()
		}
	}
	b.cancel(nil)
}

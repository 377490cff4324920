package stages

import (
	"context"
	"time"

	"assay/internal/load"
)

// warm is one trial at the everyday load, and one of what a single user alone sees.
type warm struct{}

func (warm) Name() string { return "warm" }

func (warm) Run(ctx context.Context, b *Bench) error {
	if _, err := b.measurePoint(ctx, "warm", b.Cell.Workload.Load, 0); err != nil || singleStream(b) {
		return err
	}
	plan := b.planIn(load.Concurrent, 1, 0)
	plan.Think = 0
	_, fresh, err := b.measure(ctx, trial{stage: "speed", plan: plan})
	if err != nil || !fresh {
		return err
	}
	point, err := b.askOne(ctx, inStages("speed"), pooled)
	if err == nil {
		b.say("speed", "%s", b.pointLine(point))
	}
	return err
}

func singleStream(b *Bench) bool {
	w := b.Cell.Workload
	return w.Scenario == load.SingleStream || w.Scenario == load.Concurrent && w.Load == 1
}

func (warm) estimate(b *Bench) (least, most time.Duration) {
	if singleStream(b) {
		return b.trialTimes(1, 1, 1)
	}
	return b.trialTimes(b.Cell.Workload.Load, 2, 2)
}

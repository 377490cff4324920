package stages

import (
	"context"
	"time"

	"assay/internal/result"
	"assay/internal/rig"
	"assay/internal/traffic/load"
)

// warm is one trial at the everyday load, and one of what a single user alone sees.
type warm struct{}

func (warm) Name() string { return "warm" }

func (warm) Run(ctx context.Context, b *rig.Bench) error {
	if _, err := measurePoint(ctx, b, "warm", b.Cell.Workload.Load, 0); err != nil || singleStream(b) {
		return err
	}
	plan := b.Plans().In(load.Concurrent, 1, 0)
	if !plan.Sessions {
		plan.Think, plan.Unpaused = 0, true
	}
	_, fresh, err := b.Measure(ctx, rig.Trial{Stage: "speed", Plan: plan})
	if err != nil || !fresh {
		return err
	}
	point, err := result.ReadVerdict(ctx, b.Record.Only(inStages("speed")))
	if err == nil {
		b.Lines().Say("speed", "%s", pointLine(b, point))
	}
	return err
}

func singleStream(b *rig.Bench) bool {
	w := b.Cell.Workload
	return w.Scenario == load.SingleStream || w.Scenario == load.Concurrent && w.Load == 1
}

func (warm) estimate(b *rig.Bench) (least, most time.Duration) {
	if singleStream(b) {
		return trialTimes(b, 1, 0, 1, 1)
	}
	return trialTimes(b, b.Cell.Workload.Load, 0, 2, 2)
}

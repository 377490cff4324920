package stages

import (
	"context"
	"time"

	"assay/internal/lib/sleep"
	"assay/internal/lib/words"
	"assay/internal/result"
	"assay/internal/rig"
	"assay/internal/traffic/load"
)

// cold is the first request after a launch, and the first after idleness. Nothing may generate before either.
type cold struct{}

func (cold) Name() string { return "cold" }

func (cold) Run(ctx context.Context, b *rig.Bench) error {
	settings := b.Experiment.Stages.Cold
	for sample := 1; sample <= settings.Starts; sample++ {
		first := rig.Trial{Stage: "cold", Variant: "start", Repeat: sample, Plan: b.Plans().Pass(load.Concurrent, 1, 1)}
		if _, done := b.Find(first); !done && !b.Cell.Attached() {
			var err error
			if first.Ready, err = b.Launch(ctx); err != nil {
				return err
			}
			if _, _, err := b.Measure(ctx, first); err != nil {
				return err
			}
			// The request after idleness must not be another replica's first.
			if err := b.WarmReplicas(ctx); err != nil {
				return err
			}
		}
		first.Variant, first.Ready = "idle", 0
		if _, done := b.Find(first); done {
			continue
		}
		if err := b.EnsureUp(ctx); err != nil {
			return err
		}
		b.Doing("cold  idling for " + settings.Idle.String())
		if err := sleep.For(ctx, settings.Idle.Duration); err != nil {
			return err
		}
		if _, _, err := b.Measure(ctx, first); err != nil {
			return err
		}
	}
	kinds, err := result.ReadFirstRequests(ctx, b.Record.Only(inStages("cold")))
	for _, k := range kinds {
		line := "every first request failed"
		if k.TTFT != nil {
			line = "first token in " + words.Millis(*k.TTFT)
		} else if k.E2E != nil {
			line = "answered in " + words.Millis(*k.E2E)
		}
		if k.Ready != nil {
			line = "ready in " + words.Millis(*k.Ready) + ", " + line
		}
		b.Lines().Say("cold", "after %-5s  %s", k.Kind, line)
	}
	return err
}

func (cold) estimate(b *rig.Bench) (least, most time.Duration) {
	settings := b.Experiment.Stages.Cold
	n := time.Duration(settings.Starts)
	return n * settings.Idle.Duration, n * (settings.Idle.Duration + 2*slowestPassing(b))
}

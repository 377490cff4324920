package stages

import (
	"context"
	"math"
	"slices"

	"assay/internal/lib/words"
	"assay/internal/race"
	"assay/internal/result"
	"assay/internal/rig"
	"assay/internal/row"
	"assay/internal/traffic/load"
)

// Runs that were begun under method 1 go on under it. There, a point's repeats follow one another in one launch.

// Repeat runs one of the noise stage's timing repeats, which count from 1.
func Repeat(ctx context.Context, b *rig.Bench, repeat int) error {
	plan := b.Plans().At(b.Cell.Workload.Load, repeat)
	_, fresh, err := b.Measure(ctx, rig.Trial{Stage: "noise", Repeat: repeat, Plan: plan})
	if err != nil || !fresh || repeat < b.Experiment.Stages.Noise.Repeats {
		return err
	}
	return sayNoise(ctx, b)
}

// confirmInOneLaunch repeats the sweep's best load, or one of four steps below it.
func confirmInOneLaunch(ctx context.Context, b *rig.Bench) error {
	swept, err := result.ReadSearch(ctx, b.Record.Only(inStages("sweep")))
	first, w := swept.BestSweptLoad, b.Cell.Workload
	if err != nil || first == 0 {
		return err
	}
	if w.Scenario == load.Offline {
		_, err = confirmAt(ctx, b, first)
		return err
	}
	if b.Experiment.Stages.Sweep.Shortcuts && b.Rivals != nil && !beganConfirming(b) {
		if best, err := beatenAt(ctx, b); err != nil {
			return err
		} else if best > 0 {
			return Skip(b, best)
		}
	}
	for _, at := range stepsDown(first, w.Scenario == load.Server) {
		held, err := confirmAt(ctx, b, at)
		if held && w.Scenario == load.Server && (w.Arrivals == "poisson" || w.Arrivals == "gamma") {
			// These windows get exactly their share of arrivals, so one standard deviation of that count is left as room.
			_, err = confirmAt(ctx, b, race.Tidy(at/(1+1/math.Sqrt(max(1, at*b.Plans().At(at, 0).Length().Seconds())))))
		}
		if held || err != nil {
			return err
		}
	}
	return nil
}

func stepsDown(first float64, rates bool) []float64 {
	loads := []float64{first}
	for _, below := range []float64{0.03, 0.06, 0.12, 0.24} {
		at := race.Tidy(first * (1 - below))
		if !rates {
			at = min(math.Floor(first*(1-below)+1e-9), loads[len(loads)-1]-1)
		}
		if at <= 0 {
			break
		}
		loads = append(loads, at)
	}
	return loads
}

func confirmAt(ctx context.Context, b *rig.Bench, at float64) (held bool, err error) {
	repeats := b.Experiment.Stages.Noise.Repeats
	if _, err := measurePoint(ctx, b, "confirm", at, numbers(repeats+1, repeats)...); err != nil {
		return false, err
	}
	held, err = result.ReadHeld(ctx, b.Record.Only(func(t row.Trial) bool { return t.Stage == "confirm" && t.Load >= at }))
	if err == nil && !held {
		b.Lines().Say("confirm", "%-11s  not confirmed: the SLO does not hold with 95 %% confidence", words.Load(at, b.Cell.Workload.Scenario))
	}
	return held, err
}

// beatenAt is the cell's best possible cost if a rival beats that, and otherwise 0.
func beatenAt(ctx context.Context, b *rig.Bench) (float64, error) {
	rivals, err := b.Rivals(ctx)
	if err != nil || len(rivals) == 0 {
		return 0, err
	}
	keep := inStages("sweep", "confirm", "quality", "disagreement")
	beaten, err := result.ReadBeaten(ctx, b.Record.Only(keep, rivals...))
	for _, r := range beaten {
		if r.Cell == b.Cell.Name {
			return r.BestPossibleCost, err
		}
	}
	return 0, err
}

// Overdue reports whether the cell was left unconfirmed and is no longer beaten: prices or the baseline have changed, or its rival has failed.
func Overdue(ctx context.Context, b *rig.Bench) (bool, error) {
	if !slices.ContainsFunc(b.Record.Events(), func(e row.Event) bool { return e.Kind == row.Skipped }) {
		return false, nil
	}
	if own, err := searchOf(ctx, b); err != nil || !own.Skipped {
		return false, err
	}
	if b.Rivals == nil {
		return true, nil
	}
	best, err := beatenAt(ctx, b)
	return best == 0 && err == nil, err
}

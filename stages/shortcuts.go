package stages

import (
	"context"
	"slices"
	"time"

	"assay/internal/lib/words"
	"assay/internal/result"
	"assay/internal/rig"
	"assay/internal/row"
)

// skipIfBeaten reports whether the cell is to stay unconfirmed, and records that it does.
func skipIfBeaten(ctx context.Context, b *rig.Bench) (bool, error) {
	if !b.Experiment.Stages.Sweep.Shortcuts || b.Rivals == nil || beganConfirming(b) {
		return false, nil
	}
	best, err := beatenAt(ctx, b)
	if err != nil || best == 0 {
		return false, err
	}
	b.Lines().Say("confirm", "skipped: at best it costs %s per 1,000 requests, which is already beaten", words.PerThousand(best))
	return true, b.Record.AddEvent(row.Event{Kind: row.Skipped, At: time.Now(), Machine: b.Machine, HeldNS: b.Held.Take()})
}

func beganConfirming(b *rig.Bench) bool {
	return slices.ContainsFunc(b.Record.Trials(), func(t row.Trial) bool { return b.Counts(t) && t.Stage == "confirm" })
}

// beatenAt is the cell's best possible cost if a rival beats that, and otherwise 0.
func beatenAt(ctx context.Context, b *rig.Bench) (float64, error) {
	rivals, err := b.Rivals()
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

package stages

import (
	"context"
	"reflect"
	"slices"
	"time"

	"assay/internal/row"
	"assay/internal/words"
)

// skipIfBeaten reports whether the cell is to stay unconfirmed, and records that it does.
func (b *Bench) skipIfBeaten(ctx context.Context) (bool, error) {
	if !b.Experiment.Stages.Sweep.Shortcuts || b.Rivals == nil || b.beganConfirming() {
		return false, nil
	}
	best, err := b.beatenAt(ctx)
	if err != nil || best == 0 {
		return false, err
	}
	b.say("confirm", "skipped: at best it costs %s per 1,000 requests, which is already beaten", words.PerThousand(best))
	return true, b.Ledger.Record(row.Event{Kind: row.Skipped, At: time.Now(), Machine: b.machine, HeldNS: b.takeHeld()})
}

func (b *Bench) beganConfirming() bool {
	return slices.ContainsFunc(b.Ledger.Trials, func(t row.Trial) bool { return b.counts(t) && t.Stage == "confirm" })
}

// beatenAt is the cell's best possible cost if a rival beats that, and otherwise 0.
func (b *Bench) beatenAt(ctx context.Context) (float64, error) {
	rivals, err := b.Rivals()
	if err != nil || len(rivals) == 0 {
		return 0, err
	}
	keep := inStages("sweep", "confirm", "quality", "disagreement")
	beaten, err := b.Ledger.Ask(ctx, keep, "select cell, best_possible_cost from entrants where beaten", rivals...)
	for _, r := range beaten {
		if r.Text("cell") == b.Cell.Name {
			return r.Number("best_possible_cost"), err
		}
	}
	return 0, err
}

// Overdue reports whether the cell was left unconfirmed and is no longer beaten: prices have changed, or its rival has failed.
func (b *Bench) Overdue(ctx context.Context) (bool, error) {
	if !slices.ContainsFunc(b.Ledger.Events, func(e row.Event) bool { return e.Kind == row.Skipped }) || b.Rivals == nil {
		return false, nil
	}
	if own, err := b.askOne(ctx, inStages("sweep", "confirm"), "select skipped from capacity"); err != nil || !own.Is("skipped") {
		return false, err
	}
	best, err := b.beatenAt(ctx)
	return best == 0 && err == nil, err
}

// HandOver gives a launched server to the next cell if that differs only in workload, which saves a start-up.
func (b *Bench) HandOver(next *Bench) {
	same := *next.Cell
	same.Name, same.Workload = b.Cell.Name, b.Cell.Workload
	if !b.Experiment.Stages.Sweep.Shortcuts || b.server == nil || b.Cell.Attached() || !reflect.DeepEqual(&same, b.Cell) {
		return
	}
	select {
	case <-b.server.process.Done():
	case <-b.server.heard.cut:
	default:
		next.server, b.server = b.server, nil
		next.before = b.before
		next.hold()
	}
}

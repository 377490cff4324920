package stages

import (
	"slices"
	"time"

	"assay/internal/lib/words"
	"assay/internal/rig"
	"assay/internal/row"
)

// MaySkip reports whether it is still open whether the cell is to be confirmed.
func MaySkip(b *rig.Bench) bool {
	sweep := b.Experiment.Stages.Sweep
	return sweep.Shortcuts && sweep.Search && !sweep.Race && !isTimed(b) && !b.Experiment.IsBaseline(b.Cell) && !beganConfirming(b) && !isSkipped(b) && !wasRecalled(b, "confirm")
}

// Skip records that the cell stays unconfirmed, since it is beaten even at the given cost.
func Skip(b *rig.Bench, bestPossibleCost float64) error {
	b.Lines().Say("confirm", "skipped: at best it costs %s per 1,000 requests, which is already beaten", words.PerThousand(bestPossibleCost))
	return b.Record.AddEvent(row.Event{Kind: row.Skipped, At: time.Now(), Machine: b.Machine, HeldNS: b.Held.Take()})
}

// Recall records that a finished cell is due the rounds of a stage, "confirm" or "quote".
func Recall(b *rig.Bench, stage string) error {
	b.Lines().Say(stage, "%s", map[string]string{
		"confirm": "it was skipped, but no confirmed cell beats it",
		"quote":   "it won narrowly, and so is measured again on launches that did not choose it",
	}[stage])
	return b.Record.AddEvent(row.Event{Kind: row.Recalled, At: time.Now(), Text: stage})
}

func beganConfirming(b *rig.Bench) bool {
	return slices.ContainsFunc(b.Record.Trials(), func(t row.Trial) bool { return b.Counts(t) && t.Stage == "confirm" })
}

func isSkipped(b *rig.Bench) bool {
	return !wasRecalled(b, "confirm") &&
		slices.ContainsFunc(b.Record.Events(), func(e row.Event) bool { return e.Kind == row.Skipped && e.Machine == b.Machine })
}

func wasRecalled(b *rig.Bench, stage string) bool {
	return slices.ContainsFunc(b.Record.Events(), func(e row.Event) bool { return e.Kind == row.Recalled && e.Text == stage })
}

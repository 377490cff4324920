package stages

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"assay/internal/lib/words"
	"assay/internal/result"
	"assay/internal/rig"
	"assay/internal/row"
)

// Check is the stage of the trials by which a run sees that a cell which it reuses is as it was. They are in no point.
const Check = "check"

// checkTries is how many launches in a row must have drifted, so that one launch's luck refuses nothing.
const checkTries = 3

// WasChecked reports whether the run has tried the cell again, and found no drift.
func WasChecked(b *rig.Bench, run string) bool {
	return slices.ContainsFunc(b.Record.Events(), func(e row.Event) bool { return e.Kind == row.Checked && e.Text == run })
}

// TryAgain checks a reused cell for the run, and fails if it has drifted. It does not provision the cell, whose figures stay as they are.
func TryAgain(ctx context.Context, b *rig.Bench, run string) error {
	if err := sameServer(ctx, b); err != nil {
		return err
	}
	everyTrial := func(row.Trial) bool { return true }
	at, err := result.ReadCheckLoad(ctx, b.Record.Only(everyTrial))
	if err != nil {
		return err
	}
	for fresh := false; ; fresh = true {
		tries, err := result.ReadReuseChecks(ctx, b.Record.Only(everyTrial))
		switch {
		case err != nil:
			return err
		case fresh && len(tries) == 0:
			return errors.New("it has no earlier trial to be held against")
		case fresh:
			b.Lines().Say(Check, "%s", checkLine(b, tries[len(tries)-1]))
		}
		if held := slices.ContainsFunc(tries, func(t result.ReuseCheck) bool { return t.Drift == "" }); held || len(tries) >= checkTries {
			if err := b.Release(); err != nil {
				return err
			} else if held {
				return b.Record.AddEvent(row.Event{Kind: row.Checked, At: time.Now(), Text: run})
			}
			return drifted(b, tries)
		}
		if fresh {
			if err := b.Release(); err != nil {
				return err
			}
		}
		// No other trial has had these seeds, and in an open loop they give a middling window.
		repeat := 1 + b.Experiment.Stages.Noise.Repeats*(100+len(b.Record.Trials()))
		if _, _, err := b.Measure(ctx, CheckTrial(b, at, repeat, int64(len(b.Record.Trials())+1))); err != nil {
			return err
		}
	}
}

// CheckTrial is the check that is the cell's trial of that number. Its arrivals are of the kind that it is held against.
func CheckTrial(b *rig.Bench, at float64, repeat int, number int64) rig.Trial {
	t := rig.Trial{Stage: Check, Repeat: repeat, Plan: b.Plans().In(b.Cell.Workload.Scenario, at, repeat)}
	if slices.ContainsFunc(b.Record.Trials(), func(done row.Trial) bool {
		return done.Trial < number && b.Counts(done) && done.Load == at && inStages("noise", "confirm", "quote")(done)
	}) {
		t.Plan = b.Plans().At(at, repeat)
	}
	return t
}

// sameServer brings the server up, and fails unless it and its machine are those that were measured.
func sameServer(ctx context.Context, b *rig.Bench) error {
	var machine string
	for _, e := range b.Record.Events() {
		if e.Kind == row.Provisioned {
			machine = e.Machine
		}
	}
	if err := b.BeforeTrial(ctx); err != nil {
		return err
	}
	now, err := b.Inspect(ctx)
	if err != nil || b.Machine == machine {
		return err
	}
	before, err := result.ReadLatestFacts(ctx, b.Record.Only(inStages()))
	if err != nil {
		return err
	}
	var was []row.Fact
	for _, fact := range before {
		was = append(was, row.Fact{Fact: fact.Fact, Observed: fact.Value})
	}
	if err := b.Release(); err != nil {
		return err
	}
	return errors.New(strings.Join(append([]string{"it is not on the machine or server that it was measured on"}, rig.ChangedFacts(was, now)...), "\n"))
}

func checkLine(b *rig.Bench, t result.ReuseCheck) string {
	plan := b.Plans().In(b.Cell.Workload.Scenario, t.Load, 0)
	at := words.LoadOf(plan.Sessions, t.Load, plan.Scenario)
	if t.Drift == "failing" {
		return fmt.Sprintf("%s  failing  %d of %d failed", at, t.Failed, t.Requests)
	}
	verdict := t.Drift
	if verdict == "" {
		verdict = "holds"
	}
	return fmt.Sprintf("%s  %s  e2e %s; it was %s, with noise from %s to %s",
		at, verdict, words.Millis(t.MS), words.Millis(t.EarlierMS), words.Millis(t.EarlierLowMS), words.Millis(t.EarlierHighMS))
}

func drifted(b *rig.Bench, tries []result.ReuseCheck) error {
	text := fmt.Sprintf("it has drifted beyond its noise, in each of %d tries", len(tries))
	for _, t := range tries {
		text += "\n" + checkLine(b, t)
	}
	return errors.New(text)
}

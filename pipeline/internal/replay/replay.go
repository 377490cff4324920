// Package replay runs the stages on a cell that has been measured, with a bench that cannot measure.
// Each trial is looked up before it is run, so what they look for is what an honest run holds.
package replay

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"assay/internal/deploy"
	"assay/internal/lib/words"
	"assay/internal/rig"
	"assay/internal/row"
	"assay/internal/spec"
	"assay/stages"
)

// Outcome is what a replay found, in lines that each name their cell.
type Outcome struct {
	// Trials counts those that were asked for and found.
	Trials int
	// Problems cannot be in an honest run, Doubts can, and Unchecked says what was not replayed.
	Problems, Doubts, Unchecked []string
}

var errNotRecorded = errors.New("the trial is not recorded")

type noLauncher struct{}

func (noLauncher) Launch(context.Context, *spec.Cell, *deploy.Site, *deploy.Logs) (*deploy.Deployment, error) {
	return nil, errNotRecorded
}

// cell is the replay of one.
type cell struct {
	*rig.Bench
	Outcome
	derived, setAside bool
	// asked has the recorded trials that were looked for, by number, and sought is the last trial that was.
	asked  map[int64]rig.Trial
	sought rig.Trial
	// cutShort means that some stage did not come to its end, so that trials may remain which it would have asked for.
	cutShort bool
}

// Cell replays the stages that a run was asked for, and any others that the cell says it has been through.
// Derived means that it may have been measured under another margin, baseline or prices, as a reused cell may too.
func Cell(ctx context.Context, b *rig.Bench, asked []string, derived bool) (Outcome, error) {
	c := &cell{Bench: b, derived: derived, asked: map[int64]rig.Trial{}}
	var last string
	var lastDone []string
	for _, e := range b.Record.Events() {
		switch e.Kind {
		case row.Provisioned:
			b.Machine, last = e.Machine, e.Kind
		case row.Finished:
			lastDone = strings.Split(e.Text, ",")
			asked, last = slices.Concat(asked, lastDone), e.Kind
		case row.Error:
			last = e.Kind
		}
	}
	// Whether a cell that a race set aside should have had more is a question about the whole race.
	if c.setAside = stages.IsSetAside(b); c.setAside {
		asked = lastDone
	}
	switch otherSLO := slices.IndexFunc(b.Record.Trials(), func(t row.Trial) bool { return b.Counts(t) && t.SLO != b.Cell.Workload.SLO.String() }); {
	case last == row.Error:
		c.note(&c.Unchecked, "it ended in error, so its trials are not replayed")
	case last != row.Finished:
		c.note(&c.Problems, "it neither finished nor failed, and yet the run is sealed")
	case otherSLO >= 0 && derived:
		c.note(&c.Doubts, "its trials were chosen under several SLOs, and are not replayed; audit the run that this one was derived from")
	case otherSLO >= 0:
		t := b.Record.Trials()[otherSLO]
		c.note(&c.Problems, "trial %d was measured under the SLO %s, but the experiment has %s", t.Trial, t.SLO, b.Cell.Workload.SLO)
	default:
		if err := c.through(ctx, asked); err != nil {
			return c.Outcome, fmt.Errorf("%s: %w", b.Cell.Name, err)
		}
	}
	return c.Outcome, nil
}

func (c *cell) note(lines *[]string, format string, args ...any) {
	*lines = append(*lines, c.Cell.Name+": "+fmt.Sprintf(format, args...))
}

func (c *cell) through(ctx context.Context, names []string) error {
	c.Launcher, c.BeforeTrial = noLauncher{}, func(context.Context) error { return errNotRecorded }
	c.Sought = func(t rig.Trial, done row.Trial, found bool) {
		if c.sought = t; found {
			c.asked[done.Trial] = t
		}
	}
	// A race's loads depend on the other cells, and under a scheduler on their timing, so any will do. Their requests are still checked.
	for _, done := range c.Record.Trials() {
		if t, raced := stages.RaceTrial(c.Bench, done); raced && c.Counts(done) {
			c.Find(t)
		} else if done.Stage == stages.Check && c.derived && c.Counts(done) {
			c.Find(stages.CheckTrial(c.Bench, done.Load, int(done.Repeat), done.Trial))
		}
	}
	for _, stage := range stages.Measuring() {
		if !slices.Contains(names, stage.Name()) {
			continue
		}
		if err := stage.Run(ctx, c.Bench); errors.Is(err, errNotRecorded) {
			c.lacks(c.sought)
		} else if err != nil {
			return err
		}
	}
	if c.Method > 1 {
		if err := c.rounds(ctx, names); err != nil {
			return err
		}
	}
	c.Trials = len(c.asked)
	c.unasked()
	return c.checkRequests(ctx)
}

// counted reports whether the cell has a trial that counts and that is accepted.
func (c *cell) counted(accept func(row.Trial) bool) bool {
	return slices.ContainsFunc(c.Record.Trials(), func(t row.Trial) bool { return c.Counts(t) && accept(t) })
}

// lacks judges a trial that a stage asked for in vain.
func (c *cell) lacks(t rig.Trial) {
	what := describe(t.Stage, t.Variant, t.Plan.Load, t.Plan.Scenario, int64(t.Repeat))
	inStage := c.counted(func(other row.Trial) bool { return other.Stage == t.Stage })
	atLoad := c.counted(func(other row.Trial) bool { return other.Stage == t.Stage && other.Load == t.Plan.Load })
	// Rounds that began as they should are on the ladder that this margin gives.
	onLadder := c.counted(func(other row.Trial) bool { _, asked := c.asked[other.Trial]; return asked && other.Stage == "confirm" })
	switch {
	case c.Method == 1 && t.Stage == "confirm" && !inStage && c.wasSkipped():
		return
	case t.Stage == stages.Fidelity && c.derived:
		c.note(&c.Doubts, "it lacks the trial %s; the run that this one was derived from may have had other limits, so audit that", what)
	case c.derived && followsMargin(t.Stage) && inStage && (!atLoad || c.Method > 1 && !onLadder):
		c.note(&c.Doubts, "it lacks the trial %s; the run that this one was derived from may have had another margin, so audit that", what)
	default:
		c.note(&c.Problems, "the stages ask for the trial %s, which the run lacks", what)
	}
	c.cutShort = true
}

// wasSkipped reports whether the cell was left unconfirmed, and could be. A derived run may have made it the baseline since.
func (c *cell) wasSkipped() bool {
	return c.Experiment.Stages.Sweep.Shortcuts && (c.derived || !c.Experiment.IsBaseline(c.Cell)) &&
		slices.ContainsFunc(c.Record.Events(), func(e row.Event) bool { return e.Kind == row.Skipped })
}

// followsMargin reports whether a stage's load depends on the margin, which a derived run may change without keeping the old one.
func followsMargin(stage string) bool {
	return stage == "confirm" || stage == "quote" || stage == "quality" || stage == stages.Fidelity
}

// unasked judges the trials that count, and that no stage asked for.
func (c *cell) unasked() {
	replayed := map[string]bool{}
	for _, t := range c.asked {
		replayed[t.Stage] = true
	}
	var unfinished []string
	for _, t := range c.Record.Trials() {
		if _, asked := c.asked[t.Trial]; asked || !c.Counts(t) {
			continue
		}
		what := describe(t.Stage, t.Variant, t.Load, t.Scenario, t.Repeat)
		switch {
		case c.counted(func(o row.Trial) bool {
			return o.Trial != t.Trial && o.Stage == t.Stage && o.Variant == t.Variant && o.Load == t.Load && o.Repeat == t.Repeat
		}):
			c.note(&c.Problems, "it has the trial %s twice; one is trial %d", what, t.Trial)
		case c.cutShort:
		case c.setAside && t.Stage == stages.Fidelity && c.provisions() > 1:
			// It was checked on one turn of a race, and has had another since.
		case t.Stage == "quality" && c.provisions() > 1:
			// Its questions are answered again whenever the cell comes back to another capacity.
		case c.derived && followsMargin(t.Stage):
			c.note(&c.Doubts, "no stage asks for trial %d, %s; the run that this one was derived from may have had another margin, so audit that", t.Trial, what)
		case !replayed[t.Stage] && c.provisions() > 1:
			// A resume may ask for more stages than the run was begun with, and the next one for fewer.
			unfinished = append(unfinished, t.Stage)
		default:
			c.note(&c.Problems, "no stage asks for trial %d, %s", t.Trial, what)
		}
	}
	if slices.Sort(unfinished); unfinished != nil {
		c.note(&c.Doubts, "it has trials of %s, but never came to the end of that", strings.Join(slices.Compact(unfinished), ", "))
	}
}

func (c *cell) provisions() (n int) {
	for _, e := range c.Record.Events() {
		if e.Kind == row.Provisioned {
			n++
		}
	}
	return n
}

func describe(stage, variant string, load float64, scenario string, repeat int64) string {
	text := strings.TrimSpace(stage+" "+variant) + " at " + words.Load(load, scenario)
	if repeat > 0 {
		text += fmt.Sprintf(", repeat %d", repeat)
	}
	return "(" + text + ")"
}

// Package planner picks the next steps of a run from what is recorded. It does no I/O.
package planner

import (
	"slices"
	"strings"

	"assay/internal/race"
	"assay/internal/row"
)

// Planner picks a run's next steps.
type Planner interface {
	// Next lists the steps that may begin now, the most wanted first. It is asked again whenever one has ended,
	// so only the first few may be taken. The run is done when it lists none and none is running.
	Next(State) []Step
}

// State is how far a run has come. It is read from the store, so resuming a run is only asking again.
type State struct {
	// Stages are the measuring stages that were asked for, in order.
	Stages []string
	// Repeats is how many timing repeats the noise stage has.
	Repeats int
	Cells   []Cell
}

// Cell is one cell's part of the State.
type Cell struct {
	Name     string
	Baseline bool
	// Rounds is how many it has had since it last went through its stages.
	Rounds int
	Progress
}

// Progress is how far one cell has come.
type Progress struct {
	Status Status
	// StagesDone are those that the cell had been through when it last finished a step.
	StagesDone []string
	// RepeatsDone counts the noise repeats of a cell that is Waiting.
	RepeatsDone int
}

// Status says what a cell needs.
type Status int

// The statuses.
const (
	Open     Status = iota // it has stages to go through
	Running                // a step on it has begun and not ended
	Waiting                // it is through all but its repeats
	Finished               // it is through every stage
	Overdue                // it was finished, and is now due a confirmation or a quote
	Failed                 // it is in error, and only a resume tries it again
)

// Step is some work on one cell. Trials that are recorded already are not run again.
type Step struct {
	Cell string
	// Stages follow provision. If the run has others, the cell is Open again afterwards.
	Stages []string
	// DeferRepeats lets a step of all the stages leave out the repeats, and the cell Waiting.
	DeferRepeats bool
	// Round makes the step the next round of a Waiting cell. One that finds nothing due finishes the cell.
	Round bool
	// Under method 1, Repeat, counted from 1, makes the step only that noise repeat of a Waiting cell. The last one finishes the cell.
	Repeat int
	// Turn makes the step one of a race. Of the stages it may need only those that check quality, and it leaves the cell Open.
	Turn *race.Turn
}

// ReadProgress tells from a cell's rows how far it has come through the stages. Unless a step
// has just ended on it, an error or a pause is an earlier attempt's, and the cell is Open again.
func ReadProgress(events []row.Event, trials []row.Trial, stages []string, stepEnded bool) Progress {
	var p Progress
	var last, machine string
	for _, event := range events {
		if !event.MovesCell() {
			continue
		}
		switch event.Kind {
		case row.Provisioned:
			machine = event.Machine
		case row.Finished:
			p.StagesDone = strings.FieldsFunc(event.Text, func(r rune) bool { return r == ',' })
		}
		last = event.Kind
	}
	switch {
	case last == row.Finished && Covers(p.StagesDone, stages):
		p.Status = Finished
	case !stepEnded || last == row.Finished:
		p.Status = Open
	case last == row.Error:
		p.Status = Failed
	default:
		p.Status = Waiting
	}
	for p.Status == Waiting && slices.ContainsFunc(trials, func(t row.Trial) bool {
		return t.Stage == "noise" && t.Status == row.Complete && t.Machine == machine && t.Repeat == int64(p.RepeatsDone+1)
	}) {
		p.RepeatsDone++
	}
	return p
}

// Covers reports whether every wanted stage is among those had.
func Covers(had, wanted []string) bool {
	return !slices.ContainsFunc(wanted, func(stage string) bool { return !slices.Contains(had, stage) })
}

package planner

import (
	"slices"

	"assay/internal/race"
)

// Raced and Vetted stand among the stages that a cell has finished, when a turn of a race has ended and when that checked its quality.
const (
	Raced  = "race"
	Vetted = "vetted"
)

// Race has each workload's field say which cells get a turn, and which are measured in full. Those go as InBlocks takes them.
type Race struct {
	InBlocks
	Heats []Heat
	// Width is how many turns of one workload can be under way at a time.
	Width int
}

// Heat is the race of one workload.
type Heat struct {
	*race.Field
	// Cells has the place in the State of each of the field's cells.
	Cells []int
}

// Next implements Planner.
func (p Race) Next(s State) []Step {
	inFull := State{Stages: s.Stages, Repeats: s.Repeats}
	var turns []Step
	for _, h := range p.Heats {
		for _, move := range h.Next(func(cell int) race.Progress { return raceProgress[s.Cells[h.Cells[cell]].Status] }, p.Width) {
			if c := s.Cells[h.Cells[move.Cell]]; move.Turn != nil {
				turns = append(turns, Step{Cell: c.Name, Stages: s.Stages, Turn: move.Turn})
			} else {
				inFull.Cells = append(inFull.Cells, c)
			}
		}
	}
	steps := p.InBlocks.Next(inFull)
	// Rounds wait for every workload's turns, so that a block has as many cells as it can.
	if len(steps) > 0 && steps[0].Round {
		return slices.Concat(turns, steps)
	}
	return slices.Concat(steps, turns)
}

var raceProgress = [...]race.Progress{Open: race.Open, Overdue: race.Open, Running: race.Running, Waiting: race.Waiting, Finished: race.Over, Failed: race.Over}

// Once is the planner of a batch job that was sent for one turn.
type Once struct {
	Turn  *race.Turn
	taken bool
}

// Next implements Planner.
func (p *Once) Next(s State) []Step {
	if p.taken {
		return nil
	}
	p.taken = true
	return []Step{{Cell: s.Cells[0].Name, Stages: s.Stages, Turn: p.Turn}}
}

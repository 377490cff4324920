package planner

import "slices"

// InTurn is the order of method 1. It takes every cell through every stage, one cell after another. Then come the
// noise repeats that were deferred, and last the confirmations that are overdue.
type InTurn struct{}

// Next implements Planner.
func (InTurn) Next(s State) (steps []Step) {
	open, waiting := s.cellsThatAre(Open), s.cellsThatAre(Waiting)
	if open == nil && waiting != nil {
		return nextRound(waiting, s.Repeats)
	}
	takeTurns := len(open)+len(waiting) > 1 && slices.Contains(s.Stages, "noise")
	if open == nil {
		open = s.cellsThatAre(Overdue)
	}
	for _, c := range open {
		steps = append(steps, Step{Cell: c.Name, Stages: s.Stages, DeferRepeats: takeTurns})
	}
	return steps
}

// cellsThatAre puts baselines first: under a floor that is relative to the baseline, no cell can beat another until that has a score.
func (s State) cellsThatAre(status Status) (cells []Cell) {
	for _, baseline := range []bool{true, false} {
		for _, c := range s.Cells {
			if c.Status == status && c.Baseline == baseline {
				cells = append(cells, c)
			}
		}
	}
	return cells
}

// nextRound has the cells that lack the earliest repeat. Rounds go forwards and then backwards, so that drift favours no cell.
func nextRound(waiting []Cell, repeats int) (steps []Step) {
	next := func(c Cell) int { return min(c.RepeatsDone+1, repeats) }
	round := next(slices.MinFunc(waiting, func(a, b Cell) int { return next(a) - next(b) }))
	for _, c := range waiting {
		if next(c) == round {
			steps = append(steps, Step{Cell: c.Name, Repeat: round})
		}
	}
	if round%2 == 0 {
		slices.Reverse(steps)
	}
	return steps
}

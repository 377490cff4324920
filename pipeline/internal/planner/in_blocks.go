package planner

import (
	"cmp"
	"fmt"
	"hash/fnv"
	"math/rand/v2"
	"slices"
)

// InBlocks takes every cell through every stage, one cell after another, and then through its rounds. A block is one
// round of each cell that still needs any, in an order that the seed draws anew, so that drift favours no cell.
type InBlocks struct{ Seed int64 }

// Next implements Planner.
func (p InBlocks) Next(s State) (steps []Step) {
	for _, c := range slices.Concat(s.cellsThatAre(Open), s.cellsThatAre(Overdue)) {
		steps = append(steps, Step{Cell: c.Name, Stages: s.Stages, DeferRepeats: true})
	}
	waiting := s.cellsThatAre(Waiting)
	if steps != nil {
		return steps
	}
	place := map[string]uint64{}
	for _, c := range waiting {
		h := fnv.New64a()
		fmt.Fprint(h, c.Rounds, "/", c.Name)
		place[c.Name] = rand.NewPCG(uint64(p.Seed), h.Sum64()).Uint64()
	}
	slices.SortFunc(waiting, func(a, b Cell) int { return cmp.Or(a.Rounds-b.Rounds, cmp.Compare(place[a.Name], place[b.Name])) })
	for _, c := range waiting {
		steps = append(steps, Step{Cell: c.Name, Round: true})
	}
	return steps
}

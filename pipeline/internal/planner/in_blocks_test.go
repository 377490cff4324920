package planner

import (
	"slices"
	"strings"
	"testing"
)

// playBlocks gives each cell of a, b and c its rounds, and lists the steps: a capital for a cell's stages.
func playBlocks(seed int64, rounds map[string]int) (taken string) {
	s := State{Cells: []Cell{{Name: "a"}, {Name: "b", Baseline: true}, {Name: "c"}}}
	for steps := (InBlocks{seed}).Next(s); steps != nil; steps = (InBlocks{seed}).Next(s) {
		c := &s.Cells[steps[0].Cell[0]-'a']
		if c.Status = Waiting; !steps[0].Round {
			taken += strings.ToUpper(c.Name)
			continue
		}
		if taken, c.Rounds = taken+c.Name, c.Rounds+1; c.Rounds == rounds[c.Name] {
			c.Status = Finished
		}
	}
	return taken
}

func TestEachBlockHasEveryCellOnceInAFairOrder(t *testing.T) {
	const seeds = 600
	orders := map[string]float64{}
	for seed := range int64(seeds) {
		taken := playBlocks(seed, map[string]int{"a": 2, "b": 3, "c": 2})
		sorted := func(block string) string { return string(slices.Sorted(slices.Values([]rune(block)))) }
		if taken[:3] != "BAC" || sorted(taken[3:6]) != "abc" || sorted(taken[6:9]) != "abc" || taken[9:] != "b" {
			t.Fatalf("seed %d: %s", seed, taken)
		}
		orders[taken[3:9]]++
	}
	// Two blocks have 36 orders. With 35 degrees of freedom, χ² passes 66.6 one time in a thousand.
	chiSquared := 0.0
	for _, n := range orders {
		const expected = seeds / 36.0
		chiSquared += (n - expected) * (n - expected) / expected
	}
	if len(orders) != 36 || chiSquared > 66.6 {
		t.Errorf("%d orders, χ² = %.1f", len(orders), chiSquared)
	}
}

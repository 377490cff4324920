package view

import (
	"slices"
	"testing"

	"assay/internal/result"
)

func TestTheFrontierIsOfLoadsThatMissNothingButThePlottedLimit(t *testing.T) {
	load := func(e2e, ttft, cost float64, verdict string) result.ExplorablePoint {
		return result.ExplorablePoint{Stage: "sweep", Verdict: verdict, Backlog: new(false), LatencyMS: []*float64{&e2e, &ttft, nil, nil}, Cost: new(cost / 1000)}
	}
	behind := load(900, 10, 0.25, "slow")
	behind.Backlog = new(true)
	x := &result.Explorable{Cells: map[string]*result.ExplorableCell{
		"a": {Evidence: result.Evidence{Points: []result.ExplorablePoint{load(100, 10, 8, "pass"), load(300, 10, 4, "pass"), load(700, 10, 1, "slow"), behind}}},
		"b": {Evidence: result.Evidence{Points: []result.ExplorablePoint{load(200, 10, 2, "pass"), load(400, 99, 0.5, "slow"), load(50, 10, 1, "too_few")}}},
		"c": {Evidence: result.Evidence{Searched: result.Searched{Faults: "below the quality floor"}, Points: []result.ExplorablePoint{load(60, 10, 0.5, "pass")}}},
	}}
	w := &result.Workload{}
	for _, name := range []string{"a", "b", "c"} {
		terms := result.Terms{Scenario: "concurrent", Percentile: 95, E2ELimitNS: new(500e6), TTFTLimitNS: new(50e6)}
		w.Cells = append(w.Cells, &result.Cell{Decision: result.Decision{Name: name, Terms: terms}})
	}

	var frontier, solid [][2]float64
	for _, s := range frontierOfLoads(newWorkload(w, nil), x, false).Series {
		for _, m := range s.Marks {
			if s.Name == "frontier" {
				frontier = append(frontier, [2]float64{m.X, m.Y})
			} else if !m.Hollow {
				solid = append(solid, [2]float64{m.X, m.Y})
			}
		}
	}
	if want := [][2]float64{{100, 8}, {200, 2}, {700, 1}}; !slices.Equal(frontier, want) {
		t.Errorf("the frontier is %v, and not %v", frontier, want)
	}
	if want := [][2]float64{{100, 8}, {300, 4}, {200, 2}}; !slices.Equal(solid, want) {
		t.Errorf("the solid marks are %v, and not %v", solid, want)
	}
}

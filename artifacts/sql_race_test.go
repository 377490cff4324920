package artifacts_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"assay/internal/race"
	"assay/internal/result"
	"assay/internal/row"
	"assay/stages"
)

func (c *cannedCell) inRace(perHour float64) *cannedCell {
	c.PerHour, c.MaxLoad = &perHour, 64
	return c
}

// raced adds a race's trial of n requests, which are n / 10 a second.
func (c *cannedCell) raced(load float64, n int, ms float64) *cannedCell {
	c.trial("sweep", load, replies(n, ms)).Variant = "race"
	return c
}

func TestSQLEliminations(t *testing.T) {
	run := newCannedRun()
	run.Experiment.Search, run.Experiment.Repeats = true, 3
	// The leader costs 0.001 with no spread. A miss at 10 requests/s bounds a cell at 12.1, so it is dropped above 1.02 × 0.001 × 12.1 × 3600 = 44.43 an hour.
	leader := func(name string) *cannedCell {
		return run.cell(name).inRace(36).bisected(36).repeats("confirm", 8, 100, 100, 100, 100).repeats("confirm", 9, 100, 2000, 2000, 2000)
	}
	leader("w/base")
	run.cell("w/dear").inRace(44.5).raced(16, 100, 2000)
	run.cell("w/close").inRace(44.4).raced(16, 100, 2000)
	run.cell("w/passed").inRace(1000).raced(16, 100, 500)
	run.cell("w/retried").inRace(41).raced(16, 100, 2000).repeats("recheck", 16, 100, 2000, 2000, 2000, 2000)
	run.cell("w/overturned").inRace(50).raced(16, 100, 2000).repeats("recheck", 16, 122, 500)
	run.cell("w/broken").inRace(50).raced(16, 100, 2000).ending = row.Event{Kind: row.Error, Text: "it died"}
	leader("preview/leader").Availability = "preview"
	run.cell("preview/other").inRace(1000).raced(16, 100, 2000)
	tables := run.derive(t)

	tables.want("(select * replace (trials::varchar as trials) from eliminations)", "w/dear",
		figures{"beaten_by": "w/base", "best_possible_per_s": 12.1, "best_possible_cost": 44.5 / 3600 / 12.1, "cost_to_beat": 0.00102, "trials": "[1]", "rechecks": nil})
	tables.want("decision", "w/dear", figures{"dropped": true, "reopened": false, "eligible": false, "cost_per_request": nil,
		"cost_per_request_low": 44.5 / 3600 / 12.1, "reason": "dropped: even at its best it costs more than w/base"})
	tables.caveats("w/dear", "-nothing_passes", "-reopened")
	tables.want("comparisons", "w/dear")
	// A load that passed is no capacity, and no peak.
	tables.want("eliminations", "w/passed", figures{"best_possible_per_s": 4 * 12.1})
	tables.want("decision", "w/passed", figures{"dropped": true, "feasible_load": nil, "cost_per_request": nil, "peak_output_tokens_per_s": nil})
	tables.want("(select * replace (trials::varchar as trials) from eliminations)", "w/retried", figures{"best_possible_per_s": 10 * 1.05 * 1.05, "trials": "[2, 3, 4, 5]"})
	for _, cell := range []string{"w/close", "w/overturned", "preview/other"} {
		tables.want("eliminations", cell)
		tables.want("decision", cell, figures{"dropped": false, "reopened": true, "chosen": false})
		tables.caveats(cell, "reopened")
	}
	tables.caveats("w/overturned", "overturned")
	tables.want("decision", "w/broken", figures{"dropped": false, "reopened": false, "reason": "error: it died"})
	tables.want("decision", "w/base", figures{"chosen": true, "highest_peak": false})
}

// The race chooses loads by its own copy of the rule, and an audit checks the table by that copy.
func TestSQLBoundsAreTheRaces(t *testing.T) {
	for _, search := range []bool{true, false} {
		run, luck, loads := newCannedRun(), rand.New(rand.NewPCG(1, 2)), map[string]race.Loads{}
		run.Experiment.Search = search
		run.Workloads = []row.Workload{{Workload: "turns", RequestsPerSession: 3}}
		for i := range 36 {
			c := run.cell(fmt.Sprint([]string{"w/", "w/", "w/", "w/", "turns/"}[i%5], i)).inRace(1)
			c.Scenario, c.TTFTLimitNS = []string{"concurrent", "concurrent", "server", "offline"}[i%4], 70*milli
			l := race.Loads{Least: 1, Most: 64, Rates: c.Scenario == "server", Offline: c.Scenario == "offline"}
			grid := []float64{1, 4, 5, 8, 16, 64}
			if i%3 > 0 {
				if c.Sweep, l.Least, grid = grid[1:], 4, grid[1:]; !search {
					l.Only = grid
				}
			}
			for _, k := range luck.Perm(len(grid))[:1+luck.IntN(3)] {
				// Higher loads tend to be slower. 800 ms misses on TTFT alone.
				n, ms := []int{10, 40, 42, 50, 80}[luck.IntN(5)], []float64{300, 500, 600, 800, 900, 1500, 9000}[min(6, k/2+luck.IntN(5))]
				if c.raced(grid[k], n, ms); luck.IntN(8) == 0 {
					c.trials[len(c.trials)-1].requests = failures(n, "rejected")
				} else if luck.IntN(6) == 0 {
					c.repeats("recheck", grid[k], 60, ms/2)
				}
			}
			loads[c.Cell.Cell] = l
		}
		w := run.write(t)
		points, err := result.ReadRacePoints(t.Context(), w.Query)
		if err != nil {
			t.Fatal(err)
		}
		table, err := w.Query(t.Context(), "select cell, best_possible_per_s from bounds where best_possible_per_s is not null")
		if err != nil {
			t.Fatal(err)
		}
		inSQL := map[any]float64{}
		for _, values := range table.Rows {
			inSQL[values[0]] = values[1].(float64)
		}
		for cell, r := range stages.RaceRecords(points) {
			want, bounded := inSQL[cell]
			if got := loads[cell].Bound(r); bounded == math.IsInf(got, 1) || bounded && !sameFigure(got, want) {
				t.Errorf("%s, %+v: the race has %g and the SQL %g, from %+v", cell, loads[cell], got, want, r)
			}
		}
		if len(inSQL) < 12 {
			t.Errorf("only %d cells have a bound", len(inSQL))
		}
	}
}

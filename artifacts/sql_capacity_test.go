package artifacts_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"assay/internal/row"
)

func (c *cannedCell) rungRepeats() int {
	if c.Scenario == "server" {
		return 6
	}
	return 3
}

// rung adds all the repeats that a load takes, each of n requests with the same latency.
func (c *cannedCell) rung(stage string, load float64, n int, ms float64) *cannedCell {
	return c.repeats(stage, load, n, slices.Repeat([]float64{ms}, c.rungRepeats())...)
}

func newLadderedRun() *cannedRun {
	run := newCannedRun()
	run.Experiment.Search, run.Experiment.Repeats = true, 3
	return run
}

func TestSQLCapacityLiesBetweenTheRungs(t *testing.T) {
	run := newLadderedRun()
	run.cell("wide").repeats("sweep", 100, 100, 500).rung("confirm", 100, 100, 500).rung("confirm", 121, 110, 2000)
	run.cell("stepped").searched().rung("confirm", 7, 25, 100).repeats("confirm", 8, 30, 500, 990, 700).rung("confirm", 9, 40, 2000)
	run.cell("doubtful").searched().repeats("confirm", 8, 30, 500, 990, 700)
	run.cell("refuted").searched().rung("confirm", 8, 30, 2000)
	run.cell("lacking").searched().repeats("confirm", 8, 30, 100, 100)
	run.cell("rate").set(inServer).searched().rung("confirm", 8, 70, 400).rung("confirm", 12.5, 120, 2000)
	run.cell("steep").set(inServer).searched().rung("confirm", 6.4, 60, 400).rung("confirm", 8, 80, 800).rung("confirm", 10, 100, 2000)
	collapsing := run.cell("collapsing").set(inServer).searched().rung("confirm", 6.4, 60, 400).rung("confirm", 8, 80, 900)
	for range collapsing.rungRepeats() {
		collapsing.trial("confirm", 10, replies(80, 2000), failures(20, "timeout"))
	}
	tables := run.derive(t)

	// No line leads to an infinite percentile, so a server that collapses never ranks above one that only slows.
	tables.want("capacity", "collapsing", figures{"load": 6.4, "estimated_load": 8})
	// The limit is half-way from 500 ms to 2,000 in logarithms, as 110 is from 100 to 121. Throughput grows as the root of the load.
	tables.want("capacity", "wide", figures{
		"load": 100, "confirmed": true, "estimated_load": 110, "missed_load": 121, "requests_per_s_at_load": 10,
		"requests_per_s": 10 * math.Sqrt(1.1), "requests_per_s_low": 10, "requests_per_s_high": 10 * math.Sqrt(1.2),
	})
	tables.want("decision", "wide", figures{"feasible_load": 100, "cost_per_request": 0.001 / math.Sqrt(1.1), "cost_per_request_at_load": 0.001})
	// The pooled point passes at 8, but its interval reaches past the limit.
	tables.want("confirmations", "stepped", figures{"load": 7, "held": true}, figures{"load": 8, "held": false}, figures{"load": 9, "held": false})
	tables.want("capacity", "stepped", figures{"load": 7, "estimated_load": 8, "requests_per_s": 3, "requests_per_s_low": 2.5})
	tables.want("decision", "doubtful", figures{"confirmed": false, "cost_per_request_high": nil, "reason": "not confirmed: its repeats left it in doubt that the SLO holds"})
	tables.caveats("doubtful", "unconfirmed")
	tables.want("decision", "refuted", figures{"feasible_load": nil, "reason": "no confirmed capacity"})
	tables.want("capacity", "lacking", figures{"stage": "sweep", "confirmed": false})
	// A rate's throughput is the rate, whatever its windows happened to count.
	tables.want("capacity", "rate", figures{
		"load": 8, "requests_per_s": 8 * math.Pow(12.5/8, math.Log(1000.0/400)/math.Log(2000.0/400)), "requests_per_s_low": 8, "requests_per_s_high": 12.5,
	})
	// Half-way from 8 to 10 the latency would be √(800 × 2,000) = 1,265 ms.
	tables.want("capacity", "steep", figures{"load": 6.4, "estimated_load": 8 * math.Pow(1.25, math.Log(1.25)/math.Log(2.5))})
}

func TestSQLACellInDoubtLosesToAConfirmedOneUnderAnySLO(t *testing.T) {
	run := newLadderedRun()
	for _, slo := range []string{"own", "other"} {
		doubtful := run.cell(slo+"/doubtful").searched().repeats("confirm", 8, 30, 500, 990, 700)
		run.cell(slo+"/confirmed").repeats("sweep", 4, 20, 100).rung("confirm", 4, 20, 100)
		if slo == "other" {
			doubtful.SLO = "another"
		}
	}
	tables := run.derive(t)
	tables.want("decision", "own/confirmed", figures{"chosen": true})
	tables.want("decision", "other/confirmed", figures{"chosen": true})
}

func TestSQLAWinnerIsQuotedFromLaunchesThatDidNotChooseIt(t *testing.T) {
	run := newLadderedRun()
	// Its range is from n/10 requests a second to a fifth more.
	climbed := func(c *cannedCell, stage string, n int) *cannedCell {
		return c.rung(stage, 10, n, 999).rung(stage, 13, 13*n/10, 2000)
	}
	confirmed := func(name string, n int) *cannedCell {
		return climbed(run.cell(name).repeats("sweep", 10, n, 999), "confirm", n)
	}
	for _, workload := range []string{"due", "quoted", "undone"} {
		confirmed(workload+"/second", 100)
	}
	confirmed("due/first", 110)
	climbed(confirmed("quoted/first", 110), "quote", 90)
	climbed(confirmed("undone/first", 110), "quote", 50)
	confirmed("clear/first", 200)
	confirmed("clear/second", 100)
	tables := run.derive(t)

	tables.want("decision", "due/first", figures{"chosen": true, "quote_due": true})
	tables.caveats("due/first", "unquoted")
	tables.want("decision", "clear/first", figures{"chosen": true, "quote_due": false})
	// To choose again would make the next cell's cost err low in its turn.
	tables.want("decision", "quoted/first", figures{"chosen": true, "quoted": true, "quote_due": false, "cost_per_request": 0.01 / 9, "cost_at_choice": 0.01 / 11})
	tables.want("decision", "undone/second", figures{"chosen": true})
}

func TestSQLALooserSLONeverAdmitsFewerCells(t *testing.T) {
	const cells = 16
	limits, run := []int64{200, 400, 600, 1000, 3000}, newLadderedRun()
	for i := range cells {
		for _, limit := range limits {
			// Each limit gets the same rows, which were measured under 600 ms.
			random, c := rand.New(rand.NewPCG(uint64(i), 1)), run.cell(fmt.Sprint(i, "/", limit))
			if i%4 == 0 {
				inServer(&c.Cell)
			}
			base, noise := 60+200*random.Float64(), 0.6*random.Float64()
			latency := func(load float64) float64 { return base * math.Sqrt(load) * math.Exp(noise*random.NormFloat64()) }
			for _, load := range []float64{1, 4, 8, 16}[random.IntN(3):] {
				c.repeats("sweep", load, 20+random.IntN(20), latency(load))
			}
			for _, load := range []float64{3, 4, 8}[random.IntN(3):] {
				for range c.rungRepeats() {
					c.repeats("confirm", load, 25, latency(load))
				}
			}
			c.set(func(c *row.Cell) {
				if c.E2ELimitNS = limit * milli; limit != 600 {
					c.SLO = fmt.Sprint(limit)
				}
			})
		}
	}
	eligible, admitted := map[string]bool{}, map[int64]int{}
	for _, r := range run.derive(t).rows("from decision") {
		eligible[r.Text("cell")] = r.Is("eligible")
	}
	for i := range cells {
		before := false
		for _, limit := range limits {
			now := eligible[fmt.Sprint(i, "/", limit)]
			if before && !now {
				t.Errorf("cell %d is not eligible at %d ms, but is under a tighter limit", i, limit)
			}
			if before = now; now {
				admitted[limit]++
			}
		}
	}
	if admitted[200] >= admitted[600] || admitted[3000] != cells {
		t.Errorf("the limits do not part the cells: %v", admitted)
	}
}

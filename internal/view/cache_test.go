package view

import (
	"testing"

	"assay/internal/result"
)

// ofSessions replays sessions of 20 requests, half a one a second, which allow a cached share of 0.9.
func ofSessions(cached *float64) func(*result.Cell) {
	return func(c *result.Cell) {
		c.Scenario, c.Sessions, c.BestCachedShare = "server", true, new(0.9)
		c.CapacityStage, c.CapacityLoad, c.CachedShare.Value = "confirm", new(0.5), cached
		c.Reached.Load = c.CapacityLoad
		c.PerSession.Value, c.PerSessionAtLoad.Value = new(20**c.PerRequest), new(20**c.PerRequest)
		c.Points = []result.Point{{StageLoad: result.StageLoad{Stage: "confirm", Load: new(0.5)}, CachedShare: cached}}
	}
}

func TestSessionsAreShownWithTheirUnitCostAndCache(t *testing.T) {
	run := runOf(priced("a", 2, asChosen, ofSessions(new(0.82))), priced("b", 3, ofSessions(nil)))
	run.Workloads[0].Cells[1].Points[0].Acceptance.Value = new(0.6)
	s := Summarize(run.Workloads[0])
	wantLines(t, append([]string{s.Sentence}, s.Details...),
		"Deploy a at 0.5 sessions/s: it holds p95 e2e ≤ 1s for 2.00 USD per 1,000 requests (0.0400 USD a session), 33 % less than b, and is the cheapest, beyond the noise.",
		"It read 82 % of the input from its cache; the workload allows at best 90 %.")
	tables := tablesOf(OfRun(Run{Run: run}).Brief())
	wantTable(t, tables["decision"], "cell|sessions/s|req/s|e2e p95|USD/1k req|a session|", "a|0.5|10.0|900 ms|2.00|0.0400|chosen", "b|0.5|10.0|900 ms|3.00|0.0600|eligible")
	wantTable(t, tables["cache"], "cell|load|cached|at best", "a|0.5 sessions/s|82 %|90 %", "b|0.5 sessions/s|not reported|90 %")
	wantTable(t, tables["speculation"], "cell|load|accepted", "b|0.5 sessions/s|60 %")
}

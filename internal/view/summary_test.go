package view

import (
	"testing"

	"assay/internal/result"
)

func TestTheSentenceSaysWhatToDeployOrWhyNot(t *testing.T) {
	for want, cells := range map[string][]*result.Cell{
		"Deploy a at 8 streams: it holds p95 e2e ≤ 1s for 2.00 USD per 1,000 requests, and is the cheapest eligible cell.": {
			priced("a", 2, asChosen), priced("b", 3),
		},
		"Simulated: Deploy a at 8 in flight: it delivers 1,230 tokens/s for 2.00 USD per 1,000 requests, and is the only eligible cell.": {
			priced("a", 2, asChosen, func(c *result.Cell) {
				c.Scenario, c.Simulated, c.Headline = "offline", true, []result.Headline{{Value: new(1234.0)}}
			}),
		},
		"No decision yet: the run is not finished.": {priced("a", 2, asChosen), priced("b", 3, func(c *result.Cell) { c.Status = "unfinished" })},
		"No cell is ranked: a can hold p95 e2e ≤ 1s, but no price is given.": {
			priced("a", 0, func(c *result.Cell) { c.PerRequest = nil }), priced("b", 0, withoutCapacity),
		},
		"No decision: no cell could be measured.":                    {priced("a", 0, withoutCapacity, func(c *result.Cell) { c.Status = "error" })},
		"No decision: cost is taken at the SLO, and none was given.": {priced("a", 0, withoutCapacity, func(c *result.Cell) { c.NoSLO = true })},
		"No decision: cost is taken at a cell's capacity, and the sweep was not run.": {
			priced("a", 0, withoutCapacity, func(c *result.Cell) { c.Swept = false }),
		},
		"Deploy none of these: each cell that can hold p95 e2e ≤ 1s misses another requirement.": {
			priced("a", 2, func(c *result.Cell) { c.Eligible = false }),
		},
		"No decision: a can hold p95 e2e ≤ 1s, but the load or the throughput is unknown.": {
			priced("a", 0, withoutCapacity, func(c *result.Cell) { c.Unquantified = true }),
		},
		"Deploy none of these: no cell was shown to hold p95 e2e ≤ 1s.": {priced("a", 0, withoutCapacity)},
	} {
		wantLines(t, []string{Summarize(runOf(cells...).Workloads[0]).Sentence}, want)
	}
}

func TestTheDetailsNameTheBaselineThePeakAndTheRivals(t *testing.T) {
	run := runOf(
		priced("a", 2, asChosen, func(c *result.Cell) {
			c.Confirmed, c.CostChange, c.CostChangeLow, c.CostChangeHigh = false, new(-0.5), new(-0.6), new(0.1)
		}),
		priced("b", 3, func(c *result.Cell) { c.HighestPeak, c.PeakTokensPerS, c.OverlapsChosen = true, new(900.0), true }),
		priced("c", 4, asBaseline),
		priced("d", 0, withoutCapacity, func(c *result.Cell) { c.Status = "error" }))
	wantLines(t, Summarize(run.Workloads[0]).Details,
		"That is 50 % less than the baseline, c (from 10 % more to 60 % less).",
		"The peak-throughput winner is another cell: b reaches 900 tokens/s, but costs 50 % more at the SLO.",
		"The data does not separate it from b: their cost ranges overlap.",
		"Its capacity is not confirmed, so the gaps may be noise.",
		"Not measured, and so not in the contest: d.")
}

func TestACheaperCellThatIsInDoubtIsNamed(t *testing.T) {
	doubtful := priced("b", 1, func(c *result.Cell) { c.Confirmed, c.HighestPeak, c.PeakTokensPerS = false, true, new(900.0) })
	s := Summarize(runOf(priced("a", 2, asChosen), doubtful).Workloads[0])
	wantLines(t, append([]string{s.Sentence}, s.Details...),
		"Deploy a at 8 streams: it holds p95 e2e ≤ 1s for 2.00 USD per 1,000 requests, and is the cheapest confirmed cell.",
		"The peak-throughput winner is another cell: b reaches 900 tokens/s, but its capacity is not confirmed.",
		"Cheaper, but not shown to hold the SLO: b. More `stages.noise.repeats` may settle it.")
}

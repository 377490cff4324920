package view

import (
	"testing"

	"assay/internal/result"
)

func sentenceOf(cells ...*result.Cell) string {
	return Summarize(runOf(cells...).Workloads[0]).Sentence
}

func unconfirmed(c *result.Cell) { c.Confirmed = false }
func unpriced(c *result.Cell)    { c.PerRequest = nil }

func openEnded(measurement string) func(*result.Cell) {
	return func(c *result.Cell) { c.OpenEnded, c.Measurement, c.PricePerHour = true, measurement, new(1.0) }
}

func changing(share, low, high float64) func(*result.Cell) {
	return func(c *result.Cell) { c.CostChange, c.CostChangeLow, c.CostChangeHigh = &share, &low, &high }
}

func TestTheSentenceSaysWhatToDeployWhatItSavesAndHowSureThatIs(t *testing.T) {
	const opening = "Deploy a at 8 streams: it holds p95 e2e ≤ 1s for 2.00 USD per 1,000 requests, "
	a := func(edits ...func(*result.Cell)) *result.Cell {
		return priced("a", 2, append(edits, asChosen, ranging(1.9, 2.1))...)
	}
	for want, cells := range map[string][]*result.Cell{
		"50 % less than the baseline, b (40 % less to 60 % less), and is the cheapest, beyond the noise.": {a(changing(-0.5, -0.6, -0.4)), priced("b", 4, asBaseline)},
		"which saves nothing: 100 % more than the baseline, b, and is the only eligible cell.": {
			a(changing(1, 1, 1)), priced("b", 1, asBaseline, func(c *result.Cell) { c.Eligible = false }),
		},
		"is already the baseline, and is the cheapest, beyond the noise.":                {a(asBaseline), priced("b", 4)},
		"20 % less than b, but the data does not separate it from b.":                    {a(), priced("b", 2.5, func(c *result.Cell) { c.OverlapsChosen = true })},
		"20 % less than b, but its capacity is not confirmed, so its lead may be noise.": {a(unconfirmed), priced("b", 2.5)},
		"20 % less than b, but its lead over b is not confirmed.":                        {a(), priced("b", 2.5, unconfirmed)},
		"33 % less than b, and is the cheapest, beyond the noise.": {
			a(), priced("b", 3, unconfirmed, func(c *result.Cell) { c.Skipped, c.Beaten = true, true }),
		},
		"33 % less than b, and is the cheapest eligible cell, beyond the noise.": {
			a(), priced("b", 3), priced("c", 1, func(c *result.Cell) { c.Eligible = false }),
		},
		"33 % less than b, and is the cheapest priced cell, beyond the noise.":                        {a(), priced("b", 3), priced("c", 0, unpriced)},
		"33 % less than b, but b held the highest load that was judged, and may be cheaper above it.": {a(openEnded("a")), priced("b", 3, openEnded("b"))},
		"60 % less than b, and is the cheapest, beyond the noise.":                                    {a(openEnded("a")), priced("b", 5, openEnded("a"))},
		"over 99 % less than b, and is the cheapest, beyond the noise.":                               {a(), priced("b", 1000)},
		"but is only the cheapest confirmed cell.":                                                    {a(), priced("b", 1, unconfirmed)},
		"and ties for cheapest with b, with the most headroom.":                                       {a(), priced("b", 1.99, func(c *result.Cell) { c.Tied = true })},
		"and is the only eligible cell that has a price.":                                             {a(), priced("b", 0, unpriced)},
		"and is the only eligible cell, but its capacity is not confirmed.":                           {a(unconfirmed), priced("b", 0, withoutCapacity)},
		"or 1.50 at its estimated capacity, 50 % less than b, and is the cheapest, beyond the noise.": {
			priced("a", 1.5, asChosen, func(c *result.Cell) { c.AtLoad.Value = new(0.002) }), priced("b", 3),
		},
	} {
		wantLines(t, []string{sentenceOf(cells...)}, opening+want)
	}
}

func TestTheSentenceWhereThereIsNoContestOrNoWinner(t *testing.T) {
	const holds = "holds p95 e2e ≤ 1s at 8 streams, with 10.0 requests/s and e2e p95 900 ms"
	for want, cells := range map[string][]*result.Cell{
		"a (vllm) " + holds + ", for 2.00 USD per 1,000 requests; repeats confirm that load.": {priced("a", 2, asChosen, func(c *result.Cell) { c.Engine = "vllm" })},
		"a " + holds + "; that load is not confirmed by repeats.":                             {priced("a", 0, unpriced, unconfirmed)},
		"b " + holds + ", the highest capacity of the 2 eligible cells; repeats confirm that load.": {
			priced("a", 0, unpriced, func(c *result.Cell) { c.RequestsPerHour = new(1.0) }), priced("b", 0, unpriced, func(c *result.Cell) { c.RequestsPerHour = new(2.0) }),
		},
		"Simulated: Deploy a at 8 in flight: it delivers 1,230 tokens/s for 2.00 USD per 1,000 requests, and is the only eligible cell.": {
			priced("a", 2, asChosen, func(c *result.Cell) {
				c.Scenario, c.Simulated, c.Headline = "offline", true, []result.Headline{{Value: new(1234.0)}}
			}), priced("b", 0, withoutCapacity),
		},
		"No decision: no load had enough requests to judge it by p95 e2e ≤ 1s.": {
			priced("a", 0, missing(500), func(c *result.Cell) { c.Reason = "no capacity: too few requests to judge any load" }),
		},
		"No decision yet: the run is not finished.": {priced("a", 2, asChosen), priced("b", 3, func(c *result.Cell) { c.Status = "unfinished" })},
		"No decision: no cell could be measured.":   {priced("a", 0, withoutCapacity, func(c *result.Cell) { c.Status = "error" })},
		"No decision: cost is taken at the SLO, and none was given; it served most at 1 stream, with 4.00 requests/s and e2e p95 250 ms.": {
			priced("a", 0, missing(250), func(c *result.Cell) { c.NoSLO, c.E2ELimitNS = true, nil }),
		},
		"No decision: cost is taken at a cell's capacity, and the sweep was not run.": {
			priced("a", 0, withoutCapacity, func(c *result.Cell) { c.Swept = false }),
		},
		"a " + holds + ", but misses another requirement.": {priced("a", 2, func(c *result.Cell) { c.Eligible = false })},
		"Deploy none of these: each cell that can hold p95 e2e ≤ 1s misses another requirement.": {
			priced("a", 2, func(c *result.Cell) { c.Eligible = false }), priced("b", 0, withoutCapacity),
		},
		"No decision: a can hold p95 e2e ≤ 1s, but the load or the throughput is unknown.": {
			priced("a", 0, withoutCapacity, func(c *result.Cell) { c.Unquantified = true }),
		},
		"Deploy none of these: no cell was shown to hold p95 e2e ≤ 1s; b came nearest at 1 stream, with 0.800 requests/s and e2e p95 1.25 s.": {
			priced("a", 0, missing(2000)), priced("b", 0, missing(1250)), priced("c", 0, withoutCapacity),
		},
		"a was not shown to hold p95 e2e ≤ 1s; it came nearest at 1 stream, with 15 of 20 requests failing.": {
			priced("a", 0, withoutCapacity, func(c *result.Cell) {
				c.Reached = result.Reached{Load: new(1.0), Verdict: "failed", Requests: 20, ValidRequests: 5}
			}),
		},
	} {
		wantLines(t, []string{sentenceOf(cells...)}, want)
	}
}

func TestWithNoPriceItSaysHowToGetACost(t *testing.T) {
	c := priced("a", 0, unpriced)
	for name, want := range map[string]string{"m/p/s/h100/chat": "h100", "m/p/s/$(x)/chat": "HARDWARE"} {
		c.Name = name
		wantLines(t, Summarize(runOf(c).Workloads[0]).Details,
			"No price is given. For a cost, set the hardware's `price`, or ask `assay whatif --price "+want+"=N`, with N by the hour.")
	}
}

// billed is for a demand, which so many replicas serve at 100 a month each.
func billed(replicas int64) func(*result.Cell) {
	return func(c *result.Cell) {
		c.Replicas, c.MonthlySpend, c.DemandPerHour = &replicas, new(100*float64(replicas)), new(5e4)
	}
}

func TestWithADemandTheSavingIsThatOfTheBill(t *testing.T) {
	const opening = "Deploy a at 8 streams: it holds p95 e2e ≤ 1s for 300 USD a month on 3 replicas, "
	recorded := func(share, low, high float64) func(*result.Cell) {
		return func(c *result.Cell) {
			c.MonthlyChange, c.MonthlyChangeLow.Value, c.MonthlyChangeHigh.Value = result.Added[*float64]{Value: &share, Recorded: true}, &low, &high
		}
	}
	const sure = "and per request is the cheapest, beyond the noise"
	for _, c := range []struct {
		change         func(*result.Cell)
		baseline       int64
		sentence, tile string
	}{
		{recorded(-0.4, -0.5, -0.2), 5, "40 % less than the baseline, b (20 % less to 50 % less), " + sure, "40 % less; range: 20 % less to 50 % less"},
		{recorded(-0.4, -0.4, -0.4), 5, "40 % less than the baseline, b, " + sure, "40 % less; the noise does not move it"},
		{recorded(-0.25, -0.25, 0), 4, "25 % less than the baseline, b (the same to 25 % less), " + sure + ", but the bill may not fall", "25 % less; range: the same to 25 % less"},
		{recorded(0, 0, 0), 3, "which saves nothing: the same as the baseline, b, " + sure, "the same; the noise does not move it"},
		{func(*result.Cell) {}, 5, "40 % less than the baseline, b, " + sure, "40 % less; range: not recorded"},
	} {
		run := runOf(priced("a", 2, asChosen, billed(3), changing(-0.59, -0.6, -0.58), c.change), priced("b", 4.88, asBaseline, billed(c.baseline)))
		tile := tiles(workloadsOf(Run{Run: run})[0])[0]
		wantLines(t, []string{Summarize(run.Workloads[0]).Sentence, tile.Label, tile.Value + "; " + tile.Note}, opening+c.sentence+".", "Monthly bill against the baseline", c.tile)
	}
}

func TestALowerBillIsNamedIfItsCellIsEligible(t *testing.T) {
	run := runOf(priced("a", 2, asChosen, billed(4)), priced("b", 3, billed(3)), priced("c", 1, billed(1), func(c *result.Cell) { c.Eligible = false }))
	wantLines(t, answerOf(workloadsOf(Run{Run: run})[0]).pressing,
		"At this demand b has a lower bill: 300 USD a month on 3 replicas, which is 25 % less. Cells are ranked by the cost of a request.")
}

func TestTheDetailsNameThePeakAndTheCellsThatAreMissing(t *testing.T) {
	run := runOf(
		priced("a", 2, asChosen),
		priced("b", 3, func(c *result.Cell) { c.HighestPeak, c.PeakTokensPerS, c.E2EAtPeakMS = true, new(900.0), new(4000.0) }),
		priced("c", 0, withoutCapacity, asBaseline),
		priced("d", 0, withoutCapacity, func(c *result.Cell) { c.Status = "error" }))
	run.Workloads[0].LeftOut.Cells = []result.LeftOutCell{{Name: "m/bf16/e/gpu/chat"}}
	s := Summarize(run.Workloads[0])
	wantLines(t, append([]string{s.Sentence}, s.Details...),
		"Deploy a at 8 streams: it holds p95 e2e ≤ 1s for 2.00 USD per 1,000 requests, 33 % less than b, and is the cheapest eligible cell of the 4 measured, beyond the noise.",
		"The baseline, c, has no cost to compare (no capacity: no load met the SLO).",
		"The peak-throughput winner is another cell: b reaches 900 tokens/s at e2e p95 4.00 s, but costs 50 % more per request at the SLO.",
		"Not measured, and so not in the contest: d.",
		"Not measured: e, left out by --cells.")
}

func TestACheaperCellThatIsInDoubtIsNamed(t *testing.T) {
	doubtful := priced("b", 1, unconfirmed, func(c *result.Cell) { c.HighestPeak, c.PeakTokensPerS = true, new(900.0) })
	wantLines(t, Summarize(runOf(priced("a", 2, asChosen), doubtful).Workloads[0]).Details,
		"Cheaper, but not shown to hold the SLO: b. More `stages.noise.repeats` may settle it.",
		"The peak-throughput winner is another cell: b reaches 900 tokens/s, but its capacity is not confirmed.")
}

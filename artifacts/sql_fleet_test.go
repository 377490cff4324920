package artifacts_test

import (
	"context"
	"math/big"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"assay/internal/result"
	"assay/internal/row"
	"assay/internal/spec"
	"assay/internal/view"
)

// fleetTables has a run at half utilization, which a fleet must not count. A cell of n requests a trial holds 360 n an hour.
func fleetTables(t *testing.T) row.Query {
	run := newCannedRun()
	run.Experiment.Search, run.Experiment.Repeats, run.Experiment.Utilization = true, 2, 0.5
	cell := func(name string, perHour float64, n int) *cannedCell {
		return run.cell(name).set(costing(perHour)).repeats("sweep", 8, n, 100).repeats("confirm", 8, n, 100, 100)
	}
	// A request has 100 tokens in and 10 out.
	rented := func(name string, perRequest float64) {
		cell(name, 0, 20).set(func(c *row.Cell) {
			c.PerHour, c.PerMillionInput, c.PerMillionOutput = nil, new(perRequest*1e4), new(0.0)
		})
	}
	cell("sizes/large", 10, 100)
	cell("sizes/small", 3, 20)
	cell("sizes/preview", 1, 100).Availability = "preview"
	cell("sizes/unpriced", 0, 20).PerHour = nil
	cell("rent/gpu", 9, 20)
	cell("rent/dear", 15, 20)
	rented("rent/api", 0.002)
	rented("rent/premium", 0.004)
	cell("unpriced/only", 0, 20).PerHour = nil
	run.cell("none/slow").repeats("sweep", 8, 20, 2000)
	// Its streams may be anywhere from 8 to 15, and it is estimated at 11.
	cell("noise/wide", 3, 20).repeats("confirm", 16, 40, 10_000, 10_000)
	cell("noise/rival", 3.3, 24)
	cell("doubt/sure", 3, 20)
	run.cell("doubt/shaky").set(costing(1)).repeats("sweep", 8, 20, 500).repeats("confirm", 8, 20, 500, 999)
	for _, c := range run.cells {
		c.Currency = "EUR"
	}
	tables := run.derive(t)
	return func(ctx context.Context, sql string) (*row.Table, error) {
		table, err := tables.run.Query(ctx, sql)
		return (*row.Table)(table), err
	}
}

func hourly(workload string, rates ...float64) spec.Demand {
	d := spec.Demand{Workload: workload, Path: "d.csv", Column: "requests", Step: time.Hour, Span: time.Duration(len(rates)) * time.Hour}
	for _, rate := range rates {
		d.Hours = append(d.Hours, spec.DemandHour{Share: 1, Rate: rate, Burst: rate})
	}
	return d
}

func TestSQLFleet(t *testing.T) {
	q := fleetTables(t)
	t.Run("rows", func(t *testing.T) { testFleetRows(t, q) })
	t.Run("words", func(t *testing.T) { testFleetWords(t, q) })
	t.Run("exact arithmetic", func(t *testing.T) { testFleetAgainstFractions(t, q) })
}

func testFleetRows(t *testing.T, q row.Query) {
	sizes := hourly("sizes", 0, 6000, 6001, 30_000)
	sizes.Hours[0].Share = 0.5
	table, err := result.ReadFleetTable(t.Context(), q, []spec.Demand{sizes, hourly("rent", 4000, 5000, 7000, 12_000, 13_000, 20_000)}, 0.2)
	if err != nil {
		t.Fatal(err)
	}
	// A small copy takes 6,000 requests an hour with its headroom, and a large one 30,000.
	want := map[string]figures{
		"sizes/small": {"replicas_peak": 5, "replica_hours": 8.5, "cost_fixed": 3 * 5 * 3.5, "cost_scaled": 3 * 8.5, "utilization": 42_001 / (8.5 * 7200),
			"currency": "EUR", "cheapest_scaled": true, "cheapest_fixed": false, "token_cell": nil, "token_cheaper_hours": nil},
		"sizes/large":    {"replicas_peak": 1, "replica_hours": 3.5, "cost_fixed": 35, "cost_scaled": 35, "cheapest_scaled": false, "cheapest_fixed": true},
		"sizes/unpriced": {"replicas_peak": 5, "replica_hours": 8.5, "cost_fixed": nil, "cost_scaled": nil, "cheapest_scaled": false},
		"rent/api":       {"replicas_peak": nil, "replica_hours": nil, "utilization": nil, "cost_fixed": 122, "cost_scaled": 122, "token_cell": nil, "token_cheaper_hours": nil},
		"rent/premium":   {"cost_scaled": 244},
		// Tokens are cheaper below 4,500, from 6,000 to 9,000, and from 12,000 to 13,500.
		"rent/gpu":  {"cost_scaled": 9 * 13, "token_cell": "rent/api", "token_cheaper_below": 4500, "token_cheaper_up_to": 13_500, "token_cheaper_hours": 3},
		"rent/dear": {"token_cell": "rent/api", "token_cheaper_below": nil, "token_cheaper_up_to": nil, "token_cheaper_hours": 6},
	}
	if len(table.Rows) != len(want) {
		t.Errorf("%d rows, want %d", len(table.Rows), len(want))
	}
	for _, values := range table.Rows {
		cell := values[slices.Index(table.Columns, "cell")].(string)
		for column, value := range want[cell] {
			if got := values[slices.Index(table.Columns, column)]; !sameFigure(got, value) {
				t.Errorf("%s: %s = %v, want %v", cell, column, got, value)
			}
		}
	}
}

func testFleetWords(t *testing.T, q row.Query) {
	run, err := result.ReadRun(t.Context(), q)
	if err != nil {
		t.Fatal(err)
	}
	if !run.Cell("noise/rival").OpenEnded || run.Cell("noise/wide").OpenEnded {
		t.Error("only the cell that missed no load is open-ended")
	}
	bursty, daily := hourly("sizes", 5000, 1000), hourly("sizes", 5000, 5000)
	bursty.Step, bursty.Hours[0].Burst, bursty.Hours[1].Burst, daily.Step = time.Minute, 7500, 2000, 2*time.Hour
	for _, c := range []struct {
		spec.Demand
		headroom float64
		want     []string
	}{
		{hourly("sizes", 0, 6000, 6001, 30_000), 0.2, []string{
			"For the 4 hours of this demand, small is cheapest of the 2 eligible cells with a price if you scale each hour, at 27.0 EUR (up to 5 copies), and large if you keep a fixed fleet, at 40.0 EUR (1 copy).",
			"The run chose large by its cost per request at capacity. For this demand, in whole copies, it costs 48 % more scaled.",
			"20 % headroom, which takes the place of the run's 50 % utilization", "42,001 requests, at most 30,000 an hour"}},
		{hourly("sizes", 10, 20), 0.2, []string{"small is cheapest of the 2 eligible cells with a price: 6.00 EUR for 1 copy, fixed or scaled.",
			"Fixed or scaled, large costs 233 % more: the gap exceeds the range of the capacities.", `if "requests" holds rates`}},
		{bursty, 0.2, []string{"bursts exceed the headroom in 2 hours, with a step up to 100 % above its hour's mean; in 1 of them a burst is more than that hour's copies of small hold"}},
		{daily, 0.2, []string{"a step of 2 hours hides the peaks"}},
		{hourly("rent", 4000, 5000, 7000, 12_000, 13_000, 20_000), 0.2, []string{
			"gpu is cheapest if you scale each hour, at 117 EUR (up to 4 copies), and api if you keep a fixed fleet, at 122 EUR (by the token).",
			"cheaper than gpu below 4,500 requests an hour, and again just after each copy is added, up to 13,500. That is so in 3 of the file's 6 hours.",
			"api, premium: the busiest hour has more requests than it was shown to hold"}},
		{hourly("rent", 4000), 1, []string{"api is cheapest: 8.00 EUR by the token.", "is cheaper than gpu at any load"}},
		{hourly("unpriced", 7000, 100), 0.2, []string{"No cell has a price, so none is ranked.", "2 copies at its peak, and 3 copy-hours in its 2 hours"}},
		{hourly("doubt", 5000), 0.2, []string{"sure is cheapest: 3.00", "Cheaper, but not shown to hold the SLO: shaky."}},
		{hourly("none", 7000), 0.2, []string{"No cell is eligible"}},
		{hourly("noise", 1e6), 0.2, []string{"the gap is within the range of the capacities", "wide: the load to run at is further below", "--headroom 0.38 covers it"}},
	} {
		fleet := view.Fleet{Run: run, Demands: []spec.Demand{c.Demand}, Headroom: c.headroom}
		if fleet.Rows, err = result.ReadFleet(t.Context(), q, fleet.Demands, c.headroom); err != nil {
			t.Fatal(err)
		}
		var said []string
		for _, b := range view.OfFleet(fleet).Brief().Sections[0].Blocks {
			said = slices.Concat(said, []string{b.Lead}, b.Items)
		}
		for _, want := range c.want {
			if page := strings.Join(said, "\n"); !strings.Contains(page, want) {
				t.Errorf("want %q in:\n%s", want, page)
			}
		}
	}
}

// Demands are drawn at and beside the multiples of a copy's load, where floating point would add a copy.
func testFleetAgainstFractions(t *testing.T, q row.Query) {
	const capacity, perHour, requestsPerMoney = 7200, 9, 500
	rapid.Check(t, func(t *rapid.T) {
		percent := rapid.Int64Range(0, 100).Draw(t, "headroom")
		var rates []float64
		var peak, sum, cheaper int64
		for range rapid.IntRange(1, 30).Draw(t, "hours") {
			requests := rapid.Int64Range(0, 40).Draw(t, "copies")*capacity*100/(100+percent) + rapid.SampledFrom([]int64{0, 0, 1, 2000}).Draw(t, "beyond")
			need := big.NewRat(requests*(100+percent), 100*capacity)
			copies := new(big.Int).Quo(need.Num(), need.Denom()).Int64()
			if !need.IsInt() || copies == 0 {
				copies++
			}
			rates, peak, sum = append(rates, float64(requests)), max(peak, copies), sum+copies
			if requests < copies*perHour*requestsPerMoney {
				cheaper++
			}
		}
		rows, err := result.ReadFleet(t.Context(), q, []spec.Demand{hourly("rent", rates...)}, float64(percent)/100)
		if err != nil {
			t.Fatal(err)
		}
		r := rows[slices.IndexFunc(rows, func(r result.Fleet) bool { return r.Cell == "rent/gpu" })]
		got := []float64{float64(*r.Peak), *r.CopyHours, *r.FixedCost, *r.ScaledCost, *r.CheaperHours}
		if want := []float64{float64(peak), float64(sum), float64(perHour * peak * int64(len(rates))), float64(perHour * sum), float64(cheaper)}; !slices.Equal(got, want) {
			t.Fatalf("got %v, want %v", got, want)
		}
	})
}

package result

import (
	"context"
	_ "embed" // the query is a file
	"fmt"
	"strconv"
	"strings"

	"assay/internal/row"
	"assay/internal/spec"
)

// Fleet is the copies of an eligible cell that a demand takes, and their bill.
type Fleet struct {
	Cell     string `col:"cell"`
	Workload string `col:"workload"`
	ByToken  bool   `col:"by_token"`
	// Contends is false for a cell that has no price, or that is in doubt beside a confirmed one.
	Contends bool `col:"contends"`
	// These three are nil for a cell that is rented by the token.
	Peak        *int64   `col:"replicas_peak"`
	CopyHours   *float64 `col:"replica_hours"`
	Utilization *float64 `col:"utilization"`
	// HeadroomNeeded keeps each copy at or below the load to run it at.
	HeadroomNeeded *float64 `col:"headroom_needed"`
	// HoursOverrun have a burst that is more than their copies hold.
	HoursOverrun int64 `col:"hours_overrun"`
	Bills
	BreakEven
}

// Bill is the cost of a demand, with its range over that of the capacity.
type Bill struct {
	Cost, Low, High *float64
	// Overlaps means that the ranges do not separate it from the cheapest.
	Cheapest, Overlaps bool
}

// Bills are the columns behind Fleet.Fixed and Fleet.Scaled.
type Bills struct {
	FixedCost      *float64 `col:"cost_fixed"`
	FixedLow       *float64 `col:"cost_fixed_low"`
	FixedHigh      *float64 `col:"cost_fixed_high"`
	CheapestFixed  bool     `col:"cheapest_fixed"`
	OverlapsFixed  bool     `col:"overlaps_fixed"`
	ScaledCost     *float64 `col:"cost_scaled"`
	ScaledLow      *float64 `col:"cost_scaled_low"`
	ScaledHigh     *float64 `col:"cost_scaled_high"`
	CheapestScaled bool     `col:"cheapest_scaled"`
	OverlapsScaled bool     `col:"overlaps_scaled"`
}

// Fixed is the bill for keeping the peak's copies all the time.
func (f Fleet) Fixed() Bill {
	return Bill{f.FixedCost, f.FixedLow, f.FixedHigh, f.CheapestFixed, f.OverlapsFixed}
}

// Scaled is the bill for each hour's own copies.
func (f Fleet) Scaled() Bill {
	return Bill{f.ScaledCost, f.ScaledLow, f.ScaledHigh, f.CheapestScaled, f.OverlapsScaled}
}

// BreakEven holds a cell that is paid by the hour against the cheapest that is paid by the token, if there is one.
type BreakEven struct {
	TokenCell string `col:"token_cell"`
	// Tokens are cheaper in every hour with fewer requests than Below, and in none with more than UpTo.
	// Both are nil if they are never dearer.
	Below        *float64 `col:"token_cheaper_below"`
	UpTo         *float64 `col:"token_cheaper_up_to"`
	CheaperHours *float64 `col:"token_cheaper_hours"`
}

//go:embed fleet.sql
var fleetSteps string

// ReadFleet gives a row for each eligible cell of the demands' workloads, with the lowest scaled bill first.
func ReadFleet(ctx context.Context, q row.Query, demands []spec.Demand, headroom float64) ([]Fleet, error) {
	return read[Fleet](ctx, q, fleetSQL(demands, headroom, "*"))
}

// ReadFleetTable is ReadFleet for a program.
func ReadFleetTable(ctx context.Context, q row.Query, demands []spec.Demand, headroom float64) (*row.Table, error) {
	return q(ctx, fleetSQL(demands, headroom, `
		git_commit, run_id, cell, workload, replicas_peak, cost_fixed, replica_hours, cost_scaled, utilization, currency,
		cost_fixed_low, cost_fixed_high, cost_scaled_low, cost_scaled_high, cheapest_fixed, cheapest_scaled, confirmed, simulated,
		token_cell, token_cheaper_below, token_cheaper_up_to, token_cheaper_hours`))
}

func fleetSQL(demands []spec.Demand, headroom float64, columns string) string {
	var selects []string
	for _, d := range demands {
		var shares, rates, bursts []float64
		for _, h := range d.Hours {
			shares, rates, bursts = append(shares, h.Share), append(rates, h.Rate), append(bursts, h.Burst)
		}
		selects = append(selects, fmt.Sprintf("select %s as workload, %s as share, %s as rate, %s as burst",
			sqlText(d.Workload), sqlNumbers(shares...), sqlNumbers(rates...), sqlNumbers(bursts...)))
	}
	return fmt.Sprintf(`with demand as materialized (%s), asked as (select %s as headroom_asked),
		%s select %s from fleet order by workload, cheapest_scaled desc, cost_scaled nulls last, replica_hours nulls last, position`,
		strings.Join(selects, " union all "), sqlNumbers(headroom), fleetSteps, columns)
}

// sqlNumbers gives a row for each number. They go as one text, which keeps every digit and is quick to parse.
func sqlNumbers(numbers ...float64) string {
	texts := make([]string, len(numbers))
	for i, x := range numbers {
		texts[i] = strconv.FormatFloat(x, 'g', -1, 64)
	}
	return "unnest(string_split('" + strings.Join(texts, " ") + "', ' ')::double[])"
}

package artifacts

// The price at which the winner changes is found by asking the run's SQL who wins at other prices. One query asks about many:
// each price gets a copy of its workload's cells, as a workload of its own.

import (
	"context"
	_ "embed"
	"fmt"
	"math"
	"slices"
	"strings"

	"assay/artifacts/internal/duck"
)

const (
	// These stand for no cost, and for any. No real price lies within a factor of ten of either.
	leastPrice, mostPrice = 1e-12, 1e12
	// pricePrecision is the share of itself to which a break-even price is found.
	pricePrecision = 1e-6
	// gridPrices are tried at once where no guess was right.
	gridPrices = 31
)

//go:embed sql/whatif/guesses.sql
var guessesSQL string

// priceSearch moves one hardware's price one way, in one workload's contest.
type priceSearch struct {
	workload, hardware, chosen, direction string
	// present is nil for hardware with no price.
	present any
	// The same cell is chosen at `same`. At `differs`, once that is known, `other` is.
	same, differs float64
	other         string
	// next are the prices to try, from the nearest to `same`.
	next []float64
}

func (w *WhatIf) makeBreakEven(ctx context.Context, db *duck.DB) error {
	searches, err := w.priceSearches(ctx, db)
	if err != nil {
		return err
	}
	for open := slices.Clone(searches); len(open) > 0; open = slices.DeleteFunc(open, func(s *priceSearch) bool { return s.next == nil }) {
		if err := w.tryPrices(ctx, db, open); err != nil {
			return err
		}
	}
	err = db.Exec(ctx, `create table break_even (workload varchar, hardware varchar, price_per_hour double,
		direction varchar, break_even_per_hour double, cell varchar)`)
	for _, s := range searches {
		price := math.Sqrt(s.same * s.differs)
		if price < 10*leastPrice {
			price = 0
		}
		// Hardware that wins at any price, as soon as it has one, has no such point.
		if err == nil && s.other != "" && price < mostPrice/10 {
			err = db.Exec(ctx, "insert into break_even values (?, ?, ?, ?, ?, ?)", s.workload, s.hardware, s.present, s.direction, price, s.other)
		}
	}
	w.note("break_even")
	return err
}

// priceSearches begin on either side of each guess, and at the furthest price.
func (w *WhatIf) priceSearches(ctx context.Context, db *duck.DB) (searches []*priceSearch, err error) {
	if err := w.derive(ctx, db, "decision", "prices", "cells", "experiment"); err != nil {
		return nil, err
	}
	table := &Table{}
	if table.Columns, table.Rows, err = db.Query(ctx, guessesSQL); err != nil {
		return nil, err
	}
	for _, r := range table.Records() {
		from := mostPrice
		if r["per_hour"] != nil {
			from = max(leastPrice, r.Number("per_hour"))
		}
		prices := []float64{leastPrice, mostPrice}
		for _, guess := range r["guesses"].([]any) {
			prices = append(prices, guess.(float64)*(1-pricePrecision/4), guess.(float64)*(1+pricePrecision/4))
		}
		slices.Sort(prices)
		for _, direction := range []string{"above", "below"} {
			s := &priceSearch{workload: r.Text("workload"), hardware: r.Text("hardware"), chosen: r.Text("chosen"), direction: direction, present: r["per_hour"], same: from}
			s.next = slices.DeleteFunc(slices.Clone(prices), func(price float64) bool { return price == from || price > from != (direction == "above") })
			if len(s.next) > 0 {
				searches = append(searches, s)
			}
			slices.Reverse(prices)
		}
	}
	return searches, nil
}

// tryPrices takes each search one round further.
func (w *WhatIf) tryPrices(ctx context.Context, db *duck.DB, searches []*priceSearch) error {
	var probes []string
	for _, s := range searches {
		for _, price := range s.next {
			probes = append(probes, fmt.Sprintf("(%d, %s, %s, %.17e)", len(probes), duck.Literal(s.workload), duck.Literal(s.hardware), price))
		}
	}
	winners, err := w.winnersAt(ctx, db, probes)
	if err != nil {
		return err
	}
	for _, s := range searches {
		own := winners[:len(s.next)]
		winners = winners[len(own):]
		s.narrow(own)
	}
	return nil
}

// narrow takes the winner at each of the next prices.
func (s *priceSearch) narrow(winners []string) {
	for i, price := range s.next {
		if winners[i] != s.chosen {
			s.differs, s.other = price, winners[i]
			break
		}
		s.same = price
	}
	if s.next = nil; s.other != "" && math.Abs(s.differs/s.same-1) > pricePrecision {
		for i := range gridPrices {
			s.next = append(s.next, s.same*math.Pow(s.differs/s.same, float64(i+1)/(gridPrices+1)))
		}
	}
}

// winnersAt runs the steps from `prices` to `decision` over copies of what they read. A probe is a row of values:
// its number, a workload, a hardware and a price.
func (w *WhatIf) winnersAt(ctx context.Context, db *duck.DB, probes []string) ([]string, error) {
	affected := w.steps.Affected(map[string][]string{"prices": {"*"}})
	steps, inputs := w.steps.For(func(name string) bool { return !affected[name] && name != "prices" }, "decision")
	if err := w.derive(ctx, db, inputs...); err != nil {
		return nil, err
	}
	parts := []string{
		"probes(probe, workload, hardware, per_hour) as (values " + strings.Join(probes, ", ") + ")",
		"probed as (select probe, cell, if(d.hardware = p.hardware, p.per_hour, d.per_hour) as per_hour from probes p join declared_cells d using (workload))",
	}
	for _, table := range slices.DeleteFunc(inputs, duck.IsMacro) {
		columns, _, err := db.Query(ctx, "from "+table+" limit 0")
		if err != nil {
			return nil, err
		}
		parts = append(parts, copiesOf(table, columns)...)
	}
	for _, step := range steps {
		parts = append(parts, step.AsCommon())
	}
	_, rows, err := db.Query(ctx, "with "+strings.Join(parts, ",\n")+
		"\nselect split_part(cell, ' ', 1)::bigint, cell[strpos(cell, ' ') + 1:] from decision where chosen")
	winners := make([]string, len(probes))
	for _, r := range rows {
		winners[r[0].(int64)] = r[1].(string)
	}
	return winners, err
}

// copiesOf hides a table behind one that has its rows once for each probe, with the probe's number before every name.
// A table of neither cells nor workloads serves as it is.
func copiesOf(table string, columns []string) []string {
	var replaced []string
	for _, column := range []string{"cell", "measured_as", "workload"} {
		if slices.Contains(columns, column) {
			replaced = append(replaced, fmt.Sprintf("probe || ' ' || t.%s as %[1]s", column))
		}
	}
	if table == "declared_cells" {
		replaced = append(replaced, "p.per_hour as per_hour")
	}
	if replaced == nil {
		return nil
	}
	joined := "probes p on p.workload = t.workload"
	if slices.Contains(columns, "cell") {
		joined = "probed p on p.cell = t.cell"
	}
	return []string{fmt.Sprintf("%s as not materialized (select t.* replace (%s) from %[1]s t join %[3]s)", table, strings.Join(replaced, ", "), joined)}
}

package artifacts

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"assay/internal/lib/words"
	"assay/internal/row"
	"assay/internal/spec"
)

// Terms are what a WhatIf changes. What they leave out stays as the run has it.
type Terms struct {
	// PerHour has prices by the hour, in the run's currency, by the name of the hardware.
	// One replaces an hourly, an owned or a missing price, and is refused for one by the token.
	PerHour map[string]float64
	// Limits has limits by metric: "e2e", "ttft", "tpot" and "stall". Each replaces or joins those of every workload
	// that can have it: embeddings have only e2e, and the offline scenario has none.
	Limits map[string]time.Duration
	// Utilization is above 0 and at most 1, or 0 for the run's own.
	Utilization float64
}

var (
	limitMetrics = []string{"e2e", "ttft", "tpot", "stall"}
	priceColumns = []string{"currency", "price_basis", "per_hour", "purchase", "lifetime_years", "power_kw", "per_kwh", "pue", "overhead_per_year"}
	limitColumns = []string{"slo", "e2e_limit_ns", "ttft_limit_ns", "tpot_limit_ns", "stall_limit_ns"}
)

// apply edits declared rows as the same edit of the experiment would, and names the columns of each table that have changed.
func (t Terms) apply(cells []row.Cell, e *row.Experiment) (ofCells, ofExperiment []string, err error) {
	if err := cmp.Or(t.checkPrices(cells), t.checkLimits(cells), t.checkUtilization()); err != nil {
		return nil, nil, err
	}
	currency := ""
	for _, c := range cells {
		currency = cmp.Or(currency, c.Currency)
	}
	var repriced, relimited bool
	for i := range cells {
		repriced = t.reprice(&cells[i], cmp.Or(currency, "USD")) || repriced
		relimited = t.limit(&cells[i]) || relimited
	}
	if repriced {
		ofCells = append(ofCells, priceColumns...)
	}
	if relimited {
		ofCells = append(ofCells, limitColumns...)
	}
	if t.Utilization != 0 && t.Utilization != e.Utilization {
		e.Utilization, ofExperiment = t.Utilization, []string{"utilization"}
	}
	return ofCells, ofExperiment, nil
}

func (t Terms) reprice(c *row.Cell, currency string) (changed bool) {
	price, given := t.PerHour[c.Hardware]
	if !given || c.PerHour != nil && *c.PerHour == price {
		return false
	}
	c.PerHour, c.Currency, c.PriceBasis = &price, currency, ""
	c.Purchase, c.LifetimeYears, c.PowerKW, c.PerKWh, c.PUE, c.OverheadPerYear = nil, nil, nil, nil, nil, nil
	return true
}

// limit keeps the SLO's text unless a limit changes, since a trial that ended early counts only under the text that it bears.
func (t Terms) limit(c *row.Cell) (changed bool) {
	columns := map[string]*int64{"e2e": &c.E2ELimitNS, "ttft": &c.TTFTLimitNS, "tpot": &c.TPOTLimitNS, "stall": &c.StallLimitNS}
	// The text alone has the limits of an offline cell, and the columns alone those of one whose text is not of our making.
	slo, _ := spec.ParseSLO(c.SLO)
	slo.Percentile, slo.MaxFailureRate = c.Percentile, &c.MaxFailureRate
	for metric, field := range map[string]**spec.Duration{"e2e": &slo.E2E, "ttft": &slo.TTFT, "tpot": &slo.TPOT, "stall": &slo.Stall} {
		if ns := *columns[metric]; ns > 0 {
			*field = &spec.Duration{Duration: time.Duration(ns)}
		}
		limit, given := t.Limits[metric]
		if !given || !canLimit(c, metric) || *field != nil && (*field).Duration == limit {
			continue
		}
		*field, changed = &spec.Duration{Duration: limit}, true
		if c.Scenario != "offline" {
			*columns[metric] = int64(limit)
		}
	}
	if changed {
		c.SLO = slo.String()
	}
	return changed
}

func canLimit(c *row.Cell, metric string) bool { return metric == "e2e" || c.API != "embeddings" }

func (t Terms) checkPrices(cells []row.Cell) error {
	var names []string
	byToken := map[string]bool{}
	for _, c := range cells {
		if !slices.Contains(names, c.Hardware) {
			names = append(names, c.Hardware)
		}
		byToken[c.Hardware] = byToken[c.Hardware] || c.PerMillionInput != nil || c.PerMillionOutput != nil
	}
	for _, name := range slices.Sorted(maps.Keys(t.PerHour)) {
		switch price := t.PerHour[name]; {
		case !slices.Contains(names, name):
			return fmt.Errorf("the run has no hardware %q; it has %s", name, strings.Join(words.AtMost(names, 20), ", "))
		case !(price > 0) || math.IsInf(price, 0):
			return fmt.Errorf("the price of %s is %g; give what an hour of it costs, above 0", name, price)
		case byToken[name]:
			return fmt.Errorf("hardware %s is priced by the token, and a price by the hour cannot stand for that; edit the experiment's price, and use `assay derive`", name)
		}
	}
	return nil
}

func (t Terms) checkLimits(cells []row.Cell) error {
	for _, metric := range slices.Sorted(maps.Keys(t.Limits)) {
		switch limit := t.Limits[metric]; {
		case !slices.Contains(limitMetrics, metric):
			return fmt.Errorf("an SLO has no limit %q; it may have %s", metric, strings.Join(limitMetrics, ", "))
		case limit <= 0:
			return fmt.Errorf("the limit on %s is %s; give a time above 0, such as 200ms", metric, limit)
		case !slices.ContainsFunc(cells, func(c row.Cell) bool { return canLimit(&c, metric) }):
			return fmt.Errorf("embeddings have no output, and so no %s; limit e2e", metric)
		}
	}
	return nil
}

func (t Terms) checkUtilization() error {
	switch u := t.Utilization; {
	case u > 1 && u <= 100:
		return fmt.Errorf("the utilization is a share, so %g is more than all; for %g %% write %.6g", u, u, u/100)
	case !(u >= 0 && u <= 1):
		return fmt.Errorf("the utilization is %g; give a share above 0 and at most 1, such as 0.8", u)
	}
	return nil
}

// checkRecorded refuses a limit on what an imported file lacks, which would read as a miss.
func (t Terms) checkRecorded(ctx context.Context, run *Run) error {
	for _, metric := range slices.Sorted(maps.Keys(t.Limits)) {
		lacking, err := run.Query(ctx, "select cell from points where valid_requests > 0 group by cell having count("+metric+"_mean_ms) = 0 order by cell")
		if err != nil {
			return err
		}
		if len(lacking.Rows) > 0 {
			return fmt.Errorf("the imported file of %s does not record %s; leave that limit out", lacking.Rows[0][0], metric)
		}
	}
	return nil
}

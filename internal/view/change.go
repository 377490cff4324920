package view

import (
	"cmp"
	"math"
	"slices"

	"assay/internal/lib/words"
	"assay/internal/result"
)

// change is how much more one cell costs than another: -0.25 is a quarter less. Its share is nil if that is unknown.
type change struct {
	share, low, high *float64
	// older means that the run is older than the range.
	older bool
}

// hasDemand reports whether cells have a monthly bill. Savings are then those of the bill, which pays for whole replicas.
func (w *workload) hasDemand() bool {
	return slices.ContainsFunc(w.field.Cells, func(c *result.Cell) bool { return c.MonthlySpend != nil })
}

func changeHead(hasDemand bool) string {
	return pick(hasDemand, "Monthly bill", "Cost") + " against the baseline"
}

// againstBaseline is unknown for no cell, and for the baseline itself.
func (w *workload) againstBaseline(c *result.Cell) change {
	switch baseline := w.baseline(); {
	case c == nil || c.Baseline:
		return change{}
	case !w.hasDemand():
		return change{share: c.CostChange, low: c.CostChangeLow, high: c.CostChangeHigh}
	case !c.MonthlyChange.Recorded && baseline != nil:
		return change{share: against(c, baseline).share, older: true}
	}
	return change{share: c.MonthlyChange.Value, low: c.MonthlyChangeLow.Value, high: c.MonthlyChangeHigh.Value}
}

// against has no range.
func against(c, other *result.Cell) change {
	cost, others := c.PerRequest, other.PerRequest
	if c.MonthlySpend != nil {
		cost, others = c.MonthlySpend, other.MonthlySpend
	}
	if cost == nil || others == nil || *others == 0 {
		return change{}
	}
	return change{share: new(*cost / *others - 1)}
}

// isNone allows for the rounding in a product of replicas and prices.
func isNone(share float64) bool { return math.Abs(share) < 1e-9 }

// sayChange keeps "100 % less" for what costs nothing.
func sayChange(share float64) string {
	return cmp.Or(when(isNone(share), "the same"), when(share > -1 && share <= -0.995, "over 99 % less"), words.MoreOrLess(share))
}

func (c change) String() string { return sayChange(*c.share) }

// than leads up to the cell that the change is against.
func (c change) than() string { return c.String() + pick(isNone(*c.share), " as ", " than ") }

// falls is false for a change that is unknown.
func (c change) falls() bool { return c.share != nil && *c.share < 0 && !isNone(*c.share) }

// mayNotFall reports whether a saving's range reaches no saving.
func (c change) mayNotFall() bool {
	return c.falls() && c.high != nil && (*c.high > 0 || isNone(*c.high))
}

func (c change) isExact() bool { return same(c.low, c.high) }

// ends words the range, from its worst case to its best. An exact change has none.
func (c change) ends() string {
	if c.low == nil || c.high == nil || c.isExact() {
		return ""
	}
	return sayChange(*c.high) + " to " + sayChange(*c.low)
}

func (c change) note() string {
	return cmp.Or(when(c.older, "range: "+notRecorded), when(c.isExact(), "the noise does not move it"), rangeNote(c.ends()))
}

func (c change) field(head string) field {
	f := number(head, Change, c.share)
	return pick(c.isExact(), f, f.between(c.low, c.high))
}

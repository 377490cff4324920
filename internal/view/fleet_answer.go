package view

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"assay/internal/lib/words"
	"assay/internal/result"
)

func (w fleet) answer() Block {
	if w.rows == nil {
		return Block{Lead: w.sayNone()}
	}
	simulated := slices.ContainsFunc(w.rows, func(r *result.Fleet) bool { return w.run.Cell(r.Cell).Simulated })
	unfinished := slices.ContainsFunc(w.Cells, isUnfinishedCell)
	lead := when(simulated, simulatedPrefix) + when(unfinished, "The run is not finished, so this is of the cells that are. ") + w.sayCheapest()
	items := slices.Concat(w.sayGaps(), []string{w.sayUnconfirmed(), when(!unfinished, w.sayChosen()), w.sayInDoubt(), w.sayUnsized()}, each(w.heldAgainstTokens(), w.sayBreakEven))
	return Block{Lead: lead, Items: said(items...)}
}

func (w fleet) sayNone() string {
	return "No cell is eligible, so there is no fleet to size. " + answerOf(w.workload).sentence
}

func (w fleet) sayCheapest() string {
	s, f, span := w.cheapest(scaled), w.cheapest(fixed), words.Length(w.demand.Span)
	// Only the cells that have a bill were held against each other.
	priced := len(where(w.rows, func(r *result.Fleet) bool { return r.ScaledCost != nil }))
	withAPrice := when(priced < len(w.rows), " with a price")
	among := when(priced < len(w.field.Cells)+len(w.field.LeftOut.Cells), " of the "+words.Plural(priced, "eligible cell")+withAPrice)
	switch {
	case s == nil:
		return fmt.Sprintf("No cell has a price, so none is ranked. Of %s this demand takes %s at its peak, and %s copy-hours in its %s.",
			w.names[w.rows[0].Cell], sayPeak(w.rows[0]), sayHours(w.rows[0].CopyHours), span)
	case s != f:
		return fmt.Sprintf("For the %s of this demand, %s is cheapest%s if you scale each hour, at %s (%s), and %s if you keep a fixed fleet, at %s (%s).",
			span, w.names[s.Cell], among, w.money(s.ScaledCost), when(!s.ByToken && *s.Peak > 1, "up to ")+sayPeak(s), w.names[f.Cell], w.money(f.FixedCost), sayPeak(f))
	}
	is := "is cheapest" + among
	if priced == 1 {
		is = "is the only eligible cell" + ofThoseMeasured(w.field) + withAPrice
	}
	opening := fmt.Sprintf("For the %s of this demand, %s %s: %s", span, w.names[s.Cell], is, w.money(s.FixedCost))
	switch {
	case s.ByToken:
		return opening + " by the token."
	case *s.FixedCost == *s.ScaledCost:
		return opening + " for " + sayPeak(s) + ", fixed or scaled."
	}
	return opening + " for a fixed " + sayPeak(s) + ", or " + w.money(s.ScaledCost) + " if you scale each hour."
}

func sayPeak(r *result.Fleet) string {
	switch {
	case r.ByToken:
		return "by the token"
	case r.Peak == nil:
		return "an unknown number of copies"
	}
	return words.Count(*r.Peak) + pick(*r.Peak == 1, " copy", " copies")
}

// sayHours gives whole hours in full.
func sayHours(hours *float64) string {
	return pick(hours != nil && (*hours >= 100 || *hours == math.Trunc(*hours)), Count, Plain).say(hours)
}

// sayGaps says how far behind the next cell is, and whether the capacities' ranges allow for that gap.
func (w fleet) sayGaps() []string {
	scaledGap, scaledVerdict := w.sayGap(scaled)
	fixedGap, fixedVerdict := w.sayGap(fixed)
	switch {
	case scaledVerdict != fixedVerdict:
		return []string{"Scaled, " + scaledGap + scaledVerdict + ".", "Fixed, " + fixedGap + fixedVerdict + "."}
	case scaledGap != fixedGap:
		return []string{"Scaled, " + scaledGap + "; fixed, " + fixedGap + "." + around(" In both cases ", strings.TrimPrefix(scaledVerdict, ": "), ".")}
	}
	return []string{around("Fixed or scaled, ", scaledGap, scaledVerdict+".")}
}

func (w fleet) sayGap(bill billing) (gap, verdict string) {
	rivals := where(w.rows, func(r *result.Fleet) bool { return r.Contends && !bill(*r).Cheapest })
	if rivals == nil {
		return "", ""
	}
	best := bill(*w.cheapest(bill))
	next := slices.MinFunc(rivals, func(a, b *result.Fleet) int { return cmpCost(bill(*a), bill(*b)) })
	switch near := where(rivals, func(r *result.Fleet) bool { return bill(*r).Overlaps }); {
	case cmpCost(bill(*next), best) == 0:
	case near == nil:
		verdict = ": the gap exceeds the range of the capacities"
	case best.High == nil:
		verdict = ": the gap may be noise"
	case len(near) == 1 && near[0] == next:
		verdict = ": the gap is within the range of the capacities"
	default:
		verdict = ": the range of the capacities leaves room for " + w.list(near) + " to cost as little"
	}
	return w.names[next.Cell] + " " + w.sayExtra(bill(*next), best), verdict
}

func (w fleet) sayUnconfirmed() string {
	unconfirmed := where(w.leaders(), func(r *result.Fleet) bool { return !r.ByToken && !w.run.Cell(r.Cell).Confirmed })
	return around("The capacity of ", w.list(unconfirmed), " is not confirmed, so it may take more copies.")
}

// cmpCost takes bills that differ by a rounding error as equal.
func cmpCost(a, b result.Bill) int {
	if gap := *a.Cost - *b.Cost; math.Abs(gap) > 1e-9 {
		return pick(gap < 0, -1, 1)
	}
	return 0
}

func (w fleet) sayExtra(b, best result.Bill) string {
	switch {
	case cmpCost(b, best) == 0:
		return "costs the same"
	case *best.Cost == 0:
		return "costs " + w.money(b.Cost)
	}
	return "costs " + words.MoreOrLess(*b.Cost / *best.Cost - 1)
}

// sayChosen explains why the answer is not that of the run.
func (w fleet) sayChosen() string {
	chosen := find(w.rows, func(r *result.Fleet) bool { return w.run.Cell(r.Cell).Chosen })
	if chosen == nil || chosen.ScaledCost == nil || chosen.CheapestFixed && chosen.CheapestScaled {
		return ""
	}
	return fmt.Sprintf("The run chose %s by its cost per request at capacity. For this demand, in whole copies, it %s.", w.names[chosen.Cell], joined(" and ",
		when(!chosen.CheapestScaled, w.sayExtra(chosen.Scaled(), w.cheapest(scaled).Scaled())+" scaled"),
		when(!chosen.CheapestFixed, w.sayExtra(chosen.Fixed(), w.cheapest(fixed).Fixed())+" fixed")))
}

func (w fleet) sayInDoubt() string {
	return around("Cheaper, but not shown to hold the SLO: ", w.list(where(w.rows, func(r *result.Fleet) bool {
		return !r.Contends && r.ScaledCost != nil && (cmpCost(r.Scaled(), w.cheapest(scaled).Scaled()) < 0 || cmpCost(r.Fixed(), w.cheapest(fixed).Fixed()) < 0)
	})), ".")
}

// sayUnsized speaks of the cells that have no row, and might have been cheapest.
func (w fleet) sayUnsized() string {
	return around("Set aside by the race, and so not sized: ", contestOf(w.workload).list(func(c *result.Cell) bool { return isDropped(c) || isReopened(c) }),
		". A race goes by the cost per request, and a cell with cheaper copies can still win on a small demand.")
}

// heldAgainstTokens is the cheapest cell that is paid by the hour, if another is paid by the token.
func (w fleet) heldAgainstTokens() []*result.Fleet {
	hourly := where(w.rows, func(r *result.Fleet) bool { return r.TokenCell != "" && r.Contends })
	return hourly[:min(1, len(hourly))]
}

func (w fleet) sayBreakEven(r *result.Fleet) string {
	rental, cell := fmt.Sprintf("Renting by the token (%s, %s for this demand)", w.names[r.TokenCell], w.money(w.rowOf(r.TokenCell).ScaledCost)), w.names[r.Cell]
	switch {
	case r.Below == nil:
		return rental + " is cheaper than " + cell + " at any load, even with every copy as full as the headroom allows."
	case *r.Below == 0:
		return rental + " is never cheaper than " + cell + ", which costs nothing."
	}
	return fmt.Sprintf("%s is cheaper than %s below %s requests an hour%s. That is so in %s of the file's %s hours.", rental, cell, Plain.say(r.Below),
		when(*r.UpTo > *r.Below, ", and again just after each copy is added, up to "+Plain.say(r.UpTo)), sayHours(r.CheaperHours), sayHours(new(w.demand.Span.Hours())))
}

package view

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"assay/internal/lib/words"
	"assay/internal/result"
)

// Summary is the decision on one workload, in words.
type Summary struct {
	Workload string
	// Sentence says what to deploy and why.
	Sentence string
	// Details are what the sentence leaves out: the baseline, the peak's winner, close rivals.
	Details []string
}

// Summarize puts a workload's decision into words.
func Summarize(w *result.Workload) Summary { return summarize(newWorkload(w, nil)) }

func summarize(w *workload) Summary {
	d := decisionRows{cheapestFirst(w.field.Cells), w.names}
	s := Summary{Workload: w.Name}
	switch chosen := w.chosen(); {
	case d.any(func(c *result.Cell) bool { return c.Status == "unfinished" }):
		s.Sentence = "No decision yet: the run is not finished."
		s.Details = d.soFar()
	case chosen != nil:
		s.Sentence, s.Details = d.deploy(chosen, w.field)+notMeasured(w.field), d.details(chosen)
	default:
		s.Sentence = d.whyNone(w.terms) + notMeasured(w.field)
	}
	s.Sentence = when(d.any(func(c *result.Cell) bool { return c.Simulated }), simulatedPrefix) + s.Sentence
	return s
}

const simulatedPrefix = "Simulated: "

// decisionRows are one workload's cells, cheapest first.
type decisionRows struct {
	cells []*result.Cell
	names shortNames
}

func (d decisionRows) any(fits func(*result.Cell) bool) bool {
	return slices.ContainsFunc(d.cells, fits)
}

// list names the first few cells that fit.
func (d decisionRows) list(fits func(*result.Cell) bool) string {
	const most = 6
	names := each(where(d.cells, fits), func(c *result.Cell) string { return d.names[c.Name] })
	if len(names) > most {
		names = append(names[:most], fmt.Sprintf("and %d more", len(names)-most))
	}
	return strings.Join(names, ", ")
}

func isDropped(c *result.Cell) bool { return c.Dropped.Value }

func isReopened(c *result.Cell) bool { return c.Reopened.Value }

// onlyOneEligible does not hold it against a cell that a race stopped measuring it.
func onlyOneEligible(cells []*result.Cell) bool {
	return len(where(cells, func(c *result.Cell) bool { return c.Eligible || isDropped(c) || isReopened(c) })) == 1
}

func isEligible(c *result.Cell) bool { return c.Eligible }

// soFar says how a race stands that was cut short.
func (d decisionRows) soFar() []string {
	leader := find(d.cells, func(c *result.Cell) bool { return c.DropsAbove.Value != nil })
	if leader == nil {
		return nil
	}
	return []string{
		fmt.Sprintf("The best so far is %s, at %s%s.", d.names[leader.Name], perThousand(leader.PerRequest, leader.Currency), when(!leader.Confirmed, ", not confirmed")),
		"Not finished: " + d.list(func(c *result.Cell) bool { return c.Status == "unfinished" }) + ".",
	}
}

func (d decisionRows) whyNone(t terms) string {
	task := pick(t.Scenario == "offline", "do the work", "hold "+t.SLO)
	unquantified := func(c *result.Cell) bool { return c.Unquantified }
	switch {
	case d.any(isEligible):
		return fmt.Sprintf("No cell is ranked: %s can %s, but no price is given.", d.list(isEligible), task)
	case !d.any(func(c *result.Cell) bool { return c.Status == "ok" }):
		return "No decision: no cell could be measured."
	case t.NoSLO:
		return "No decision: cost is taken at the SLO, and none was given."
	case !d.any(func(c *result.Cell) bool { return c.Swept }):
		return "No decision: cost is taken at a cell's capacity, and the sweep was not run."
	case d.any(func(c *result.Cell) bool { return c.CapacityLoad != nil }):
		return fmt.Sprintf("Deploy none of these: each cell that can %s misses another requirement.", task)
	case d.any(unquantified):
		return fmt.Sprintf("No decision: %s can %s, but the load or the throughput is unknown.", d.list(unquantified), task)
	}
	return fmt.Sprintf("Deploy none of these: no cell was shown to %s.", task)
}

func (d decisionRows) deploy(chosen *result.Cell, w *result.Workload) string {
	why := "the cheapest eligible cell"
	switch {
	case onlyOneEligible(d.cells):
		why = "the only eligible cell"
	case d.any(inDoubtBelow(chosen)):
		why = "the cheapest confirmed cell"
	case len(where(d.cells, func(c *result.Cell) bool { return c.Tied })) > 1:
		why = "tied for cheapest and the one with most headroom"
	}
	is := pick(chosen.Quoted.Value, "was ", "is ")
	does := "holds " + chosen.SLO
	if chosen.Scenario == "offline" {
		does = "does the work"
		if h := headlineOf(chosen); h.Value != nil {
			does = "delivers " + Plain.say(h.Value) + " " + terms{chosen.Terms}.tokens() + "tokens/s"
		}
	}
	return fmt.Sprintf("Deploy %s at %s: it %s for %s, and %s.", d.names[chosen.Name],
		words.LoadOf(chosen.Sessions, orNaN(chosen.CapacityLoad), chosen.Scenario), does,
		perThousand(cmp.Or(chosen.AtLoad.Value, chosen.PerRequest), chosen.Currency)+perPlay(chosen, chosen.PerSessionAtLoad), is+amongMeasured(why, w))
}

// inDoubtBelow picks out the cells that look cheaper than the chosen one, and lost because no load of theirs was confirmed.
func inDoubtBelow(chosen *result.Cell) func(*result.Cell) bool {
	return func(c *result.Cell) bool {
		return c.Eligible && chosen.Confirmed && !c.Confirmed && !c.Skipped && !c.Tied && orNaN(c.PerRequest) < orNaN(chosen.PerRequest)
	}
}

func (d decisionRows) details(chosen *result.Cell) []string {
	return where([]string{
		atCapacity(chosen),
		when(chosen.Quoted.Value, "It was chosen at "+RequestCost.say(chosen.AtChoice.Value)+", and then measured again: its figures are from launches that did not choose it."),
		d.againstBaseline(chosen),
		sayCache(chosen),
		d.peakWinner(chosen),
		around("The data does not separate it from ", d.list(func(c *result.Cell) bool { return c.OverlapsChosen }), ": their cost ranges overlap."),
		around("Cheaper, but not shown to hold the SLO: ", d.list(inDoubtBelow(chosen)), ". More `stages.noise.repeats` may settle it."),
		when(!chosen.Confirmed, "Its capacity is not confirmed, so the gaps may be noise."),
		around("Beaten when measured, so not confirmed, but now in question: ",
			d.list(func(c *result.Cell) bool { return c.Skipped && !c.Beaten && c.Eligible }), ". `assay run --resume` confirms them."),
		around("Set aside by the race, but now in question: ", d.list(isReopened), ". `assay run --resume` measures them."),
		around("Not measured, and so not in the contest: ", d.list(func(c *result.Cell) bool { return c.Status == "error" }), "."),
	}, func(detail string) bool { return detail != "" })
}

// atCapacity gives the cost that cells are ranked by, where that is not the cost at the load to run at.
func atCapacity(c *result.Cell) string {
	if !c.LeavesRoom() {
		return ""
	}
	return fmt.Sprintf("That load leaves room for noise. Cells are ranked at their estimated capacity: here %s, at %s.",
		words.LoadOf(c.Sessions, *shownLoad(c.CostedLoad()), c.Scenario), perThousand(c.PerRequest, c.Currency)+perPlay(c, c.PerSession))
}

func (d decisionRows) againstBaseline(chosen *result.Cell) string {
	switch baseline := find(d.cells, func(c *result.Cell) bool { return c.Baseline }); {
	case baseline == nil:
		return ""
	case chosen.Baseline:
		return "It is the baseline, so there is nothing to change."
	case chosen.CostChange == nil:
		return fmt.Sprintf("The baseline, %s, has no cost to compare (%s).", d.names[baseline.Name], baseline.Reason)
	default:
		return fmt.Sprintf("That is %s than the baseline, %s%s.", words.MoreOrLess(*chosen.CostChange), d.names[baseline.Name],
			around(" (from ", changeRange(chosen), ")"))
	}
}

// changeRange words how a cost differs from the baseline's, from its worst case to its best. An exact gap has no range.
func changeRange(c *result.Cell) string {
	if c.CostChangeLow == nil || c.CostChangeHigh == nil || *c.CostChangeLow == *c.CostChangeHigh {
		return ""
	}
	return words.MoreOrLess(*c.CostChangeHigh) + " to " + words.MoreOrLess(*c.CostChangeLow)
}

func (d decisionRows) peakWinner(chosen *result.Cell) string {
	peak := find(d.cells, func(c *result.Cell) bool { return c.HighestPeak })
	if peak == nil || chosen.HighestPeak {
		return ""
	}
	but, cost := "costs more at the SLO", orNaN(chosen.PerRequest)
	switch {
	case !peak.Eligible:
		but = "is not eligible (" + peak.Reason + ")"
	case peak.PerRequest == nil:
		but = "has no price"
	case inDoubtBelow(chosen)(peak):
		but = "its capacity is not confirmed"
	case peak.Tied:
		but = "costs the same within the margin, with less headroom"
	case peak.Beaten && peak.PerRequestLow != nil && cost > 0:
		but = "even at its best costs " + words.MoreOrLess(*peak.PerRequestLow/cost-1) + " at the SLO"
	case cost > 0:
		but = "costs " + words.MoreOrLess(*peak.PerRequest/cost-1) + " at the SLO"
	}
	return fmt.Sprintf("The peak-throughput winner is another cell: %s reaches %s %stokens/s, but %s.",
		d.names[peak.Name], Plain.say(peak.Peak()), terms{peak.Terms}.tokens(), but)
}

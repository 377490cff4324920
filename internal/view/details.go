package view

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"assay/internal/lib/words"
	"assay/internal/result"
)

func said(sentences ...string) []string {
	return where(sentences, func(sentence string) bool { return sentence != "" })
}

// soFar says how a race stands that was cut short.
func (d contest) soFar() []string {
	leader := find(d.cells, func(c *result.Cell) bool { return c.DropsAbove.Value != nil })
	if leader == nil {
		return nil
	}
	return []string{
		fmt.Sprintf("The best so far is %s, at %s%s.", d.names[leader.Name], perThousand(leader.PerRequest, leader.Currency), when(!leader.Confirmed, ", not confirmed")),
		"Not finished: " + d.list(isUnfinishedCell) + ".",
	}
}

// pressing is what could make a reader deploy another cell.
func (d contest) pressing(chosen *result.Cell) []string {
	return said(
		d.lowerBill(chosen),
		around("Cheaper, but not shown to hold the SLO: ", d.list(inDoubtBelow(chosen)), ". More `stages.noise.repeats` may settle it."),
		around("Eligible, but with no price to rank by: ", d.list(isUnranked), "."))
}

// lowerBill names the cell that whole replicas favour at this demand, if that is not the one that is cheapest per request.
func (d contest) lowerBill(chosen *result.Cell) string {
	lower := where(d.cells, func(c *result.Cell) bool { return c.Eligible && c.MonthlySpend != nil && against(c, chosen).falls() })
	if lower == nil {
		return ""
	}
	lowest := slices.MinFunc(lower, func(a, b *result.Cell) int { return cmp.Compare(*a.MonthlySpend, *b.MonthlySpend) })
	return fmt.Sprintf("At this demand %s has a lower bill%s: %s, which is %s. Cells are ranked by the cost of a request.",
		d.names[lowest.Name], when(!lowest.Confirmed, ", not confirmed"), d.price(lowest), against(lowest, chosen))
}

func (d contest) background(chosen *result.Cell) []string {
	return said(
		d.atCapacity(chosen),
		d.perRequest(chosen),
		when(chosen.Quoted.Value, "It was chosen at "+RequestCost.say(chosen.AtChoice.Value)+", and then measured again: its figures are from launches that did not choose it."),
		d.costlessBaseline(),
		sayCache(chosen),
		d.peakWinner(chosen))
}

// absentees are the cells that the contest lacks. A page leaves this to its caveats.
func (d contest) absentees() []string {
	return said(
		around("Beaten when measured, so not confirmed, but now in question: ",
			d.list(func(c *result.Cell) bool { return c.Skipped && !c.Beaten && c.Eligible }), ". `assay run --resume` confirms them."),
		around("Set aside by the race, but now in question: ", d.list(isReopened), ". `assay run --resume` measures them."),
		around("Not measured, and so not in the contest: ", d.list(func(c *result.Cell) bool { return c.Status == "error" }), "."),
		notMeasured(d.field))
}

// atCapacity gives the cost that cells are ranked by, where that is not the cost at the load to run at.
func (d contest) atCapacity(c *result.Cell) string {
	if !c.LeavesRoom() {
		return ""
	}
	return fmt.Sprintf("That load leaves room for noise. Its estimated capacity, by which cells are ranked, is %s, at %s.",
		d.loadOf(shownLoad(c.CostedLoad())), perThousand(c.PerRequest, c.Currency)+perPlay(c, c.PerSession))
}

// perRequest gives the cost that a sentence about the monthly bill leaves out.
func (d contest) perRequest(c *result.Cell) string {
	return when(c.MonthlySpend != nil, "The bill is for "+Plain.say(c.DemandPerHour)+" requests an hour. Fully used, it costs "+sayCost(c.Cost)+".")
}

func (d contest) costlessBaseline() string {
	if baseline := d.baseline(); baseline != nil && !hasCost(baseline) {
		return fmt.Sprintf("The baseline, %s, has no cost to compare (%s).", d.names[baseline.Name], baseline.Reason)
	}
	return ""
}

func (d contest) peakWinner(chosen *result.Cell) string {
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
		but = "even at its best costs " + words.MoreOrLess(*peak.PerRequestLow/cost-1) + " per request at the SLO"
	case cost > 0:
		but = "costs " + words.MoreOrLess(*peak.PerRequest/cost-1) + " per request at the SLO"
	}
	m := d.terms.bindingLimit(peak)
	return fmt.Sprintf("The peak-throughput winner is another cell: %s reaches %s %stokens/s%s, but %s.", d.names[peak.Name],
		Plain.say(peak.Peak()), d.terms.tokens(), around(" at "+d.terms.atSLO(m)+" ", Milliseconds.say(peak.AtPeakMS(m).Value), ""), but)
}

var plainWord = regexp.MustCompile(`^\w[\w.-]*$`)

// hardwareOf is for a command that a reader may paste, so it gives no name that a shell would act on.
func hardwareOf(c *result.Cell) string {
	if axes := strings.Split(c.Name, "/"); len(axes) == 5 && plainWord.MatchString(axes[3]) {
		return axes[3]
	}
	return "HARDWARE"
}

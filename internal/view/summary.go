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
	// Sentence says what to deploy, what that saves, and how sure it is.
	Sentence string
	// Details are what the sentence leaves out: the peak's winner, a lower bill, cells that were not measured.
	Details []string
}

// Summarize puts a workload's decision into words, for a reader who is shown no caveats.
func Summarize(r *result.Workload) Summary {
	w := newWorkload(r, nil)
	a := answerOf(w)
	return Summary{r.Name, a.sentence, slices.Concat(a.pressing, a.background, contestOf(w).absentees())}
}

// answer is one sentence, what a reader must have beside it, and what can wait.
type answer struct {
	sentence             string
	pressing, background []string
}

func answerOf(w *workload) answer {
	var a answer
	switch d, chosen := contestOf(w), w.chosen(); {
	case d.any(isUnfinishedCell):
		a = answer{sentence: "No decision yet: the run is not finished.", pressing: d.soFar()}
	case chosen != nil && d.isLone():
		a = answer{sentence: d.holding(chosen) + ", for " + d.price(chosen) + d.confirmation(chosen) + ".", background: d.background(chosen)}
	case chosen != nil:
		a = answer{d.deploy(chosen), d.pressing(chosen), d.background(chosen)}
	case d.any(isEligible):
		a = d.unpriced()
	default:
		a.sentence = d.whyNone()
	}
	a.sentence = when(slices.ContainsFunc(w.field.Cells, func(c *result.Cell) bool { return c.Simulated }), simulatedPrefix) + a.sentence
	return a
}

const simulatedPrefix = "Simulated: "

// contest is all of one workload's cells, cheapest first.
type contest struct {
	*workload
	cells []*result.Cell
}

func contestOf(w *workload) contest { return contest{w, cheapestFirst(w.field.Cells)} }

func (d contest) isLone() bool { return len(d.cells) == 1 }

func (d contest) any(fits func(*result.Cell) bool) bool { return slices.ContainsFunc(d.cells, fits) }

// list names the first few cells that fit.
func (d contest) list(fits func(*result.Cell) bool) string {
	return d.names.list(each(where(d.cells, fits), cellName), 4)
}

func cellName(c *result.Cell) string { return c.Name }

func isDropped(c *result.Cell) bool { return c.Dropped.Value }

func isReopened(c *result.Cell) bool { return c.Reopened.Value }

func isEligible(c *result.Cell) bool { return c.Eligible }

func isIneligible(c *result.Cell) bool { return !c.Eligible && !isDropped(c) }

func isUnranked(c *result.Cell) bool { return c.Eligible && !hasCost(c) }

func isUnfinishedCell(c *result.Cell) bool { return c.Status == "unfinished" }

func overlaps(c *result.Cell) bool { return c.OverlapsChosen }

// rivalOf does not hold it against a cell that a race stopped measuring it.
func rivalOf(chosen *result.Cell) func(*result.Cell) bool {
	return func(c *result.Cell) bool {
		return c != chosen && (c.Eligible && hasCost(c) || isDropped(c) || isReopened(c))
	}
}

func tiedWith(chosen *result.Cell) func(*result.Cell) bool {
	return func(c *result.Cell) bool { return c != chosen && c.Tied }
}

// inDoubtBelow picks out the cells that look cheaper than the chosen one, and lost because no load of theirs was confirmed.
func inDoubtBelow(chosen *result.Cell) func(*result.Cell) bool {
	return func(c *result.Cell) bool {
		return c.Eligible && chosen.Confirmed && !c.Confirmed && !c.Skipped && !c.Tied && orNaN(c.PerRequest) < orNaN(chosen.PerRequest)
	}
}

// unsettledBy picks out the rivals that have neither a range nor a bound to keep them apart from the chosen cell.
func unsettledBy(chosen *result.Cell) func(*result.Cell) bool {
	return func(c *result.Cell) bool {
		dearer := c.Beaten || orNaN(c.PerRequestLow) > orNaN(chosen.PerRequestHigh)
		return c != chosen && (isReopened(c) || c.Eligible && hasCost(c) && !c.Confirmed && !dearer)
	}
}

// mayOvertake picks out the rivals whose range ends where the sweep did, and so says nothing of how cheap they can be.
func mayOvertake(chosen *result.Cell) func(*result.Cell) bool {
	return func(c *result.Cell) bool {
		return c.Eligible && c.PricePerHour != nil && c.OpenEnded && !c.Beaten && c.Measurement != chosen.Measurement
	}
}

// runnerUp is the cheapest eligible cell but the chosen one, if there is any.
func (d contest) runnerUp() *result.Cell {
	return find(d.cells, func(c *result.Cell) bool { return c.Eligible && hasCost(c) && !c.Chosen })
}

// deploy is the sentence of a contest that has a winner.
func (d contest) deploy(chosen *result.Cell) string {
	return fmt.Sprintf("Deploy %s at %s: it %s for %s%s, %s.", d.names[chosen.Name], d.loadOf(chosen.CapacityLoad),
		d.does(chosen), d.price(chosen), around(", ", d.saving(chosen), ""), d.sureness(chosen))
}

func (d contest) loadOf(load *float64) string {
	if load == nil {
		return "an unknown load"
	}
	return words.LoadOf(d.terms.Sessions, *load, d.terms.Scenario)
}

func (d contest) does(c *result.Cell) string {
	switch h := headlineOf(c); {
	case c.Scenario == "offline" && h.Value != nil:
		return "delivers " + Plain.say(h.Value) + " " + d.terms.tokens() + "tokens/s"
	case c.Scenario == "offline" || c.SLO == "no latency limit":
		return "does the work"
	}
	return "holds " + c.SLO
}

func (d contest) task() string {
	return pick(d.terms.Scenario == "offline" || d.terms.SLO == "no latency limit", "do the work", "hold "+d.terms.SLO)
}

// price is the monthly bill if there is a demand. If not it is the cost at the load to run at, and then any other that cells are ranked by.
func (d contest) price(c *result.Cell) string {
	if c.MonthlySpend != nil {
		bill := Plain.say(c.MonthlySpend) + " " + c.Currency + " a month"
		if c.Replicas != nil {
			bill += " on " + sayCopies(c)
		}
		return bill
	}
	atLoad := cmp.Or(c.AtLoad.Value, c.PerRequest)
	return perThousand(atLoad, c.Currency) + perPlay(c, c.PerSessionAtLoad) +
		when(RequestCost.say(atLoad) != RequestCost.say(c.PerRequest), ", or "+RequestCost.say(c.PerRequest)+" at its estimated capacity")
}

// saving is against the baseline or, if that has no cost, against the runner-up.
func (d contest) saving(chosen *result.Cell) string {
	if chosen.Baseline {
		return "is already the baseline"
	}
	if change := d.againstBaseline(chosen); change.share != nil {
		return when(!change.falls(), "which saves nothing: ") + change.than() + "the baseline, " + d.names[d.baseline().Name] + around(" (", change.ends(), ")")
	}
	if next := d.runnerUp(); next != nil && against(chosen, next).falls() {
		return against(chosen, next).than() + d.names[next.Name]
	}
	return ""
}

// sureness ends the sentence with the weakest point of the claim that the chosen cell is the cheapest.
func (d contest) sureness(chosen *result.Cell) string {
	among := ofThoseMeasured(d.field)
	// A cell that is out of the contest may well be cheaper.
	field := when(d.any(isUnranked), " priced") + when(d.any(isIneligible), " eligible")
	cheapest := "and " + when(d.hasDemand(), "per request ") + pick(chosen.Quoted.Value, "was", "is") + " the cheapest" + around("", field, " cell") + among
	switch {
	case !d.any(rivalOf(chosen)):
		only := "and is the only eligible cell" + among + when(len(where(d.cells, isEligible)) > 1, " that has a price")
		return only + when(!chosen.Confirmed, ", but its capacity is not confirmed")
	case !chosen.Confirmed:
		return "but its capacity is not confirmed, so its lead may be noise"
	case d.any(inDoubtBelow(chosen)):
		return "but is only the cheapest confirmed cell" + among
	case d.any(overlaps):
		return "but the data does not separate it from " + d.list(overlaps)
	case d.any(tiedWith(chosen)):
		return "and ties for cheapest with " + d.list(tiedWith(chosen)) + ", with the most headroom"
	case d.any(unsettledBy(chosen)):
		return "but its lead over " + d.list(unsettledBy(chosen)) + " is not confirmed"
	case d.any(mayOvertake(chosen)):
		return "but " + d.list(mayOvertake(chosen)) + " held the highest load that was judged, and may be cheaper above it"
	case d.hasDemand() && d.againstBaseline(chosen).mayNotFall():
		return cheapest + ", beyond the noise, but the bill may not fall"
	}
	return cheapest + ", beyond the noise"
}

// holding opens the sentence where there is no contest, with what a cell was measured to take.
func (d contest) holding(c *result.Cell) string {
	return d.subject(c) + " " + d.does(c) + " at " + d.loadOf(c.CapacityLoad) + around(", with ", d.reached(c), "")
}

// subject names a cell, and its engine where neither the name nor "Simulated" does. The engine "openai" is any server.
func (d contest) subject(c *result.Cell) string {
	name := d.names[c.Name]
	return name + when(!slices.Contains([]string{"", "openai", "sim", "unknown", name}, c.Engine), " ("+c.Engine+")")
}

// reached words the figures of a cell's row. A rate that was offered is not said again as one that was served.
func (d contest) reached(c *result.Cell) string {
	r, m := c.Reached, d.terms.bindingLimit(c)
	if r.Verdict == "failed" {
		return words.Count(r.Requests-r.ValidRequests) + " of " + words.Plural(int(r.Requests), "request") + " failing"
	}
	return joined(" and ", when(d.terms.load().unit != ArrivalRate, around("", Plain.say(r.RequestsPerS), " requests/s")),
		around(d.terms.atSLO(m)+" ", Milliseconds.say(r.LatencyMS(m)), ""))
}

func (contest) confirmation(c *result.Cell) string {
	return pick(c.Confirmed, "; repeats confirm that load", "; that load is not confirmed by repeats")
}

// highestCapacity is the eligible cell that serves the most. There must be one.
func (d contest) highestCapacity() *result.Cell {
	return slices.MaxFunc(where(d.cells, isEligible), func(a, b *result.Cell) int { return cmp.Compare(orNaN(a.RequestsPerHour), orNaN(b.RequestsPerHour)) })
}

// unpriced has no cost to rank by, and so leads with what can be served.
func (d contest) unpriced() answer {
	eligible, best := where(d.cells, isEligible), d.highestCapacity()
	return answer{
		sentence: d.holding(best) + when(len(eligible) > 1, fmt.Sprintf(", the highest capacity of the %d eligible cells", len(eligible))) + d.confirmation(best) + ".",
		pressing: []string{"No price is given. For a cost, set the hardware's `price`, or ask `assay whatif --price " + hardwareOf(best) + "=N`, with N by the hour."},
	}
}

func (d contest) whyNone() string {
	unquantified := func(c *result.Cell) bool { return c.Unquantified }
	holder := find(d.cells, func(c *result.Cell) bool { return c.CapacityLoad != nil })
	switch {
	case !d.any(func(c *result.Cell) bool { return c.Status == "ok" }):
		return "No decision: no cell could be measured."
	case d.terms.NoSLO:
		return "No decision: cost is taken at the SLO, and none was given" + d.atBest("served most") + "."
	case !d.any(func(c *result.Cell) bool { return c.Swept }):
		return "No decision: cost is taken at a cell's capacity, and the sweep was not run."
	case holder != nil && d.isLone():
		return d.holding(holder) + ", but misses another requirement."
	case holder != nil:
		return fmt.Sprintf("Deploy none of these: each cell that can %s misses another requirement.", d.task())
	case d.any(unquantified):
		return fmt.Sprintf("No decision: %s can %s, but the load or the throughput is unknown.", d.list(unquantified), d.task())
	case !d.any(func(c *result.Cell) bool {
		return c.Status == "ok" && !strings.Contains(c.Reason, "too few requests to judge")
	}):
		return "No decision: no load had enough requests to judge it by " + d.terms.SLO + "."
	case d.isLone():
		return d.subject(d.cells[0]) + " was not shown to " + d.task() + d.atBest("came nearest") + "."
	}
	return "Deploy none of these: no cell was shown to " + d.task() + d.atBest("came nearest") + "."
}

// atBest follows a sentence with the cell that came nearest to the limits or, of equals, served the most.
func (d contest) atBest(did string) string {
	measured := where(d.cells, func(c *result.Cell) bool { return d.reached(c) != "" })
	if measured == nil {
		return ""
	}
	// Negated, so that an unknown strain is the least.
	nearness := func(c *result.Cell) float64 { return -d.terms.strain(c, d.terms.bindingLimit(c)) }
	best := slices.MaxFunc(measured, func(a, b *result.Cell) int {
		return cmp.Or(cmp.Compare(nearness(a), nearness(b)), cmp.Compare(orNaN(a.Reached.RequestsPerS), orNaN(b.Reached.RequestsPerS)))
	})
	return fmt.Sprintf("; %s %s at %s, with %s", pick(d.isLone(), "it", d.names[best.Name]), did, d.loadOf(best.Reached.Load), d.reached(best))
}

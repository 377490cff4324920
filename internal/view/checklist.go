package view

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"assay/internal/lib/words"
	"assay/internal/result"
)

// CheckItem is one thing that must travel with a result. An empty Answer means that the run lacks it.
type CheckItem struct{ Question, Answer string }

// Checklist answers, from a run's data, what a reader must know beside any result.
func Checklist(c result.Checklist, o Origin) []CheckItem {
	return []CheckItem{
		{"Scenario", phrases(each(c.Scenarios, func(s result.WorkloadScenario) string { return s.Workload + ": " + joined(", ", s.Scenario, s.SLO) }))},
		{"Quality target", phrases(each(c.Floors, sayFloor))},
		{"Closed or open", phrases(each(c.Divisions, sayGroup))},
		{"Can the hardware be rented", availability(c.Hardware)},
		{"Input and output shape", phrases(each(c.Lengths, sayLengths))},
		{"How power was measured", joined("; ", when(c.Power.Wall, "a meter on the whole system"), when(c.Power.Cards, "the cards' own counters"))},
		// An imported run holds another tool's results, and no experiment to run.
		{"How to reproduce it", when(!c.Imported, reproduction(o))},
		{"Percentiles", phrases(each(c.Judgements, func(j result.Judgement) string {
			return "nearest-rank p50, p90, p95 and p99 of valid requests" + around(", with the verdict at p", Setting.say(j.Percentile), "")
		}))},
		{"Warm or cold", joined("; ",
			when(c.WarmUps.Trials > 0, fmt.Sprintf("%d of %d trials had a warm-up, which is left out", c.WarmUps.Warmed, c.WarmUps.Trials)),
			around("cold ", strings.Join(c.ColdKinds, " and "), " reported apart"))},
		{"Load, request count and window", phrases(each(c.Stages, sayStage))},
		{"Outcomes", phrases(each(c.Outcomes, func(o result.OutcomeCount) string { return words.Count(o.Requests) + " " + o.Outcome }))},
		{"Price basis", phrases(each(c.Hardware, sayPrice))},
		{"Noise floor", phrases(each(c.Noise, func(n result.NoiseExtent) string {
			return fmt.Sprintf("%s: ±%s %% over %s repeats", pick(n.Throughput, "throughput", "e2e at the SLO's percentile"), sayExtent(n.Percent), sayExtent(n.Repeats))
		}))},
		{"Verified or merely declared", phrases(each(c.Facts, func(g result.Group) string { return when(g.Label == "declared", "only ") + sayGroup(g) }))},
	}
}

// phrases says each once, and no more of them than keep an answer readable for a large matrix.
func phrases(all []string) string {
	const most = 8
	all = where(slices.Compact(slices.Sorted(slices.Values(all))), func(phrase string) bool { return phrase != "" })
	if more := len(all) - most; more > 1 {
		all = append(all[:most], fmt.Sprintf("and %d more", more))
	}
	return strings.Join(all, "; ")
}

func sayGroup(g result.Group) string { return g.Label + ": " + g.Names }

// sixDigits is for a declared number, which may be the quotient of two others.
func sixDigits(x *float64) string {
	if x == nil {
		return ""
	}
	return roundNumber(*x)
}

func sayExtent(e result.Extent) string {
	return joined(" to ", slices.Compact([]string{sixDigits(e.Min), sixDigits(e.Max)})...)
}

func sayFloor(f result.QualityFloor) string {
	return f.Set + " (" + f.Scorer + "): at least " + joined(" and ", sixDigits(f.Absolute), around("", sixDigits(f.Relative), " of the baseline's score"))
}

func availability(hardware []result.Hardware) string {
	if !slices.ContainsFunc(hardware, func(h result.Hardware) bool { return h.Simulated || h.Availability != "" }) {
		return ""
	}
	return phrases(each(hardware, func(h result.Hardware) string {
		return h.Name + ": " + pick(h.Simulated, "simulated", cmp.Or(h.Availability, "not declared")+when(h.Interruptible, ", interruptible"))
	}))
}

func sayLengths(l result.Lengths) string {
	say := func(side string, median *float64, e result.Extent) string {
		return around("", Count.say(median), " "+side+" tokens ("+Count.between(e.Min, e.Max)+")")
	}
	return l.Workload + ": " + joined(" and ", say("input", l.MedianInput, l.Input), say("output", l.MedianOutput, l.Output)) + " at the median"
}

func sayStage(s result.StageExtent) string {
	return joined(", ", s.Stage+": "+words.Plural(s.Points, "point"), "load "+cmp.Or(sayExtent(s.Load), "unknown"),
		sayExtent(s.Requests)+" requests", around("", sayExtent(s.Seconds), " s"))
}

func sayPrice(h result.Hardware) string {
	price := cmp.Or(
		around("", sixDigits(h.PerHour), " "+h.Currency+" an hour"),
		around("owned, bought for ", Count.say(h.Purchase), " "+h.Currency),
		when(orNaN(h.PerMillionOutput) > 0, sixDigits(h.PerMillionOutput)+" "+h.Currency+" per million output tokens"),
		around("", sixDigits(h.PerMillionInput), " "+h.Currency+" per million input tokens"))
	return when(price != "", h.Name+": "+joined(", ", price, h.PriceBasis, when(h.Interruptible, "interruptible"), "start-up not included"))
}

func reproduction(o Origin) string {
	inputs := "its inputs are in no commit"
	if isCommit(o.Commit) {
		inputs = "commit " + o.Commit[:12] + " of " + cmp.Or(o.Remote, "a repository with no remote") + when(o.Dirty, ", with uncommitted inputs")
	}
	for _, tag := range o.Tags {
		inputs += ", with -t " + tag
	}
	return words.Printable(fmt.Sprintf("`assay run ARCHIVE` repeats the stored experiment; %s; seed %d; assay %s", inputs, o.Seed, o.Tool))
}

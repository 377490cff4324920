package view

import (
	"cmp"
	"math"
	"regexp"
	"slices"
	"strconv"

	"assay/internal/result"
)

// gravity is how much a caveat bears on the answer.
type gravity int

const (
	// told is what the sentence, the table or a banner already says.
	told gravity = iota + 1
	// minor bears on a figure that the answer does not rest on. A conclusion only counts it.
	minor
	// notable bears on the answer, and is unlikely to change it.
	notable
	// explains is notable, but grave on a cell with no capacity, of which it may be the cause.
	explains
	// grave undermines the answer if it concerns the run, the chosen cell, the baseline or a near rival.
	grave
	// decisive undermines it on any cell, since it hides how cheap that cell is.
	decisive
)

// gravities has every kind of caveat that this or an earlier version makes. The kinds that the SQL takes from facts come last in each list.
var gravities = byKind(map[gravity][]string{
	decisive: {
		"error", "left_out", "stopped", "highest_passes", "client_limited", "quality_undecided", "reopened", "overturned", "race_delay", "reference_failures",
		"unknown_load", "no_timestamps", "no_first_token",
	},
	grave: {
		"note", "quality_unchecked", "slo_changed", "clipped", "dropped", "workload_file", "quality_file", "made_up_text",
		"other_model", "under_cap", "bad_request", "token_count", "over_cap", "prompt_length", "output_length", "buffered",
		"client_delay", "shared_card", "rate_not_offered", "few_waves", "session_rate", "cache_above_best", "cache_price", "idle_replica",
		"unscored", "cut_off", "quality_failures", "no_tool_calls", "schema_ignored", "differs", "quality_within_noise", "quality_straddles",
		"time_unit", "format", "images", "no_card", "ramp_up", "never_sent", "client_queue", "load_not_held", "mixed_workload", "unknown_scenario",
	},
	explains: {"failed", "why_failed", "finish_reason", "collapse", "too_few"},
	notable: {
		"beaten", "unquoted", "one_launch", "reused", "restarted", "stage_left_out", "sampling_differs", "other_name", "uncalibrated",
		"throttled", "lopsided", "cache_below_best", "cache_unreported", "unstreamed", "proxy", "few_queries", "interruptible", "open",
		"quality_length", "quality_load", "quality_redacted", "no_parallel_calls", "batch_affects_output",
		"not_compared", "no_logprobs", "few_logprobs", "fidelity_noise", "fidelity_failures", "few_prompts", "fidelity_notes",
		"refused", "bursts", "cuts_prompts", "tls_unverified", "shared_node", "cpu_limit", "common_card", "unlike_nodes", "router_drops", "cards",
		"other_scenario", "load_not_reached", "no_outcomes", "timestamp_as_start", "unread_columns", "first_chunk", "own_tokenizer",
	},
	minor: {
		"unproven", "shared", "kv_cache", "declared", "no_commit", "uncommitted", "per_card", "cold_failed",
		"mix_file", "composite_missing", "composite_dropped", "reweighted",
		"balance_unknown", "counter_fell", "unread_replica", "batch_understated", "power_gap", "no_power",
		"gauges_lag", "behind_router", "partitioned_card", "last_token", "not_recorded", "unexplained_failures",
	},
	told: {"retracted", "imported", "simulated", "unfinished", "unconfirmed", "overlap", "no_price", "nothing_passes"},
})

func byKind(lists map[gravity][]string) map[string]gravity {
	all := map[string]gravity{}
	for g, kinds := range lists {
		for _, kind := range kinds {
			all[kind] = g
		}
	}
	return all
}

// gravityOf takes a kind that only a later version knows for grave, so that it is not hidden.
func gravityOf(c result.Caveat) gravity {
	switch c.Kind {
	case "clipped", "dropped", "token_count", "over_cap", "cut_off", "quality_failures":
		return pick(shareIn(c.Text) < slightShare, notable, grave)
	case "prompt_length", "output_length":
		return pick(math.Abs(percentIn(c.Text)-1) < slightShare, notable, grave)
	case "unconfirmed", "stage_left_out", "not_compared", "no_logprobs":
		// These qualify the decision only where a cell's standing hangs on them.
		if c.Qualifies == "decision" {
			return decisive
		}
	}
	return cmp.Or(gravities[c.Kind], grave)
}

// slightShare is the share of rows, requests or tokens below which a fault in them is only notable.
const slightShare = 0.05

// A stored caveat has its size only in its text. Where that has none, these give NaN, which is never slight.
var (
	countOfTotal = regexp.MustCompile(`(\d+) of (\d+)\)? (?:rows|requests|answers|were)`)
	percentage   = regexp.MustCompile(`([\d.e+]+) % of`)
)

func shareIn(text string) float64 {
	return figureIn(countOfTotal, text, 1) / figureIn(countOfTotal, text, 2)
}

func percentIn(text string) float64 { return figureIn(percentage, text, 1) / 100 }

func figureIn(pattern *regexp.Regexp, text string, group int) float64 {
	if match := pattern.FindStringSubmatch(text); match != nil {
		if figure, err := strconv.ParseFloat(match[group], 64); err == nil {
			return figure
		}
	}
	return math.NaN()
}

// gravestFirst keeps the SQL's order among equals. What a banner tells opens a list, as it does a page.
func gravestFirst(caveats []result.Caveat) []result.Caveat {
	var byGravity [decisive + 2][]result.Caveat
	for _, c := range caveats {
		g := pick(isBannered(c), decisive+1, gravityOf(c))
		byGravity[g] = append(byGravity[g], c)
	}
	slices.Reverse(byGravity[:])
	return slices.Concat(byGravity[:]...)
}

func isBannered(c result.Caveat) bool {
	return c.Cell == "" && (c.Kind == "simulated" || c.Kind == "imported" || c.Kind == "retracted")
}

// nearShare is how much dearer than the chosen cell a rival may be, and still be near.
const nearShare = 0.25

// undermining gives the test for the caveats that must stand beside the workload's sentence.
func (w *workload) undermining() func(result.Caveat) bool {
	d, chosen := contestOf(w), w.chosen()
	runnerUp, near, noCapacity := d.runnerUp(), map[string]bool{"": true}, map[string]bool{}
	for _, c := range d.cells {
		near[c.Name] = chosen == nil || c.Baseline || c == runnerUp && !c.Beaten || c.OverlapsChosen || unsettledBy(chosen)(c) ||
			orNaN(c.PerRequest) <= (1+nearShare)*orNaN(chosen.PerRequest)
		noCapacity[c.Name] = c.CapacityLoad == nil
	}
	return func(c result.Caveat) bool {
		g := gravityOf(c)
		return g == decisive || near[c.Cell] && (g == grave || g == explains && noCapacity[c.Cell])
	}
}

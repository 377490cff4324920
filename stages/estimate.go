package stages

import (
	"slices"
	"time"

	"assay/internal/rig"
	"assay/internal/traffic/load"
)

// Estimate is the least and the most time that the stages should hold the cell's hardware, rounds aside.
// It leaves out start-up, which cannot be known beforehand. It needs no Record.
func Estimate(b *rig.Bench, stages ...Stage) (least, most time.Duration) {
	for _, stage := range stages {
		l, m := stage.estimate(b)
		least, most = least+l, most+m
	}
	return least, most
}

// Launches is about how many times the stages start the cell's server.
func Launches(b *rig.Bench, stages []string) int {
	if b.Cell.Attached() {
		return 0
	}
	_, _, launches := EstimateRounds(b, stages)
	if slices.Contains(stages, "cold") {
		launches += b.Experiment.Stages.Cold.Starts
	}
	return 1 + launches
}

// slowestPassing guesses how long a request takes that only just meets the SLO.
func slowestPassing(b *rig.Bench) time.Duration {
	slo, timeout := b.Cell.Workload.SLO, b.Experiment.Trial.Timeout.Duration
	switch {
	case slo.E2E != nil:
		return min(slo.E2E.Duration, timeout)
	case slo.TPOT != nil && b.Workload != nil:
		var tokens time.Duration
		draw := b.Workload.Draws(0)
		for k := range 40 {
			tokens += time.Duration(draw(k).Output)
		}
		return min(slo.TPOT.Duration*tokens/40+time.Second, timeout)
	}
	return min(10*time.Second, timeout)
}

// trialTimes estimates between fewest and most trials of the workload at a load, which are like the given repeat.
func trialTimes(b *rig.Bench, at float64, repeat, fewest, most int) (time.Duration, time.Duration) {
	plan, slow := b.Plans().At(at, repeat), slowestPassing(b)
	if plan.Sessions && (plan.Requests == 0 || plan.Scenario == load.Server) {
		l, m := sessionTimes(plan, slow)
		return time.Duration(fewest) * l, time.Duration(most) * m
	}
	if plan.Turns > 1 {
		l, m := conversationTimes(plan, slow)
		return time.Duration(fewest) * l, time.Duration(most) * m
	}
	if plan.Requests > 0 {
		l, m := passTimes(b, plan.Requests, at, plan.Scenario)
		return time.Duration(fewest) * (plan.Warmup + l), time.Duration(most) * (plan.Warmup + slow + m)
	}
	least := plan.Warmup + plan.Length()
	// Warm-up and cool-down each wait for a request, and then the server drains.
	return time.Duration(fewest) * least, time.Duration(most) * (least + 2*slow + rig.DrainWithoutMetrics)
}

// sessionTimes estimates one trial that starts inside sessions. Their caches are filled in up to eight waves,
// and an open loop may repeat its warm-up while it finds how many are under way.
func sessionTimes(plan load.Plan, slow time.Duration) (least, most time.Duration) {
	warmups := time.Duration(1)
	if plan.Scenario == load.Server {
		warmups += load.MostCorrections
	}
	return plan.Warmup + plan.Length(), 8*slow + warmups*(plan.Warmup+slow) + plan.Length() + slow + rig.DrainWithoutMetrics
}

// conversationTimes estimates one trial of conversations whose turns take at most slow.
func conversationTimes(plan load.Plan, slow time.Duration) (least, most time.Duration) {
	pauses := time.Duration((plan.Turns - 1) * float64(plan.Think))
	whole := pauses + time.Duration(plan.Turns*float64(slow))
	long := time.Duration(plan.LongTurns) * (slow + plan.Think)
	if plan.Scenario == load.Server {
		return max(plan.Warmup, pauses) + plan.Length(), plan.Warmup + long + plan.Length() + slow + rig.DrainWithoutMetrics
	}
	window := plan.Duration
	if plan.Requests > 0 {
		waves := time.Duration(plan.Conversations() / max(1, min(int(plan.Load), plan.Requests)))
		if window = waves * whole; plan.Scenario != load.MultiStream {
			return plan.Warmup + max(waves*pauses, window/10), plan.Warmup + slow + window
		}
		least = plan.Warmup + window/10
	} else {
		least = max(plan.Warmup, pauses) + max(window, pauses)
	}
	// The warm-up waits for part of a conversation and a whole one, and the window for one more.
	return least, plan.Warmup + whole + 2*long + window + slow + rig.DrainWithoutMetrics
}

// passTimes estimates a pass over a fixed number of requests.
func passTimes(b *rig.Bench, requests int, at float64, scenario string) (least, most time.Duration) {
	slow := slowestPassing(b)
	if scenario == load.Server {
		span := time.Duration(float64(requests) / at * float64(time.Second))
		return span, span + slow
	}
	most = time.Duration(float64(requests+int(at)-1)/at) * slow
	return most / 10, most
}

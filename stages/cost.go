package stages

import "time"

// The cost stage measures only how long each cell holds its hardware. Prices meet throughput in SQL.

func (b *Bench) hold() {
	if b.heldSince.IsZero() {
		b.heldSince = time.Now()
	}
}

// takeHeld returns the time held since it was last called. Every trial and event carries
// its share, so that a crash loses the account of one trial at most.
func (b *Bench) takeHeld() int64 {
	if b.heldSince.IsZero() {
		return 0
	}
	since := b.heldSince
	b.heldSince = time.Now()
	return int64(b.heldSince.Sub(since))
}

// Estimate is the least and the most time that the stages should hold the cell's hardware.
// It leaves out start-up, which cannot be known beforehand. It needs no Ledger.
func (b *Bench) Estimate(stages ...Stage) (least, most time.Duration) {
	for _, stage := range stages {
		l, m := stage.estimate(b)
		least, most = least+l, most+m
	}
	return least, most
}

// slowestPassing guesses how long a request takes that only just meets the SLO.
func (b *Bench) slowestPassing() time.Duration {
	slo, timeout := b.Cell.Workload.SLO, b.Experiment.Trial.Timeout.Duration
	switch {
	case slo.E2E != nil:
		return min(slo.E2E.Duration, timeout)
	case slo.TPOT != nil && b.Workload != nil:
		var tokens time.Duration
		deck := b.Workload.Deck(0)
		for k := range 40 {
			tokens += time.Duration(deck(k).Output)
		}
		return min(slo.TPOT.Duration*tokens/40+time.Second, timeout)
	}
	return min(10*time.Second, timeout)
}

// trialTimes estimates between fewest and most trials of the workload at a load.
func (b *Bench) trialTimes(load float64, fewest, most int) (time.Duration, time.Duration) {
	plan, slow := b.plan(load, 0), b.slowestPassing()
	if plan.Requests > 0 {
		l, m := b.passTimes(plan.Requests, load, plan.Scenario)
		return time.Duration(fewest) * (plan.Warmup + l), time.Duration(most) * (plan.Warmup + slow + m)
	}
	least := plan.Warmup + plan.Length()
	// Warm-up and cool-down each wait for a request, and then the server drains.
	return time.Duration(fewest) * least, time.Duration(most) * (least + 2*slow + drainWithoutMetrics)
}

// passTimes estimates a pass over a fixed number of requests.
func (b *Bench) passTimes(requests int, load float64, scenario string) (least, most time.Duration) {
	slow := b.slowestPassing()
	if scenario == "server" {
		span := time.Duration(float64(requests) / load * float64(time.Second))
		return span, span + slow
	}
	most = time.Duration(float64(requests+int(load)-1)/load) * slow
	return most / 10, most
}

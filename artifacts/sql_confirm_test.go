package artifacts_test

import (
	"math"
	"testing"

	"assay/internal/row"
)

// searched passes at 8 with 3 requests/s, and misses at 9 with 4.
func (c *cannedCell) searched() *cannedCell {
	return c.repeats("sweep", 8, 30, 100).repeats("sweep", 9, 40, 2000)
}

func TestSQLConfirmationUnderMethod1(t *testing.T) {
	run := newCannedRun()
	run.Experiment.Method, run.Experiment.Search, run.Experiment.Repeats = 1, true, 3
	run.cell("steady").searched().repeats("confirm", 8, 30, 100, 100, 100)
	run.cell("rate").set(inServer).searched().repeats("confirm", 8, 30, 100, 100, 100)
	run.cell("stepped").searched().repeats("confirm", 8, 30, 500, 990, 700).repeats("confirm", 7, 25, 100, 100, 100)
	run.cell("room").set(inServer).searched().repeats("confirm", 8, 30, 100, 100, 100).repeats("confirm", 7, 25, 500, 990, 700)
	run.cell("never").searched().repeats("confirm", 8, 30, 500, 990, 700)
	run.cell("missing").searched().repeats("confirm", 8, 30, 100, 100)
	run.cell("varied").searched().repeats("confirm", 8, 20, 100).repeats("confirm", 8, 40, 100).repeats("confirm", 8, 60, 100)
	run.cell("unlucky").searched().repeats("confirm", 8, 100, 100, 100).trial("confirm", 8, replies(100, 100), failures(2, "rejected"))
	run.cell("unbounded").searched().repeats("confirm", 8, 200, 100, 100).trial("confirm", 8, replies(18, 100), failures(2, "rejected"))
	run.cell("relaxed").searched().repeats("confirm", 8, 30, 100, 100, 100).set(func(c *row.Cell) { c.SLO, c.E2ELimitNS = "looser", 3*second })
	parallel := run.cell("parallel").set(limitingTPOT).searched()
	for range 3 {
		parallel.trial("confirm", 8, replies(30, 100).whole())
	}
	tables := run.derive(t)

	tables.want("capacity", "steady", figures{"load": 8, "confirmed": true, "missed_load": 9, "requests_per_s_low": 3, "requests_per_s_high": 4})
	tables.want("costs", "steady", figures{"cost_per_request": 0.01 / 3, "cost_per_request_low": 0.01 / 4, "cost_per_request_high": 0.01 / 3})
	tables.want("noise where metric = 'e2e_p95_ms'", "steady", figures{"repeats": 3, "low": 100, "high": 100, "floor": 0})
	tables.want("capacity", "rate", figures{"requests_per_s_high": 9})
	// The pooled point passes at 8, but its upper bound does not.
	tables.want("points where stage = 'confirm' and load = 8", "stepped", figures{"verdict": "pass"})
	tables.want("confirmations", "stepped", figures{"load": 7, "held": true}, figures{"load": 8, "held": false})
	tables.want("capacity", "stepped", figures{"load": 7, "best_swept_load": 8, "requests_per_s": 2.5})
	// Under a rate that held, the pooled point need only pass.
	tables.want("capacity", "room", figures{"load": 7, "confirmed": true, "requests_per_s_high": 9})
	tables.want("decision", "never", figures{"feasible_load": nil, "reason": "no confirmed capacity"})
	tables.caveats("never", "unconfirmed")
	tables.want("confirmations", "missing", figures{"held": false})

	// With two degrees of freedom, t(0.975) = 0.95·√(2 / (1 − 0.95²)).
	spread := math.Exp(0.95 * math.Sqrt(2/(1-0.95*0.95)) * math.Hypot(math.Log(2.0/4), math.Log(6.0/4)) / math.Sqrt(2*3))
	tables.want("capacity", "varied", figures{"requests_per_s": 4, "requests_per_s_low": 4 / spread, "requests_per_s_high": 4 * spread})
	// The point has not failed, though one of its trials alone would have.
	tables.want("capacity", "unlucky", figures{"confirmed": true, "requests_per_s_low": 10})
	tables.want("confirmations", "unbounded", figures{"held": false})
	tables.want("capacity", "relaxed", figures{"load": 9, "confirmed": false})
	tables.caveats("relaxed", "slo_changed")
	// A TPOT of 0 has no logarithm, and is well inside its limit.
	tables.want("capacity", "parallel", figures{"load": 8, "confirmed": true})
}

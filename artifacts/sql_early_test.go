package artifacts_test

import "testing"

func TestSQLTrialsThatEndedEarly(t *testing.T) {
	run := newCannedRun()
	ended := func(name, verdict string, parts ...cannedRows) *cannedTrial {
		trial := run.cell(name).set(inServer).trial("sweep", 8, parts...)
		trial.EndedEarly = verdict
		return trial
	}
	ended("abandoned", "slow", replies(20, 100), failures(60, "overdue"), replies(10, 100).in("warmup"), failures(5, "cancelled").in("cooldown"))
	ended("all abandoned", "slow", failures(60, "overdue"))
	ended("failed", "failed", failures(10, "rejected"), failures(60, "overdue"))
	ended("waited for", "slow", replies(30, 100), replies(30, 2000).at(9900*milli))
	ended("missed another SLO", "slow", replies(20, 100), failures(60, "overdue")).SLO = "another"
	passed := run.cell("passed another SLO").trial("sweep", 8, replies(120, 100))
	passed.EndedEarly, passed.SLO = "pass", "another"
	run.cell("whole").set(inServer).trial("sweep", 8, replies(20, 100))

	d := run.derive(t)
	d.want("points", "abandoned", figures{
		"verdict": "slow", "ended_early": "slow", "requests": 80, "valid_requests": 20, "overdue_requests": 60, "late_requests": 60,
		"requests_per_s": 3, "backlog_growing": nil, "e2e_p50_ms": nil, "ttft_mean_ms": nil, "e2e_at_slo_ms": nil,
	})
	d.want("points", "all abandoned", figures{"verdict": "slow", "requests_per_s": 0})
	d.want("points", "failed", figures{"verdict": "failed", "requests_per_s": nil})
	d.want("points", "waited for", figures{"verdict": "slow", "overdue_requests": 0, "backlog_growing": nil, "e2e_at_slo_ms": 2000})
	d.want("points", "missed another SLO")
	d.want("points", "passed another SLO", figures{"verdict": "pass", "requests_per_s": 12})
	d.want("points", "whole", figures{"verdict": "pass", "ended_early": nil, "overdue_requests": 0, "backlog_growing": false})
}

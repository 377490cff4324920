package artifacts_test

import (
	"math"
	"testing"

	"assay/internal/row"
)

// ofPlay puts requests into a play. With ends, the last of them completes it.
func (rows cannedRows) ofPlay(session int64, ends bool) cannedRows {
	rows.with(func(r *row.Request) { r.Session = session })[len(rows)-1].EndsSession = ends
	return rows
}

func TestSQLSessionsAreWholePlays(t *testing.T) {
	run := newCannedRun()
	c := run.cell("agents")
	c.trial("warm", 2,
		// From 0 to 0.5 s; then a sub-agent from 2 to 2.9 s, with one request inside that and one that outlasts it by 0.3 s.
		replies(1, 500).in("warmup").ofPlay(1, false), replies(1, 900).at(2*second).cached(60).ofPlay(1, false),
		replies(1, 100).at(2100*milli).cached(70).ofPlay(1, false), failures(1, "cancelled").at(5*second).ofPlay(1, false),
		replies(1, 700).at(2500*milli).in("cooldown").ofPlay(1, true),
		// One play is too slow, one has a failure, and one began inside its session.
		replies(1, 100).ofPlay(2, false), replies(1, 1001).at(second).ofPlay(2, true),
		failures(1, "rejected").ofPlay(3, false), replies(1, 100).at(second).ofPlay(3, true),
		replies(2, 100).ofPlay(4, false), replies(1, 100).in("warmup"))
	c.trial("warm", 2, replies(1, 100).ofPlay(1, true)).Status = row.Interrupted

	run.derive(t).want("sessions", "agents",
		figures{
			"trial": 1, "stage": "warm", "load": 2, "session": 1, "requests": 4, "busy_s": 0.5 + 0.9 + 0.3, "whole_s": 3.2,
			"input_tokens": 400, "cached_tokens": 130, "output_tokens": 40, "met_slo": true,
		},
		figures{"session": 2, "busy_s": 1.101, "whole_s": 2.001, "cached_tokens": nil, "met_slo": false},
		figures{"session": 3, "requests": 2, "valid_requests": 1, "busy_s": 0.101, "input_tokens": 100, "met_slo": false})
}

func TestSQLSessionsCostWhatWasMeasured(t *testing.T) {
	run := newLadderedRun()
	run.Workloads = []row.Workload{
		{Workload: "open", RecordedSessions: true, RequestsPerSession: 20}, {Workload: "closed", RecordedSessions: true, RequestsPerSession: 20},
		{Workload: "talk", RequestsPerSession: 3}, {Workload: "lone"},
	}
	// Half a session a second comes to 10 requests. The windows hold 9, and 0.72 sessions a second only 10.8.
	run.cell("open/steady").set(inServer).repeats("sweep", 0.5, 90, 500).repeats("sweep", 1, 100, 2000).
		rung("confirm", 0.5, 90, 500).rung("confirm", 0.72, 108, 2000)
	run.cell("open/sparse").set(inServer).repeats("sweep", 0.5, 70, 500)
	run.cell("open/crowded").set(inServer).repeats("sweep", 0.5, 130, 500)
	run.cell("closed").repeats("sweep", 25, 40, 100).repeats("sweep", 30, 40, 2000)
	run.cell("talk").set(inServer).repeats("sweep", 8, 70, 400).rung("confirm", 8, 70, 400)
	run.cell("lone").repeats("sweep", 8, 20, 100)
	tables := run.derive(t)

	// The limit is half-way in logarithms, at 0.6. Throughput grows as the root of the load: by 1.2 where that does by 1.44.
	tables.want("capacity", "open/steady", figures{
		"load": 0.5, "estimated_load": 0.6, "requests_per_s": 9 * math.Sqrt(1.2), "requests_per_s_at_load": 9,
		"requests_per_s_low": 9, "requests_per_s_high": 10.8, "best_possible_per_s": 20 * (1 + 1/math.Sqrt(90)) * 1.1,
	})
	tables.want("decision", "open/steady", figures{"cost_per_session": 20 * 0.01 / 9 / math.Sqrt(1.2), "cost_per_session_at_load": 20 * 0.01 / 9})
	tables.caveats("open/steady", "-session_rate", "-rate_not_offered")
	tables.caveats("open/sparse", "session_rate", "-rate_not_offered")
	tables.caveats("open/crowded", "session_rate")
	tables.want("capacity", "closed", figures{"requests_per_s": 4, "best_possible_per_s": 4 * 1.2 * (1 + 1.0/5) * 1.1})
	tables.want("decision", "closed", figures{"cost_per_session": 20 * 0.01 / 4})
	// The load of conversations is requests a second.
	tables.want("decision", "talk", figures{"cost_per_request": 0.01 / 8, "cost_per_session": 3 * 0.01 / 8})
	tables.want("decision", "lone", figures{"cost_per_session": nil})
}

func TestSQLCachedShareIsHeldAgainstTheBest(t *testing.T) {
	run := newCannedRun()
	run.Workloads = []row.Workload{{Workload: "high", BestCachedShare: new(0.9)}, {Workload: "low", BestCachedShare: new(0.3)}, {Workload: "unknown"}}
	for name, tokens := range map[string]int64{"high/evicted": 73, "high/fits": 75, "high/near": 94, "high/above": 96, "low/near": 39, "low/above": 41, "unknown": 0} {
		c := run.cell(name)
		c.trial("sweep", 8, replies(20, 100).cached(tokens))
		c.trial("sweep", 16, replies(20, 2000).cached(0))
		c.trial("warm", 4, replies(20, 100).cached(0))
	}
	run.cell("high/unswept").trial("warm", 8, replies(20, 100).cached(10))
	run.cell("high/silent").repeats("sweep", 8, 20, 100)
	tables := run.derive(t)

	tables.want("decision", "high/evicted", figures{"cached_share": 0.73})
	tables.want("decision", "high/silent", figures{"cached_share": nil})
	for _, name := range []string{"high/evicted", "high/unswept"} {
		tables.caveats(name, "cache_below_best", "-cache_above_best")
	}
	for _, name := range []string{"high/above", "low/above"} {
		tables.caveats(name, "cache_above_best", "-cache_below_best")
	}
	for _, name := range []string{"high/fits", "high/near", "low/near", "high/silent", "unknown"} {
		tables.caveats(name, "-cache_above_best", "-cache_below_best")
	}
}

func TestSQLStreamsThatWaitForTheLongestSessionAreNamed(t *testing.T) {
	run := newCannedRun()
	run.Workloads = []row.Workload{{Workload: "agents", RecordedSessions: true, RequestsPerSession: 20}}
	// One stream plays two sessions, and the other one. The window ends at 10 s.
	for name, ends := range map[string][2]int64{"uneven": {5, 10}, "even": {9, 10}, "timed": {5, 9}} {
		run.cell("agents/"+name).trial("sweep", 2, replies(20, 100).ofPlay(1, true),
			replies(20, 100).at(ends[0]*second-100*milli).ofPlay(2, true), replies(20, 100).at(ends[1]*second-100*milli).ofPlay(3, true))
	}
	tables := run.derive(t)

	tables.caveats("agents/uneven", "few_waves")
	tables.caveats("agents/even", "-few_waves")
	tables.caveats("agents/timed", "-few_waves")
}

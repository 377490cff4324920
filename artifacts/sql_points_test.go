package artifacts_test

import (
	"testing"

	"assay/internal/row"
)

func inServer(c *row.Cell) { c.Scenario = "server" }

func limitingTPOT(c *row.Cell) { c.E2ELimitNS, c.TPOTLimitNS = 0, 50*milli }

func limitingTTFT(c *row.Cell) { c.E2ELimitNS, c.TTFTLimitNS = 0, 100*milli }

func limitingStall(c *row.Cell) { c.E2ELimitNS, c.StallLimitNS = 0, 100*milli }

// delayed notes what the client may have added, in ms, before the first token and in all.
func (rows cannedRows) delayed(ttft, all int64) cannedRows {
	return rows.with(func(r *row.Request) { r.ClientTTFTDelayNS, r.ClientDelayNS = ttft*milli, all*milli })
}

func TestSQLPoints(t *testing.T) {
	var ramp cannedRows
	for ms := 1.0; ms <= 100; ms++ {
		ramp = append(ramp, replies(1, ms)...)
	}
	outcomes, counted := replies(1, 100), figures{"requests": 11, "valid_requests": 1}
	for _, outcome := range []string{"timeout", "rejected", "context_overflow", "bad_request", "server_error", "truncated", "malformed", "short", "connection", "client"} {
		outcomes, counted[outcome+"_requests"] = append(outcomes, failures(1, outcome)...), 1
	}
	type rows = []cannedRows
	cases := map[string]struct {
		declare func(*row.Cell)
		rows    rows
		want    figures
	}{
		"ramp": {nil, rows{ramp}, figures{
			"verdict": "pass", "e2e_mean_ms": 50.5, "e2e_p50_ms": 50, "e2e_p90_ms": 90, "e2e_p95_ms": 95, "e2e_p99_ms": 99,
			"ttft_p95_ms": 9.5, "tpot_p95_ms": 9.5, "stall_p95_ms": 9.5, "headroom": 0.905, "waiting_share": 0.1,
			"requests_per_s": 10, "output_tokens_per_s": 100, "input_tokens_per_s": 1000, "goodput_per_s": 10, "proven": true,
		}},
		"outcomes":   {nil, rows{outcomes, failures(3, "cancelled")}, counted},
		"no request": {nil, nil, figures{"requests": 0, "verdict": "too_few", "e2e_p50_ms": nil, "proven": false}},
		"one":        {nil, rows{replies(1, 70)}, figures{"verdict": "too_few", "e2e_p50_ms": 70, "e2e_p99_ms": 70, "requests_per_s": 0.1}},
		"nineteen":   {nil, rows{replies(19, 70)}, figures{"verdict": "too_few"}},
		"at limit":   {nil, rows{replies(20, 1000)}, figures{"verdict": "pass", "headroom": 0}},
		"one late":   {nil, rows{replies(19, 70), replies(1, 2000)}, figures{"verdict": "pass", "late_requests": 1, "goodput_per_s": 1.9}},
		"two late":   {nil, rows{replies(18, 70), replies(2, 2000)}, figures{"verdict": "slow", "headroom": nil}},
		"89 of 89":   {nil, rows{replies(89, 70)}, figures{"proven": false}},
		"90 of 90":   {nil, rows{replies(90, 70)}, figures{"proven": true}},

		"700 of 738": {nil, rows{replies(38, 70), failures(700, "timeout")}, figures{
			"verdict": "failed", "requests": 738, "timeout_requests": 700, "requests_per_s": nil, "output_tokens_per_s": nil, "e2e_at_slo_ms": nil,
		}},
		"all failed":        {nil, rows{failures(2, "connection")}, figures{"verdict": "failed", "valid_requests": 0, "e2e_mean_ms": nil}},
		"one failure":       {nil, rows{replies(19, 70), failures(1, "timeout")}, figures{"verdict": "pass", "requests_per_s": 1.9}},
		"at failure rate":   {nil, rows{replies(198, 70), failures(2, "timeout")}, figures{"verdict": "pass"}},
		"past failure rate": {nil, rows{replies(197, 70), failures(2, "timeout")}, figures{"verdict": "failed"}},
		"a failure is slow": {nil, rows{replies(18, 70), replies(1, 2000), failures(1, "timeout")}, figures{"verdict": "slow", "e2e_at_slo_ms": 2000}},

		"our failures":   {nil, rows{replies(10, 70), failures(10, "client")}, figures{"verdict": "client_limited"}},
		"sent late":      {nil, rows{replies(20, 70).sentLate(2 * second)}, figures{"verdict": "client_limited", "e2e_p50_ms": 2070, "dispatch_lag_max_ms": 2000}},
		"late and slow":  {nil, rows{replies(20, 1500).sentLate(2 * second)}, figures{"verdict": "slow"}},
		"client backlog": {inServer, rows{replies(50, 70), replies(50, 70).at(8 * second).sentLate(5 * second)}, figures{"verdict": "client_limited"}},

		// In a reply of 1,500 ms the TTFT, the stall and each of the nine gaps are 150 ms.
		"read late":           {nil, rows{replies(20, 1500).delayed(0, 500)}, figures{"verdict": "client_limited", "e2e_p50_ms": 1500}},
		"read late and slow":  {nil, rows{replies(20, 1500).delayed(0, 499)}, figures{"verdict": "slow", "client_delayed_requests": 20}},
		"first token late":    {limitingTTFT, rows{replies(20, 1500).delayed(50, 50)}, figures{"verdict": "client_limited"}},
		"late after it":       {limitingTTFT, rows{replies(20, 1500).delayed(0, 500)}, figures{"verdict": "slow"}},
		"our stall":           {limitingStall, rows{replies(20, 1500).delayed(0, 50)}, figures{"verdict": "client_limited"}},
		"their stall":         {limitingStall, rows{replies(20, 1500).delayed(0, 49)}, figures{"verdict": "slow"}},
		"our pace":            {limitingTPOT, rows{replies(20, 1500).delayed(0, 900)}, figures{"verdict": "client_limited"}},
		"their pace":          {limitingTPOT, rows{replies(20, 1500).delayed(0, 899)}, figures{"verdict": "slow"}},
		"our timeouts":        {nil, rows{failures(20, "timeout").delayed(0, 1)}, figures{"verdict": "client_limited", "client_requests": 0}},
		"passes though late":  {nil, rows{replies(18, 500), replies(2, 500).delayed(6, 6)}, figures{"verdict": "pass", "client_delayed_requests": 2}},
		"late outside of p95": {nil, rows{replies(38, 500), replies(2, 500).delayed(6, 6)}, figures{"client_delayed_requests": 2}},
		"hardly late":         {nil, rows{replies(20, 70).delayed(5, 7)}, figures{"client_delayed_requests": 0}},

		"backlog":    {inServer, rows{replies(89, 70), replies(11, 900).at(9950 * milli)}, figures{"verdict": "slow", "backlog_growing": true, "requests_per_s": 8.9}},
		"no backlog": {inServer, rows{replies(90, 70), replies(10, 900).at(9950 * milli)}, figures{"verdict": "pass", "backlog_growing": false}},
		"backlog made up by warm-up": {inServer, rows{replies(89, 70), replies(11, 900).at(9950 * milli), replies(5, 70).in("warmup")},
			figures{"verdict": "pass", "requests": 100}},

		// A half, a quarter and none of these spans lie in the window.
		"credit": {nil, rows{replies(1, 2000).at(-second).in("warmup"), replies(1, 4000).at(9 * second), replies(1, 70).at(11 * second).in("cooldown")},
			figures{"requests": 1, "requests_per_s": 0.075, "output_tokens_per_s": 0.75}},
		"credit from the first token": {inServer, rows{replies(1, 10_000).at(6 * second)}, figures{"requests_per_s": 0.1 * 3 / 9}},
		"credit for an instant":       {inServer, rows{replies(1, 70).whole(), replies(1, 2000).at(9 * second).whole()}, figures{"requests_per_s": 0.1}},

		"one token":  {limitingTPOT, rows{replies(20, 70).long(1).whole()}, figures{"tpot_p50_ms": nil, "stall_p50_ms": nil, "verdict": "slow"}},
		"one chunk":  {limitingTPOT, rows{replies(20, 70).whole()}, figures{"tpot_p50_ms": 0, "verdict": "pass"}},
		"reasoning":  {nil, rows{replies(1, 100).long(110).with(func(r *row.Request) { r.UnstreamedTokens = 100 })}, figures{"tpot_p50_ms": 10}},
		"stalled":    {func(c *row.Cell) { c.StallLimitNS = 5 * milli }, rows{replies(20, 70)}, figures{"verdict": "slow"}},
		"waited":     {func(c *row.Cell) { c.TTFTLimitNS = 5 * milli }, rows{replies(20, 70)}, figures{"verdict": "slow"}},
		"no counts":  {nil, rows{replies(20, 70).with(func(r *row.Request) { r.InputTokens = nil })}, figures{"verdict": "pass", "input_tokens_per_s": nil, "cached_share": nil}},
		"with cache": {nil, rows{replies(2, 70).with(func(r *row.Request) { r.CachedTokens = new(int64(25)) })}, figures{"cached_share": 0.25}},
	}
	run := newCannedRun()
	for name, c := range cases {
		cell := run.cell(name)
		if c.declare != nil {
			cell.set(c.declare)
		}
		cell.trial("warm", 8, c.rows...)
	}
	pooled := run.cell("pooled").repeats("noise", 8, 20, 100, 100, 400)
	pooled.trial("noise", 8, replies(20, 9000)).Status = row.Interrupted
	pooled.trial("noise", 8, replies(20, 9000)).Machine = "elsewhere"
	pooled.trial("quality", 8, replies(20, 9000))

	tables := run.derive(t)
	for name, c := range cases {
		tables.want("points", name, c.want)
	}
	// An average of the trials' percentiles would be 200.
	tables.want("points", "pooled", figures{"trials": 3, "requests": 60, "e2e_p50_ms": 100, "e2e_p95_ms": 400, "window_s": 30})
	tables.caveats("pooled", "restarted", "-too_few", "-failed", "-buffered")
	tables.caveats("700 of 738", "failed")
	tables.caveats("nineteen", "too_few")
	tables.caveats("sent late", "client_limited")
	tables.caveats("passes though late", "client_delay")
	tables.caveats("late outside of p95", "-client_delay")
	tables.caveats("read late", "client_limited", "-client_delay")
	tables.caveats("one chunk", "buffered")
}

func TestSQLCurvesAndCapacity(t *testing.T) {
	run := newCannedRun()
	sweep := func(name string, trials ...cannedRows) {
		c := run.cell(name)
		for i, rows := range trials {
			c.trial("sweep", float64(int(1)<<i), rows)
		}
	}
	sweep("gentle", replies(40, 100), replies(96, 200), replies(100, 2000), replies(50, 3000))
	sweep("halved", replies(100, 100), replies(49, 2000))
	sweep("collapsed", replies(40, 100), replies(100, 100), append(replies(200, 100), failures(50, "rejected")...))
	sweep("rising", replies(40, 100), replies(80, 100))
	sweep("flat", replies(97, 100), replies(99, 100), replies(100, 100))
	sweep("dead", failures(20, "timeout"))
	sweep("sparse", replies(5, 100))
	tables := run.derive(t)
	tables.want("curves", "gentle", figures{"peak_load": 4, "plateau_load": 2, "collapse_load": nil, "shape": "gentle", "peak_output_tokens_per_s": 100})
	tables.want("curves", "halved", figures{"peak_load": 1, "shape": "cliff"})
	tables.want("curves", "collapsed", figures{"peak_load": 2, "collapse_load": 4, "shape": "cliff"})
	tables.want("curves", "rising", figures{"peak_load": 2, "plateau_load": nil})
	tables.want("curves", "dead", figures{"peak_load": nil, "collapse_load": 1, "shape": nil})
	tables.want("capacity", "gentle", figures{"load": 2, "confirmed": false, "requests_per_s": 9.6, "requests_per_s_low": nil, "requests_per_s_high": nil})
	tables.want("capacity", "flat", figures{"load": 2})
	tables.want("decision", "gentle", figures{"feasible_load": 2, "e2e_at_peak_ms": 2000, "stall_at_peak_ms": 200, "peak_output_tokens_per_s": 100})
	tables.want("decision", "dead", figures{"cost_per_request": nil, "eligible": false, "reason": "no capacity: no load met the SLO"})
	tables.want("decision", "sparse", figures{"reason": "no capacity: too few requests to judge any load"})
	tables.caveats("gentle", "unconfirmed", "-highest_passes", "-nothing_passes", "-unproven")
	tables.caveats("rising", "highest_passes", "unproven")
	tables.caveats("dead", "nothing_passes")
}

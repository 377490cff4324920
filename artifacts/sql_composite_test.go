package artifacts_test

import (
	"testing"

	"assay/internal/row"
)

func TestSQLComposite(t *testing.T) {
	run := newCannedRun()
	run.Workloads = []row.Workload{{Workload: "w"}, {Workload: "x"}}
	run.lengths = []row.WorkloadRow{{Workload: "w", OutputTokens: 32, Weight: 4}, {Workload: "w", OutputTokens: 33, Weight: 1}}
	run.Mixes = []row.Mix{
		{Mix: "short", Bucket: 1, Weight: 95}, {Mix: "short", Bucket: 2, Weight: 5},
		{Mix: "rare", OutputTokens: 1, Weight: 99}, {Mix: "rare", OutputTokens: 500, Weight: 1},
		{Mix: "unseen", Bucket: 1, Weight: 98}, {Mix: "unseen", Bucket: 3, Weight: 2},
	}
	run.cell("w/a").trial("warm", 8, replies(7, 2375), replies(30, 16_000).long(100))
	run.cell("w/failing").trial("warm", 8, replies(10, 100), replies(1, 900).long(100), failures(1, "timeout").long(100))
	run.cell("w/dead").trial("warm", 8, failures(2, "timeout"), failures(2, "timeout").long(100))
	run.cell("w/empty").trial("warm", 8)
	// One takes 10 ms a token and the other 500 ms whatever the length, so they meet at 50 tokens.
	run.cell("x/serial").trial("warm", 8, replies(5, 100), replies(5, 1000).long(100), replies(5, 2000).long(200))
	run.cell("x/parallel").trial("warm", 8, replies(5, 500), replies(5, 500).long(100), replies(5, 500).long(200))
	tables := run.derive(t)

	tables.want("buckets", "w/a",
		figures{"from_tokens": 1, "to_tokens": 32, "requests": 7, "e2e_p95_ms": 2375},
		figures{"from_tokens": 33, "to_tokens": 128, "requests": 30, "e2e_p95_ms": 16_000})
	under := func(mix string) string { return "composite where metric = 'e2e' and mix = '" + mix + "'" }
	// The weighted mean of the buckets' p95s is 0.8 × 2.375 + 0.2 × 16 = 5.1 s, where the mixture's p95 is 16 s.
	tables.want(under("workload"), "w/a", figures{"mean_ms": 5100, "p50_ms": 2375, "p90_ms": 16_000, "p95_ms": 16_000})
	tables.want(under("short"), "w/a", figures{"p95_ms": 2375, "p99_ms": 16_000})
	tables.want(under("rare"), "w/a", figures{"mean_ms": 2375, "p99_ms": 2375, "empty_share": 0.01})
	tables.want(under("unseen"), "w/a", figures{"mean_ms": nil, "p50_ms": nil, "empty_share": 0.02})
	tables.caveats("w/a", "composite_dropped", "composite_missing")
	tables.caveats("", "reweighted")
	tables.want(under("workload"), "w/failing", figures{"mean_ms": nil, "p50_ms": 100, "p90_ms": 900, "p95_ms": nil, "failed_share": 0.1})
	tables.want(under("workload"), "w/dead", figures{"mean_ms": nil, "p50_ms": nil, "failed_share": 1})
	tables.want(under("workload"), "w/empty", figures{"mean_ms": nil, "p50_ms": nil, "empty_share": 1})
	tables.want("crossovers", "x/parallel", figures{"output_tokens": 50, "faster_when_short": "x/serial", "faster_when_long": "x/parallel"})
}

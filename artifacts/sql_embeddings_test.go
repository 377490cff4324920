package artifacts_test

import (
	"testing"

	"assay/internal/row"
)

func embedding(c *row.Cell) { c.API, c.Batch = "embeddings", 4 }

// vectors are n valid requests for embeddings, each of 100 tokens.
func vectors(n int, ms float64) cannedRows {
	return replies(n, ms).with(func(r *row.Request) {
		r.FirstTokenNS, r.LastTokenNS, r.OutputTokens, r.RequestedTokens, r.ChunkGapsUS = nil, nil, nil, 0, nil
		r.AskedInputTokens, r.TokenSource = 100, "usage"
	})
}

func TestSQLEmbeddingsAreMeasuredByTheirInput(t *testing.T) {
	run := newCannedRun()
	run.Workloads = []row.Workload{{Workload: "w"}}
	run.lengths = []row.WorkloadRow{{Workload: "w", InputTokens: 100, OutputTokens: 500, Weight: 1}}
	for name, n := range map[string]int{"w/base": 40, "w/half": 20} {
		c := run.cell(name).set(embedding)
		c.trial("sweep", 4, vectors(n, 100))
		c.trial("sweep", 8, vectors(2*n, 2000))
		c.trial("noise", 8, vectors(n, 100))
		c.trial("noise", 8, vectors(n, 100))
	}
	// One request ends after the window.
	run.cell("open").set(embedding).set(inServer).trial("sweep", 2, vectors(20, 100), vectors(1, 100).at(9950*milli))
	run.cell("offline").set(embedding).set(func(c *row.Cell) { c.Scenario, c.E2ELimitNS = "offline", 0 }).trial("sweep", 4, vectors(20, 100))
	run.cell("hosted").set(embedding).set(func(c *row.Cell) { c.PerHour, c.PerMillionInput = nil, new(0.02) }).trial("sweep", 4, vectors(20, 100))
	run.cell("uncounted").set(embedding).trial("sweep", 4, vectors(20, 100).with(func(r *row.Request) { r.InputTokens = nil }))
	run.cell("chat/base").repeats("noise", 8, 20, 100, 100)
	run.cell("chat/other").repeats("noise", 8, 20, 100, 100)
	tables := run.derive(t)

	tables.want("points where stage = 'sweep' and load = 4", "w/base", figures{
		"verdict": "pass", "requests_per_s": 4, "input_tokens_per_s": 400, "output_tokens_per_s": nil, "e2e_p50_ms": 100,
		"ttft_p50_ms": nil, "tpot_p50_ms": nil, "stall_p50_ms": nil,
	})
	tables.want("curves", "w/base", figures{"peak_load": 8, "peak_input_tokens_per_s": 800, "peak_output_tokens_per_s": nil})
	tables.want("decision", "w/base", figures{
		"chosen": true, "highest_peak": true, "cost_per_request": 0.01 / 4, "cost_per_million_input_tokens": 25, "cost_per_million_output_tokens": nil,
	})
	tables.want("noise where metric like '%tokens_per_s'", "w/base", figures{"metric": "input_tokens_per_s", "value": 400, "floor": 0})
	tables.want("noise where metric like '%tokens_per_s'", "chat/base", figures{"metric": "output_tokens_per_s"})
	tables.want("comparisons where metric not like 'e2e%'", "w/half",
		figures{"metric": "cost_per_request", "ratio": 2}, figures{"metric": "input_tokens_per_s", "ratio": 0.5, "gates": false},
		figures{"metric": "requests_per_s", "ratio": 0.5, "verdict": "worse", "gates": true})
	tables.want("comparisons where metric like '%per_s'", "chat/other",
		figures{"metric": "output_tokens_per_s", "gates": true}, figures{"metric": "requests_per_s", "gates": false})
	tables.want("buckets", "w/base")
	tables.want("composite", "w/base")
	tables.want("(select '' as cell from weights)", "")
	tables.want("caveats where kind != 'unproven'", "w/base", figures{"kind": "unconfirmed"})

	tables.want("points", "open", figures{"verdict": "pass", "requests_per_s": 2, "backlog_growing": false})
	tables.want("headlines", "offline", figures{"metric": "input_tokens_per_s", "value": 200, "cost_per_million_input_tokens": 50})
	tables.want("costs", "hosted", figures{"pricing": "per_token", "cost_per_request": 100 * 0.02 / 1e6, "cost_per_million_input_tokens": 0.02})
	tables.want("spend", "hosted", figures{"money": 2000 * 0.02 / 1e6})
	tables.want("decision", "uncounted", figures{"cost_per_request": 0.005, "cost_per_million_input_tokens": nil})
	tables.caveats("uncounted", "token_count")
}

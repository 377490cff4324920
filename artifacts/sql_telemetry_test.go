package artifacts_test

import (
	"testing"

	"assay/internal/row"
)

// reading adds a metric's samples, as pairs of a time in seconds and a value.
func (t *cannedTrial) reading(metric, device string, pairs ...float64) *cannedTrial {
	for i := 0; i < len(pairs); i += 2 {
		t.samples = append(t.samples, row.Sample{AtNS: int64(pairs[i] * 1e9), Metric: metric, Device: device, Value: pairs[i+1]})
	}
	return t
}

func TestSQLTelemetryAndEnergy(t *testing.T) {
	run := newCannedRun()
	run.Experiment.RequiredMemoryHeadroom = new(0.2)
	// Each makes 10,000 tokens and 2 requests a second.
	swept := func(name string) *cannedTrial { return run.cell(name).trial("sweep", 8, replies(20, 100).long(5000)) }
	swept("metered").reading("wall_power_w", "", -1, 2000, 11, 2000).
		reading("gpu_energy_j", "0", -10, 0, 20, 9000).reading("gpu_energy_j", "1", 0, 50, 5, 1050, 10, 2050)
	swept("gap").reading("wall_power_w", "", 0, 2000, 9, 2000)
	swept("reset").reading("gpu_energy_j", "0", 0, 0, 10, 3000).reading("gpu_energy_j", "1", 0, 900, 5, 10, 10, 500)
	swept("busy").reading("batch", "", -10, 0, 10, 8, 11, 99).reading("kv_usage", "", 0, 0.5, 5, 0.9, 10, 0.5).reading("preemptions", "", 0, 7, 10, 10).
		reading("gpu_throttled", "0", 0, 1, 10, 0).reading("gpu_other_processes", "0", 0, 0, 10, 1)
	swept("cards").reading("gpu_memory_total_bytes", "0", 0, 80, 10, 80).reading("gpu_memory_used_bytes", "0", 0, 20, 10, 20).
		reading("gpu_memory_total_bytes", "1", 0, 40, 10, 40).reading("gpu_memory_used_bytes", "1", 0, 30, 10, 30)
	tables := run.derive(t)

	tables.want("energy", "metered", figures{
		"wall_watts": 2000, "wall_tokens_per_joule": 5, "wall_joules": 20_000, "wall_joules_per_stream": 1000, "device_watts": 500, "device_tokens_per_joule": 20,
	})
	tables.caveats("metered", "-power_gap")
	for _, name := range []string{"gap", "reset"} {
		tables.want("energy", name)
		tables.caveats(name, "power_gap")
	}
	tables.want("points", "busy", figures{"batch_mean": 6, "batch_max": 8, "kv_usage_mean": 0.7, "preemptions": 3, "memory_headroom": 0.1})
	tables.want("decision", "busy", figures{"feasible_batch": 6, "reason": "require.memoryHeadroom: 0.1 < 0.2"})
	tables.caveats("busy", "throttled", "shared_card")
	tables.want("points", "cards", figures{"memory_headroom": 0.25})
	tables.want("decision", "cards", figures{"eligible": true})
	tables.want("decision", "gap", figures{"reason": "require.memoryHeadroom: the free memory could not be read"})
}

func TestSQLHeadlines(t *testing.T) {
	run := newCannedRun()
	in := func(scenario string, load float64) *cannedCell {
		return run.cell(scenario).set(func(c *row.Cell) { c.Scenario, c.EverydayLoad = scenario, load })
	}
	in("concurrent", 8).repeats("sweep", 8, 20, 100)
	in("offline", 8).set(func(c *row.Cell) { c.E2ELimitNS = 0 }).repeats("sweep", 8, 20, 9000)
	in("single-stream", 1).trial("warm", 1, replies(17, 100), replies(1, 200), replies(2, 300)).reading("wall_power_w", "", 0, 100, 10, 100)
	var queries cannedRows
	for query := range int64(100) {
		queries = append(queries, append(replies(1, 1), replies(1, float64(query+1))...).with(func(r *row.Request) { r.Query = query + 1 })...)
	}
	in("multi-stream", 2).trial("warm", 2, queries).reading("wall_power_w", "", 0, 100, 10, 100)
	tables := run.derive(t)
	tables.want("headlines", "concurrent", figures{"metric": "cost_per_request", "value": 0.005})
	tables.want("headlines", "offline", figures{"metric": "output_tokens_per_s", "value": 20, "cost_per_million_output_tokens": 500})
	tables.want("headlines", "single-stream", figures{"metric": "e2e_p90_ms", "value": 200, "wall_joules_per_stream": 50})
	tables.want("headlines", "multi-stream", figures{"metric": "query_p99_ms", "value": 99, "wall_joules_per_stream": 10})
}

func TestSQLSpeculation(t *testing.T) {
	run := newCannedRun()
	swept := func(name string, madeUp bool) *cannedTrial {
		return run.cell(name).set(func(c *row.Cell) { c.MadeUpText = madeUp }).trial("sweep", 8, replies(20, 100))
	}
	// In the window it drafts 1,000 tokens, and accepts 600.
	swept("random", true).reading("drafted_tokens", "", -10, 0, 0, 500, 20, 2500).reading("accepted_tokens", "", -10, 0, 0, 490, 10, 1090)
	swept("real", false).reading("drafted_tokens", "", 0, 0, 10, 100).reading("accepted_tokens", "", 0, 0, 10, 0)
	swept("off", true).reading("drafted_tokens", "", 0, 7, 10, 7).reading("accepted_tokens", "", 0, 5, 10, 5)
	swept("flagged", true)
	run.cells[3].facts = []row.Fact{{Fact: "speculation", Observed: "--model-draft", Status: row.Verified}}
	tables := run.derive(t)

	for name, rate := range map[string]any{"random": 0.6, "real": 0, "off": nil, "flagged": nil} {
		tables.want("points", name, figures{"acceptance_rate": rate})
	}
	for name, caveat := range map[string]string{"random": "made_up_text", "real": "-made_up_text", "off": "-made_up_text", "flagged": "made_up_text"} {
		tables.caveats(name, caveat)
	}
}

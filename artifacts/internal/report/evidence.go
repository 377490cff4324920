package report

import (
	"slices"
	"strings"

	"assay/internal/lib/words"
)

func (w *workload) evidence() []block {
	var blocks []block
	var missing []string
	for _, part := range []struct {
		heading, subject string
		block
	}{
		{"Cost", "cost at the SLO", w.cost()},
		{"Capacity and outcomes", "a sweep of loads", w.capacity()},
		{"Latency", "latency", w.latency()},
		{"Cold beside warm", "cold starts", w.cold()},
		{"Latency by output length", "latency by output length", w.lengths()},
		{"Quality", "quality", w.quality()},
		{"Noise, and gaps to the baseline", "noise", w.noise()},
		{"The workload's shape", "the workload's shape", w.shape()},
		{"Telemetry and energy", "telemetry", w.telemetry()},
	} {
		if part.empty() {
			missing = append(missing, part.subject)
			continue
		}
		part.Heading = part.heading
		blocks = append(blocks, part.block)
	}
	return append(blocks, block{Text: around("This run has no figures for: ", strings.Join(missing, "; "), ".")})
}

func (b block) empty() bool {
	return len(b.Figures)+len(b.Caveats)+len(b.Items) == 0 && b.Table == nil && !slices.ContainsFunc(b.Inner, func(b block) bool { return !b.empty() })
}

func plusMinus(share float64) string { return "±" + words.Percent(share) }

func (w *workload) noise() block {
	floors := w.own(w.ask(`
		from (select cell, max(load) as noise_load, max(repeats) as repeats, max(floor) filter (metric = 'e2e_p50_ms') as p50,
				max(floor) filter (metric = 'e2e_at_slo_ms') as tail, max(floor) filter (metric = 'output_tokens_per_s') as throughput
			from noise where stage = 'noise' group by cell)
		full join disagreement using (cell)`))
	b := abridged("noise", floors, w.isFeatured, w.cellColumn(), numbers("At", w.load, "noise_load"), numbers("Repeats", count, "repeats"),
		numbers("Noise in e2e p50", plusMinus, "p50"), numbers("in "+w.atSLO("e2e")+" (SLO)", plusMinus, "tail"), numbers("in tokens/s", plusMinus, "throughput"),
		numbers("Prompts resent", count, "prompts"), numbers("Outputs changed, same load", words.Percent, "same_load_rate"),
		numbers("at 4 × the load", words.Percent, "other_load_rate"))
	b.Inner = append(b.Inner, folded("Each cell against the baseline, metric by metric", "comparisons", with(w.table("comparisons"), "gates", true),
		append([]column{w.cellColumn()}, verdictColumns()...)...))
	return b
}

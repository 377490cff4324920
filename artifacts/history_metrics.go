package artifacts

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"assay/artifacts/internal/duck"
	"assay/internal/result"
)

// timingMetrics are the columns of a point and of its repeats that the noise stage gives an interval for.
var timingMetrics = func() []string {
	names := []string{"requests_per_s", "output_tokens_per_s", "input_tokens_per_s"}
	for _, latency := range []string{"e2e", "ttft", "tpot", "stall"} {
		for _, statistic := range []string{"mean", "p50", "p90", "p95", "p99", result.AtSLO} {
			names = append(names, latency+"_"+statistic+"_ms")
		}
	}
	return names
}()

func isTiming(metric result.Figure) bool { return slices.Contains(timingMetrics, string(metric)) }

func isScore(metric result.Figure) bool {
	_, scored := metric.QualitySet()
	return scored
}

// sourcesOf are the tables that have a metric's values, or nil if it is none that assay knows.
func sourcesOf(metric result.Figure) []pastTable {
	switch metric {
	case result.CostPerRequest:
		return pastTablesNamed("decision", "capacity", "spend")
	case result.RequestsPerHour, result.FeasibleLoad, result.PeakTokensPerS, result.PeakInputPerS:
		return pastTablesNamed("decision", "capacity")
	}
	if isScore(metric) {
		return pastTablesNamed("quality", "declared_evals")
	} else if !isTiming(metric) && metric != result.QueryP99 {
		return nil
	}
	tables := pastTablesNamed("points", "noise")
	tables[0] = tables[0].with(string(metric))
	tables[1].where += " and metric = " + duck.Literal(string(metric))
	return tables
}

// has loads a metric's values, and reports whether a picked cell has any, in one run or, for "", in some.
func (p *past) has(ctx context.Context, metric result.Figure, runID string) (bool, error) {
	if sourcesOf(metric) == nil {
		return false, nil
	}
	if err := p.load(ctx, sourcesOf(metric)...); err != nil {
		return false, err
	}
	metrics, err := result.ReadPastMetrics(ctx, forResult(p.Query), runID)
	return slices.Contains(metrics, string(metric)), err
}

// metrics lists all that the picked cells have.
func (p *past) metrics(ctx context.Context, runID string) ([]string, error) {
	tables := pastTablesNamed("points", "noise", "decision", "capacity", "quality")
	tables[0] = tables[0].with(timingMetrics...)
	if err := p.load(ctx, tables...); err != nil {
		return nil, err
	}
	return result.ReadPastMetrics(ctx, forResult(p.Query), runID)
}

// choose settles the metric, and loads its values. One that is not given is the most useful that a run has, or for "" that any has.
func (p *past) choose(ctx context.Context, asked result.Figure, runID string) (result.Figure, error) {
	candidates := []result.Figure{asked}
	if asked == "" {
		candidates = []result.Figure{result.CostPerRequest, result.RequestsPerHour, "e2e_p50_ms"}
	}
	for _, metric := range candidates {
		// The decision says why a cell has no cost, which is worth seeing.
		if has, err := p.has(ctx, metric, runID); has || err != nil || asked == result.CostPerRequest {
			return metric, err
		}
	}
	all, err := p.metrics(ctx, runID)
	if err != nil {
		return "", err
	}
	metric, scores := result.CostPerRequest, slices.DeleteFunc(slices.Clone(all), func(name string) bool { return !isScore(result.Figure(name)) })
	switch {
	case asked == "quality_score" && len(scores) == 1, asked == "" && len(scores) > 0:
		metric = result.Figure(scores[0])
	case asked == "quality_score" && len(scores) > 1:
		return "", fmt.Errorf("--metric: these cells have several quality sets; name one of %s", strings.Join(scores, ", "))
	case asked == "" && slices.Contains(all, string(result.PeakTokensPerS)):
		metric = result.PeakTokensPerS
	case asked != "":
		return "", fmt.Errorf("--metric: no run has %q for these cells; %s", asked, listMetrics(all))
	}
	return metric, p.load(ctx, sourcesOf(metric)...)
}

// listMetrics gives each latency's statistics a line.
func listMetrics(names []string) string {
	if len(names) == 0 {
		return "they have no figure at all"
	}
	lines := make([][]string, 6)
	for _, name := range names {
		line := 0
		if m, _, isLatency := result.Figure(name).Latency(); isLatency {
			line = 2 + int(m)
		} else if isTiming(result.Figure(name)) || isScore(result.Figure(name)) {
			line = 1
		}
		lines[line] = append(lines[line], name)
	}
	list := "there are:"
	for _, line := range lines {
		if line != nil {
			list += "\n  " + strings.Join(line, ", ")
		}
	}
	return list
}

// gatedSQL lists at least the timing metrics that a gate reads of any cell. A comparison corrects those together.
const gatedSQL = `
	select distinct unnest(flatten([[if(api = 'embeddings', 'requests_per_s', 'output_tokens_per_s')]]
		|| [[l.name || '_p50_ms', l.name || '_at_slo_ms'] for l in [
			{name: 'ttft', ns: ttft_limit_ns}, {name: 'tpot', ns: tpot_limit_ns}, {name: 'e2e', ns: e2e_limit_ns}, {name: 'stall', ns: stall_limit_ns}]
			if l.ns is not null])) as metric
	from past_declared_cells order by metric`

// loadSamples loads what a metric is tested on, where that is more than its values.
func (p *past) loadSamples(ctx context.Context, metric result.Figure) error {
	if isScore(metric) {
		return p.load(ctx, pastTablesNamed("answers")...)
	} else if !isTiming(metric) {
		return nil
	}
	_, rows, err := p.db.Query(ctx, gatedSQL)
	if err != nil {
		return err
	}
	var gated []string
	for _, r := range rows {
		gated = append(gated, r[0].(string))
	}
	if !slices.Contains(gated, string(metric)) {
		gated = []string{string(metric)}
	}
	return p.load(ctx, pastTablesNamed("repeats")[0].with(gated...))
}

package view

import (
	"strings"
	"testing"

	"assay/internal/result"
)

func comparisonOf(verdicts ...string) Comparison {
	var c Comparison
	for _, verdict := range verdicts {
		c.Gaps = append(c.Gaps, result.Gap{
			OfCell: result.OfCell{Cell: "m/bf16/b/gpu/chat"}, Baseline: "m/bf16/a/gpu/chat", Figure: "e2e_p50_ms", Verdict: verdict, Gates: true,
		})
	}
	return c
}

func TestTheSentenceOfAComparison(t *testing.T) {
	rerun := func(c Comparison, outside int) Comparison {
		c.Rerun, c.OutsideNoise = true, outside
		return c
	}
	for want, c := range map[string]Comparison{
		"B differs from A beyond the noise: of 3 figures, 1 worse and 1 better.": comparisonOf("worse", "better", "unknown"),
		"No result: 1 of 2 figures lack":                                         comparisonOf("unknown", "equivalent"),
		"B is equivalent to A":                                                   comparisonOf("equivalent", "equivalent"),
		"No gap between A and B exceeds the noise":                               comparisonOf("equivalent", "within_noise"),
		"The rerun lands outside the published noise: of 1":                      rerun(comparisonOf("worse"), 1),
		"The rerun lands outside the published noise on 1 of 1":                  rerun(comparisonOf("within_noise"), 1),
		"The rerun lands inside":                                                 rerun(comparisonOf("within_noise"), 0),
	} {
		if got := c.Sentence(); !strings.HasPrefix(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestAGateFailsOnWorseUnknownAndMissing(t *testing.T) {
	c := comparisonOf("better", "within_noise", "worse", "unknown", "worse")
	c.Gaps[4].Gates, c.Unmatched = false, []string{"m/bf16/c/gpu/chat"}
	wantLines(t, c.GateFailures(), "b: e2e_p50_ms is worse", "b: e2e_p50_ms is unknown", "c: B has no such cell")
	wantLines(t, comparisonOf("better", "equivalent").GateFailures())
}

func TestComparedFiguresHaveTheirUnitsAndTheWorstComesFirst(t *testing.T) {
	c := comparisonOf("within_noise", "better", "worse", "equivalent")
	for i, figure := range []result.Figure{result.CostPerRequest, "ttft_at_slo_ms", "quality:ttft_ms", "stall_mean_ms"} {
		c.Gaps[i].Figure, c.Gaps[i].SLOPercentile, c.Gaps[i].Value = figure, 99.9, new(0.5)
	}
	c.Gaps[3].Gates = false
	wantTable(t, tablesOf(OfComparison(c, "").Brief())["comparison"], "metric|value|verdict",
		"quality:ttft_ms|0.500|worse", "TTFT p99.9 (SLO)|0.500 ms|better", "cost per 1,000 requests|500|within noise")
	c.EveryMetric = true
	if rows := len(tablesOf(OfComparison(c, "").Brief())["metrics"].Rows); rows != 4 {
		t.Errorf("every metric makes %d rows", rows)
	}
}

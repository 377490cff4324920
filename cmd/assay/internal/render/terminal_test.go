package render

import (
	"fmt"
	"strings"
	"testing"

	"github.com/mattn/go-runewidth"

	"assay/internal/result"
	"assay/internal/view"
)

// troubledRun has a demand, and more than four caveats on each cell.
func troubledRun(cells int) *result.Run {
	w := &result.Workload{Name: "chat"}
	run := &result.Run{Workloads: []*result.Workload{w}, Caveats: []result.Caveat{
		{Kind: "clipped", Text: "workload chat: 99 % of the rows (990 of 1000) were clipped to maxInput or maxOutput"},
		{Kind: "no_commit", Text: "no commit identifies the inputs: the folder is in no repository"},
	}}
	for i := range cells {
		c, cost := &result.Cell{}, float64(2+i)/1e6
		c.Name, c.Status, c.Currency, c.Utilization = fmt.Sprintf("m/fp8/batch%d/gpu/chat", i), "ok", "USD", new(1.0)
		c.Terms = result.Terms{Scenario: "concurrent", SLO: "p95 e2e ≤ 400ms", Percentile: 95, E2ELimitNS: new(4e8)}
		c.Standing = result.Standing{Eligible: true, Confirmed: true, Chosen: i == 0, Baseline: i == cells-1, HighestPeak: i == 1}
		c.Swept, c.CapacityLoad, c.PeakTokensPerS, c.E2EAtPeakMS = true, new(24.0), new(4590.0), new(430.0)
		c.Reached = result.Reached{Load: new(24.0), RequestsPerS: new(247.0), E2EMS: new(390.0)}
		c.PerRequest, c.PerRequestLow, c.PerRequestHigh, c.MonthlySpend, c.Replicas = &cost, new(0.9*cost), new(1.1*cost), new(3e9*cost), new(int64(6))
		w.Cells = append(w.Cells, c)
		for _, caveat := range [][2]string{
			{"highest_passes", "the highest load tried (%d) met the SLO, so the capacity may be higher"},
			{"client_delay", "the load generator was short of CPU at sweep %d, so latency may be overstated and throughput understated; give it more"},
			{"why_failed", "%d requests failed as rejected, from a load of 64: HTTP 429"},
			{"unproven", "%d requests with 0 late do not prove the percentile at 99 %% confidence"},
		} {
			run.Caveats = append(run.Caveats, result.Caveat{Cell: c.Name, Kind: caveat[0], Text: fmt.Sprintf(caveat[1], 24+i)})
		}
	}
	return run
}

func TestAConclusionFitsAScreen(t *testing.T) {
	// The report's path follows, after an empty line.
	const pathLines = 2
	for _, c := range []struct{ cells, columns, lines int }{{6, 100, 24}, {1000, 100, 24}, {6, 80, 24}} {
		t.Setenv("COLUMNS", fmt.Sprint(c.columns))
		var out strings.Builder
		if err := (Terminal{Format: "table"}).Render(&out, view.Conclusion(troubledRun(c.cells))); err != nil {
			t.Fatal(err)
		}
		lines := strings.Split(strings.TrimSuffix(out.String(), "\n"), "\n")
		t.Log(out.String())
		for _, line := range lines {
			if runewidth.StringWidth(line) > c.columns {
				t.Errorf("%+v: too wide: %s", c, line)
			}
		}
		if !strings.Contains(out.String(), " range ") || !strings.Contains(out.String(), "  a month\n") {
			t.Errorf("%+v: the table lacks the range or the bill", c)
		}
		if opening, _, _ := strings.Cut(out.String(), "\ncell "); len(lines)+pathLines > c.lines || strings.Count(opening, "- Caveat") != 3 {
			t.Errorf("%+v: %d lines, or not the three grave caveats before the table", c, len(lines)+pathLines)
		}
	}
}

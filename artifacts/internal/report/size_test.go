package report

import (
	"bytes"
	"fmt"
	"testing"

	"assay/internal/result"
	"assay/internal/view"
)

// manyCells have 30 points, the readings of nine gauges and a caveat of their own each.
func manyCells(cells, workloads int) view.Run {
	run := view.Run{Run: &result.Run{}, Provenance: &view.Provenance{}}
	for i := range cells {
		if i < workloads {
			run.Workloads = append(run.Workloads, &result.Workload{Name: fmt.Sprint("w", i), Everyday: result.StageLoad{Stage: "sweep", Load: new(8.0)}})
		}
		w, c := run.Workloads[i%workloads], &result.Cell{}
		c.Name, c.Status = fmt.Sprintf("llama-70b/fp8/batch%d-chunk2048/h100-x%d/%s", i, i%8, w.Name), "ok"
		c.Terms = result.Terms{Scenario: "concurrent", SLO: "p95 e2e ≤ 1s", Percentile: 95, E2ELimitNS: new(1e9)}
		c.Chosen, c.Eligible, c.OverlapsChosen, c.Currency = i < workloads, true, i >= workloads, "USD"
		c.CapacityLoad, c.PerRequest, c.PerRequestLow, c.PerRequestHigh = new(8.0), new(1+float64(i)/1e4), new(0.9), new(1.2)
		for load := 1.0; load <= 30; load++ {
			latency := result.Spread{Percentiles: result.Percentiles{P50: new(50 * load), P95: new(100 * load)}, AtSLO: new(100 * load)}
			c.Points = append(c.Points, result.Point{
				StageLoad: result.StageLoad{Stage: "sweep", Load: new(load)}, Verdict: "pass", Requests: 100, ValidRequests: 100,
				RequestsPerS: new(load), TokensPerS: new(100 * load), E2E: latency, TTFT: latency, TPOT: latency,
			})
		}
		for _, gauge := range []result.Gauge{
			result.RunningBatch, result.Queue, result.KVUsage, result.CardUtilization, result.MemoryController,
			result.CardMemoryBytes, result.CardWatts, result.WallWatts, result.ServerBytes,
		} {
			for second := range 60 {
				c.Readings = append(c.Readings, result.Reading{Gauge: gauge, Load: new(8.0), Seconds: float64(second), Value: float64(1 + second%7)})
			}
		}
		w.Cells = append(w.Cells, c)
		run.Caveats = append(run.Caveats, result.Caveat{Cell: c.Name, Kind: "noisy", Qualifies: "latency", Text: fmt.Sprint("its latency varies by ", i)})
	}
	return run
}

func TestAReportOfAThousandCellsIsUnderFiveMegabytes(t *testing.T) {
	for _, workloads := range []int{1, 10, 200} {
		var page bytes.Buffer
		if err := (HTML{}).Render(&page, view.OfRun(manyCells(1000, workloads))); err != nil || page.Len() >= 5e6 {
			t.Errorf("over %d workloads it has %d bytes (%v)", workloads, page.Len(), err)
		}
		t.Logf("%d workloads: %d bytes", workloads, page.Len())
	}
}

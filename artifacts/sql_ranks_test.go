package artifacts_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"assay/internal/row"
)

// atRank is the least value with so many thousandths of all requests at or under it, or nil if that takes a failure.
func atRank(ms []float64, failed, thousandths int) any {
	sorted := slices.Sorted(slices.Values(ms))
	for i, value := range sorted {
		if 1000*(i+1) >= thousandths*(len(ms)+failed) {
			return value
		}
	}
	return nil
}

// The SQL sorts only a tail or a bin. Here everything is sorted, at sizes where a rank falls exactly on a percentile.
func TestSQLPercentilesAreThoseOfAFullSort(t *testing.T) {
	random, run := rand.New(rand.NewPCG(1, 2)), newCannedRun()
	run.Workloads, run.lengths = []row.Workload{{Workload: "w"}}, []row.WorkloadRow{{Workload: "w", OutputTokens: 10, Weight: 1}}
	want := map[string]map[string][]figures{}
	for i, slo := range slices.Repeat([]int{100, 500, 750, 900, 950, 975, 990, 999}, 3) {
		c := run.cell(fmt.Sprint("w/", i))
		c.Percentile = float64(slo) / 10
		of := func(ms []float64, failed int) figures {
			return figures{
				"e2e_p50_ms": atRank(ms, 0, 500), "e2e_p90_ms": atRank(ms, 0, 900), "e2e_p95_ms": atRank(ms, 0, 950),
				"e2e_p99_ms": atRank(ms, 0, 990), "e2e_at_slo_ms": atRank(ms, failed, slo),
			}
		}
		var pooled []float64
		var repeats []figures
		allFailed, distinct := 0, oneOf(random, 3, 100_000)
		for range 1 + random.IntN(2) {
			ms, failed := make([]float64, oneOf(random, 1, 10, 20, 100, 300, 1000, 1001)), oneOf(random, 0, 0, 1, 7)
			rows := failures(failed, "timeout")
			for k := range ms {
				ms[k] = float64(1 + random.IntN(distinct))
				rows = append(rows, replies(1, ms[k])...)
			}
			c.trial("warm", 8, rows, replies(3, 1e6).in("warmup"))
			pooled, allFailed, repeats = append(pooled, ms...), allFailed+failed, append(repeats, of(ms, failed))
		}
		want[c.Cell.Cell] = map[string][]figures{
			"points": {of(pooled, allFailed)}, "repeats": repeats,
			"buckets": {{"e2e_p50_ms": atRank(pooled, 0, 500), "e2e_p95_ms": atRank(pooled, 0, 950)}},
			"composite where metric = 'e2e'": {{
				"p50_ms": atRank(pooled, allFailed, 500), "p90_ms": atRank(pooled, allFailed, 900),
				"p95_ms": atRank(pooled, allFailed, 950), "p99_ms": atRank(pooled, allFailed, 990),
			}},
		}
	}
	tables := run.derive(t)
	for cell, byTable := range want {
		for table, rows := range byTable {
			tables.want(table, cell, rows...)
		}
	}
}

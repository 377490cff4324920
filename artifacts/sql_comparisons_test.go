package artifacts_test

import (
	"maps"
	"math"
	"testing"

	"assay/artifacts"
)

const ofMeanLatency = "comparisons where metric = 'e2e_mean_ms'"

func TestSQLComparisons(t *testing.T) {
	scipy, run := fromSciPy(t), newCannedRun()
	repeated := func(name string, ms ...float64) { run.cell(name).repeats("noise", 8, 20, ms...) }
	for _, workload := range []string{"paired", "family", "fewer"} {
		repeated(workload+"/base", scipy.Series["baseline"]...)
	}
	repeated("paired/third", scipy.Series["third"]...)
	repeated("fewer/fewer", scipy.Series["fewer"]...)
	for name := range scipy.Values["family_p"] {
		repeated("family/"+name, scipy.Series[name]...)
	}
	repeated("flat/base", 100, 100)
	repeated("flat/same", 100, 100)
	repeated("flat/close", 101, 101)
	repeated("flat/faster", 90, 90)
	repeated("flat/once", 200)
	run.cell("flat/elsewhere").repeats("noise", 4, 20, 100, 100)
	dead, parallel := run.cell("flat/dead"), run.cell("flat/parallel").set(limitingTPOT)
	for range 2 {
		dead.trial("noise", 8, failures(20, "timeout"))
		parallel.trial("noise", 8, replies(20, 100).whole())
	}
	run.cell("warm/base").repeats("warm", 8, 20, 100).repeats("sweep", 8, 20, 100)
	run.cell("warm/slow").repeats("warm", 8, 20, 2000).repeats("sweep", 8, 20, 2000)
	tables := run.derive(t)

	tables.want("noise where metric = 'e2e_mean_ms'", "paired/base", scipy.Values["noise"])
	tables.want("noise where metric = 'e2e_p95_ms'", "paired/base", scipy.Values["tail_noise"])
	tables.want("noise where metric = 'e2e_mean_ms'", "flat/once", figures{"value": 200, "low": nil, "floor": nil})
	tables.want(ofMeanLatency, "paired/third", scipy.Values["paired"])
	tables.want(ofMeanLatency, "paired/third", figures{"verdict": "worse", "paired": true, "repeats": 5, "gates": false})
	tables.want("comparisons where metric = 'e2e_p50_ms'", "paired/third", scipy.Values["paired_gate"])
	tables.want("comparisons where metric = 'e2e_p50_ms'", "paired/third", figures{"verdict": "worse", "gates": true})
	tables.want("comparisons where metric = 'e2e_p50_ms'", "fewer/fewer", scipy.Values["fewer_gate"])
	tables.want(ofMeanLatency, "fewer/fewer", scipy.Values["paired_fewer"])
	tables.want(ofMeanLatency, "fewer/fewer", figures{"verdict": "within_noise", "paired": true, "repeats": 3})
	for name, p := range scipy.Values["family_p"] {
		verdict := map[any]string{0.0: "within_noise", 1.0: "worse"}[scipy.Values["family_rejected"][name]]
		tables.want(ofMeanLatency, "family/"+name, figures{"p_value": p, "verdict": verdict})
	}
	tables.want(ofMeanLatency, "flat/same", figures{"verdict": "equivalent", "ratio": 1, "low": 1, "high": 1})
	tables.want(ofMeanLatency, "flat/close", figures{"verdict": "equivalent", "ratio": 1.01})
	tables.want(ofMeanLatency, "flat/faster", figures{"verdict": "better", "ratio": 0.9})
	tables.want(ofMeanLatency, "flat/once", figures{"verdict": "unknown", "ratio": 2})
	tables.want(ofMeanLatency, "flat/dead", figures{"verdict": "worse", "ratio": nil})
	tables.want(ofMeanLatency, "flat/elsewhere")
	tables.want(ofMeanLatency, "warm/slow", figures{"verdict": "unknown", "ratio": 20})
	tables.want("comparisons where metric = 'cost_per_request'", "warm/slow", figures{"verdict": "worse", "gates": true})
	tables.want("comparisons where gates", "flat/same", figures{"metric": "e2e_at_slo_ms"}, figures{"metric": "e2e_p50_ms"}, figures{"metric": "output_tokens_per_s"})
	// A reply in one chunk has a TPOT of 0 and no stall. Neither is a failure.
	tables.want("comparisons where metric = 'tpot_at_slo_ms'", "flat/parallel", figures{"verdict": "better", "ratio": 0})
	tables.want("comparisons where metric = 'stall_at_slo_ms'", "flat/parallel", figures{"verdict": "unknown"})
}

func TestSQLRunsOnOtherSeedsAreComparedByWelch(t *testing.T) {
	scipy := fromSciPy(t)
	var sides []artifacts.Side
	for seed, series := range []string{"baseline", "far"} {
		run := newCannedRun()
		run.Experiment.Seed = int64(seed)
		run.cell("w/a").repeats("noise", 8, 20, scipy.Series[series]...)
		w := run.write(t)
		if err := w.Seal(t.Context()); err != nil {
			t.Fatal(err)
		}
		sides = append(sides, artifacts.Side{Run: w.Run})
	}
	comparison, err := artifacts.Compare(sides[0], sides[1])
	if err != nil {
		t.Fatal(err)
	}
	defer comparison.Close()
	want := figures{"verdict": "worse", "paired": false, "ratio": math.Pow(121.0/100*124/104*118/97*131/110*123/101, 0.2)}
	maps.Copy(want, scipy.Values["welch"])
	derivedTables{t: t, query: func(sql string) (*artifacts.Table, error) { return comparison.Query(t.Context(), sql) }}.want(ofMeanLatency, "w/a", want)
}

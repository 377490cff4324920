package artifacts_test

import (
	"maps"
	"math"
	"testing"

	"assay/artifacts"
)

const ofMedianLatency = "comparisons where metric = 'e2e_p50_ms'"

func TestSQLComparisons(t *testing.T) {
	scipy, run := fromSciPy(t), newCannedRun()
	repeated := func(name string, ms ...float64) { run.cell(name).repeats("noise", 8, 20, ms...) }
	for _, workload := range []string{"paired", "holm", "fewer"} {
		repeated(workload+"/base", scipy.Series["baseline"]...)
	}
	repeated("paired/third", scipy.Series["third"]...)
	repeated("fewer/fewer", scipy.Series["fewer"]...)
	for name := range scipy.Values["holm_p"] {
		repeated("holm/"+name, scipy.Series[name]...)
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
	tables.want("noise where metric = 'e2e_mean_ms'", "flat/once", figures{"value": 200, "low": nil, "floor": nil})
	tables.want(ofMedianLatency, "paired/third", scipy.Values["paired"])
	tables.want(ofMedianLatency, "paired/third", figures{"verdict": "worse", "paired": true, "repeats": 5, "gates": true})
	tables.want(ofMedianLatency, "fewer/fewer", scipy.Values["welch_fewer"])
	tables.want(ofMedianLatency, "fewer/fewer", figures{"verdict": "within_noise", "paired": false, "repeats": 3})
	for name, p := range scipy.Values["holm_p"] {
		verdict := map[any]string{0.0: "within_noise", 1.0: "worse"}[scipy.Values["holm_rejected"][name]]
		tables.want(ofMedianLatency, "holm/"+name, figures{"p_value": p, "verdict": verdict})
	}
	tables.want(ofMedianLatency, "flat/same", figures{"verdict": "equivalent", "ratio": 1, "low": 1, "high": 1})
	tables.want(ofMedianLatency, "flat/close", figures{"verdict": "equivalent", "ratio": 1.01})
	tables.want(ofMedianLatency, "flat/faster", figures{"verdict": "better", "ratio": 0.9})
	tables.want(ofMedianLatency, "flat/once", figures{"verdict": "unknown", "ratio": 2})
	tables.want(ofMedianLatency, "flat/dead", figures{"verdict": "worse", "ratio": nil})
	tables.want(ofMedianLatency, "flat/elsewhere")
	tables.want(ofMedianLatency, "warm/slow", figures{"verdict": "unknown", "ratio": 20})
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
	derivedTables{t: t, query: func(sql string) (*artifacts.Table, error) { return comparison.Query(t.Context(), sql) }}.want(ofMedianLatency, "w/a", want)
}

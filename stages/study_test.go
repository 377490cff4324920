package stages

import (
	"flag"
	"fmt"
	"maps"
	"math"
	"slices"
	"testing"

	"assay/artifacts"
	"assay/internal/traffic/load"
)

var (
	studySize = flag.Int("study", 0, "run the statistical study with this many replicates of each system; docs/method.md has the results")
	studySeed = flag.Uint64("study.seed", 1, "the study's seed")
)

var systems = []system{
	{name: "closed", scenario: load.Concurrent, maxBatch: 128, ttft: 1, tpot: 0.040, everyday: 24, maxLoad: 64},
	{name: "open", scenario: load.Server, maxBatch: 128, ttft: 1, tpot: 0.040, everyday: 2.5, maxLoad: 8},
	// With few slots the SLO is lost in the queue, whose memory is long beside a window.
	{name: "queue", scenario: load.Server, maxBatch: 16, ttft: 2, tpot: 0.040, everyday: 2, maxLoad: 4},
}

// studyScale is the replicates of each system, and the window of the trials that find the truth.
func studyScale() (replicates int, window float64) {
	if *studySize > 0 {
		return *studySize, 1800
	}
	return 6, 180
}

// rate counts how often something happened.
type rate struct{ hits, n float64 }

func (r rate) plus(hit bool) rate { return rate{r.hits + float64(oneIf(hit)), r.n + 1} }

// interval is Wilson's, at 95 %.
func (r rate) interval() (low, high float64) {
	const z = 1.96
	centre, half := r.hits+z*z/2, z*math.Sqrt(r.hits*(r.n-r.hits)/r.n+z*z/4)
	return (centre - half) / (r.n + z*z), (centre + half) / (r.n + z*z)
}

func (r rate) String() string {
	low, high := r.interval()
	return fmt.Sprintf("%5.1f %% (%.1f to %.1f) of %.0f", 100*r.hits/r.n, 100*math.Abs(low), 100*high, r.n)
}

type rates map[string]rate

func (r rates) add(what string, hit bool) { r[what] = r[what].plus(hit) }

func (r rates) log(t *testing.T) {
	for _, what := range slices.Sorted(maps.Keys(r)) {
		t.Logf("%-58s %v", what, r[what])
	}
}

// within fails when the evidence puts a rate outside its target.
func (r rates) within(t *testing.T, what string, least, most float64) {
	t.Helper()
	if low, high := r[what].interval(); !(high >= least && low <= most) {
		t.Errorf("%s: %v, want %g to %g", what, r[what], least, most)
	}
}

func TestStudyComparisons(t *testing.T) {
	replicates, window := studyScale()
	for _, s := range systems {
		truth, slower, found := s.truth(s.everyday, 1, window), s.slownessFor(window), rates{}
		for batch := range slices.Chunk(numbers(0, replicates), 100) {
			// Each pair is a workload of its own, so that no rate is flattered by Holm's correction.
			var subjects []subject
			for _, i := range batch {
				for kind, slowness := range map[string]float64{"same": 1, "slower": slower} {
					name, trials := fmt.Sprint(s.name, i, kind), repeatsAt("noise", s.everyday, 1)
					subjects = append(subjects,
						subject{system: s, cell: name + "/baseline", workload: name, baseline: true, slowness: 1, trials: trials},
						subject{system: s, cell: name + "/" + kind, workload: name, slowness: slowness, trials: trials})
				}
			}
			alarms := map[string]bool{}
			for _, r := range askOf(t, subjects, `
				select cell, split_part(cell, '/', 2) as kind, metric, verdict, gates, null as low, null as high from comparisons
				union all by name select cell, 'noise' as kind, metric, low, high from noise where cell like '%/baseline'`) {
				metric, verdict := r.Text("metric"), r.Text("verdict")
				want, studied := truth[metric]
				switch kind := r.Text("kind"); {
				case !studied:
				case kind == "noise":
					found.add("interval covers the truth: "+metric, r.Number("low") <= want && want <= r.Number("high"))
				case kind == "same":
					found.add("identical cells called different: "+metric, verdict == "better" || verdict == "worse")
					alarms[r.Text("cell")] = alarms[r.Text("cell")] || r.Is("gates") && (verdict == "worse" || verdict == "unknown")
				case metric == "e2e_p50_ms":
					found.add("a true 10 % gap found", verdict == "worse")
				}
			}
			for _, alarm := range alarms {
				found.add("identical cells fail the gate", alarm)
			}
		}
		t.Logf("%s at load %g; a machine %.1f %% slower makes the gap", s.name, s.everyday, 100*(slower-1))
		found.log(t)
		found.within(t, "identical cells called different: e2e_p50_ms", 0, 0.05)
		found.within(t, "a true 10 % gap found", 0.5, 1)
		found.within(t, "interval covers the truth: e2e_p50_ms", 0.9, 1)
	}
}

func TestStudyCapacity(t *testing.T) {
	replicates, window := studyScale()
	results := map[string][]artifacts.Record{}
	for batch := range slices.Chunk(numbers(0, replicates), 50) {
		var searchers []*searcher
		for _, s := range systems {
			for _, i := range batch {
				name := fmt.Sprint(s.name, i)
				searchers = append(searchers, &searcher{subject: subject{system: s, cell: name, workload: name, slowness: 1}})
			}
		}
		searchAll(t, searchers)
		for _, s := range searchers {
			results[s.name] = append(results[s.name], s.answer)
		}
	}
	for _, s := range systems {
		at, perS := s.trueCapacity(window)
		found, shares := rates{}, []float64{}
		for _, r := range results[s.name] {
			found.add("bisection alone is above the true capacity", r.Number("best_swept_load") > at)
			found.add("confirmed capacity is above the true one", r.Number("load") > at)
			found.add("the first load that held is above the true capacity", r.Number("first_held") > at)
			found.add("a capacity is confirmed", r.Is("confirmed"))
			if r.Is("confirmed") {
				found.add("its range covers the true throughput", r.Number("requests_per_s_low") <= perS && perS <= r.Number("requests_per_s_high"))
				shares = append(shares, r.Number("requests_per_s")/perS)
			}
		}
		if slices.Sort(shares); len(shares) == 0 {
			t.Fatalf("%s: no search confirmed a capacity", s.name)
		}
		t.Logf("%s: true capacity %.4g, %.4g requests/s; the median confirmed throughput is %.1f %% of that", s.name, at, perS, 100*shares[len(shares)/2])
		found.log(t)
		found.within(t, "confirmed capacity is above the true one", 0, 0.05)
	}
}

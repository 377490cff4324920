package stages

import (
	"cmp"
	"flag"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"assay/internal/lib/testenv"
	"assay/internal/traffic/load"
	"assay/internal/traffic/workload"
)

var (
	studySize = flag.Int("study", 0, "run the statistical study with this many replicates of each system; docs/method.md has the results")
	studySeed = flag.Uint64("study.seed", 1, "the study's seed")
)

// With few slots the SLO is lost in the queue, whose memory is long beside a window. A small machine
// serves about 0.5 requests a second, and a large one 20. A trace replays the arrivals of one of Azure's.
var (
	closed  = system{name: "closed", scenario: load.Concurrent, size: 1, maxBatch: 128, ttft: 1, tpot: 0.040, everyday: 24, maxLoad: 64}
	open    = system{name: "open", scenario: load.Server, size: 1, maxBatch: 128, ttft: 1, tpot: 0.040, everyday: 2.5, maxLoad: 8}
	queue   = system{name: "queue", scenario: load.Server, size: 1, maxBatch: 16, ttft: 2, tpot: 0.040, everyday: 2, maxLoad: 4}
	systems = []system{
		closed, open, queue,
		{name: "small-closed", scenario: load.Concurrent, size: 0.1, maxBatch: 128, ttft: 8, tpot: 0.100, everyday: 5, maxLoad: 16},
		{name: "small-open", scenario: load.Server, size: 0.2, maxBatch: 128, ttft: 2.5, tpot: 0.040, everyday: 0.3, maxLoad: 1},
		{name: "small-queue", scenario: load.Server, size: 0.22, maxBatch: 4, ttft: 4, tpot: 0.050, everyday: 0.3, maxLoad: 1},
		{name: "large-closed", scenario: load.Concurrent, size: 4.5, maxBatch: 512, ttft: 1, tpot: 0.040, everyday: 96, maxLoad: 192},
		{name: "large-open", scenario: load.Server, size: 4.7, maxBatch: 512, ttft: 1, tpot: 0.040, everyday: 12, maxLoad: 24},
		{name: "large-queue", scenario: load.Server, size: 6.3, maxBatch: 84, ttft: 2, tpot: 0.040, everyday: 12, maxLoad: 24},
		{name: "trace-conv", scenario: load.Server, size: 1, maxBatch: 128, ttft: 1, tpot: 0.040, everyday: 2, maxLoad: 8},
		{name: "trace-code", scenario: load.Server, size: 4, maxBatch: 512, ttft: 1, tpot: 0.040, everyday: 1.5, maxLoad: 32},
		{name: "trace-code-whole", scenario: load.Server, size: 4, maxBatch: 512, ttft: 1, tpot: 0.040, everyday: 1.5, maxLoad: 32, requests: 882},
	}
)

// eachSystem runs a study with its number of replicates, and with how many requests each trial has that finds the truth.
// The quick version only shows that the study still works.
func eachSystem(t *testing.T, study func(t *testing.T, s system, replicates int, requests float64)) {
	studied, replicates, requests := systems, *studySize, 6000.0
	if replicates == 0 {
		studied, replicates, requests = []system{closed, queue}, 6, 600
	}
	for _, s := range studied {
		t.Run(s.name, func(t *testing.T) {
			if file, ok := map[string]string{"trace-conv": "conv.csv", "trace-code": "code.csv"}[strings.TrimSuffix(s.name, "-whole")]; ok {
				var err error
				s.trace, err = workload.ReadTrace(filepath.Join(testenv.Need(t, "ASSAY_TESTDATA", "Azure's traces"), "azure", file), workload.TraceOptions{})
				if err != nil {
					t.Fatal(err)
				}
			}
			study(t, s, replicates, requests*max(1, s.size/2))
		})
	}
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
	eachSystem(t, func(t *testing.T, s system, replicates int, requests float64) {
		truth, slower, found := s.truth(s.everyday, 1, requests), s.slownessFor(requests), rates{}
		for batch := range slices.Chunk(numbers(0, replicates), 100) {
			var subjects []*subject
			for _, i := range batch {
				name := fmt.Sprint(s.name, i)
				for kind, slowness := range map[string]float64{"baseline": 1, "same": 1, "slower": slower} {
					subjects = append(subjects, (&subject{system: s, cell: name + "/" + kind, workload: name, baseline: kind == "baseline", slowness: slowness}).repeatEveryday())
				}
			}
			l := newLab(t, subjects)
			// Each pair is compared alone, so that no rate is flattered by the correction for the other.
			for _, kind := range []string{"same", "slower"} {
				gate := map[string]bool{}
				for _, r := range l.ask(func(s *subject, _ *modelled) bool { return s.baseline || s.cell == s.workload+"/"+kind }, `
					select cell, metric, verdict, gates, null as low, null as high from comparisons
					union all by name select cell, metric, low, high from noise where cell like '%/same'`) {
					metric, verdict := r.Text("metric"), r.Text("verdict")
					switch want, studied := truth[metric]; {
					case !studied:
					case verdict == "":
						if r["low"] != nil {
							found.add("interval covers the truth: "+metric, r.Number("low") <= want && want <= r.Number("high"))
						}
					default:
						gate[r.Text("cell")] = gate[r.Text("cell")] || r.Is("gates") && (verdict == "worse" || verdict == "unknown")
						if kind == "same" && metric == "e2e_p50_ms" {
							found.add("identical cells called different: "+metric, verdict == "better" || verdict == "worse")
						}
					}
				}
				for _, fails := range gate {
					found.add("the gate fails: "+kind, fails)
				}
			}
			l.close()
		}
		t.Logf("at load %g; a machine %.1f %% slower makes a gap of 10 %% in median e2e", s.everyday, 100*(slower-1))
		found.log(t)
		found.within(t, "the gate fails: same", 0, 0.05)
		found.within(t, "the gate fails: slower", 0.85, 1)
		for _, metric := range []string{"ttft", "tpot", "e2e"} {
			found.within(t, "interval covers the truth: "+metric+"_p50_ms", 0.93, 1)
			if !s.disowned() {
				found.within(t, "interval covers the truth: "+metric+"_at_slo_ms", 0.93, 1)
			}
		}
	})
}

// confirmed is a subject with its capacity.
type confirmed struct {
	*subject
	load, perS, low, high float64
}

func (c confirmed) covers(perS float64) bool { return c.low <= perS && perS <= c.high }

func capacities(l *lab) (all []confirmed) {
	defer l.close()
	named := l.byCell()
	for _, r := range l.ask(nearTheEdge, "from capacity where confirmed") {
		all = append(all, confirmed{named[r.Text("cell")], r.Number("load"), r.Number("requests_per_s"), r.Number("requests_per_s_low"), r.Number("requests_per_s_high")})
	}
	return all
}

func TestStudyCapacity(t *testing.T) {
	eachSystem(t, func(t *testing.T, s system, replicates int, requests float64) {
		var cells []confirmed
		for batch := range slices.Chunk(numbers(0, replicates), 100) {
			var subjects []*subject
			for _, i := range batch {
				subjects = append(subjects, &subject{system: s, cell: fmt.Sprint("c", i), workload: fmt.Sprint(s.name, i), slowness: 1})
			}
			l := newLab(t, subjects)
			l.search()
			l.climb()
			cells = append(cells, capacities(l)...)
		}
		at, perS := s.trueCapacity(requests)
		found, figures := rates{}, map[string][]float64{}
		for _, c := range cells {
			found.add("the load to run at is above the true capacity", c.load > at)
			found.add("the range covers the true throughput", c.covers(perS))
			for name, x := range map[string]float64{
				"cost, of the true": perS / c.perS, "its error": math.Abs(perS/c.perS - 1), "range, high over low": c.high / c.low,
				"load to run at, of the true": c.load / at, "launches": float64(c.launches), "minutes": c.seconds() / 60,
			} {
				figures[name] = append(figures[name], x)
			}
		}
		if 10*len(cells) < 8*replicates {
			t.Fatalf("%d of %d capacities were confirmed", len(cells), replicates)
		}
		t.Logf("true capacity %.4g, %.4g requests/s; %d of %d confirmed", at, perS, len(cells), replicates)
		for _, name := range slices.Sorted(maps.Keys(figures)) {
			t.Logf("median %-51s %.3f", name, median(figures[name]))
		}
		if *studySize > 0 && s.size == 1 && s.trace == nil {
			studyWinners(t, cells, perS, found)
		}
		found.log(t)
		if s.disowned() {
			t.Skip("a caveat says that these figures cannot be trusted")
		}
		found.within(t, "the load to run at is above the true capacity", 0, 0.05)
		found.within(t, "the range covers the true throughput", 0.93, 1)
		if bias := median(figures["cost, of the true"]); *studySize > 0 && math.Abs(bias-1) > 0.04 {
			t.Errorf("the median cost is %.3f of the true one", bias)
		}
	})
}

// studyWinners draws matrices of 100 from identical cells, and quotes the cheapest of each on fresh launches with fresh work.
func studyWinners(t *testing.T, cells []confirmed, perS float64, found rates) {
	random := rand.New(rand.NewPCG(*studySeed, 5))
	var winners []*subject
	for i := range len(cells) {
		random.Shuffle(len(cells), func(a, b int) { cells[a], cells[b] = cells[b], cells[a] })
		best := slices.MaxFunc(cells[:min(100, len(cells))], func(a, b confirmed) int { return cmp.Compare(a.perS, b.perS) })
		found.add("the winner of 100: the range that chose it covers", best.covers(perS))
		w := &subject{system: best.system, cell: fmt.Sprint("w", i), workload: fmt.Sprint("winner", i), slowness: 1, quoted: true, points: slices.Clone(best.points)}
		// The SQL lists a cell only if it has been swept.
		w.add("sweep", best.load)
		winners = append(winners, w)
	}
	for batch := range slices.Chunk(winners, 100) {
		l := newLab(t, batch)
		l.climb()
		for _, c := range capacities(l) {
			found.add("the winner of 100: its quote covers", c.covers(perS))
		}
	}
	found.within(t, "the winner of 100: its quote covers", 0.93, 1)
}

func median(values []float64) float64 { return slices.Sorted(slices.Values(values))[(len(values)-1)/2] }

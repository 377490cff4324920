package stages

import (
	"flag"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"

	"assay/artifacts"
	"assay/internal/rig"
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

const studyStartup = 120.0

// matrix is three precisions on four cards, in an order that the seed draws, after the baseline.
// A faster card costs more than it gains at peak, but makes better use of a latency budget.
func matrix(s system, seed int) (cells []subject) {
	workload := fmt.Sprint(s.name, seed)
	for _, precision := range []struct {
		name     string
		slowness float64
	}{{"bf16", 1}, {"int8", 0.85}, {"fp8", 0.75}} {
		for _, card := range []struct {
			name              string
			slowness, perHour float64
		}{{"xl", 0.7, 5.5}, {"l", 1, 2.6}, {"m", 1.4, 1.4}, {"s", 2, 1}} {
			cells = append(cells, subject{
				system: s, cell: workload + "/" + precision.name + "/" + card.name, workload: workload,
				baseline: cells == nil, slowness: precision.slowness * card.slowness, perHour: card.perHour,
			})
		}
	}
	rest := cells[1:]
	rand.New(rand.NewPCG(seedOf(workload), 4)).Shuffle(len(rest), func(i, j int) { rest[i], rest[j] = rest[j], rest[i] })
	return cells
}

// everyLoad is the grid as fine as the search: steps of one stream or 3 %, over the range that doubling covers.
func everyLoad(s system) (grid []float64) {
	for at := 1.0; at <= s.maxLoad; {
		if grid = append(grid, at); s.scenario == load.Server {
			at = math.Floor(1030*at) / 1000
		} else {
			at = max(at+1, math.Floor(1.03*at))
		}
	}
	return grid
}

// outcome is what one way of measuring a matrix decided, and the seconds for which it held servers.
type outcome struct {
	chosen string
	// named has the chosen cell, and those that the decision says it cannot separate from that.
	named             []string
	seconds, sweeping float64
	skipped           int
	// lead is how much dearer the runner-up is.
	lead float64
}

func (o *outcome) add(s *searcher) {
	o.seconds, o.skipped = o.seconds+studyStartup, o.skipped+oneIf(s.skipped)
	for _, m := range s.played {
		done, _, end := s.play(m)
		// The model serves every request to its end, where a real trial would have timed it out.
		held := min(max(end, done[len(done)-1].end), studyWarmup+studyWindow+2*studyTimeout) + rig.DrainWithoutMetrics.Seconds()
		if o.seconds += held; m.stage == "sweep" {
			o.sweeping += held
		}
	}
}

// decide measures each matrix through the real search and SQL. With shortcuts the cells take their turns, as in a run.
func decide(t testing.TB, matrices [][]subject, grid []float64, shortcuts bool) []outcome {
	measured, outcomes := make([][]subject, len(matrices)), make([]outcome, len(matrices))
	turn := len(matrices[0])
	if shortcuts {
		turn = 1
	}
	for from := 0; from < len(matrices[0]); from += turn {
		var searchers []*searcher
		for i, cells := range matrices {
			for _, cell := range cells[from : from+turn] {
				s := &searcher{subject: cell, grid: grid}
				if s.way += fmt.Sprint(len(grid), shortcuts); shortcuts {
					s.rivals = slices.DeleteFunc(slices.Clone(measured[i]), func(s subject) bool { return s.skipped })
				}
				searchers = append(searchers, s)
			}
		}
		searchAll(t, searchers)
		for k, s := range searchers {
			measured[k/turn] = append(measured[k/turn], s.subject)
			outcomes[k/turn].add(s)
		}
	}

	for i, cells := range measured {
		o := &outcomes[i]
		rows := askOf(t, cells, "from decision order by chosen desc, cost_per_request nulls last")
		if rows[0].Is("chosen") {
			o.chosen, o.lead = rows[0].Text("cell"), rows[1].Number("cost_per_request")/rows[0].Number("cost_per_request")-1
		}
		for _, r := range rows {
			if r.Is("chosen") || r.Is("overlaps_chosen") {
				o.named = append(o.named, r.Text("cell"))
			}
		}
	}
	return outcomes
}

func matrices(s system, seeds []int) (all [][]subject) {
	for _, seed := range seeds {
		all = append(all, matrix(s, seed))
	}
	return all
}

var timedSystems = []system{
	{name: "closed", scenario: load.Concurrent, maxBatch: 128, ttft: 1, tpot: 0.040, maxLoad: 128},
	{name: "open", scenario: load.Server, maxBatch: 128, ttft: 1, tpot: 0.040, maxLoad: 16},
}

// again is the same matrices with other luck.
func again(all [][]subject) (others [][]subject) {
	for _, cells := range all {
		cells = slices.Clone(cells)
		for i := range cells {
			cells[i].way = "again"
		}
		others = append(others, cells)
	}
	return others
}

// BenchmarkServerTime holds the search against a grid on simulated matrices. cmd/selfbench/README.md has its results.
func BenchmarkServerTime(b *testing.B) {
	for _, s := range timedSystems {
		b.Run(s.name, func(b *testing.B) {
			all := matrices(s, numbers(0, 20))
			var grid, control, plain, short []outcome
			var ways sync.WaitGroup
			ways.Go(func() { grid, plain = decide(b, all, everyLoad(s), false), decide(b, all, nil, false) })
			ways.Go(func() {
				// The open loop's two best cells are close, so a second grid shows how often any method could agree with the first.
				if short = decide(b, all, nil, true); s.scenario == load.Server {
					control = decide(b, again(all), everyLoad(s), false)
				}
			})
			ways.Wait()
			report(b, "grid", grid, grid)
			report(b, "grid-again", control, grid)
			report(b, "search", plain, grid)
			report(b, "shortcuts", short, grid)
			b.ReportMetric(0, "ns/op")
		})
	}
}

func report(b *testing.B, way string, outcomes, grid []outcome) {
	if outcomes == nil {
		return
	}
	var same, named, quick int
	var hours, shares, ofRepeated, skipped, leads []float64
	for i, o := range outcomes {
		g := grid[i]
		same, named = same+oneIf(o.chosen != "" && o.chosen == g.chosen), named+oneIf(slices.Contains(o.named, g.chosen))
		quick += oneIf(3*o.seconds <= g.seconds)
		hours, shares = append(hours, o.seconds/3600), append(shares, o.seconds/g.seconds)
		ofRepeated = append(ofRepeated, o.seconds/(g.seconds+(studyRepeats-1)*g.sweeping))
		skipped, leads = append(skipped, float64(o.skipped)), append(leads, o.lead)
	}
	b.Logf("%-10s  %4.1f h; of the grid's time %.3f, at worst %.3f, and within a third in %d of %d seeds (%.3f with every load repeated); "+
		"the grid's cell chosen in %d, and chosen or named as overlapping in %d; %.0f cells skipped; runner-up %.0f %% dearer",
		way, median(hours), median(shares), slices.Max(shares), quick, len(outcomes), median(ofRepeated), same, named, median(skipped), 100*median(leads))
	b.ReportMetric(median(shares), way+"/grid")
}

func median(values []float64) float64 { return slices.Sorted(slices.Values(values))[(len(values)-1)/2] }

func TestShortcutsSaveTimeAndChangeNoDecision(t *testing.T) {
	// At half the price and the same speed, the first cell beats the second whatever the noise.
	s := timedSystems[0]
	pair := [][]subject{{{system: s, cell: "cheap", workload: "w", slowness: 2, perHour: 1}, {system: s, cell: "dear", workload: "w", slowness: 2, perHour: 2}}}
	grid := []float64{4, 8, 12, 16}
	plain, short := decide(t, pair, grid, false)[0], decide(t, pair, grid, true)[0]
	if plain.chosen != "cheap" || short.chosen != "cheap" || short.skipped != 1 || plain.seconds-short.seconds < studyRepeats*studyWindow {
		t.Errorf("with shortcuts %+v, without %+v", short, plain)
	}
}

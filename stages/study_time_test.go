package stages

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"

	"assay/internal/rig"
	"assay/internal/traffic/load"
)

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

// BenchmarkServerTime holds the search against a grid on simulated matrices. docs/performance.md has its results.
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

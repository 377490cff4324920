package stages

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"assay/internal/traffic/load"
)

// matrix is three precisions on four cards, in an order that the seed draws, after the baseline.
// A faster card costs more than it gains at peak, but makes better use of a latency budget.
func matrix(s system, seed int) (cells []*subject) {
	workload := fmt.Sprint(s.name, seed)
	for _, precision := range []struct {
		name     string
		slowness float64
	}{{"bf16", 1}, {"int8", 0.85}, {"fp8", 0.75}} {
		for _, card := range []struct {
			name              string
			slowness, perHour float64
		}{{"xl", 0.7, 5.5}, {"l", 1, 2.6}, {"m", 1.4, 1.4}, {"s", 2, 1}} {
			cells = append(cells, &subject{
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
		if grid = append(grid, at); s.isOpen() {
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
	named           []string
	seconds         float64
	skipped, quoted int
}

// decide measures the cells in one way, and gives an outcome for each workload.
func decide(t testing.TB, cells []*subject, grid []float64, shortcuts bool) map[string]*outcome {
	for _, s := range cells {
		s.grid, s.way = grid, fmt.Sprint(len(grid), shortcuts)
	}
	l, outcomes := newLab(t, cells), map[string]*outcome{}
	defer l.close()
	named := l.byCell()
	for _, r := range l.decide(shortcuts) {
		s := named[r.Text("cell")]
		if outcomes[s.workload] == nil {
			outcomes[s.workload] = &outcome{}
		}
		o := outcomes[s.workload]
		o.seconds, o.skipped, o.quoted = o.seconds+s.seconds(), o.skipped+oneIf(r.Is("skipped")), o.quoted+oneIf(r.Is("quoted"))
		if r.Is("chosen") {
			o.chosen = s.cell
		}
		if r.Is("chosen") || r.Is("overlaps_chosen") {
			o.named = append(o.named, s.cell)
		}
	}
	return outcomes
}

var timedSystems = []system{
	{name: "closed", scenario: load.Concurrent, size: 1, maxBatch: 128, ttft: 1, tpot: 0.040, maxLoad: 128},
	{name: "open", scenario: load.Server, size: 1, maxBatch: 128, ttft: 1, tpot: 0.040, maxLoad: 16},
}

// BenchmarkServerTime holds the search against a grid on simulated matrices. cmd/selfbench/README.md has its results.
func BenchmarkServerTime(b *testing.B) {
	for _, s := range timedSystems {
		b.Run(s.name, func(b *testing.B) {
			matrices := func() (cells []*subject) {
				for seed := range 10 {
					cells = append(cells, matrix(s, seed)...)
				}
				return cells
			}
			grid := decide(b, matrices(), everyLoad(s), false)
			report(b, "grid", grid, grid)
			report(b, "search", decide(b, matrices(), nil, false), grid)
			report(b, "shortcuts", decide(b, matrices(), nil, true), grid)
			b.ReportMetric(0, "ns/op")
		})
	}
}

func report(b *testing.B, way string, outcomes, grid map[string]*outcome) {
	var same, named, quoted int
	var hours, shares, skipped []float64
	for workload, o := range outcomes {
		g := grid[workload]
		same, named, quoted = same+oneIf(o.chosen != "" && o.chosen == g.chosen), named+oneIf(slices.Contains(o.named, g.chosen)), quoted+o.quoted
		hours, shares, skipped = append(hours, o.seconds/3600), append(shares, o.seconds/g.seconds), append(skipped, float64(o.skipped))
	}
	b.Logf("%-10s  %4.1f h; of the grid's time %.2f, at worst %.2f; of %d seeds, the grid's cell chosen in %d, and chosen or named as overlapping in %d; "+
		"%.0f cells skipped; %d quotes in all", way, median(hours), median(shares), slices.Max(shares), len(outcomes), same, named, median(skipped), quoted)
	b.ReportMetric(median(shares), way+"/grid")
}

func TestShortcutsSaveTimeAndOnlyACloseWinnerIsQuoted(t *testing.T) {
	// At half the price and the same speed, the first cell beats the second whatever the noise. Twins cannot be told apart.
	cells := func() (all []*subject) {
		for name, perHour := range map[string]float64{"far/cheap": 1, "far/dear": 2, "near/one": 1, "near/twin": 1} {
			workload, _, _ := strings.Cut(name, "/")
			all = append(all, &subject{system: timedSystems[0], cell: name, workload: workload, slowness: 2, perHour: perHour})
		}
		return all
	}
	grid := []float64{4, 8, 12, 16}
	plain, short := decide(t, cells(), grid, false), decide(t, cells(), grid, true)
	if p, s := plain["far"], short["far"]; p.chosen != "far/cheap" || s.chosen != p.chosen || s.skipped != 1 || s.quoted != 0 || p.seconds-s.seconds < studyRepeats*studyStartup {
		t.Errorf("with shortcuts %+v, without %+v", s, p)
	}
	if near := short["near"]; near.skipped != 0 || near.quoted != 1 || len(near.named) != 2 {
		t.Errorf("twins: %+v", near)
	}
}

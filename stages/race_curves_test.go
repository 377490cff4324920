package stages

import (
	"cmp"
	"encoding/csv"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"testing"

	"assay/internal/race"
)

// curve is one configuration's measured points, in order of load.
type curve struct {
	name    string
	traits  []string
	perHour float64
	points  []curvePoint
}

type curvePoint struct {
	load, perS, requests, ttft, tpot float64
	failed                           bool
}

// readCurves gives the curves of each contest in a file of the public data, which it skips without.
func readCurves(b *testing.B, file string, read func(text func(string) string, number func(string) float64) (contest string, c curve)) map[string][]curve {
	f, err := os.Open(filepath.Join(os.Getenv("ASSAY_TESTDATA"), file))
	if err != nil {
		b.Skipf("needs %s in $ASSAY_TESTDATA", file)
	}
	defer f.Close()
	rows, err := csv.NewReader(f).ReadAll()
	if err != nil {
		b.Fatal(err)
	}
	contests := map[string][]curve{}
	for _, r := range rows[1:] {
		text := func(column string) string { return r[slices.Index(rows[0], column)] }
		name, c := read(text, func(column string) float64 { x, _ := strconv.ParseFloat(text(column), 64); return x })
		i := slices.IndexFunc(contests[name], func(other curve) bool { return other.name == c.name })
		if i < 0 {
			contests[name] = append(contests[name], c)
			continue
		}
		known := &contests[name][i]
		known.points = append(known.points, c.points...)
		slices.SortFunc(known.points, func(a, b curvePoint) int { return cmp.Compare(a.load, b.load) })
	}
	return contests
}

// silicon has no prices and no counts. These prices are assumed, and so are ten requests a stream. Throughput is by Little's law.
func silicon(text func(string) string, number func(string) float64) (string, curve) {
	perCard := cmp.Or(map[string]float64{"h100_sxm": 2.5, "h200_sxm": 3.2, "b200_sxm": 5}[text("system")], 6)
	streams, seconds := number("concurrency"), (number("ttft_ms")+(number("osl")-1)*number("tpot_ms"))/1000
	return text("model") + text("isl") + "/" + text("osl"), curve{
		name: text("config"), perHour: perCard * number("gpus"),
		traits: []string{"hardware " + text("system") + text("gpus"), text("system"), "cards " + text("gpus"), text("backend"), "precision " + text("precision"),
			"serving " + text("backend") + text("version") + text("ep") + text("dp_attention") + text("variant")},
		points: []curvePoint{{load: streams, perS: streams / seconds, requests: 10 * streams, ttft: number("ttft_ms"), tpot: number("tpot_ms")}},
	}
}

func llmPilot(text func(string) string, number func(string) float64) (string, curve) {
	name, valid, failures := text("gpu")+"x"+text("gpus"), number("requests"), number("failed")
	return text("model"), curve{
		name: name, perHour: number("usd_per_hour"), traits: []string{name, text("gpu"), "cards " + text("gpus")},
		points: []curvePoint{{load: number("users"), perS: valid / number("duration_s"), requests: valid, ttft: number("median_ttft_ms"), tpot: number("median_itl_ms"),
			failed: failures >= 2 && failures > 0.01*(valid+failures)}},
	}
}

// replayed is a curve under an SLO, with noise on each trial.
type replayed struct {
	curve
	ttft, tpot, noise float64
	luck              *rand.Rand
	seen              map[float64]observed
	trials            int
}

func (c *replayed) entry() race.Entry {
	var loads []float64
	for _, p := range c.points {
		loads = append(loads, p.load)
	}
	return race.Entry{Name: c.name, Traits: c.traits, Price: c.perHour / 3600,
		Loads: race.Loads{Only: loads, Least: loads[0], First: loads[len(loads)/2], Most: loads[len(loads)-1]}}
}

func (*replayed) launch()              {}
func (*replayed) provisional() float64 { return 1 }

func (c *replayed) try(load float64, _ bool) observed {
	p := c.points[slices.IndexFunc(c.points, func(p curvePoint) bool { return p.load == load })]
	slowness := math.Exp(c.noise * c.luck.NormFloat64())
	o := observed{p.perS / slowness, p.requests, p.ttft / c.ttft * math.Exp(c.noise*c.luck.NormFloat64()), p.tpot / c.tpot * slowness, p.failed}
	if _, again := c.seen[load]; !again {
		c.seen[load] = o
	}
	c.trials++
	return o
}

// sweep is the full search: every load, up to the first that fails.
func (c *replayed) sweep() {
	for _, p := range c.points {
		o, seen := c.seen[p.load]
		if !seen {
			o = c.try(p.load, false)
		}
		if o.failed {
			return
		}
	}
}

// inFull adds nothing to a search on given loads, which has no confirmation.
func (c *replayed) inFull(s race.Standing) race.Standing {
	if s.Final = true; !s.Searched {
		c.sweep()
	}
	e, eligible := c.result()
	s.Leads, s.Cost, s.Bar = eligible, e.cost, (1+studyMargin)*e.cost
	return s
}

func (c *replayed) result() (e entrant, eligible bool) {
	var most float64
	for _, o := range c.seen {
		if o.verdict() == "pass" && o.perS > most {
			most, e = o.perS, entrant{cost: c.perHour / 3600 / o.perS, headroom: 1 - o.strain()}
		}
	}
	return e, most > 0
}

// choice is the winner among the cells that are admitted.
func choice(cells []*replayed, admitted func(cell int) bool) entrant {
	var entrants []entrant
	for i, c := range cells {
		if e, eligible := c.result(); eligible && admitted(i) {
			e.cell = i
			entrants = append(entrants, e)
		}
	}
	return winner(entrants)
}

// curveSLOs place the limits on TPOT and TTFT among a contest's own figures, as quantiles: from tight to loose, and last one that TTFT decides.
var curveSLOs = [][2]float64{{0.25, 0.75}, {0.5, 0.75}, {0.75, 0.9}, {0.9, 0.95}, {0.9, 0.5}}

type curveTally struct{ races, all, raced, trials, full, racedRight, fullRight float64 }

// add races one contest. The seed draws the order of the cells, the noise, and each limit's place to within 0.05.
func (t *curveTally) add(curves []curve, slo [2]float64, noise float64, seed int) {
	luck := rand.New(rand.NewPCG(seedOf(curves[0].name, len(curves), slo, seed), 5))
	curves = slices.Clone(curves)
	luck.Shuffle(len(curves), func(i, j int) { curves[i], curves[j] = curves[j], curves[i] })
	var tpots, ttfts []float64
	for _, c := range curves {
		for _, p := range c.points {
			tpots, ttfts = append(tpots, p.tpot), append(ttfts, p.ttft)
		}
	}
	limit := func(figures []float64, place float64) float64 {
		return slices.Sorted(slices.Values(figures))[int((place+0.1*luck.Float64()-0.05)*float64(len(figures)-1))] * 1.001
	}
	tpot, ttft, every := limit(tpots, slo[0]), limit(ttfts, slo[1]), func(int) bool { return true }
	copies := func(noise float64, sweep bool) (cells []*replayed, contestants []contestant) {
		for _, c := range curves {
			r := &replayed{curve: c, ttft: ttft, tpot: tpot, noise: noise, luck: luck, seen: map[float64]observed{}}
			if cells, contestants = append(cells, r), append(contestants, r); sweep {
				r.sweep()
			}
		}
		return cells, contestants
	}
	truth, _ := copies(0, true)
	cheapest := math.Inf(1)
	for _, c := range truth {
		if e, eligible := c.result(); eligible {
			cheapest = min(cheapest, e.cost)
		}
	}
	if math.IsInf(cheapest, 1) {
		return
	}
	right := func(chosen entrant) float64 {
		if chosen.cell < 0 {
			return 0
		}
		e, eligible := truth[chosen.cell].result()
		return float64(oneIf(eligible && e.cost <= (1+studyMargin)*cheapest))
	}
	full, _ := copies(noise, true)
	raced, contestants := copies(noise, false)
	p := newPlayed(contestants, seed).run()
	t.races, t.all = t.races+1, t.all+float64(len(tpots))
	t.fullRight += right(choice(full, every))
	t.racedRight += right(choice(raced, func(cell int) bool { return p.standings[cell].Final }))
	for i := range curves {
		t.raced, t.trials, t.full = t.raced+float64(len(raced[i].seen)), t.trials+float64(raced[i].trials), t.full+float64(full[i].trials)
	}
}

// BenchmarkRaceOnMeasuredCurves has its results in cmd/selfbench/README.md.
func BenchmarkRaceOnMeasuredCurves(b *testing.B) {
	for _, noise := range []float64{0, 0.03} {
		b.Run(fmt.Sprint("noise=", noise), func(b *testing.B) {
			sets := map[string]map[string][]curve{"silicon": readCurves(b, "silicon/curves.csv", silicon), "llmpilot": readCurves(b, "llmpilot/measurements.csv", llmPilot)}
			var both curveTally
			for _, name := range []string{"silicon", "llmpilot"} {
				var t curveTally
				for _, contest := range slices.Sorted(maps.Keys(sets[name])) {
					for _, slo := range curveSLOs {
						for seed := range *raceSeeds {
							t.add(sets[name][contest], slo, noise, seed)
						}
					}
				}
				t.report(b, name)
				both = curveTally{both.races + t.races, both.all + t.all, both.raced + t.raced, both.trials + t.trials, both.full + t.full,
					both.racedRight + t.racedRight, both.fullRight + t.fullRight}
			}
			both.report(b, "both")
			b.ReportMetric(both.raced/both.all, "points/all")
			b.ReportMetric(0, "ns/op")
		})
	}
}

func (t curveTally) report(b *testing.B, name string) {
	b.Logf("%-8s  %4.0f races; the race tries %.1f %% of the points (%.1f %% with its rechecks) and is right in %.1f %%; the full search tries %.1f %% and is right in %.1f %%",
		name, t.races, percentOf(t.raced, t.all), percentOf(t.trials, t.all), percentOf(t.racedRight, t.races), percentOf(t.full, t.all), percentOf(t.fullRight, t.races))
}

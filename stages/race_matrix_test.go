package stages

import (
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"assay/internal/race"
	"assay/internal/result"
	"assay/internal/rig"
	"assay/internal/spec"
	"assay/internal/traffic/early"
	"assay/internal/traffic/early/earlytest"
	"assay/internal/traffic/load"
)

var (
	raceSeeds = flag.Int("race.seeds", 100, "how many seeds the benchmarks of the race play")
	raceWhole = flag.Bool("race.whole", false, "let no trial of a simulated race end early")
)

// The study's server in its steady state, for its mean request. A tail is so many times its mean.
const (
	meanInput, meanOutput = 826.0, 190.0
	closedTail, openTail  = 1.1, 1.3
	fluidTTFT, fluidTPOT  = 1.0, 0.040
)

// design is a simulated cell. Its memory sets how long an empty step takes, and its compute what each request adds.
type design struct {
	race.Entry
	memory, compute, maxBatch float64
}

// at is the steady state at a load, if everything takes so many times as long. It also says how long a request takes.
func (d design) at(load, slowness float64) (o observed, seconds float64) {
	prefill := slowness * d.compute * prefillPerToken * meanInput
	base, each := slowness*d.memory*stepBase, slowness*d.compute*stepPerRequest+prefill/meanOutput
	batch, tail := min(load, d.maxBatch), closedTail
	if d.Loads.Rates {
		tail, batch = openTail, d.maxBatch
		if free := 1 - load*meanOutput*each; free > 0 {
			batch = min(batch, load*meanOutput*base/free)
		}
	}
	tpot := base + each*batch
	o.perS = batch / (meanOutput * tpot)
	wait := (load - batch) / o.perS
	if d.Loads.Rates {
		wait = (studyWarmup + studyWindow) * max(0, load/o.perS-1)
	}
	seconds = wait + prefill + meanOutput*tpot
	o.requests, o.ttft, o.other, o.failed = studyWindow*o.perS, tail*(wait+3*prefill)/fluidTTFT, tail*tpot/fluidTPOT, seconds > studyTimeout
	return o, seconds
}

// trueCost is that of a request at the highest load that holds the SLO with no noise.
func (d design) trueCost() float64 {
	low, high := 0.0, d.Loads.Most
	for range 30 {
		if o, _ := d.at((low+high)/2, 1); o.verdict() == "pass" {
			low = (low + high) / 2
		} else {
			high = (low + high) / 2
		}
	}
	if !d.Loads.Rates {
		low = math.Floor(low)
	}
	if low == 0 {
		return math.Inf(1)
	}
	o, _ := d.at(low, 1)
	return d.Price / o.perS
}

// designs are 5 precisions on 10 kinds of hardware under 20 servings, whose effects the seed draws. A cell also differs
// from what its parts suggest, by 8 % in each speed, so that no model of the parts can rank the best ones.
func designs(b *rig.Bench, seed int) (all []design) {
	luck := rand.New(rand.NewPCG(seedOf("designs", seed), 6))
	vary := func(spread float64) float64 { return math.Exp(spread * luck.NormFloat64()) }
	type part struct{ memory, compute, price, maxBatch float64 }
	var hardware, servings []part
	for range 10 {
		size := math.Exp2(3*luck.Float64() - 1)
		hardware = append(hardware, part{memory: vary(0.15) / math.Sqrt(size), compute: vary(0.15) / size, price: 2.6 * size * vary(0.2)})
	}
	for i := range 20 {
		servings = append(servings, part{memory: vary(0.15), compute: vary(0.15), maxBatch: float64(int(32) << (i % 4))})
	}
	for p, precision := range []part{{memory: 1, compute: 1}, {memory: 0.7, compute: 1}, {memory: 0.65, compute: 0.8}, {memory: 0.5, compute: 1.1}, {memory: 0.5, compute: 0.7}} {
		for h, card := range hardware {
			for s, serving := range servings {
				traits := []string{fmt.Sprint("precision ", p), fmt.Sprint("hardware ", h), fmt.Sprint("serving ", s)}
				all = append(all, design{
					Entry:  race.Entry{Name: fmt.Sprint(traits), Traits: traits, Loads: RaceLoads(b), Price: card.price / 3600, Whole: all == nil},
					memory: precision.memory * card.memory * serving.memory * vary(0.08), compute: precision.compute * card.compute * serving.compute * vary(0.08), maxBatch: serving.maxBatch,
				})
			}
		}
	}
	return all
}

// fluid is a design that is being measured.
type fluid struct {
	design
	bench *rig.Bench
	luck  *rand.Rand
	// slowness is the present launch's, and seconds the server time so far.
	slowness, seconds float64
	swept             []race.Point
	rungs             map[string]map[float64][]observed
	// standing is from the latest ladder, and choice from the one that a winner is chosen by.
	standing, choice  entrant
	confirmed, quoted bool
}

func (c *fluid) entry() race.Entry    { return c.Entry }
func (c *fluid) provisional() float64 { return 1.1 }

func (c *fluid) launch() {
	c.slowness, c.seconds = math.Exp(launchSpread*c.luck.NormFloat64()), c.seconds+studyStartup
}

// try deals requests around a trial's figures, for the real rule to say when it ends.
func (c *fluid) try(load float64, mayEndEarly bool) observed {
	before := c.seconds
	o := c.window(load, false)
	rule, ok := c.bench.Plans().Early(c.bench.Plans().At(load, 0))
	if !ok || !mayEndEarly || *raceWhole {
		return o
	}
	rate, served := o.perS, []earlytest.Served(nil)
	if c.Loads.Rates {
		rate = load
	}
	// Each latency is log-normal, with its 95th percentile at the trial's figure. An open loop's queue grows through the trial.
	around := func(p95 float64) float64 { return p95 * math.Exp(0.15*(c.luck.NormFloat64()-1.645)) }
	for at := 0.0; at < studyWarmup+studyWindow; at += 1 / rate {
		first := around(o.ttft * fluidTTFT)
		if c.Loads.Rates && o.ttft > 1 {
			first *= at / (studyWarmup + 0.95*studyWindow)
		}
		served = append(served, earlytest.Served{Scheduled: time.Duration(nanoseconds(at)), FirstToken: time.Duration(nanoseconds(at + first)),
			End: time.Duration(nanoseconds(at + first + (meanOutput-1)*around(o.other*fluidTPOT))), Tokens: meanOutput})
	}
	ending := earlytest.Play(rule, served, studyWarmup*time.Second)
	if ending.Reason == early.Undecided {
		return o
	}
	c.seconds = min(c.seconds, before+ending.Stop.Seconds()+rig.DrainWithoutMetrics.Seconds())
	whole := o.requests
	o.requests = rate * (ending.End.Seconds() - studyWarmup)
	o.perS *= math.Exp(0.6 * c.luck.NormFloat64() * math.Sqrt(max(0, 1/o.requests-1/whole)))
	if ending.Reason == early.Pass {
		o.ttft, o.other = min(o.ttft, 1), min(o.other, 1)
	} else if o.verdict() == "pass" {
		o.other = 1.01
	}
	return o
}

// window is a whole trial. Its work varies with the lengths that it happens to hold, and a live one's also with its arrivals.
func (c *fluid) window(load float64, live bool) observed {
	expected, _ := c.at(load, 1)
	chance := func(spread float64) float64 {
		return math.Exp(spread * c.luck.NormFloat64() / math.Sqrt(max(expected.requests, 20)))
	}
	slowness := c.slowness * math.Exp(driftSpread*c.luck.NormFloat64())
	if c.Loads.Rates {
		if load *= chance(0.6); live {
			load *= chance(1)
		}
	}
	o, seconds := c.at(load, slowness)
	o.perS, o.other = o.perS*chance(0.6), o.other*chance(0.4)
	c.seconds += studyWarmup + studyWindow + min(seconds, studyTimeout) + rig.DrainWithoutMetrics.Seconds()
	return o
}

// stages are the cold starts, the warm and noise stages, and the sweep if the race has not made one. Quality is left out.
func (c *fluid) stages(raced []race.Point) {
	const coldStarts, idle, noisePrompts = 3, 30, 200
	c.launch()
	c.seconds += coldStarts * (studyStartup + idle)
	c.try(c.Loads.First, false)
	c.try(1, false)
	// The noise stage sends its prompts twice at the everyday load, and once at four times that.
	everyday, _ := c.at(c.Loads.First, 1)
	c.seconds += 2.25 * noisePrompts / everyday.perS
	if c.swept = raced; raced != nil {
		return
	}
	s := newSearch(c.bench)
	s.try = func(at float64) (reading, error) {
		o := c.try(at, false)
		c.swept = withPoint(c.swept, c.Loads, at, o)
		return reading{at, o.verdict(), o.perS}, nil
	}
	_, _ = s.curve(), s.bisect()
}

// tQuantiles are Student's for a 95 % interval, by the number of repeats.
var tQuantiles = map[int]float64{studyRepeats: 2.776, 2 * studyRepeats: 2.262}

// rung is a load of the ladder with its 95 % reach, in logarithms.
type rung struct {
	result.Rung
	observed
	reach float64
}

func (c *fluid) ladderOf(stage string) (rungs []rung) {
	repeats := c.bench.Plans().Repeats()
	for at, trials := range c.rungs[stage] {
		r := rung{Rung: result.Rung{Stage: stage, Load: at, Trials: int64(len(trials))}, observed: pooled(trials)}
		for _, o := range trials {
			r.reach += math.Pow(math.Log(o.strain()/r.strain()), 2)
		}
		r.reach = tQuantiles[repeats] * math.Sqrt(r.reach/float64(len(trials)-1)/float64(repeats))
		r.Verdict, r.Holds = r.verdict(), r.verdict() == "pass" && math.Log(r.strain())+r.reach <= 0
		rungs = append(rungs, r)
	}
	slices.SortFunc(rungs, func(a, b rung) int { return int(math.Copysign(1, a.Load-b.Load)) })
	for i := 1; i < len(rungs) && c.Loads.Rates; i++ {
		rungs[i-1].Holds = rungs[i-1].Holds && rungs[i-1].strain()*rungs[i].strain() <= 1
	}
	return rungs
}

// rounds has the noise repeats, and the real ladder if the cell is to be confirmed.
func (c *fluid) rounds(noise int, confirm bool) {
	var swept []result.Rung
	best, found := race.Record{Points: c.swept}.Best(), false
	for _, p := range c.swept {
		isBest := !found && p.Verdict == "pass" && p.PerS >= (1-studyMargin)*best
		swept, found = append(swept, result.Rung{Stage: "sweep", Load: p.Load, Verdict: p.Verdict, Best: isBest}), found || isBest
	}
	for ; ; noise-- {
		points := slices.Clone(swept)
		for _, r := range slices.Concat(c.ladderOf("confirm"), c.ladderOf("quote")) {
			points = append(points, r.Rung)
		}
		var stage string
		var loads []float64
		if confirm {
			stage, loads = nextRungs(c.bench, points, c.quoted)
		}
		if loads == nil && noise <= 0 {
			break
		}
		if c.launch(); noise > 0 {
			c.window(c.Loads.First, true)
		}
		for _, at := range loads {
			c.rungs[stage][at] = append(c.rungs[stage][at], c.window(at, true))
		}
	}
	if c.choice, c.confirmed = c.capacity("confirm"); c.quoted {
		c.standing, c.confirmed = c.capacity("quote")
	} else {
		c.standing = c.choice
	}
}

// capacity follows the method's table of that name.
func (c *fluid) capacity(stage string) (e entrant, confirmed bool) {
	var held, passed, missed rung
	for _, r := range c.ladderOf(stage) {
		if r.Trials < int64(c.bench.Plans().Repeats()) || missed.Load > 0 {
			continue
		}
		if r.Verdict != "pass" {
			missed = r
		} else if passed = r; r.Holds {
			held = r
		}
	}
	if held.Load == 0 {
		return e, false
	}
	crossing, reach, growth := passed.Load, passed.Load, 0.0
	if missed.Load > 0 {
		crossing *= math.Pow(missed.Load/passed.Load, math.Log(passed.strain())/math.Log(passed.strain()/missed.strain()))
		if reach = max(crossing*crossing/held.Load, missed.Load); math.Log(missed.strain()) > missed.reach {
			reach = missed.Load
		}
		growth = min(max(math.Log(missed.perS/passed.perS)/math.Log(missed.Load/passed.Load), 0), 1)
	}
	if c.Loads.Rates {
		return entrant{cost: c.Price / crossing, low: c.Price / reach, high: c.Price / held.Load, headroom: 1 - held.strain()}, true
	}
	perS := func(at float64) float64 { return passed.perS * math.Pow(math.Floor(at)/passed.Load, growth) }
	var squares float64
	for _, o := range c.rungs[stage][held.Load] {
		squares += math.Pow(math.Log(o.perS/held.perS), 2)
	}
	factor := math.Exp(tQuantiles[studyRepeats] * math.Sqrt(squares/(studyRepeats-1)/studyRepeats))
	return entrant{cost: c.Price / perS(crossing), low: c.Price / perS(reach) / factor, high: c.Price / min(held.perS/factor, perS(crossing)), headroom: 1 - held.strain()}, true
}

func (c *fluid) inFull(s race.Standing) race.Standing {
	if c.Loads.Overturned(s.Record) {
		s.Points = nil
	}
	c.stages(s.Points)
	c.rounds(c.bench.Plans().Repeats(), true)
	s.Points = c.swept
	return c.judged(s)
}

func (c *fluid) judged(s race.Standing) race.Standing {
	s.Final, s.Leads, s.Cost, s.Bar = true, c.confirmed, c.standing.cost, max(c.standing.high, (1+studyMargin)*max(c.standing.cost, c.choice.cost))
	return s
}

// decided is the winner, and the cells whose ranges overlap its own.
func decided(cells []*fluid) (chosen int, overlapping []int) {
	var entrants []entrant
	for i, c := range cells {
		if c.confirmed {
			e := c.choice
			e.cell = i
			entrants = append(entrants, e)
		}
	}
	chosen = winner(entrants).cell
	for _, e := range entrants {
		if w, s := cells[chosen].standing, cells[e.cell].standing; e.cell != chosen && s.low <= w.high && w.low <= s.high {
			overlapping = append(overlapping, e.cell)
		}
	}
	return chosen, overlapping
}

// quote gives a close winner its second ladder, and says which it was.
func quote(cells []*fluid) (chosen int, due bool) {
	chosen, overlapping := decided(cells)
	if due = overlapping != nil && !cells[chosen].quoted; due {
		cells[chosen].quoted = true
		cells[chosen].rounds(0, true)
	}
	return chosen, due
}

func byRace(cells []*fluid, seed int) {
	var contestants []contestant
	for _, c := range cells {
		contestants = append(contestants, c)
	}
	p := newPlayed(contestants, seed).run()
	if chosen, due := quote(cells); due {
		p.note(chosen, cells[chosen].judged(p.standings[chosen]))
		p.run()
	}
}

// byFullPipeline takes the short cuts, as a run does by default.
func byFullPipeline(cells []*fluid, _ int) {
	bar, bestCosts := math.Inf(1), make([]float64, len(cells))
	for i, c := range cells {
		c.stages(nil)
		r := race.Record{Points: c.swept}
		bar, bestCosts[i] = min(bar, (1+studyMargin)*1.1*c.Price/r.Best()), c.Price/c.Loads.Bound(r)
	}
	var skipped []int
	for i, c := range cells {
		if bestCosts[i] > bar && !c.Whole {
			skipped = append(skipped, i)
			c.rounds(studyRepeats, false)
		} else {
			c.rounds(c.bench.Plans().Repeats(), true)
		}
	}
	bar = math.Inf(1)
	for _, c := range cells {
		if c.confirmed {
			bar = min(bar, (1+studyMargin)*c.standing.high)
		}
	}
	for _, i := range skipped {
		if bestCosts[i] <= bar {
			cells[i].rounds(cells[i].bench.Plans().Repeats()-studyRepeats, true)
		}
	}
	quote(cells)
}

// matrixOutcome is what one way of measuring a matrix came to.
type matrixOutcome struct {
	hours, finalists float64
	// exact means that the true cheapest was chosen, and right that it was chosen, within the margin, or named as overlapping.
	exact, right bool
}

func measureMatrix(b *rig.Bench, all []design, seed int, way func([]*fluid, int)) (o matrixOutcome) {
	luck, cheapest := rand.New(rand.NewPCG(seedOf("luck", seed), 7)), 0
	cells, costs := make([]*fluid, len(all)), make([]float64, len(all))
	for i, d := range all {
		cells[i] = &fluid{design: d, bench: b, luck: luck, rungs: map[string]map[float64][]observed{"confirm": {}, "quote": {}}}
		if costs[i] = d.trueCost(); costs[i] < costs[cheapest] {
			cheapest = i
		}
	}
	way(cells, seed)
	for _, c := range cells {
		o.hours, o.finalists = o.hours+c.seconds/3600, o.finalists+float64(oneIf(len(c.rungs["confirm"]) > 0))
	}
	chosen, overlapping := decided(cells)
	o.exact, o.right = chosen == cheapest, costs[chosen] <= (1+studyMargin)*costs[cheapest] || slices.Contains(overlapping, cheapest)
	return o
}

func fluidBench(scenario string) *rig.Bench {
	b := system{scenario: scenario, everyday: map[string]float64{load.Concurrent: 8, load.Server: 1}[scenario]}.bench("w", studyWindow, studyRepeats)
	b.Experiment.Stages.Sweep.Search = true
	slo := b.Cell.Workload.SLO
	slo.TTFT, slo.TPOT = &spec.Duration{Duration: fluidTTFT * time.Second}, &spec.Duration{Duration: time.Duration(nanoseconds(fluidTPOT))}
	return b
}

// BenchmarkRaceOfAThousand has its results in cmd/selfbench/README.md.
func BenchmarkRaceOfAThousand(b *testing.B) {
	for _, scenario := range []string{load.Concurrent, load.Server} {
		b.Run(scenario, func(b *testing.B) {
			bench := fluidBench(scenario)
			var raced, full []matrixOutcome
			for seed := range *raceSeeds {
				all := designs(bench, seed)
				raced, full = append(raced, measureMatrix(bench, all, seed, byRace)), append(full, measureMatrix(bench, all, seed, byFullPipeline))
			}
			reportMatrices(b, "full", full, full)
			reportMatrices(b, "race", raced, full)
			b.ReportMetric(0, "ns/op")
		})
	}
}

func reportMatrices(b *testing.B, way string, outcomes, full []matrixOutcome) {
	var exact, right int
	var hours, shares, finalists []float64
	var sum, fullSum float64
	for i, o := range outcomes {
		exact, right, sum, fullSum = exact+oneIf(o.exact), right+oneIf(o.right), sum+o.hours, fullSum+full[i].hours
		hours, shares, finalists = append(hours, o.hours), append(shares, o.hours/full[i].hours), append(finalists, o.finalists)
	}
	b.Logf("%s  %4.0f h; of the full pipeline's time %.3f in all, %.3f in the median and %.3f at worst; %.0f cells confirmed; of %d seeds, right in %d, and the very cheapest chosen in %d",
		way, median(hours), sum/fullSum, median(shares), slices.Max(shares), median(finalists), len(outcomes), right, exact)
	b.ReportMetric(sum/fullSum, way+"/full")
}

package stages

import (
	"cmp"
	"fmt"
	"hash/fnv"
	"iter"
	"math"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"assay/internal/rig"
	"assay/internal/spec"
	"assay/internal/traffic/load"
	"assay/internal/traffic/workload"
)

// The study's server batches continuously. A prefill stops all decoding, and a decoding step slows with the
// batch, so that neighbouring requests' latencies are strongly correlated. Times are in seconds.
const (
	prefillPerToken = 0.1e-3
	stepBase        = 10e-3
	stepPerRequest  = 0.4e-3
	// Each prefill varies by itself, and the whole machine's speed varies from trial to trial and from launch to launch.
	prefillSpread = 0.10
	driftSpread   = 0.02
	launchSpread  = 0.02

	studyWarmup  = 10.0
	studyWindow  = 60.0
	studyRepeats = 5
	studyTimeout = 120.0
	studyStartup = 120.0
)

// chatRows has log-normal lengths: prompts around 600 tokens and replies around 150.
var chatRows = sync.OnceValue(func() *workload.Workload {
	random, w := rand.New(rand.NewPCG(1, 1)), &workload.Workload{}
	length := func(median, spread, most float64) int32 {
		return int32(min(max(median*math.Exp(spread*random.NormFloat64()), 2), most))
	}
	for range 10_000 {
		w.Rows = append(w.Rows, workload.Row{Input: length(600, 0.8, 4096), Output: length(150, 0.7, 1024), Weight: 1})
	}
	return w
})

// system is a modelled server under one scenario and SLO.
type system struct {
	name, scenario string
	// size divides the time that a token takes, but not that of an empty step.
	size              float64
	maxBatch          int
	ttft, tpot, e2e   float64
	everyday, maxLoad float64
	// trace, if set, gives the arrivals.
	trace *workload.Workload
	// requests, if set, is how many a trial has.
	requests int
	// within, if set, is the seconds of a timed search. even gives every request the lengths that `try` sends by default.
	within float64
	even   bool
}

func (s system) rows() *workload.Workload {
	if s.even {
		return &workload.Workload{Rows: []workload.Row{{Input: 256, Output: 64, Weight: 1}}}
	}
	return chatRows()
}

func (s system) repeats() int {
	if s.within > 0 {
		return 3
	}
	return studyRepeats
}

// bench makes the real plans for the system. Cells of one workload are given the same work.
func (s system) bench(workloadName string, window float64, repeats int) *rig.Bench {
	e := &spec.Experiment{Seed: int64(*studySeed)}
	e.Trial.Duration.Duration, e.Trial.Warmup.Duration = time.Duration(window*1e9), studyWarmup*time.Second
	e.Stages.Noise.Repeats, e.Stages.Sweep.MaxLoad = repeats, s.maxLoad
	e.Trial.Requests = s.requests
	w := spec.Workload{Name: workloadName, Scenario: s.scenario, Load: s.everyday, Arrivals: "poisson", SLO: &spec.SLO{Percentile: 95}}
	if s.trace != nil {
		w.Arrivals = "trace"
	}
	return &rig.Bench{Experiment: e, Cell: &spec.Cell{Workload: w}, Workload: s.trace}
}

// disowned reports whether a run would warn that its tail latencies and capacity are not to be trusted.
func (s system) disowned() bool {
	return s.bench(s.name, studyWindow, studyRepeats).Plans().RareBursts() != ""
}

type served struct {
	phase                 load.Phase
	scheduled, first, end float64
	input, output         int32
	// doneAt is the count of decoding steps at which it ends.
	doneAt float64
}

// serve plays one trial by the method's phases, and returns the requests that ended and the window.
func (s system) serve(plans rig.Plans, at float64, repeat int, slowness float64, luck *rand.Rand) (done []served, start, end float64) {
	return s.servePlan(plans.At(at, repeat), plans.Seed(repeat), slowness, luck)
}

func (s system) servePlan(plan load.Plan, seed workload.Seed, slowness float64, luck *rand.Rand) (done []served, start, end float64) {
	at, warmup, gaps := plan.Load, plan.Warmup.Seconds(), load.Gaps(nil)
	if s.trace != nil {
		seed.Live = plan.Live
		gaps = s.trace.Gaps(seed)
	}
	draws, drawn := map[load.Phase]func(int) workload.Row{}, map[load.Phase]int{}
	for _, phase := range []load.Phase{load.Warmup, load.Measured, load.Cooldown} {
		draws[phase] = s.rows().Draws(seed.For(string(phase)))
	}
	leadIn, replays := plan.LeadIn()
	open, never := s.scenario == load.Server, math.Inf(1)
	due := []float64{0}
	for i := 1.0; !open && i < at; i++ {
		due = append(due, warmup*i/at)
	}
	if open {
		due = arrivals(plan.Schedule(load.Warmup, gaps), 0, max(5*studyTimeout, leadIn.Seconds()))
	}

	var waiting, running []served
	var now, steps float64
	var early, awaited int
	// Waves have no other phase, and end with their last request.
	waves := !open && plan.Requests > 0
	if start, end = never, never; waves {
		start = 0
	}
	for now < end || awaited > 0 {
		next := never
		if len(due) > 0 {
			next = due[0]
		}
		step := slowness * (stepBase + stepPerRequest/s.size*float64(len(running)))
		switch {
		case start == never && (replays || early == 0 && next >= warmup):
			if start = leadIn.Seconds(); !replays {
				start = max(warmup, now)
			}
			if end = start + plan.Length().Seconds(); open {
				due = slices.Concat(slices.DeleteFunc(due, func(float64) bool { return !replays }),
					arrivals(plan.Schedule(load.Measured, gaps), start, never), arrivals(plan.Schedule(load.Cooldown, gaps), end, studyTimeout))
			}
		case next <= now:
			if plan.Gentle && next >= end && drawn[load.Measured] < plan.MinRequests {
				end = math.Nextafter(next, never)
			}
			r := served{phase: load.Measured, scheduled: next}
			if next < start {
				r.phase = load.Warmup
			} else if next >= end {
				r.phase = load.Cooldown
			}
			lengths := draws[r.phase](drawn[r.phase])
			drawn[r.phase]++
			r.input, r.output = lengths.Input, lengths.Output
			waiting, due = append(waiting, r), due[1:]
			early, awaited = early+oneIf(next < warmup), awaited+oneIf(next < end)
		case len(waiting) > 0 && len(running) < s.maxBatch:
			r := waiting[0]
			now += slowness * prefillPerToken / s.size * float64(r.input) * math.Exp(prefillSpread*luck.NormFloat64())
			r.first, r.doneAt = now, steps+float64(r.output-1)
			place := len(running)
			for place > 0 && running[place-1].doneAt < r.doneAt {
				place--
			}
			waiting, running = waiting[1:], slices.Insert(running, place, r)
		case len(running) == 0 && next == never:
			if waves {
				end = now
			}
			return done, start, end
		case len(running) == 0 || next < now+step*(running[len(running)-1].doneAt-steps):
			now, steps = next, steps+(next-now)/step
		default:
			r := running[len(running)-1]
			now, steps = now+step*(r.doneAt-steps), r.doneAt
			r.end = now
			running, done = running[:len(running)-1], append(done, r)
			early, awaited = early-oneIf(r.scheduled < warmup), awaited-oneIf(r.scheduled < end)
			if !open && (!waves || drawn[load.Measured]+len(due) < plan.Requests) {
				due = append([]float64{now}, due...)
			}
		}
	}
	return done, start, end
}

// arrivals are those of a phase that begins at from, for no longer than any request is awaited.
func arrivals(schedule iter.Seq2[int, time.Duration], from, longest float64) (times []float64) {
	for _, at := range schedule {
		if at.Seconds() > longest {
			break
		}
		times = append(times, from+at.Seconds())
	}
	return times
}

func oneIf(condition bool) int {
	if condition {
		return 1
	}
	return 0
}

func seedOf(parts ...any) uint64 {
	h := fnv.New64a()
	fmt.Fprintln(h, parts...)
	return rand.NewPCG(h.Sum64(), *studySeed).Uint64()
}

// truth pools long trials over the whole spread of the machine's speed: each of as many requests, or of the whole trace. It uses none of the SQL.
func (s system) truth(at, slowness, requests float64) map[string]float64 {
	const trials = 40
	window := requests / at
	if s.trace != nil {
		window = float64(len(s.trace.Rows)) / at
	} else if s.scenario != load.Server {
		window *= cmp.Or(150*s.tpot, s.e2e)
	}
	s.requests = 0
	plans := s.bench("truth", window, trials).Plans()
	var ttft, tpot, e2e []float64
	var tokens, seconds float64
	for i := range trials {
		speed := math.Exp(math.Hypot(driftSpread, launchSpread) * math.Sqrt2 * math.Erfinv(2*(float64(i*17%trials)+0.5)/trials-1))
		done, start, end := s.serve(plans, at, i+1, slowness*speed, rand.New(rand.NewPCG(uint64(i), 2)))
		seconds += end - start
		for _, r := range done {
			if r.phase == load.Measured {
				ttft, e2e = append(ttft, r.first-r.scheduled), append(e2e, r.end-r.scheduled)
				tpot, tokens = append(tpot, (r.end-r.first)/float64(r.output-1)), tokens+float64(r.output)
			}
		}
	}
	figures := map[string]float64{"requests_per_s": float64(len(e2e)) / seconds, "output_tokens_per_s": tokens / seconds}
	for metric, values := range map[string][]float64{"ttft": ttft, "tpot": tpot, "e2e": e2e} {
		slices.Sort(values)
		figures[metric+"_p50_ms"], figures[metric+"_at_slo_ms"] = 1000*values[len(values)/2], 1000*values[len(values)*95/100]
	}
	return figures
}

func (s system) meets(figures map[string]float64) bool {
	inside := func(metric string, limit float64) bool {
		return limit == 0 || figures[metric+"_at_slo_ms"] <= 1000*limit
	}
	return inside("ttft", s.ttft) && inside("tpot", s.tpot) && inside("e2e", s.e2e)
}

// trueCapacity is the highest load at which the SLO holds in the long run, and the requests a second there.
func (s system) trueCapacity(requests float64) (at, perS float64) {
	for high := 2.5 * s.everyday; high-at > 0.003*high && (s.scenario == load.Server || high-at > 1); {
		middle := (max(at, s.everyday) + high) / 2
		if s.scenario != load.Server {
			middle = math.Floor(middle)
		}
		if f := s.truth(middle, 1, requests); s.meets(f) {
			at, perS = middle, f["requests_per_s"]
		} else if high = middle; high < 1.01*s.everyday {
			panic(s.name + ": the everyday load must be under the capacity")
		}
	}
	if s.scenario == load.Server {
		return at, at
	}
	return at, perS
}

// slownessFor finds how much slower the machine must be for the true median latency to grow by a tenth.
func (s system) slownessFor(requests float64) float64 {
	base, slowness := s.truth(s.everyday, 1, requests)["e2e_p50_ms"], 1.05
	for range 2 {
		slowness = math.Pow(slowness, math.Log(1.1)/math.Log(s.truth(s.everyday, slowness, requests)["e2e_p50_ms"]/base))
	}
	return slowness
}

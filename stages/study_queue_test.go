package stages

import (
	"math"
	"math/rand/v2"
	"slices"
	"sync"

	"assay/internal/traffic/load"
	"assay/internal/traffic/workload"
)

// The study's server batches continuously. A prefill stops all decoding, and a decoding step slows with the
// batch, so that neighbouring requests' latencies are strongly correlated. Times are in seconds.
const (
	prefillPerToken = 0.1e-3
	stepBase        = 10e-3
	stepPerRequest  = 0.4e-3
	// Each prefill varies by itself, and the whole machine's speed varies from trial to trial.
	prefillSpread = 0.10
	driftSpread   = 0.02

	studyWarmup  = 10.0
	studyWindow  = 60.0
	studyRepeats = 5
	studyTimeout = 120.0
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
	name, scenario    string
	maxBatch          int
	ttft, tpot        float64
	everyday, maxLoad float64
}

// conditions fix one trial. Work seeds what cells share, lengths and arrivals; luck seeds what they do not.
type conditions struct {
	load, window, slowness float64
	work, luck             uint64
}

type served struct {
	phase                 load.Phase
	scheduled, first, end float64
	input, output         int32
	// doneAt is the count of decoding steps at which it ends.
	doneAt float64
}

// serve plays one trial by the method's phases, and returns the requests that ended and the window.
func (s system) serve(c conditions) (done []served, start, end float64) {
	work, luck := rand.New(rand.NewPCG(c.work, 1)), rand.New(rand.NewPCG(c.luck, 2))
	decks, dealt := map[load.Phase]func(int) workload.Row{}, map[load.Phase]int{}
	for _, phase := range []load.Phase{load.Warmup, load.Measured, load.Cooldown} {
		decks[phase] = chatRows().Deck(work.Uint64())
	}
	open, never := s.scenario == load.Server, math.Inf(1)
	due, measured := []float64{0}, []float64(nil)
	for i := 1.0; !open && i < c.load; i++ {
		due = append(due, studyWarmup*i/c.load)
	}
	for open && float64(len(measured)) < math.Round(c.load*c.window) {
		measured = append(measured, c.window*work.Float64())
	}
	slices.Sort(measured)

	var waiting, running []served
	var now, steps float64
	var early, awaited int
	for start, end = never, never; now < end || awaited > 0; {
		next := never
		if len(due) > 0 {
			next = due[0]
		}
		step := c.slowness * (stepBase + stepPerRequest*float64(len(running)))
		switch {
		case start == never && early == 0 && next >= studyWarmup:
			start = max(studyWarmup, now)
			end = start + c.window
			if open {
				due = measured
				for i := range due {
					due[i] += start
				}
			}
		case next <= now:
			r := served{phase: load.Measured, scheduled: next}
			if next < start {
				r.phase = load.Warmup
			} else if next >= end {
				r.phase = load.Cooldown
			}
			lengths := decks[r.phase](dealt[r.phase])
			dealt[r.phase]++
			r.input, r.output = lengths.Input, lengths.Output
			waiting, due = append(waiting, r), due[1:]
			early, awaited = early+oneIf(next < studyWarmup), awaited+oneIf(next < end)
			if open && len(due) == 0 {
				if start != never {
					next = max(next, end)
				}
				due = []float64{next + work.ExpFloat64()/c.load}
			}
		case len(waiting) > 0 && len(running) < s.maxBatch:
			r := waiting[0]
			now += c.slowness * prefillPerToken * float64(r.input) * math.Exp(prefillSpread*luck.NormFloat64())
			r.first, r.doneAt = now, steps+float64(r.output-1)
			place := len(running)
			for place > 0 && running[place-1].doneAt < r.doneAt {
				place--
			}
			waiting, running = waiting[1:], slices.Insert(running, place, r)
		case len(running) == 0 || next < now+step*(running[len(running)-1].doneAt-steps):
			now, steps = next, steps+(next-now)/step
		default:
			r := running[len(running)-1]
			now, steps = now+step*(r.doneAt-steps), r.doneAt
			r.end = now
			running, done = running[:len(running)-1], append(done, r)
			early, awaited = early-oneIf(r.scheduled < studyWarmup), awaited-oneIf(r.scheduled < end)
			if !open {
				due = append([]float64{now}, due...)
			}
		}
	}
	return done, start, end
}

func oneIf(condition bool) int {
	if condition {
		return 1
	}
	return 0
}

// truth pools long trials over the whole spread of the machine's speed. It uses none of the SQL.
func (s system) truth(at, slowness, window float64) map[string]float64 {
	const trials = 40
	var ttft, tpot, e2e []float64
	tokens := 0.0
	for i := range uint64(trials) {
		drift := math.Exp(driftSpread * math.Sqrt2 * math.Erfinv(2*(float64(i)+0.5)/trials-1))
		done, _, _ := s.serve(conditions{load: at, window: window, slowness: slowness * drift, work: ^i, luck: ^i})
		for _, r := range done {
			if r.phase == load.Measured {
				ttft, e2e = append(ttft, r.first-r.scheduled), append(e2e, r.end-r.scheduled)
				tpot, tokens = append(tpot, (r.end-r.first)/float64(r.output-1)), tokens+float64(r.output)
			}
		}
	}
	figures := map[string]float64{"requests_per_s": float64(len(e2e)) / trials / window, "output_tokens_per_s": tokens / trials / window}
	for metric, values := range map[string][]float64{"ttft": ttft, "tpot": tpot, "e2e": e2e} {
		slices.Sort(values)
		figures[metric+"_p50_ms"], figures[metric+"_at_slo_ms"] = 1000*values[len(values)/2], 1000*values[len(values)*95/100]
	}
	return figures
}

// trueCapacity is the highest load at which the SLO holds in the long run, and the requests a second there.
func (s system) trueCapacity(window float64) (at, perS float64) {
	for high := min(2*s.everyday, s.maxLoad); high-at > 0.002*high && (s.scenario == load.Server || high-at > 1); {
		middle := (max(at, s.everyday) + high) / 2
		if s.scenario != load.Server {
			middle = math.Floor(middle)
		}
		if f := s.truth(middle, 1, window); f["ttft_at_slo_ms"] <= 1000*s.ttft && f["tpot_at_slo_ms"] <= 1000*s.tpot {
			at, perS = middle, f["requests_per_s"]
		} else if high = middle; high < 1.01*s.everyday {
			panic(s.name + ": the everyday load must be under the capacity")
		}
	}
	return at, perS
}

// slownessFor finds how much slower the machine must be for the true median latency to grow by a tenth.
func (s system) slownessFor(window float64) float64 {
	base, slowness := s.truth(s.everyday, 1, window)["e2e_p50_ms"], 1.05
	for range 3 {
		slowness = math.Pow(slowness, math.Log(1.1)/math.Log(s.truth(s.everyday, slowness, window)["e2e_p50_ms"]/base))
	}
	return slowness
}

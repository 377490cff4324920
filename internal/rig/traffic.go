package rig

import (
	"cmp"
	"context"
	"fmt"
	"hash/fnv"
	"math"
	"math/rand/v2"

	"assay/internal/request"
	"assay/internal/traffic/load"
	"assay/internal/traffic/wire"
	"assay/internal/traffic/workload"
)

// Seed depends on the experiment's seed, the workload and the repeat, and never on
// the rest of the cell, so that cells see the same work and comparisons are paired.
func (b *Bench) Seed(purpose string, repeat int) uint64 {
	h := fnv.New64a()
	fmt.Fprint(h, b.Experiment.Seed, "/", b.Cell.Workload.Name, "/", purpose, "/", repeat)
	return rand.NewPCG(h.Sum64(), uint64(repeat)).Uint64()
}

// An offline trial without trial.requests has this many, or this many conversations for each in flight if that is more.
const offlineRequests, offlineWaves = 1000, 4

// Plan is a trial of the cell's workload at a load.
func (b *Bench) Plan(at float64, repeat int) load.Plan {
	return b.PlanIn(b.Cell.Workload.Scenario, at, repeat)
}

// PlanIn is Plan in another scenario.
func (b *Bench) PlanIn(scenario string, at float64, repeat int) load.Plan {
	t, w := b.Experiment.Trial, b.Cell.Workload
	plan := load.Plan{
		Scenario: scenario, Load: at, Warmup: t.Warmup.Duration, Duration: t.Duration.Duration, Timeout: t.Timeout.Duration,
		Requests: t.Requests, MinRequests: fewestRequests(w.SLO.Percentile), Seed: b.Seed("arrivals", repeat),
		Arrivals: w.Arrivals, GapCV: w.GapCV,
	}
	// `plan` estimates without the rows when their file is missing.
	if b.Workload != nil {
		plan.Turns, plan.LongTurns, plan.Think = b.Workload.MeanTurns(), longTurns(b.Workload), b.Workload.Think
		plan.Gap = b.Workload.Gaps(b.Seed("order", repeat), repeat)
	}
	switch samples := max(1, int(at)); {
	case scenario == load.Offline && plan.Requests == 0:
		plan.Requests = max(offlineRequests, int(float64(offlineWaves*samples)*max(1, plan.Turns)))
	case scenario == load.MultiStream:
		// A last query with fewer samples would be a faster one.
		plan.Requests = (plan.Requests + samples - 1) / samples * samples
	}
	return plan
}

// longTurns is the turn by which 99 % of the workload's requests have been made.
func longTurns(w *workload.Workload) int {
	if w.Scripts == nil {
		return w.Turns
	}
	var reaching []int // how many conversations reach each turn
	requests := 0
	for _, script := range w.Scripts {
		reaching = append(reaching, make([]int, max(0, len(script)-len(reaching)))...)
		for turn := range script {
			reaching[turn]++
		}
		requests += len(script)
	}
	turn := 0
	for made := 0; 100*made < 99*requests; turn++ {
		made += reaching[turn]
	}
	return turn
}

// Pass is a plan that sends each of n requests once, with no warm-up and no later turns.
func (b *Bench) Pass(scenario string, at float64, n int) load.Plan {
	plan := b.PlanIn(scenario, at, 0)
	plan.Requests, plan.Warmup, plan.Turns = n, 0, 0
	return plan
}

// fewestRequests is 100 / (100 − percentile), rounded up in the same integers as the SQL's.
func fewestRequests(percentile float64) int {
	rest := max(1, 100_000_000-int(math.Round(percentile*1e6)))
	return (100_000_000 + rest - 1) / rest
}

// Prompt is a request whose text must reach the server as it is.
type Prompt struct {
	request.Request
	Eval string
	Item int
}

// traffic is the requests of one trial.
type traffic struct {
	source load.Source
}

func (t traffic) offer(ctx context.Context, plan load.Plan, client *wire.Client, emit func(load.Row)) load.Window {
	source, stop := load.Prebuild(plan, func(phase load.Phase, k int) load.Request {
		r := t.source(phase, k)
		r.Request = client.Encode(r.Request)
		return r
	})
	defer stop()
	// With no warm-up to open them, the streams would all dial in one instant, and time each other.
	if streams := int(plan.Load); plan.Warmup == 0 && plan.Scenario != load.Server && streams > 1 {
		client.Connect(ctx, min(streams, cmp.Or(plan.Requests, streams)))
	}
	return load.Run(ctx, plan, source, client.Send, emit)
}

// needsText reports whether the workload's later turns are built from the server's replies.
func (b *Bench) needsText() bool { return b.Workload.MeanTurns() > 1 }

// sharesPrefixes reports whether the workload has sharing of its own that a trial must keep.
func (b *Bench) sharesPrefixes() bool { return b.Cell.Workload.Prefix == "keep" && b.Workload.Shares() }

// forcesLength reports whether the workload's requests are told to run up to their cap.
// Real prompts have a natural length, so for them the engine's default does not decide.
func (b *Bench) forcesLength() bool {
	return b.Cell.Forced() && (b.Cell.Workload.Prompts == "" || b.Cell.Serving.ForceLength != nil)
}

func (b *Bench) traffic(t Trial) traffic {
	if t.Prompts != nil {
		return traffic{func(_ load.Phase, k int) load.Request { return load.Request{Request: t.Prompts[k].Request} }}
	}
	cache := b.Cell.Engine.Cache
	return traffic{b.Workload.Source(workload.Trial{
		Seed:   func(purpose string) uint64 { return b.Seed(purpose, t.Repeat) },
		Repeat: t.Repeat,
		// The salt is the one thing not seeded: no prompt may open like one of another trial or run.
		Salt:        rand.Uint64(),
		Calibration: b.Calibration,
		Keep:        b.sharesPrefixes(),
		InOrder:     b.Cell.Workload.Arrivals == "trace",
		TakesSalt:   cache.SaltField != "",
		CacheOff:    len(cache.Off) > 0 && !b.sharesPrefixes(),
	})}
}

package stages

import (
	"context"
	"fmt"
	"hash/fnv"
	"math"
	"math/rand/v2"

	"assay/internal/load"
	"assay/internal/wire"
	"assay/internal/workload"
)

// seed depends on the experiment's seed, the workload and the repeat, and never on
// the rest of the cell, so that cells see the same work and comparisons are paired.
func (b *Bench) seed(purpose string, repeat int) uint64 {
	h := fnv.New64a()
	fmt.Fprint(h, b.Experiment.Seed, "/", b.Cell.Workload.Name, "/", purpose, "/", repeat)
	return rand.NewPCG(h.Sum64(), uint64(repeat)).Uint64()
}

// plan is a trial of the cell's workload at a load.
func (b *Bench) plan(at float64, repeat int) load.Plan {
	t, w := b.Experiment.Trial, b.Cell.Workload
	return load.Plan{
		Scenario: w.Scenario, Load: at, Warmup: t.Warmup.Duration, Duration: t.Duration.Duration, Timeout: t.Timeout.Duration,
		Requests: t.Requests, MinRequests: fewestRequests(w.SLO.Percentile), Seed: b.seed("arrivals", repeat), Arrivals: w.Arrivals,
	}
}

// pass is a plan that sends each of n requests once, with no warm-up.
func (b *Bench) pass(scenario string, at float64, n int) load.Plan {
	plan := b.plan(at, 0)
	plan.Scenario, plan.Requests, plan.Warmup = scenario, n, 0
	return plan
}

// fewestRequests is 100 / (100 − percentile), rounded up in the same integers as the SQL's.
func fewestRequests(percentile float64) int {
	rest := max(1, 100_000_000-int(math.Round(percentile*1e6)))
	return (100_000_000 + rest - 1) / rest
}

// prompt is a request whose text must reach the server as it is.
type prompt struct {
	wire.Request
	eval string
	item int
}

// traffic is the requests of one trial.
type traffic struct {
	request load.Source
	// asked is the input length that the workload wanted for a request, or 0.
	asked func(load.Phase, int) int
}

func (t traffic) offer(ctx context.Context, plan load.Plan, client *wire.Client, emit func(load.Row)) load.Window {
	return load.Run(ctx, plan, t.request, client.Send, emit)
}

// needsText reports whether the workload's later turns are built from the server's replies.
func (b *Bench) needsText() bool { return false }

// sharesPrefixes reports whether the workload has sharing of its own that a trial must keep.
func (b *Bench) sharesPrefixes() bool { return false }

// forcesLength reports whether the workload's requests are told to run up to their cap.
func (b *Bench) forcesLength() bool { return b.Cell.Forced() }

func (b *Bench) traffic(t trial) traffic {
	if t.prompts != nil {
		return traffic{
			request: func(_ load.Phase, k int) wire.Request { return t.prompts[k].Request },
			asked:   func(load.Phase, int) int { return 0 },
		}
	}
	phases := map[load.Phase]int{load.Measured: 0, load.Warmup: 1, load.Cooldown: 2}
	decks := make([]func(int) workload.Row, len(phases))
	for phase, i := range phases {
		decks[i] = b.Workload.Deck(b.seed(string(phase), t.repeat))
	}
	// The salt is the one thing not seeded: no prompt may open like one of another trial or run.
	salt := rand.Uint64()
	return traffic{
		request: func(phase load.Phase, k int) wire.Request {
			i := phases[phase]
			r := decks[i](k)
			return wire.Request{Prompt: workload.Text(salt, k*len(decks)+i, b.calibration.Words(int(r.Input))), MaxTokens: int(r.Output)}
		},
		asked: func(phase load.Phase, k int) int { return int(decks[phases[phase]](k).Input) },
	}
}

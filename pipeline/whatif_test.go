package pipeline

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"os"
	"reflect"
	"strconv"
	"testing"
	"time"

	"assay/artifacts"
	"assay/cue"
)

// The run is a race over twins, owned and unpriced hardware, and three scenarios, some of whose cells are reused.
// The limits are drawn among its own latencies, so that they matter.
func TestAWhatIfGivesWhatDeriveGives(t *testing.T) {
	t.Parallel()
	l := newLab(t)
	seed, _ := strconv.ParseUint(os.Getenv("RAPID_SEED"), 10, 64)
	luck, url := rand.New(rand.NewPCG(cmp.Or(seed, 1), 0)), (&fakeServer{}).start(t)
	experiment := func(terms artifacts.Terms) *cue.Experiment {
		price := func(name, own string) string {
			if perHour, given := terms.PerHour[name]; given {
				return fmt.Sprintf("price: perHour: %v", perHour)
			}
			return own
		}
		limits := func(own time.Duration) string {
			text := fmt.Sprintf("e2e: %q", cmp.Or(terms.Limits["e2e"], own))
			if ttft, given := terms.Limits["ttft"]; given {
				text += fmt.Sprintf(", ttft: %q", ttft)
			}
			return text
		}
		return must(cue.Load(l.write("e.cue", fmt.Sprintf(`name: "test"
slo: {%s, percentile: 50, maxFailureRate: 0.05}
matrix: {
	model: m: {repo: "example/m", revision: "v1"}
	precision: bf16: {}
	serving: s: {engine: "openai", url: %q}
	hardware: {rented: {%s}, owned: {%s}, lent: {%s}}
	workload: [_]: {synthetic: {input: 20, output: 4}, load: 1, sweep: [1, 2]}
	workload: {chat: {}, batch: scenario: "offline", own: slo: {%s}}
}
trial: {requests: 4, warmup: "0s"}
stages: {sweep: {race: true, search: false}, cost: {utilization: %v, demandPerHour: 1e9}}
`, limits(time.Hour), url, price("rented", "price: perHour: 3.6"), price("owned", "price: owned: {purchase: 1e5, lifetimeYears: 3}"), price("lent", ""),
			limits(2*time.Hour), cmp.Or(terms.Utilization, 0.9)))))
	}
	l.opened(Run(t.Context(), l.store, experiment(artifacts.Terms{}), Options{Only: []string{"sweep"}, Cells: "chat"}))
	run := l.opened(Run(t.Context(), l.store, experiment(artifacts.Terms{}), Options{Only: []string{"sweep"}, Reuse: true}))
	l.want(run, "select count(reused_from), count(measured_as) from cells", "3 3")
	latencies := must(run.Query(t.Context(), "select e2e_at_slo_ms as e2e, ttft_at_slo_ms as ttft from points")).Records()
	limit := func(metric string) time.Duration {
		return time.Duration(1e6*latencies[luck.IntN(len(latencies))].Number(metric)) + time.Microsecond
	}
	for _, terms := range []artifacts.Terms{
		{PerHour: map[string]float64{"owned": 5 * luck.Float64(), "lent": 5 * luck.Float64()}, Utilization: 1 - luck.Float64()/2},
		{Limits: map[string]time.Duration{"e2e": limit("e2e")}, PerHour: map[string]float64{"rented": 3 + 2*luck.Float64()}},
		{Limits: map[string]time.Duration{"ttft": limit("ttft"), "e2e": time.Hour}},
	} {
		derived, supposed := l.opened(Derive(t.Context(), l.store, run, experiment(terms), Options{})), must(run.WhatIf(t.Context(), terms))
		for _, table := range []string{"decision", "costs", "caveats"} {
			sql := "select * exclude (run_id) from " + table
			if got, want := must(supposed.Query(t.Context(), sql)), must(derived.Query(t.Context(), sql)); !reflect.DeepEqual(got, want) {
				t.Errorf("%s under %+v:\n got %v\nwant %v", table, terms, got, want)
			}
		}
		supposed.Close()
	}
}

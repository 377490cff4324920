package artifacts_test

import (
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/google/go-cmp/cmp"

	"assay/internal/row"
)

var orderSeeds = flag.Uint64("order.seeds", 1, "how many random runs TestSQLIgnoresOrder tries")

func oneOf[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

// randomRun is rich in ties, zeros, nulls, failures and empty trials.
func randomRun(random *rand.Rand) *cannedRun {
	run := newCannedRun()
	run.Experiment.Repeats, run.Experiment.Search, run.Experiment.DemandPerHour = 3, oneOf(random, true, false), new(1e5)
	run.Workloads, run.Evals = []row.Workload{{Workload: "w"}}, []row.Eval{{Workload: "w", Eval: "set", Scorer: "exact", RelativeFloor: new(0.5)}}
	for range 50 {
		run.lengths = append(run.lengths, row.WorkloadRow{Workload: "w", OutputTokens: 1 + random.Int32N(200), Weight: random.Float64()})
	}
	for _, name := range []string{"base", "a", "b", "c", "d", "e", "f", "g"} {
		c := run.cell("w/" + name).set(costing(oneOf(random, 0, 1.1, 1.1, 36)))
		c.Scenario, c.TPOTLimitNS = oneOf(random, "concurrent", "server"), oneOf(random, 0, second)
		failing, sizes := oneOf(random, 0, 0, 0, 0.02, 1), oneOf(random, []int{40, 45}, []int{40, 45}, []int{0, 1, 40})
		for i, stage := range []string{"sweep", "sweep", "noise", "noise", "noise", "confirm", "confirm", "confirm", "cold"} {
			var rows cannedRows
			for range oneOf(random, sizes...) {
				reply := replies(1, oneOf(random, 100, 300*random.Float64())).long(oneOf[int64](random, 1, 10, 100, 200))
				if random.Float64() < failing {
					reply = failures(1, oneOf(random, "timeout", "client", "cancelled"))
				} else if random.IntN(4) == 0 {
					reply.whole().with(func(r *row.Request) { r.InputTokens = nil })
				}
				rows = append(rows, reply.at(random.Int64N(10*second))...)
			}
			trial := c.trial(stage, float64(4*min(i+1, 2)), rows)
			for at := -1.0; at < 12; at += random.Float64() {
				trial.reading("wall_power_w", "", at, 500*random.Float64()).reading("gpu_utilization", oneOf(random, "0", "1", "2"), at, random.Float64())
			}
		}
		for _, pass := range [][2]string{{"quality"}, {"disagreement", "first"}, {"disagreement", "same_load"}, {"disagreement", "other_load"}} {
			scores := make([]float64, 30)
			for i := range scores {
				scores[i] = oneOf(random, -1, 0, 1, random.Float64())
			}
			c.answered(pass[0], pass[1], 8, scores)
		}
	}
	return run
}

func shuffled[T any](random *rand.Rand, list []T) {
	random.Shuffle(len(list), func(i, j int) { list[i], list[j] = list[j], list[i] })
}

// everyTable has each derived row, without what names the run or numbers a trial. No figure may be NaN or infinite.
func everyTable(t *testing.T, run *cannedRun) map[string][][]any {
	derived, all := run.derive(t), map[string][][]any{}
	tables, err := derived.run.Query(t.Context(), "select table_name from duckdb_tables() where not temporary")
	if err != nil {
		t.Fatal(err)
	}
	for _, table := range tables.Records() {
		name, order := table.Text("table_name"), ""
		if name == "repeats" {
			order = " order by cell, stage, load, repeat"
		}
		got, err := derived.query("select columns(lambda c: c not like '%run_id' and c not in ('started_at', 'trial')) from " + name + order)
		if err != nil {
			t.Fatal(err)
		}
		all[name] = got.Rows
		for _, values := range got.Rows {
			for i, value := range values {
				if x, ok := value.(float64); ok && (math.IsNaN(x) || math.IsInf(x, 0)) {
					t.Errorf("%s.%s is %v in %v", name, got.Columns[i], x, values)
				}
			}
		}
	}
	return all
}

func TestSQLIgnoresOrder(t *testing.T) {
	for seed := range *orderSeeds {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			random := rand.New(rand.NewPCG(seed, 1))
			run := randomRun(random)
			before := everyTable(t, run)
			shuffled(random, run.cells)
			shuffled(random, run.lengths)
			for _, c := range run.cells {
				shuffled(random, c.trials)
				for _, trial := range c.trials {
					shuffled(random, trial.requests)
					shuffled(random, trial.outputs)
					shuffled(random, trial.samples)
				}
			}
			if len(before["comparisons"]) == 0 || len(before["composite"]) == 0 {
				t.Fatal("the run exercises too little")
			}
			if diff := cmp.Diff(before, everyTable(t, run)); diff != "" {
				t.Errorf("shuffling changed a table, if only in the last bit (-before +after):\n%s", diff)
			}
		})
	}
}

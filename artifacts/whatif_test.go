package artifacts_test

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"assay/artifacts"
	"assay/internal/result"
	"assay/internal/row"
	"assay/internal/view"
)

type queryable interface {
	Query(context.Context, string) (*artifacts.Table, error)
}

func tablesOf(t *testing.T, source queryable) derivedTables {
	return derivedTables{t: t, query: func(sql string) (*artifacts.Table, error) { return source.Query(t.Context(), sql) }}
}

func (r *cannedRun) sealed(t *testing.T) *artifacts.Run {
	t.Helper()
	w := r.write(t)
	if err := w.Seal(t.Context()); err != nil {
		t.Fatal(err)
	}
	return w.Run
}

func whatIf(t *testing.T, run *artifacts.Run, terms artifacts.Terms) derivedTables {
	t.Helper()
	w, err := run.WhatIf(t.Context(), terms)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(w.Close)
	return tablesOf(t, w)
}

func (c *cannedCell) on(hardware string, perHour float64) *cannedCell {
	c.Hardware, c.PerHour, c.SLO = hardware, &perHour, "p95 e2e ≤ 1s"
	return c
}

func seeded(stream uint64) *rand.Rand {
	seed, _ := strconv.ParseUint(os.Getenv("RAPID_SEED"), 10, 64)
	return rand.New(rand.NewPCG(cmp.Or(seed, 1), stream))
}

var hardwareSlots = []string{"a", "b", "c"}

// drawnContests has workloads whose cells are close in cost, and of every standing: confirmed, quoted, in doubt, set aside
// by a race, twins. Each workload has its own hardware, one of which may be owned or have no price.
func drawnContests(stream uint64, workloads int, cutShort bool) *cannedRun {
	luck, run := seeded(stream), newLadderedRun()
	for w := range workloads {
		prices, raced := []float64{36, 35 + 2*luck.Float64(), 30 + 12*luck.Float64()}, w%2 == 1
		for i := range 4 {
			slot, n, ms := i%len(prices), 30+luck.IntN(3), float64(300+100*luck.IntN(7))
			c := run.cell(fmt.Sprintf("w%d/%d", w, i)).on(fmt.Sprint(hardwareSlots[slot], w), prices[slot])
			c.Baseline = i == 0
			if raced {
				c.MaxLoad = 64
			}
			if w%4 == 2 {
				c.Scenario, c.E2ELimitNS = "offline", 0
			}
			switch standing := luck.IntN(5); {
			case slot == 2 && w%3 == 0:
				c.MeasuredAs = fmt.Sprintf("w%d/0", w)
			case raced && i == 1:
				c.raced(8, n-5, ms).raced(9, n-5, 2000)
				if cutShort {
					c.trials[1].EndedEarly = "slow"
				}
			case standing == 0:
				c.repeats("sweep", 10, n, ms).repeats("sweep", 20, 2*n, 1500)
			case standing == 1:
				c.repeats("sweep", 10, n, ms).repeats("confirm", 10, n, 500, 990, 700)
			default:
				c.repeats("sweep", 10, n, ms).rung("confirm", 10, n, ms).rung("confirm", 11, n+1, 1200)
				if standing == 2 {
					c.rung("quote", 10, n-luck.IntN(6), ms).rung("quote", 11, n-3, 1200)
				}
			}
			if slot == 2 && w%4 == 0 {
				c.PerHour, c.Purchase, c.LifetimeYears, c.OverheadPerYear, c.PUE = nil, new(prices[slot]*8766), new(1.0), new(0.0), new(1.0)
			} else if slot == 2 && w%4 == 1 {
				c.PerHour, c.Currency = nil, ""
			}
		}
	}
	return run
}

// sameTables holds every derived table of a sealed run against another source's, but for what names the run.
func sameTables(t *testing.T, got derivedTables, want *artifacts.Run) {
	t.Helper()
	stored, _ := filepath.Glob(filepath.Join(want.Dir(), "data", "tables", "*.parquet"))
	if len(stored) < 30 {
		t.Fatalf("only %d tables", len(stored))
	}
	for _, path := range stored {
		name := strings.TrimSuffix(filepath.Base(path), ".parquet")
		sql := "select columns(c -> c not similar to '.*run_id|started_at') from " + name + " order by all"
		a, b := got.rows(sql), tablesOf(t, want).rows(sql)
		if len(a) != len(b) {
			t.Errorf("%s has %d rows, want %d", name, len(a), len(b))
			continue
		}
		for i := range b {
			for column, value := range b[i] {
				if fmt.Sprint(a[i][column]) != fmt.Sprint(value) && !sameFigure(a[i][column], value) {
					t.Fatalf("%s, row %d (%v): %s = %v, want %v", name, i+1, b[i]["cell"], column, a[i][column], value)
				}
			}
		}
	}
}

// A what-if takes what it can from the stored run. One that was declared with the other terms derives everything.
func TestAWhatIfHasTheTablesOfARunDeclaredSo(t *testing.T) {
	t.Parallel()
	luck := seeded(0)
	for _, change := range []struct{ prices, limits, cutShort bool }{{true, false, true}, {true, true, true}, {false, true, false}} {
		terms, edited := artifacts.Terms{PerHour: map[string]float64{}}, drawnContests(1, 4, change.cutShort)
		e2e, ttft := time.Duration(500+100*luck.IntN(20)+1)*time.Millisecond, time.Duration(60+luck.IntN(90))*time.Millisecond
		if change.limits {
			terms.Limits = map[string]time.Duration{"e2e": e2e, "ttft": ttft}
		}
		if change.prices {
			terms.Utilization = 0.3 + 0.6*luck.Float64()
			edited.Experiment.Utilization = terms.Utilization
		}
		for _, c := range edited.cells {
			if change.prices && c.Hardware[0] != 'a' {
				terms.PerHour[c.Hardware] = cmp.Or(terms.PerHour[c.Hardware], 10+40*luck.Float64())
				c.PerHour, c.Currency, c.Purchase = new(terms.PerHour[c.Hardware]), "USD", nil
			}
			if change.limits {
				if c.SLO = fmt.Sprintf("p95 e2e ≤ %s, ttft ≤ %s", e2e, ttft); c.Scenario != "offline" {
					c.E2ELimitNS, c.TTFTLimitNS = int64(e2e), int64(ttft)
				}
			}
		}
		t.Logf("terms: %+v", terms)
		sameTables(t, whatIf(t, drawnContests(1, 4, change.cutShort).sealed(t), terms), edited.sealed(t))
	}
}

func TestATrialThatWasCutShortCountsOnlyUnderItsOwnLimits(t *testing.T) {
	t.Parallel()
	run := newLadderedRun()
	run.cell("w/cut").on("h", 36).repeats("sweep", 8, 30, 100).trial("sweep", 16, replies(60, 1500)).EndedEarly = "slow"
	unsealed := run.write(t).Run
	for limit, points := range map[time.Duration]int{time.Second: 2, 2 * time.Second: 1} {
		tables := whatIf(t, unsealed, artifacts.Terms{Limits: map[string]time.Duration{"e2e": limit}})
		tables.want("(select cell, slo, count(*) as n from points join cells using (cell) group by all)", "w/cut", figures{"n": points, "slo": "p95 e2e ≤ " + limit.String()})
		tables.want("decision", "w/cut", figures{"feasible_load": 8, "cost_per_request": 0.01 / 3})
	}
}

func TestAnotherPriceReadsNoMeasuredRow(t *testing.T) {
	t.Parallel()
	run := drawnContests(1, 2, true).sealed(t)
	for _, table := range []string{"requests", "trials", "events"} {
		files, _ := filepath.Glob(filepath.Join(run.Dir(), "data", "raw", table, "*"))
		for _, file := range files {
			if err := cmp.Or(os.Remove(file), os.WriteFile(file, nil, 0o600)); err != nil {
				t.Fatal(err)
			}
		}
	}
	tables := whatIf(t, run, artifacts.Terms{PerHour: map[string]float64{"a0": 1}, Utilization: 0.5})
	for _, table := range []string{"decision", "headlines", "caveats", "break_even", "spend", "tidy"} {
		if len(tables.rows("from "+table)) == 0 {
			t.Errorf("%s is empty", table)
		}
	}
}

func TestBreakEvenPricesByArithmetic(t *testing.T) {
	t.Parallel()
	run := newCannedRun()
	// Each serves 10 requests a second. Within the margin of 2 % the cell with more headroom wins.
	run.cell("w/roomy").on("dear", 40).repeats("sweep", 8, 100, 100)
	run.cell("w/tight").on("cheap", 36).repeats("sweep", 8, 100, 900)
	run.cell("w/unpriced").on("it's new", 0).repeats("sweep", 8, 50, 950).PerHour = nil
	run.cell("w/slow").on("useless", 1).repeats("sweep", 8, 100, 2000)
	// 110 tokens at 10 a million cost 0.0011.
	hosted := run.cell("t/hosted").on("api", 0).repeats("sweep", 8, 100, 900)
	hosted.PerHour, hosted.PerMillionInput, hosted.PerMillionOutput = nil, new(10.0), new(10.0)
	run.cell("t/free").on("gift", 0).repeats("sweep", 8, 100, 100)
	var got []string
	for _, r := range whatIf(t, run.sealed(t), artifacts.Terms{}).rows("from break_even") {
		got = append(got, fmt.Sprintf("%s %v %s %.5g %s", r["hardware"], r["price_per_hour"], r["direction"], r["break_even_per_hour"], r["cell"]))
	}
	want := []string{
		fmt.Sprintf("gift 0 above %.5g t/hosted", 0.0011*36000*1.02),
		fmt.Sprintf("cheap 36 above %.5g w/roomy", 40/1.02),
		fmt.Sprintf("dear 40 below %.5g w/roomy", 36*1.02),
		fmt.Sprintf("it's new <nil> below %.5g w/unpriced", 36/1.02/2),
	}
	if !slices.Equal(got, want) {
		t.Errorf("got  %q\nwant %q", got, want)
	}
}

// Each workload has its own hardware, so one what-if tries a price in every contest.
func TestTheWinnerChangesAtEachBreakEvenPriceAndNowhereWithoutOne(t *testing.T) {
	t.Parallel()
	const workloads = 8
	run := drawnContests(2, workloads, true).sealed(t)
	winners := func(prices map[string]float64) map[string]string {
		chosen := map[string]string{}
		for _, r := range whatIf(t, run, artifacts.Terms{PerHour: prices}).rows("from decision where chosen") {
			chosen[r.Text("workload")] = r.Text("cell")
		}
		return chosen
	}
	own, rows := winners(nil), whatIf(t, run, artifacts.Terms{}).rows("from break_even")
	if len(rows) < workloads {
		t.Fatalf("only %d prices", len(rows))
	}
	for _, slot := range hardwareSlots {
		for direction, sign := range map[string]float64{"above": 1, "below": -1} {
			short, past, want := map[string]float64{}, map[string]float64{}, map[string]string{}
			for w := range workloads {
				hardware, workload := fmt.Sprint(slot, w), fmt.Sprint("w", w)
				past[hardware], want[workload] = 36*math.Pow(1000, sign), own[workload]
				for _, r := range rows {
					if price := r.Number("break_even_per_hour"); r["hardware"] == hardware && r["direction"] == direction {
						past[hardware], want[workload] = price*(1+sign*2e-6), r.Text("cell")
						// At a tie the present price is itself the edge.
						if math.Abs(price/r.Number("price_per_hour")-1) > 2e-6 {
							short[hardware] = price * (1 - sign*2e-6)
						}
					}
				}
			}
			if got := winners(short); fmt.Sprint(got) != fmt.Sprint(own) {
				t.Errorf("just short of the prices %v:\n got %v\nwant %v", short, got, own)
			}
			if got := winners(past); fmt.Sprint(got) != fmt.Sprint(want) {
				t.Errorf("just %s the prices %v:\n got %v\nwant %v", direction, past, got, want)
			}
		}
	}
}

func TestANewLimitSaysWhereItsEdgeWasNotMeasured(t *testing.T) {
	t.Parallel()
	run := newCannedRun()
	// Under 300 ms the winner costs 0.001. A rival could at best serve in proportion to its load, up to the one that missed.
	run.cell("w/winner").on("a", 36).repeats("sweep", 8, 100, 100).repeats("sweep", 16, 110, 900)
	run.cell("w/near").on("a", 36).repeats("sweep", 8, 60, 100).repeats("sweep", 16, 70, 900)
	run.cell("w/far").on("a", 36).repeats("sweep", 8, 40, 100).repeats("sweep", 16, 50, 900)
	run.cell("w/tight").on("a", 36).repeats("sweep", 8, 95, 100).repeats("sweep", 9, 95, 900)
	// These have the winner's gap, and cost a tenth more: 110 tokens at 10 a million are 0.0011.
	run.cell("w/twin").on("b", 40).MeasuredAs = "w/winner"
	hosted := run.cell("w/hosted").on("api", 0).repeats("sweep", 8, 100, 100).repeats("sweep", 16, 110, 900)
	hosted.PerHour, hosted.PerMillionInput, hosted.PerMillionOutput = nil, new(10.0), new(10.0)
	sealed := run.sealed(t)
	ask := func(terms artifacts.Terms) row.Query {
		tables := whatIf(t, sealed, terms)
		return func(_ context.Context, sql string) (*row.Table, error) {
			table, err := tables.query(sql)
			return (*row.Table)(table), err
		}
	}
	found, err := result.ReadWhatIf(t.Context(), ask(artifacts.Terms{Limits: map[string]time.Duration{"e2e": 300 * time.Millisecond}}), ask(artifacts.Terms{}), "", false)
	if err != nil {
		t.Fatal(err)
	}
	said := fmt.Sprint(view.OfWhatIf(found, false).Brief())
	for _, want := range []string{
		"winner meets this SLO at 8 streams and misses it at 16 streams", "its cost be lower", "cheaper than the chosen cell: near.", "itself chose winner, at 0.909 USD",
	} {
		if !strings.Contains(said, want) {
			t.Errorf("it does not say %q:\n%s", want, said)
		}
	}
}

func TestTermsThatMakeNoSenseAreRefused(t *testing.T) {
	t.Parallel()
	run := newCannedRun()
	run.cell("w/own").on("h", 1).API = "embeddings"
	run.cell("w/hosted").on("api", 0).set(func(c *row.Cell) { c.API, c.PerHour, c.PerMillionInput = "embeddings", nil, new(1.0) })
	unsealed := run.write(t).Run
	for want, terms := range map[string]artifacts.Terms{
		`no hardware "H"; it has h, api`: {PerHour: map[string]float64{"H": 1}},
		"price of h is NaN":              {PerHour: map[string]float64{"h": math.NaN()}},
		"price of h is +Inf":             {PerHour: map[string]float64{"h": math.Inf(1)}},
		"price of h is 0":                {PerHour: map[string]float64{"h": 0}},
		"priced by the token":            {PerHour: map[string]float64{"api": 1}},
		`no limit "p95"`:                 {Limits: map[string]time.Duration{"p95": time.Second}},
		"limit on e2e is -1s":            {Limits: map[string]time.Duration{"e2e": -time.Second}},
		"embeddings have no output":      {Limits: map[string]time.Duration{"ttft": time.Second}},
		"for 80 % write 0.8":             {Utilization: 80},
		"utilization is NaN":             {Utilization: math.NaN()},
		"utilization is -0.5":            {Utilization: -0.5},
	} {
		if _, err := unsealed.WhatIf(t.Context(), terms); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%+v: got %v, want %q", terms, err, want)
		}
	}
}

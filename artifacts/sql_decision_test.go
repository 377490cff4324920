package artifacts_test

import (
	"slices"
	"strings"
	"testing"

	"assay/internal/row"
)

func costing(perHour float64) func(*row.Cell) { return func(c *row.Cell) { c.PerHour = &perHour } }

func TestSQLCosts(t *testing.T) {
	run := newCannedRun()
	run.Experiment.Utilization, run.Experiment.DemandPerHour = 0.5, new(10_800.0)
	// Each serves 2 requests and 20 output tokens a second.
	priced := func(name string, change func(*row.Cell)) *cannedCell {
		return run.cell(name).set(change).repeats("sweep", 8, 20, 100)
	}
	priced("hourly", func(c *row.Cell) { c.Cards, c.PriceBasis, c.Interruptible = 4, "paid", new(true) })
	priced("free", costing(0))
	priced("unpriced", func(c *row.Cell) { c.PerHour, c.Currency = nil, "" })
	priced("hosted", func(c *row.Cell) { c.PerHour, c.PerMillionInput, c.PerMillionOutput = nil, new(2.0), new(10.0) })
	priced("owned", func(c *row.Cell) {
		c.PerHour, c.Purchase, c.LifetimeYears, c.OverheadPerYear = nil, new(3*8766.0), new(3.0), new(4383.0)
		c.PowerKW, c.PUE, c.PerKWh = new(2.0), new(1.5), new(0.1)
	})
	billed := run.cell("billed")
	billed.readyNS = 60 * second
	trial := billed.trial("sweep", 8, replies(20, 100), replies(5, 100).at(-second).in("warmup"))
	trial.LengthNS, trial.HeldNS = 15*second, 100*second

	chilled := priced("chilled", costing(36))
	for i, ms := range []float64{300, 100, 200} {
		start := chilled.trial("cold", 1, replies(1, ms))
		start.Variant, start.ReadyNS = "start", int64(10*(i+1))*second
	}
	chilled.trial("cold", 1, failures(1, "timeout")).Variant = "idle"
	tables := run.derive(t)

	tables.want("costs", "hourly", figures{
		"pricing": "hourly", "price_basis": "paid", "requests_per_hour": 7200, "cost_per_request": 0.01, "cost_per_million_output_tokens": 1000,
		"output_tokens_per_unit_money": 1000, "replicas": 3, "monthly_spend": 3 * 36 * 730.5, "billed_per_million_with_startup": nil,
		"accounting_price_per_card_hour": 9, "accounting_output_tokens_per_s_per_card": 5,
	})
	tables.caveats("hourly", "interruptible", "per_card", "-no_price")
	tables.want("costs", "free", figures{"cost_per_request": 0, "output_tokens_per_unit_money": nil, "monthly_spend": 0})
	tables.want("decision", "free", figures{"chosen": true})
	tables.want("decision", "unpriced", figures{"chosen": false, "cost_per_request": nil, "requests_per_hour": 7200, "reason": "no price, so not ranked"})
	tables.caveats("unpriced", "no_price")
	tables.want("costs", "hosted", figures{
		"pricing": "per_token", "cost_per_request": 300e-6, "cost_per_million_output_tokens": 30, "replicas": nil, "monthly_spend": 10_800 * 300e-6 * 730.5,
	})
	tables.want("spend", "hosted", figures{"money": 20 * 300e-6})
	tables.want("costs", "owned", figures{"pricing": "owned", "price_per_hour": 1 + 0.5 + 0.3})
	tables.want("costs", "billed", figures{"billed_per_million_without_startup": 0.15 / 250 * 1e6, "billed_per_million_with_startup": 0.75 / 250 * 1e6})
	tables.want("spend", "billed", figures{"held_s": 100, "money": 1})
	tables.want("cold", "chilled",
		figures{"kind": "start", "samples": 3, "ready_p50_ms": 20_000, "ready_max_ms": 30_000, "e2e_p50_ms": 200, "e2e_max_ms": 300, "ttft_p50_ms": 20},
		figures{"kind": "idle", "samples": 1, "valid_samples": 0, "ready_p50_ms": nil, "e2e_p50_ms": nil})
	tables.want("costs", "chilled", figures{"startup_s": 20})
	tables.want("points", "chilled", figures{"stage": "sweep"})
	tables.caveats("chilled", "cold_failed")
}

func TestSQLDecision(t *testing.T) {
	run := newCannedRun()
	run.Experiment.Search, run.Experiment.Repeats, run.Experiment.RequiredContextLength = true, 2, new(int64(4096))
	cell := func(name, context string) *cannedCell {
		c := run.cell(name)
		c.facts = []row.Fact{{Fact: "context_length", Observed: context, Status: row.Verified}}
		return c
	}
	confirmed := func(name string, perHour, ms float64) *cannedCell {
		return cell(name, "4096").set(costing(perHour)).repeats("sweep", 8, 20, ms).repeats("confirm", 8, 20, ms, ms)
	}
	for name, n := range map[string]int{"three/base": 21, "three/middle": 26, "three/best": 32} {
		c := cell(name, "4096").set(costing(14.90)).repeats("sweep", 8, n, 100).repeats("confirm", 8, n, 100, 100)
		if name == "three/middle" {
			c.repeats("sweep", 9, 40, 2000)
		}
		for _, trial := range c.trials {
			trial.WindowEndNS = 36 * second
		}
	}
	confirmed("tie/cheapest", 100, 900)
	confirmed("tie/roomy", 101.9, 500)
	confirmed("tie/roomiest", 102.1, 100)
	confirmed("rules/base", 100, 100)
	confirmed("rules/preview", 1, 100).Availability = "preview"
	confirmed("rules/open", 1, 100).Model = "another"
	confirmed("rules/short", 1, 100).facts[0].Observed = "2048"
	confirmed("rules/unread", 1, 100).facts = nil
	confirmed("rules/broken", 1, 100).ending = row.Event{Kind: row.Error, Text: "it died\nthe log"}
	cell("slow/a", "4096").repeats("sweep", 8, 20, 2000)
	cell("unswept/a", "4096")
	cell("stopped/a", "4096").ending = row.Event{}
	confirmed("unpriced/a", 1, 100).PerHour = nil
	tables := run.derive(t)

	for name, want := range map[string]figures{
		"three/base":    {"requests_per_hour": 2100, "rounded": 0.0071, "cost_change": 0},
		"three/middle":  {"requests_per_hour": 2600, "rounded": 0.0057, "highest_peak": true, "overlaps_chosen": true},
		"three/best":    {"requests_per_hour": 3200, "rounded": 0.0047, "chosen": true, "cost_change": 21.0/32 - 1},
		"tie/cheapest":  {"tied": true, "chosen": false},
		"tie/roomy":     {"tied": true, "chosen": true, "headroom": 0.5},
		"tie/roomiest":  {"tied": false, "chosen": false, "eligible": true},
		"rules/base":    {"chosen": true, "reason": nil, "division": "closed"},
		"rules/preview": {"eligible": false, "reason": "hardware is preview"},
		"rules/open":    {"eligible": false, "reason": "open: another model competes only under a quality floor"},
		"rules/short":   {"eligible": false, "reason": "require.contextLength: 2048 < 4096"},
		"rules/unread":  {"eligible": false, "reason": "require.contextLength: the context length could not be read"},
		"rules/broken":  {"eligible": false, "reason": "error: it died"},
		"unswept/a":     {"eligible": false, "reason": "no capacity: the sweep was not run"},
	} {
		tables.want("(select *, round(cost_per_request, 4) as rounded from decision)", name, want)
	}
	tables.want("comparisons", "three/best", figures{"metric": "cost_per_request", "verdict": "better", "ratio": 21.0 / 32})
	tables.caveats("three/middle", "overlap")
	tables.caveats("rules/open", "open")
	tables.caveats("rules/broken", "error")
	tables.caveats("stopped/a", "unfinished")

	summaries, err := tables.run.Summaries(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	said := map[string]string{}
	for _, s := range summaries {
		said[s.Workload] = strings.Join(slices.Insert(s.Details, 0, s.Sentence), " ")
	}
	for workload, parts := range map[string][]string{
		"three":    {"Deploy best at 8 streams", "4.66 USD per 1,000", "less than the baseline", "winner is another cell: middle", "not separate it from middle"},
		"tie":      {"Deploy roomy", "most headroom"},
		"rules":    {"the only eligible cell", "is already the baseline", "not in the contest: broken"},
		"slow":     {"a was not shown to hold the SLO; it came nearest at 8 streams, with 2.00 requests/s and e2e p95 2.00 s."},
		"unswept":  {"the sweep was not run"},
		"stopped":  {"not finished"},
		"unpriced": {"a holds the SLO at 8 streams, with 2.00 requests/s and e2e p95 100 ms", "No price is given"},
	} {
		for _, part := range parts {
			if !strings.Contains(said[workload], part) {
				t.Errorf("the summary of %s lacks %q: %s", workload, part, said[workload])
			}
		}
	}
}

func TestSQLLatencyAtCapacityAndTheBill(t *testing.T) {
	run := newCannedRun()
	run.Experiment.Search, run.Experiment.Repeats, run.Experiment.DemandPerHour = true, 2, new(18_000.0)
	// A window is 10 s, so n requests are 360 n an hour. The throughput at the load that missed is the top of the range.
	cell := func(name string, perHour float64, n, nMissed int) {
		run.cell(name).set(costing(perHour)).repeats("sweep", 8, n, 100).repeats("confirm", 8, n, 400, 400).repeats("sweep", 9, nMissed, 2000)
	}
	cell("w/base", 10, 20, 25) // 7,200 an hour take 3 replicas, and 9,000 take 2
	cell("w/big", 18, 80, 90)  // one replica, and the cheapest by the request
	cell("w/small", 5, 20, 21) // 3 replicas either way
	run.cell("w/slow").repeats("sweep", 1, 20, 1500).repeats("sweep", 8, 40, 3000)
	run.cell("w/hosted").set(func(c *row.Cell) { c.PerHour, c.PerMillionInput, c.PerMillionOutput = nil, new(10.0), new(100.0) }).
		repeats("sweep", 8, 20, 100).repeats("confirm", 8, 20, 400, 400)
	tables := run.derive(t)

	tables.want("decision", "w/big", figures{
		"chosen": true, "e2e_at_peak_ms": 2000, "e2e_at_capacity_ms": 400, "ttft_at_capacity_ms": 40, "tpot_at_capacity_ms": 40, "stall_at_capacity_ms": 40,
		"cost_change": 18.0/80/(10.0/20) - 1, "monthly_change": 18.0/30 - 1, "monthly_change_low": 18.0/30 - 1, "monthly_change_high": 18.0/20 - 1,
	})
	tables.want("decision", "w/small", figures{"monthly_change": 15.0/30 - 1, "monthly_change_high": 15.0/20 - 1})
	// A request of 100 tokens in and 10 out costs 0.002, so the demand costs 36 an hour.
	tables.want("decision", "w/hosted", figures{"monthly_change": 36.0/30 - 1, "monthly_change_low": 36.0/30 - 1, "monthly_change_high": 36.0/20 - 1})
	tables.want("decision", "w/base", figures{"monthly_change": 0, "monthly_change_low": nil})
	tables.want("decision", "w/slow", figures{"e2e_at_capacity_ms": nil, "monthly_change": nil, "monthly_change_high": nil})

	summaries, err := tables.run.Summaries(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	// A month has 730.5 hours.
	if s := summaries[0]; !strings.Contains(s.Sentence, "13,100 USD a month on 1 replica, 40 % less than the baseline, base (10 % less to 40 % less)") ||
		!strings.HasPrefix(s.Details[0], "At this demand small has a lower bill: 11,000 USD a month on 3 replicas, which is 17 % less.") {
		t.Errorf("%+v", s)
	}
}

func TestSQLWhyATimedSearchStoppedReplacesTheGeneralCaveats(t *testing.T) {
	run := newCannedRun()
	for _, name := range []string{"w/timed", "w/changed", "w/plain"} {
		c := run.cell(name).repeats("sweep", 4, 2, 100).repeats("sweep", 8, 20, 100)
		if name != "w/plain" {
			c.ending = row.Event{Kind: "stopped", Machine: "here", Text: "8 streams still passed\ntime ran out"}
		}
	}
	run.cells[1].SLO = "another SLO"
	tables := run.derive(t)
	tables.want("caveats where kind = 'stopped'", "w/timed", figures{"text": "8 streams still passed"}, figures{"text": "time ran out"})
	tables.want("(from caveats where kind = 'stopped' and text like '%ran out')", "w/changed", figures{"text": "under the SLO that was searched for, time ran out"})
	tables.caveats("w/timed", "-highest_passes", "-too_few")
	tables.caveats("w/plain", "highest_passes", "too_few", "-stopped")
}

func TestSQLRunCaveats(t *testing.T) {
	run := newCannedRun()
	run.Experiment.Notes, run.Experiment.Uncommitted = []string{"it's 100 %s"}, []string{"a.cue"}
	run.Workloads = []row.Workload{{Workload: "w", Rows: 10, ClippedRows: 2, DroppedRows: 1, Notes: []string{"it has sessions"}}}
	run.cell("w/a").set(func(c *row.Cell) { c.Precision, c.Simulated = "fp8", true }).trial("warm", 8, replies(20, 100).with(func(r *row.Request) {
		r.TokenSource, r.AskedInputTokens, r.RequestedTokens = "chunks", 103, 11
	}))
	b := run.cell("w/b")
	b.trial("warm", 8, replies(20, 100).with(func(r *row.Request) { r.AskedInputTokens = 102 }))
	b.facts = []row.Fact{{Fact: "precision", Declared: "bf16", Status: row.Declared}, {Fact: "caveat_odd", Observed: "it is odd"}}
	tables := run.derive(t)
	tables.want("(from caveats limit 1)", "", figures{"kind": "quality_unchecked"})
	tables.want("caveats where kind = 'note'", "", figures{"text": "it's 100 %s"})
	tables.caveats("", "uncommitted", "clipped", "dropped", "-simulated", "-imported")
	tables.caveats("w/b", "workload_file", "-quality_file")
	tables.caveats("w/a", "simulated", "token_count", "prompt_length", "output_length")
	tables.caveats("w/b", "declared", "odd", "-simulated", "-token_count", "-prompt_length", "-output_length")
}

package artifacts_test

import (
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"assay/internal/row"
)

// twin is a cell that has the measurement of another, at its own price.
func (r *cannedRun) twin(name, of string, perHour float64) {
	r.cell(name).set(func(c *row.Cell) { c.MeasuredAs, c.PerHour = of, &perHour })
}

func TestTwinsDifferExactlyByTheirPrices(t *testing.T) {
	r := newCannedRun()
	r.Experiment.Search = true
	measured := r.cell("w/base")
	measured.trial("sweep", 8, replies(100, 500)).HeldNS = 100 * second
	for _, n := range []int{90, 95, 100, 105, 110} {
		measured.trial("confirm", 8, replies(n, 500))
	}
	// Within the margin, and far inside the range.
	r.twin("w/spot", "w/base", 35.64)
	d := r.derive(t)

	// 100 requests in 10 s are 36,000 an hour.
	d.want("decision", "w/spot", figures{"cost_per_request": 0.00099, "chosen": true, "confirmed": true, "quote_due": false,
		"cost_change": -0.01, "cost_change_low": -0.01, "cost_change_high": -0.01})
	d.want("decision", "w/base", figures{"cost_per_request": 0.001, "chosen": false, "tied": false, "overlaps_chosen": false})
	d.want("comparisons where metric = 'cost_per_request'", "w/spot", figures{"ratio": 0.99, "low": 0.99, "high": 0.99})
	d.want("spend", "w/base", figures{"held_s": 100, "money": 1})
	d.want("spend", "w/spot", figures{"held_s": 0, "money": 0, "output_tokens": 0, "per_hour": 35.64})
	d.caveats("w/spot", "shared", "-overlap")
}

func TestAnHourlyPriceCanOverlapItsTwinByTheToken(t *testing.T) {
	r := newCannedRun()
	r.Experiment.Search = true
	measured := r.cell("w/base")
	measured.trial("sweep", 8, replies(100, 500))
	for _, n := range []int{90, 95, 100, 105, 110} {
		measured.trial("confirm", 8, replies(n, 500))
	}
	// By the hour a request costs 0.001, give or take a tenth.
	perMillion := 0.00099 * 1e6 / float64(*replies(1, 500)[0].OutputTokens)
	r.cell("w/token").set(func(c *row.Cell) {
		c.MeasuredAs, c.PerHour, c.PerMillionInput, c.PerMillionOutput = "w/base", nil, new(0.0), &perMillion
	})
	d := r.derive(t)
	d.want("decision", "w/token", figures{"cost_per_request": 0.00099, "chosen": true, "overlaps_chosen": false})
	d.want("decision", "w/base", figures{"cost_per_request": 0.001, "tied": true, "overlaps_chosen": true})
}

// reusing derives a run in which every trial but those of the check counts as a copy.
func (r *cannedRun) reusing(t *testing.T) derivedTables {
	t.Helper()
	var checks [][]*cannedTrial
	for _, c := range r.cells {
		i := len(c.trials)
		for i > 0 && c.trials[i-1].Stage == "check" {
			i--
		}
		c.trials, checks = c.trials[:i], append(checks, c.trials[i:])
	}
	r.reused = r.write(t).Run
	for i, c := range r.cells {
		c.trials = checks[i]
	}
	return r.derive(t)
}

func TestACheckIsHeldAgainstTheEarlierNoise(t *testing.T) {
	r := newCannedRun()
	try := func(name string, check cannedRows, earlier ...float64) {
		r.cell(name).repeats("noise", 8, 20, earlier...).trial("check", 8, check)
	}
	try("w/same", replies(20, 545), 500, 500, 500)
	try("w/slower", replies(20, 560), 500, 500, 500)
	try("w/faster", replies(20, 440), 500, 500, 500)
	try("w/noisy", replies(20, 800), 400, 500, 625)
	try("w/client", replies(20, 800).with(func(r *row.Request) { r.ClientDelayNS = 300 * milli }), 500, 500, 500)
	try("w/failing", append(replies(16, 500), failures(4, "server_error")...), 500, 500, 500)
	d := r.reusing(t)

	least := 3 * 0.03 * math.Sqrt(1+1.0/3)
	d.want("reuse_checks", "w/same", figures{"drift": nil, "e2e_ms": 545, "earlier_trials": 3, "earlier_e2e_ms": 500,
		"earlier_low_ms": 500 * math.Exp(-least), "earlier_high_ms": 500 * math.Exp(least)})
	d.want("reuse_checks", "w/slower", figures{"drift": "slower"})
	d.want("reuse_checks", "w/faster", figures{"drift": "faster"})
	// The logarithms lie ln 1.25 apart, which is then their standard deviation.
	d.want("reuse_checks", "w/noisy", figures{"drift": nil, "earlier_high_ms": 500 * math.Pow(1.25, 3*math.Sqrt(1+1.0/3))})
	d.want("reuse_checks", "w/client", figures{"drift": nil})
	d.want("reuse_checks", "w/failing", figures{"drift": "failing", "failed_requests": 4})
	d.want("points", "w/same", figures{"stage": "noise", "trials": 3})
	d.caveats("w/same", "reused")
}

// One earlier trial shows no noise, which is the hardest case. Launches differ by 2.8 %, as in the study of the method.
func TestChanceRarelyRefusesAReuse(t *testing.T) {
	const cells = 40
	r, random := newCannedRun(), rand.New(rand.NewPCG(1, 2))
	launch := func(ms float64) float64 { return ms * math.Exp(0.028*random.NormFloat64()) }
	for i := range cells {
		name, now := "same/", 500.0
		if i%2 == 1 {
			name, now = "drifted/", 650
		}
		r.cell(name+strings.Repeat("x", i+1)).repeats("sweep", 8, 20, launch(500)).repeats("check", 8, 20, launch(now), launch(now), launch(now))
	}
	refused := r.reusing(t).rows(`select split_part(cell, '/', 1) as kind, count(*) as n
		from (select cell from reuse_checks group by cell having count(drift) = 3) group by all`)
	if len(refused) != 1 || refused[0].Text("kind") != "drifted" || refused[0].Number("n") != cells/2 {
		t.Errorf("refused %v, want all of those that drifted by 30 %% and no other", refused)
	}
}

package artifacts

import (
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"assay/artifacts/internal/storage"
	"assay/internal/result"
)

var historyStudy = flag.Int("history.study", 0, "the comparisons in each row of the manual's table on history's errors")

// series is a made-up history under the default margin of 2 %, which goes straight into the tables that a history reads.
type series struct {
	cells int
	// With repeats, it is of the median e2e under an SLO on e2e. A repeat's speed is off by 2.8 %, as for 2 % from launch to
	// launch and 2 % from trial to trial, and each of its figures by 1 % more, or a tail by 3 %.
	repeats int
	// Without, it is of a cost that is off by so much, and whose range's ends have this ratio.
	costError, costRange float64
	// Every other run is slower by step. Drift is how much a whole run is off, which its repeats cannot see.
	step, drift float64
}

const (
	repeatsOfSeries = `
		create or replace table past_repeats as
		select run_id, cell, f[3]::bigint as repeat, f[4]::double as e2e_p50_ms, f[5]::double as e2e_at_slo_ms, f[6]::double as output_tokens_per_s,
			'noise' as stage, 1::double as load, 100 as requests, 100 as valid_requests
		from drawn;
		insert into past_points by name select distinct run_id, cell, stage, load, 'pass' as verdict from past_repeats;
		insert into past_noise by name select run_id, cell, stage, load, 'e2e_p50_ms' as metric,
			avg(e2e_p50_ms) as value, min(e2e_p50_ms) as low, max(e2e_p50_ms) as high from past_repeats group by all`
	costsOfSeries = `
		insert into past_decision by name select run_id, cell, f[3]::double as cost_per_request,
			cost_per_request / f[4]::double as cost_per_request_low, cost_per_request * f[4]::double as cost_per_request_high from drawn`
)

// marked gives the share of about so many comparisons that are marked, and where there is a step, as what it is.
func (s series) marked(t *testing.T, comparisons int) float64 {
	random, store := rand.New(rand.NewPCG(1, uint64(s.cells))), &Store{files: storage.Folder(t.TempDir())}
	off := func(by float64) float64 { return math.Exp(by * random.NormFloat64()) }
	runs := make([]*Run, comparisons/s.cells+1)
	var drawn []string
	for i := range runs {
		id, level := fmt.Sprintf("%06d", i), off(s.drift)*(1+s.step*float64(i%2))
		runs[len(runs)-1-i] = store.newRun(Info{RunID: id, Commit: noCommit, StartedAt: time.Unix(int64(i), 0)}, store.files)
		for cell := range s.cells {
			if s.repeats == 0 {
				drawn = append(drawn, fmt.Sprintf("%s %d %v %v", id, cell, level*off(s.costError), math.Sqrt(s.costRange)))
			}
			for repeat := range s.repeats {
				slowness := level * off(0.028)
				drawn = append(drawn, fmt.Sprintf("%s %d %d %v %v %v", id, cell, repeat, 100*slowness*off(0.01), 200*slowness*off(0.03), 50/slowness*off(0.01)))
			}
		}
	}
	metric, figures := result.Figure("e2e_p50_ms"), repeatsOfSeries
	if s.repeats == 0 {
		metric, figures = result.CostPerRequest, costsOfSeries
	}
	p, err := openPast(t.Context(), runs)
	succeed(t, err)
	defer p.close()
	p.loaded["repeats"] = pastTablesNamed("repeats")[0].with("e2e_p50_ms", "output_tokens_per_s")
	succeed(t, p.db.Exec(t.Context(), `
		create table drawn as select f[1] as run_id, f[2] as cell, f from (select string_split(unnest(string_split('`+strings.Join(drawn, ",")+`', ',')), ' ') as f);
		create table picked as select distinct cell from drawn;
		insert into past_runs select distinct run_id from drawn;
		insert into past_experiment by name select run_id, 0.02 as margin, 2 as method, 1 as seed from past_runs;
		insert into past_declared_cells by name select distinct run_id, cell, 1 as e2e_limit_ns from drawn;`+figures))
	succeed(t, p.db.Run(t.Context(), historySQL[:1]))
	rows, err := p.rows(t.Context(), metric, store.location())
	succeed(t, err)
	link(rows, familyOf(runs), "")
	succeed(t, p.judge(t.Context(), metric, rows))
	marked := 0
	for _, r := range rows[s.cells:] {
		if r.Changed() == nil {
			t.Fatalf("%+v is not judged", *r)
		} else if r.IsStep() && (s.step == 0 || (r.Verdict == "worse") == (r.Run.Place%2 == 1)) {
			marked++
		}
	}
	return float64(marked) / float64(len(rows)-s.cells)
}

func TestHistoryMarksRealStepsAndFewOthers(t *testing.T) {
	// The test's level is at most 8 %. A step of a fifth is nine standard errors.
	if marked := (series{cells: 1, repeats: 5}).marked(t, 300); marked > 0.08 {
		t.Errorf("%.1f %% of an unchanged series is marked", 100*marked)
	}
	if marked := (series{cells: 1, repeats: 5, step: 0.2}).marked(t, 300); marked < 0.98 {
		t.Errorf("%.1f %% of steps are found", 100*marked)
	}
}

func TestStudyHistory(t *testing.T) {
	if *historyStudy == 0 {
		t.Skip("-history.study N makes the manual's table")
	}
	for _, s := range []series{
		{cells: 1, repeats: 5}, {cells: 1, repeats: 3}, {cells: 1, repeats: 10}, {cells: 6, repeats: 5}, {cells: 1, repeats: 5, drift: 0.02},
		// The method's study has these for a closed and an open loop. The median size of a normal error is 0.674 deviations.
		{cells: 1, costError: 0.013 / 0.674, costRange: 1.11}, {cells: 1, costError: 0.019 / 0.674, costRange: 1.21},
	} {
		line := fmt.Sprintf("%+v |", s)
		for _, s.step = range []float64{0, 0.05, 0.1, 0.2} {
			line += fmt.Sprintf(" %.1f |", 100*s.marked(t, *historyStudy))
		}
		t.Log(line)
	}
}

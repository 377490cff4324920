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
)

var historyStudy = flag.Int("history.study", 0, "the comparisons in each row of the manual's table on history's errors")

// series is a made-up history of the median e2e, under an SLO on e2e and the default margin of 2 %. Each repeat has a launch of its own.
// Its speed is off by 2.8 %, as for 2 % from launch to launch and 2 % from trial to trial, and each figure by 1 % more, or a tail by 3 %.
type series struct {
	cells, repeats int
	// Every other run is slower by step. Drift is how much a whole run is off, which its repeats cannot see.
	step, drift float64
}

// marked gives the share of about so many comparisons that are marked. The repeats go straight into the tables that a history reads.
func (s series) marked(t *testing.T, comparisons int) float64 {
	random, store := rand.New(rand.NewPCG(1, uint64(s.cells))), &Store{files: storage.Folder(t.TempDir())}
	runs := make([]*Run, comparisons/s.cells+1)
	var repeats []string
	for i := range runs {
		id := fmt.Sprintf("%06d", i)
		runs[len(runs)-1-i] = store.newRun(Info{RunID: id, Commit: noCommit, StartedAt: time.Unix(int64(i), 0)}, store.files)
		level := math.Exp(s.drift*random.NormFloat64()) * (1 + s.step*float64(i%2))
		for n := range s.cells * s.repeats {
			slowness := level * math.Exp(0.028*random.NormFloat64())
			off := func(by float64) float64 { return math.Exp(by * random.NormFloat64()) }
			repeats = append(repeats, fmt.Sprintf("%s %d %d %v %v %v", id, n/s.repeats, n%s.repeats, 100*slowness*off(0.01), 200*slowness*off(0.03), 50/slowness*off(0.01)))
		}
	}
	p, err := openPast(t.Context(), runs)
	succeed(t, err)
	defer p.close()
	p.loaded["repeats"] = pastTablesNamed("repeats")[0].with("e2e_p50_ms", "output_tokens_per_s")
	succeed(t, p.db.Exec(t.Context(), `
		create or replace table past_repeats as
		select f[1] as run_id, f[2] as cell, f[3]::bigint as repeat, f[4]::double as e2e_p50_ms, f[5]::double as e2e_at_slo_ms, f[6]::double as output_tokens_per_s,
			'noise' as stage, 1::double as load, 100 as requests, 100 as valid_requests
		from (select string_split(unnest(string_split('`+strings.Join(repeats, ",")+`', ',')), ' ') as f);
		insert into past_runs select distinct run_id from past_repeats;
		insert into past_experiment by name select run_id, 0.02 as margin, 2 as method, 1 as seed from past_runs;
		insert into past_declared_cells by name select distinct run_id, cell, 1 as e2e_limit_ns from past_repeats;
		insert into past_points by name select distinct run_id, cell, stage, load, 'pass' as verdict from past_repeats;
		insert into past_noise by name select run_id, cell, stage, load, 'e2e_p50_ms' as metric,
			avg(e2e_p50_ms) as value, min(e2e_p50_ms) as low, max(e2e_p50_ms) as high from past_repeats group by all;
		create table picked as select distinct cell from past_repeats`))
	succeed(t, p.db.Run(t.Context(), historySQL[:1]))
	rows, err := p.rows(t.Context(), "e2e_p50_ms", store.location())
	succeed(t, err)
	link(rows, familyOf(runs), "")
	succeed(t, p.judge(t.Context(), "e2e_p50_ms", rows))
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
	for _, s := range []series{{cells: 1, repeats: 5}, {cells: 6, repeats: 5}, {cells: 1, repeats: 3}, {cells: 1, repeats: 10}, {cells: 1, repeats: 5, drift: 0.02}} {
		line := fmt.Sprintf("| %d | %d | %g %% |", s.cells, s.repeats, 100*s.drift)
		for _, s.step = range []float64{0, 0.05, 0.1, 0.2} {
			line += fmt.Sprintf(" %.1f |", 100*s.marked(t, *historyStudy))
		}
		t.Log(line)
	}
}

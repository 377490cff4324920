package stages

import (
	"bytes"
	"database/sql"
	"fmt"
	"hash/fnv"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"testing"

	"assay/artifacts"
	"assay/internal/row"
)

// subject is one modelled cell. Those of one workload are dealt the same work.
type subject struct {
	system
	cell, workload string
	baseline       bool
	skipped        bool
	slowness       float64
	perHour        float64
	// way gives each way of measuring one cell luck of its own.
	way    string
	trials []modelled
}

type modelled struct {
	stage  string
	load   float64
	repeat int
}

func repeatsAt(stage string, at float64, first int) (trials []modelled) {
	for _, repeat := range numbers(first, studyRepeats) {
		trials = append(trials, modelled{stage, at, repeat})
	}
	return trials
}

func seedOf(parts ...any) uint64 {
	h := fnv.New64a()
	fmt.Fprintln(h, parts...)
	return rand.NewPCG(h.Sum64(), *studySeed).Uint64()
}

func (s subject) play(m modelled) (done []served, start, end float64) {
	luck := seedOf(s.cell+s.way, m.stage, m.load, m.repeat)
	drift := math.Exp(driftSpread * rand.New(rand.NewPCG(luck, 3)).NormFloat64())
	return s.serve(conditions{m.load, studyWindow, s.slowness * drift, seedOf(s.workload, m.repeat), luck})
}

// askOf plays the subjects' trials as the cells of one run, and puts a query to the store's SQL.
// The rows go into one file for each table, since a file for each trial would be most of the cost.
func askOf(t testing.TB, subjects []subject, query string) []artifacts.Record {
	t.Helper()
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	d := &row.Declaration{Experiment: row.Experiment{Margin: 0.02, Repeats: studyRepeats, Search: true, Utilization: 1}}
	events := bytes.NewBufferString("cell,event,kind,machine\n")
	trials := bytes.NewBufferString("cell,trial,stage,load,repeat,status,scenario,slo,machine,window_start_ns,window_end_ns\n")
	requests := []byte("cell,trial,phase,outcome,scheduled_ns,sent_ns,first_token_ns,last_token_ns,end_ns,input_tokens,output_tokens,unstreamed_tokens\n")
	ns := func(seconds float64) int64 { return int64(seconds * 1e9) }
	for i, s := range subjects {
		d.Cells = append(d.Cells, row.Cell{
			Cell: s.cell, Position: int64(i), Workload: s.workload, Baseline: s.baseline, Scenario: s.scenario,
			SLO: "slo", Percentile: 95, MaxFailureRate: 0.01, TTFTLimitNS: ns(s.ttft), TPOTLimitNS: ns(s.tpot), PerHour: &s.perHour,
		})
		fmt.Fprintf(events, "%s,1,%s,m\n%[1]s,2,%[3]s,m\n", s.cell, row.Provisioned, row.Finished)
		if s.skipped {
			fmt.Fprintf(events, "%s,0,%s,m\n", s.cell, row.Skipped)
		}
		for n, m := range s.trials {
			done, start, end := s.play(m)
			fmt.Fprintf(trials, "%s,%d,%s,%.9f,%d,%s,%s,slo,m,%d,%d\n", s.cell, n+1, m.stage, m.load, m.repeat, row.Complete, s.scenario, ns(start), ns(end))
			prefix := fmt.Sprintf("%s,%d,", s.cell, n+1)
			for _, r := range done {
				outcome := ",ok"
				if r.end-r.scheduled > studyTimeout {
					outcome = ",timeout"
				}
				requests = append(append(append(requests, prefix...), r.phase...), outcome...)
				for _, value := range []int64{ns(r.scheduled), ns(r.scheduled), ns(r.first), ns(r.end), ns(r.end), int64(r.input), int64(r.output), 0} {
					requests = strconv.AppendInt(append(requests, ','), value, 10)
				}
				requests = append(requests, '\n')
			}
		}
	}

	dir := t.TempDir()
	defer os.RemoveAll(dir)
	store, err := artifacts.NewStore(filepath.Join(dir, "runs"))
	must(err)
	run, w, err := store.Create(artifacts.Info{}, d, nil, nil)
	must(err)
	defer w.Close()
	db, err := sql.Open("duckdb", "")
	must(err)
	defer db.Close()
	for table, text := range map[string][]byte{"events": events.Bytes(), "trials": trials.Bytes(), "requests": requests} {
		from, to := filepath.Join(dir, table+".csv"), filepath.Join(run.Dir(), "data", "raw", table, "study.parquet")
		must(os.WriteFile(from, text, 0o644))
		_, err := db.Exec("copy (from read_csv($1, header = true, delim = ',', sample_size = 100, auto_type_candidates = ['bigint', 'double'])) to $2", from, to)
		must(err)
	}
	table, err := w.Query(t.Context(), query)
	must(err)
	return (*artifacts.Table)(table).Records()
}

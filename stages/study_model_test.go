package stages

import (
	"bytes"
	"database/sql"
	"fmt"
	"hash/fnv"
	"iter"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"testing"

	"assay/artifacts"
	"assay/internal/row"
	"assay/internal/traffic/load"
	"assay/internal/traffic/workload"
)

// The study's server batches continuously. A prefill stops all decoding, and a decoding step slows with the
// batch, so that neighbouring requests' latencies are strongly correlated. Times are in seconds.
const (
	prefillPerToken = 0.1e-3
	stepBase        = 10e-3
	stepPerRequest  = 0.4e-3
	// Each prefill varies by itself, and the whole machine's speed varies from trial to trial.
	prefillSpread = 0.10
	driftSpread   = 0.02

	studyWarmup  = 10.0
	studyWindow  = 60.0
	studyRepeats = 5
	studyTimeout = 120.0
)

// chatRows has log-normal lengths: prompts around 600 tokens and replies around 150.
var chatRows = sync.OnceValue(func() *workload.Workload {
	random, w := rand.New(rand.NewPCG(1, 1)), &workload.Workload{}
	length := func(median, spread, most float64) int32 {
		return int32(min(max(median*math.Exp(spread*random.NormFloat64()), 2), most))
	}
	for range 10_000 {
		w.Rows = append(w.Rows, workload.Row{Input: length(600, 0.8, 4096), Output: length(150, 0.7, 1024), Weight: 1})
	}
	return w
})

// system is a modelled server under one scenario and SLO.
type system struct {
	name, scenario    string
	maxBatch          int
	ttft, tpot        float64
	everyday, maxLoad float64
}

// conditions fix one trial. Work seeds what cells share, lengths and arrivals; luck seeds what they do not.
type conditions struct {
	load, window, slowness float64
	work, luck             uint64
}

type served struct {
	phase                 load.Phase
	scheduled, first, end float64
	input, output         int32
	// doneAt is the count of decoding steps at which it ends.
	doneAt float64
}

// serve plays one trial by the method's phases, and returns the requests that ended and the window.
func (s system) serve(c conditions) (done []served, start, end float64) {
	work, luck := rand.New(rand.NewPCG(c.work, 1)), rand.New(rand.NewPCG(c.luck, 2))
	draws, drawn := map[load.Phase]func(int) workload.Row{}, map[load.Phase]int{}
	for _, phase := range []load.Phase{load.Warmup, load.Measured, load.Cooldown} {
		draws[phase] = chatRows().Draws(work.Uint64())
	}
	open, never := s.scenario == load.Server, math.Inf(1)
	due, measured := []float64{0}, []float64(nil)
	for i := 1.0; !open && i < c.load; i++ {
		due = append(due, studyWarmup*i/c.load)
	}
	for open && float64(len(measured)) < math.Round(c.load*c.window) {
		measured = append(measured, c.window*work.Float64())
	}
	slices.Sort(measured)

	var waiting, running []served
	var now, steps float64
	var early, awaited int
	for start, end = never, never; now < end || awaited > 0; {
		next := never
		if len(due) > 0 {
			next = due[0]
		}
		step := c.slowness * (stepBase + stepPerRequest*float64(len(running)))
		switch {
		case start == never && early == 0 && next >= studyWarmup:
			start = max(studyWarmup, now)
			end = start + c.window
			if open {
				due = measured
				for i := range due {
					due[i] += start
				}
			}
		case next <= now:
			r := served{phase: load.Measured, scheduled: next}
			if next < start {
				r.phase = load.Warmup
			} else if next >= end {
				r.phase = load.Cooldown
			}
			lengths := draws[r.phase](drawn[r.phase])
			drawn[r.phase]++
			r.input, r.output = lengths.Input, lengths.Output
			waiting, due = append(waiting, r), due[1:]
			early, awaited = early+oneIf(next < studyWarmup), awaited+oneIf(next < end)
			if open && len(due) == 0 {
				if start != never {
					next = max(next, end)
				}
				due = []float64{next + work.ExpFloat64()/c.load}
			}
		case len(waiting) > 0 && len(running) < s.maxBatch:
			r := waiting[0]
			now += c.slowness * prefillPerToken * float64(r.input) * math.Exp(prefillSpread*luck.NormFloat64())
			r.first, r.doneAt = now, steps+float64(r.output-1)
			place := len(running)
			for place > 0 && running[place-1].doneAt < r.doneAt {
				place--
			}
			waiting, running = waiting[1:], slices.Insert(running, place, r)
		case len(running) == 0 || next < now+step*(running[len(running)-1].doneAt-steps):
			now, steps = next, steps+(next-now)/step
		default:
			r := running[len(running)-1]
			now, steps = now+step*(r.doneAt-steps), r.doneAt
			r.end = now
			running, done = running[:len(running)-1], append(done, r)
			early, awaited = early-oneIf(r.scheduled < studyWarmup), awaited-oneIf(r.scheduled < end)
			if !open {
				due = append([]float64{now}, due...)
			}
		}
	}
	return done, start, end
}

func oneIf(condition bool) int {
	if condition {
		return 1
	}
	return 0
}

// truth pools long trials over the whole spread of the machine's speed. It uses none of the SQL.
func (s system) truth(at, slowness, window float64) map[string]float64 {
	const trials = 40
	var ttft, tpot, e2e []float64
	tokens := 0.0
	for i := range uint64(trials) {
		drift := math.Exp(driftSpread * math.Sqrt2 * math.Erfinv(2*(float64(i)+0.5)/trials-1))
		done, _, _ := s.serve(conditions{load: at, window: window, slowness: slowness * drift, work: ^i, luck: ^i})
		for _, r := range done {
			if r.phase == load.Measured {
				ttft, e2e = append(ttft, r.first-r.scheduled), append(e2e, r.end-r.scheduled)
				tpot, tokens = append(tpot, (r.end-r.first)/float64(r.output-1)), tokens+float64(r.output)
			}
		}
	}
	figures := map[string]float64{"requests_per_s": float64(len(e2e)) / trials / window, "output_tokens_per_s": tokens / trials / window}
	for metric, values := range map[string][]float64{"ttft": ttft, "tpot": tpot, "e2e": e2e} {
		slices.Sort(values)
		figures[metric+"_p50_ms"], figures[metric+"_at_slo_ms"] = 1000*values[len(values)/2], 1000*values[len(values)*95/100]
	}
	return figures
}

// trueCapacity is the highest load at which the SLO holds in the long run, and the requests a second there.
func (s system) trueCapacity(window float64) (at, perS float64) {
	for high := min(2*s.everyday, s.maxLoad); high-at > 0.002*high && (s.scenario == load.Server || high-at > 1); {
		middle := (max(at, s.everyday) + high) / 2
		if s.scenario != load.Server {
			middle = math.Floor(middle)
		}
		if f := s.truth(middle, 1, window); f["ttft_at_slo_ms"] <= 1000*s.ttft && f["tpot_at_slo_ms"] <= 1000*s.tpot {
			at, perS = middle, f["requests_per_s"]
		} else if high = middle; high < 1.01*s.everyday {
			panic(s.name + ": the everyday load must be under the capacity")
		}
	}
	return at, perS
}

// slownessFor finds how much slower the machine must be for the true median latency to grow by a tenth.
func (s system) slownessFor(window float64) float64 {
	base, slowness := s.truth(s.everyday, 1, window)["e2e_p50_ms"], 1.05
	for range 3 {
		slowness = math.Pow(slowness, math.Log(1.1)/math.Log(s.truth(s.everyday, slowness, window)["e2e_p50_ms"]/base))
	}
	return slowness
}

// subject is one modelled cell. Those of one workload are given the same work.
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

// The questions of a search, in the order in which it comes to ask them.
const (
	askVerdict = iota
	askBest
	askBeaten
	askHeld
	askCapacity
)

var questions = []string{
	askVerdict: "from points", askBest: "from capacity", askBeaten: "from entrants", askHeld: "from confirmations",
	askCapacity: "from capacity left join (select cell, max(load) as first_held from confirmations where held group by cell) using (cell)",
}

type question struct {
	kind   int
	trials []modelled
}

// searcher is one real search, suspended at its next question so that one pass of SQL can answer many.
type searcher struct {
	subject
	// grid takes the place of doubling.
	grid []float64
	// rivals are the cells that may have beaten it.
	rivals []subject
	// played is every trial that it ran.
	played []modelled

	next   func() (question, bool)
	asking question
	answer artifacts.Record
}

func (s *searcher) questions(yield func(question) bool) {
	var all []modelled
	ask := func(kind int, trials []modelled) artifacts.Record {
		yield(question{kind, trials})
		return s.answer
	}
	measure := func(kind int, trials ...modelled) artifacts.Record {
		all, s.played = append(all, trials...), append(s.played, trials...)
		return ask(kind, trials)
	}
	var run *search
	run = &search{
		grid: s.grid, maxLoad: s.maxLoad, rates: s.scenario == load.Server,
		try: func(at float64) (reading, error) {
			point := measure(askVerdict, modelled{"sweep", at, 0})
			return reading{at, point.Text("verdict"), point.Number("output_tokens_per_s")}, nil
		},
		best: func() (float64, error) {
			all = nearTheEdge(all, run.readings)
			return ask(askBest, all).Number("best_swept_load"), nil
		},
		skip: func() (bool, error) {
			s.skipped = s.rivals != nil && ask(askBeaten, all).Is("beaten")
			return s.skipped, nil
		},
		confirm: func(at float64) (bool, error) {
			return measure(askHeld, repeatsAt("confirm", at, studyRepeats+1)...).Is("held"), nil
		},
	}
	if run.rates {
		run.arrivals = func(rate float64) float64 { return rate * studyWindow }
	}
	if run.curve() == nil && run.capacity() == nil {
		ask(askCapacity, all)
	}
}

// nearTheEdge spares the SQL the trials that have no bearing on the capacity: those that pass with far
// less than the best throughput, and those past the first load that misses for good.
func nearTheEdge(trials []modelled, readings []reading) []modelled {
	var most, top float64
	for _, r := range readings {
		if r.verdict == "pass" {
			most, top = max(most, r.tokensPerS), max(top, r.load)
		}
	}
	lowest, highest := top, math.Inf(1)
	for _, r := range readings {
		if r.load > top {
			highest = min(highest, r.load)
		} else if r.tokensPerS > 0.85*most {
			lowest = min(lowest, r.load)
		}
	}
	return slices.DeleteFunc(trials, func(m modelled) bool { return m.load < lowest || m.load > highest })
}

// searchAll runs the searches in lockstep. Each is left with the trials that decide its capacity, and with its row of `capacity` as its answer.
func searchAll(t testing.TB, searchers []*searcher) {
	for _, s := range searchers {
		s.next, _ = iter.Pull(s.questions)
		s.asking, _ = s.next()
	}
	for kind, query := range questions {
		for {
			var subjects []subject
			asking := map[string]*searcher{}
			for _, s := range searchers {
				if s.asking.trials == nil || s.asking.kind != kind {
					continue
				}
				s.trials, s.answer = s.asking.trials, nil
				if subjects, asking[s.cell] = append(subjects, s.subject), s; kind == askBeaten {
					subjects = append(subjects, s.rivals...)
				}
			}
			if subjects == nil {
				break
			}
			for _, r := range askOf(t, subjects, query) {
				if s := asking[r.Text("cell")]; s != nil {
					s.answer = r
				}
			}
			for _, s := range asking {
				s.asking, _ = s.next()
			}
		}
	}
}

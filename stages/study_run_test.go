package stages

import (
	"bytes"
	"cmp"
	"database/sql"
	"fmt"
	"iter"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"testing"

	"assay/artifacts"
	"assay/internal/record"
	"assay/internal/result"
	"assay/internal/rig"
	"assay/internal/row"
	"assay/internal/traffic/load"
)

// subject is one modelled cell.
type subject struct {
	system
	cell, workload string
	baseline       bool
	slowness       float64
	perHour        float64
	// grid takes the place of doubling.
	grid []float64
	// way gives each way of measuring one cell luck of its own.
	way string

	skipped, quoted bool
	launches        int
	trials          []*modelled
	// points has the latest answer on each of its points.
	points []result.Rung
}

// modelled is one trial.
type modelled struct {
	stage          string
	load           float64
	repeat, launch int
	// plan is given only by a timed search.
	plan *load.Plan
	// Playing it sets the rest. It is held for as many seconds as a real trial would be.
	start, end, held float64
	played           bool
}

func (s *subject) bench() *rig.Bench {
	b := s.system.bench(s.workload, studyWindow, s.repeats())
	b.Cell.Workload.Sweep = s.grid
	return b
}

// add plans a point's next trial, on the present launch.
func (s *subject) add(stage string, at float64) {
	m := &modelled{stage: stage, load: at, launch: s.launches}
	if stage != "sweep" {
		earlier := slices.DeleteFunc(slices.Clone(s.trials), func(e *modelled) bool { return e.stage != stage || e.load != at })
		m.repeat = repeatNumbers(s.bench(), stage)[len(earlier)]
	}
	s.trials = append(s.trials, m)
}

func (s *subject) play(m *modelled) []served {
	launch := rand.New(rand.NewPCG(seedOf(s.cell, s.way, m.launch), 3))
	luck := rand.New(rand.NewPCG(seedOf(s.cell, s.way, m.stage, m.load, m.repeat), 2))
	speed := math.Exp(launchSpread*launch.NormFloat64() + driftSpread*luck.NormFloat64())
	plans := s.bench().Plans()
	done, start, end := s.servePlan(*cmp.Or(m.plan, new(plans.At(m.load, m.repeat))), plans.Seed(m.repeat), s.slowness*speed, luck)
	// The model serves every request to its end, where a real trial would have timed it out.
	m.start, m.end, m.played = start, end, true
	m.held = min(max(end, done[len(done)-1].end), end+studyTimeout) + rig.DrainWithoutMetrics.Seconds()
	if m.plan != nil {
		// A gentle trial cancels nothing.
		m.held = done[len(done)-1].end
	}
	return done
}

// seconds is the server time of the subject's launches, and of its trials.
func (s *subject) seconds() float64 {
	seconds := studyStartup * float64(s.launches)
	for _, m := range s.trials {
		seconds += m.held
	}
	return seconds
}

// lab is one run of the real store, whose cells are subjects. They move in step, so that one pass of SQL answers them all.
type lab struct {
	testing.TB
	subjects []*subject
	dir, raw string
	writer   record.Writer
	db       *sql.DB
	passes   int
}

func (l *lab) must(err error) {
	l.Helper()
	if err != nil {
		l.Fatal(err)
	}
}

func nanoseconds(seconds float64) int64 { return int64(seconds * 1e9) }

func newLab(t testing.TB, subjects []*subject) *lab {
	l := &lab{TB: t, subjects: subjects, dir: t.TempDir()}
	d := &row.Declaration{Experiment: row.Experiment{Margin: 0.02, Repeats: int64(subjects[0].repeats()), Search: true, Utilization: 1}}
	for i, s := range subjects {
		d.Cells = append(d.Cells, row.Cell{
			Cell: s.cell, Position: int64(i), Workload: s.workload, Baseline: s.baseline, Scenario: s.scenario,
			SLO: "slo", Percentile: 95, MaxFailureRate: 0.01, TTFTLimitNS: nanoseconds(s.ttft), TPOTLimitNS: nanoseconds(s.tpot), E2ELimitNS: nanoseconds(s.e2e), PerHour: &s.perHour,
		})
	}
	store, err := artifacts.NewStore(filepath.Join(l.dir, "runs"))
	l.must(err)
	run, w, err := store.Create(artifacts.Info{}, d, nil, nil)
	l.must(err)
	l.raw, l.writer = filepath.Join(run.Dir(), "data", "raw"), w
	l.db, err = sql.Open("duckdb", "")
	l.must(err)
	return l
}

func (l *lab) close() {
	l.writer.Close()
	l.must(l.db.Close())
	l.must(os.RemoveAll(l.dir))
}

// store writes rows into one file of the whole run's, since a file for each trial would be most of the cost.
func (l *lab) store(table string, part int, csv []byte) {
	from, to := filepath.Join(l.dir, "rows.csv"), filepath.Join(l.raw, table, fmt.Sprintf("declared.%d.parquet", part))
	l.must(os.WriteFile(from, csv, 0o644))
	_, err := l.db.Exec("copy (from read_csv($1, header = true, delim = ',', sample_size = 100, auto_type_candidates = ['bigint', 'double'])) to $2", from, to)
	l.must(err)
}

// over plays the trials that keep accepts, unless they have been played, and lets the real SQL see only those.
func (l *lab) over(keep func(*subject, *modelled) bool) row.Query {
	events := bytes.NewBufferString("cell,event,kind,machine\n")
	trials := bytes.NewBufferString("cell,trial,stage,load,repeat,launch,status,scenario,slo,machine,window_start_ns,window_end_ns\n")
	const header = "cell,trial,phase,outcome,scheduled_ns,sent_ns,first_token_ns,last_token_ns,end_ns,input_tokens,output_tokens,unstreamed_tokens\n"
	requests := []byte(header)
	for _, s := range l.subjects {
		fmt.Fprintf(events, "%s,1,%s,m\n%[1]s,3,%[3]s,m\n", s.cell, row.Provisioned, row.Finished)
		if s.skipped {
			fmt.Fprintf(events, "%s,2,%s,m\n", s.cell, row.Skipped)
		}
		for n, m := range s.trials {
			if !keep(s, m) {
				continue
			}
			if !m.played {
				requests = appendRequests(requests, fmt.Sprintf("%s,%d,", s.cell, n+1), s.play(m))
			}
			fmt.Fprintf(trials, "%s,%d,%s,%.9f,%d,%d,%s,%s,slo,m,%d,%d\n",
				s.cell, n+1, m.stage, m.load, m.repeat, m.launch, row.Complete, s.scenario, nanoseconds(m.start), nanoseconds(m.end))
		}
	}
	l.store("events", 0, events.Bytes())
	l.store("trials", 0, trials.Bytes())
	if l.passes++; len(requests) > len(header) {
		l.store("requests", l.passes, requests)
	}
	return l.writer.Query
}

func appendRequests(csv []byte, prefix string, done []served) []byte {
	for _, r := range done {
		outcome := ",ok"
		if r.end-r.scheduled > studyTimeout {
			outcome = ",timeout"
		}
		csv = append(append(append(csv, prefix...), r.phase...), outcome...)
		for _, seconds := range []float64{r.scheduled, r.scheduled, r.first, r.end, r.end} {
			csv = strconv.AppendInt(append(csv, ','), nanoseconds(seconds), 10)
		}
		csv = fmt.Appendf(csv, ",%d,%d,0\n", r.input, r.output)
	}
	return csv
}

func unplayed(_ *subject, m *modelled) bool { return !m.played }

// nearTheEdge spares the SQL the sweep's trials that have no bearing on the capacity.
func nearTheEdge(s *subject, m *modelled) bool {
	highest, missed := 0.0, math.Inf(1)
	for _, p := range slices.Backward(s.points) {
		if p.Stage == "sweep" && p.Verdict == "pass" {
			highest = max(highest, p.Load)
		}
	}
	for _, p := range s.points {
		if p.Stage == "sweep" && p.Load > highest {
			missed = min(missed, p.Load)
		}
	}
	return m.stage != "sweep" || m.load >= 0.75*highest && m.load <= missed
}

func (l *lab) ask(keep func(*subject, *modelled) bool, query string) []artifacts.Record {
	table, err := l.over(keep)(l.Context(), query)
	l.must(err)
	return (*artifacts.Table)(table).Records()
}

func (l *lab) byCell() map[string]*subject {
	named := map[string]*subject{}
	for _, s := range l.subjects {
		named[s.cell] = s
	}
	return named
}

// note keeps what the SQL says of some points, in place of what it said before.
func (l *lab) note(keep func(*subject, *modelled) bool) {
	points, err := result.ReadRungs(l.Context(), l.over(keep))
	l.must(err)
	named := l.byCell()
	for _, p := range points {
		s := named[p.Cell]
		s.points = append(slices.DeleteFunc(s.points, func(old result.Rung) bool { return old.Stage == p.Stage && old.Load == p.Load }), p)
	}
}

// search takes every subject through the real search, on its first launch.
func (l *lab) search() {
	answers, named := map[string]reading{}, l.byCell()
	var searches []func() (struct{}, bool)
	for _, s := range l.subjects {
		s.launches++
		next, _ := iter.Pull(func(wait func(struct{}) bool) {
			search := newSearch(s.bench())
			search.try = func(at float64) (reading, error) {
				s.add("sweep", at)
				wait(struct{}{})
				return answers[s.cell], nil
			}
			_, _ = search.curve(), search.bisect()
		})
		searches = append(searches, next)
	}
	for {
		if searches = slices.DeleteFunc(searches, func(next func() (struct{}, bool)) bool { _, asks := next(); return !asks }); len(searches) == 0 {
			break
		}
		for _, r := range l.ask(unplayed, "from samples where trial is null") {
			s := named[r.Text("cell")]
			answers[s.cell] = reading{r.Number("load"), r.Text("verdict"), r.Number("output_tokens_per_s")}
			s.points = append(s.points, result.Rung{Stage: "sweep", Load: r.Number("load"), Verdict: r.Text("verdict")})
		}
	}
	l.note(nearTheEdge)
}

// climb gives every subject that is not skipped the rounds that the real ladder asks for.
func (l *lab) climb() {
	for {
		climbing := map[*subject]string{}
		for _, s := range l.subjects {
			stage, loads := nextRungs(s.bench(), s.points, s.quoted)
			if s.skipped || loads == nil {
				continue
			}
			s.launches, climbing[s] = s.launches+1, stage
			for _, at := range loads {
				s.add(stage, at)
			}
		}
		if len(climbing) == 0 {
			return
		}
		l.note(func(s *subject, m *modelled) bool { return climbing[s] == m.stage })
	}
}

// decide is a whole run: the searches, the short cuts if they are on, the confirmations and the quotes.
func (l *lab) decide(shortcuts bool) []artifacts.Record {
	l.search()
	named := l.byCell()
	if shortcuts {
		outclassed, err := result.ReadOutclassed(l.Context(), l.over(nearTheEdge))
		l.must(err)
		for _, c := range outclassed {
			named[c.Cell].skipped = true
		}
	}
	for more := true; more; {
		l.climb()
		recalls, err := result.ReadRecalls(l.Context(), l.over(nearTheEdge))
		l.must(err)
		more = false
		for _, r := range recalls {
			if s := named[r.Cell]; !s.quoted {
				s.skipped, s.quoted, more = false, r.Stage == "quote", true
			}
		}
	}
	return l.ask(nearTheEdge, "from decision order by workload, chosen desc, cost_per_request nulls last")
}

// repeatEveryday gives the subject its noise repeats, each on a launch of its own.
func (s *subject) repeatEveryday() *subject {
	for range s.bench().Plans().Repeats() {
		s.launches++
		s.add("noise", s.everyday)
	}
	return s
}

func (s system) isOpen() bool { return s.scenario == load.Server }

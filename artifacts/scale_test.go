package artifacts

import (
	"cmp"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"math"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/google/uuid"
	"golang.org/x/sync/errgroup"

	"assay/artifacts/internal/duck"
	"assay/artifacts/internal/layout"
	"assay/artifacts/internal/storage"
	"assay/internal/lib/testenv"
	"assay/internal/record"
	"assay/internal/row"
)

var (
	scaleRows = flag.Int("scale.rows", 10_000_000, "the requests of the large runs of BenchmarkScaleRows")
	scaleStep = flag.String("scale.step", "", "what BenchmarkScaleRows does as its own child: bare, seal or audit")
	scaleRun  = flag.String("scale.run", "", "the folder of the run that -scale.step works on")
)

// usage is what a child process took.
type usage struct{ seconds, cpuSeconds, peakMB float64 }

func usageOf(b *testing.B, cmd *exec.Cmd) usage {
	b.Helper()
	start := time.Now()
	if out, err := cmd.CombinedOutput(); err != nil {
		b.Fatalf("%v: %v\n%s", cmd.Args, err, out)
	}
	state := cmd.ProcessState
	peak := float64(state.SysUsage().(*syscall.Rusage).Maxrss)
	if runtime.GOOS != "darwin" {
		peak *= 1024
	}
	return usage{time.Since(start).Seconds(), (state.UserTime() + state.SystemTime()).Seconds(), peak / 1e6}
}

func inChild(b *testing.B, step string, w *writer, env ...string) usage {
	cmd := exec.CommandContext(b.Context(), os.Args[0], "-test.run=^$", "-test.bench=ScaleRows", "-test.benchtime=1x", "-scale.step="+step, "-scale.run="+w.Dir())
	cmd.Env = append(os.Environ(), env...)
	return usageOf(b, cmd)
}

// bareMetrics are the least that could give each metric's percentiles: no join, no window, no verdict.
var bareMetrics = []string{
	"first_token_ns - scheduled_ns", "(last_token_ns - first_token_ns) / nullif(output_tokens - 1, 0)", "end_ns - scheduled_ns", "list_max(chunk_gaps_us)",
}

func runStep(b *testing.B) {
	home, _ := layout.StoreOf(*scaleRun)
	store := &Store{files: storage.Folder(home)}
	run, err := store.Open(*scaleRun)
	succeed(b, err)
	switch *scaleStep {
	case "bare":
		db, err := duck.Open(b.Context())
		succeed(b, err)
		defer db.Close()
		raw, err := run.rawPaths(b.Context())
		succeed(b, err)
		for _, metric := range bareMetrics {
			_, _, err := db.Query(b.Context(), fmt.Sprintf(`select cell, stage, load, quantile_disc(%s, [0.5, 0.9, 0.95, 0.99])
				from read_parquet(%s) where phase = 'measured' and outcome = 'ok' group by all`, metric, duck.Paths(raw["requests"])))
			succeed(b, err)
		}
	case "seal":
		w, err := store.reopen(run, nil)
		succeed(b, err)
		succeed(b, w.Seal(b.Context()))
		w.Close()
	case "audit":
		trustOwnSQL()
		audit, err := store.Audit(b.Context(), *scaleRun, AuditOptions{})
		if succeed(b, err); !audit.Passed() {
			b.Fatal(audit.Checks)
		}
	}
}

// BenchmarkScaleRows holds Seal, which derives every table and hashes every file, against bare queries on the same files.
func BenchmarkScaleRows(b *testing.B) {
	if *scaleStep != "" {
		runStep(b)
		return
	}
	shapes := []struct {
		name        string
		cells, rows int
		trials      []plannedTrial
		run         *writer
	}{
		{name: "tenth", cells: 12, rows: *scaleRows / 10, trials: fullSearch()},
		{name: "matrix", cells: 12, rows: *scaleRows, trials: fullSearch()},
		{name: "one_trial", cells: 1, rows: *scaleRows, trials: []plannedTrial{{"sweep", 8, 1}}},
	}
	var group errgroup.Group
	for i, shape := range shapes {
		store := emptyStore(b)
		group.Go(func() (err error) {
			shapes[i].run, err = largeRun(store, shape.cells, shape.trials, shape.rows)
			return err
		})
	}
	succeed(b, group.Wait())
	for _, shape := range shapes {
		shape.run.Close()
		b.Run(shape.name, func(b *testing.B) {
			bare, seal := inChild(b, "bare", shape.run), inChild(b, "seal", shape.run)
			// DuckDB takes its number of threads from this variable.
			audit := inChild(b, "audit", shape.run, "SLURM_CPUS_ON_NODE=16")
			reportFigures(b, map[string]float64{
				"bare-s": bare.seconds, "seal-s": seal.seconds, "seal/bare": seal.seconds / bare.seconds, "cpu-seal/bare": seal.cpuSeconds / bare.cpuSeconds,
				"seal-us/row": 1e6 * seal.seconds / float64(shape.rows), "seal-MB": seal.peakMB, "audit-16-cores-MB": audit.peakMB, "audit-s": audit.seconds,
			})
		})
	}
}

func reportFigures(b *testing.B, figures map[string]float64) {
	b.ReportMetric(0, "ns/op")
	for unit, figure := range figures {
		b.ReportMetric(figure, unit)
	}
}

// BenchmarkScaleVerdict is the question that a stage asks after each trial.
func BenchmarkScaleVerdict(b *testing.B) {
	w, err := largeRun(emptyStore(b), 1, fullSearch(), 30_000)
	succeed(b, err)
	defer w.Close()
	records, err := w.Cells([]string{largeCell(0)})
	succeed(b, err)
	var took []float64
	for range 11 {
		start := time.Now()
		_, err := records[largeCell(0)].Only(func(t row.Trial) bool { return t.Trial == 2 })(b.Context(), "from samples where trial is null")
		succeed(b, err)
		took = append(took, 1e3*time.Since(start).Seconds())
	}
	slices.Sort(took)
	reportFigures(b, map[string]float64{"median-ms": took[len(took)/2]})
}

// BenchmarkScaleStore times the commands on a store of 1,000 runs, and on one that has a single run.
func BenchmarkScaleStore(b *testing.B) {
	binary := testenv.Need(b, "ASSAY_BINARY", "the assay program")
	one, many := emptyStore(b), emptyStore(b)
	w, err := largeRun(one, 2, fullSearch(), 6000)
	succeed(b, err)
	succeed(b, w.Seal(b.Context()))
	w.Close()
	succeed(b, linkedCopy(many, w.Run, w.Info))
	for i := range 999 {
		info := w.Info
		info.RunID, info.Commit, info.StartedAt = uuid.NewString(), fmt.Sprintf("%040x", i/10), info.StartedAt.Add(-time.Duration(i+1)*time.Hour)
		succeed(b, linkedCopy(many, w.Run, info))
	}
	page := filepath.Join(b.TempDir(), "page.html")
	for _, command := range [][]string{
		{"runs", "runs"}, {"show", "show"}, {"show_prefix", "show", w.Info.RunID[:13]}, {"report", "report", "-o", page},
		{"query_all", "query", "--all", "select git_commit, cell, cost_per_request from decision where chosen"},
	} {
		b.Run(command[0], func(b *testing.B) {
			in := func(s *Store) usage {
				return usageOf(b, exec.CommandContext(b.Context(), binary, append(command[1:], "--store", s.location())...))
			}
			alone, among := in(one), in(many)
			reportFigures(b, map[string]float64{"1-run-s": alone.seconds, "1000-runs-s": among.seconds, "1000/1": among.seconds / alone.seconds})
		})
	}
}

// linkedCopy puts a run into a store under another run.json. Its rows keep their run_id, so a join across
// the copies would multiply them: time no such query here.
func linkedCopy(s *Store, run *Run, info Info) error {
	to := filepath.Join(s.location(), info.Commit, info.RunID)
	err := filepath.WalkDir(run.Dir(), func(path string, entry fs.DirEntry, err error) error {
		target := to + strings.TrimPrefix(path, run.Dir())
		switch {
		case err != nil || entry.Name() == "run.json":
			return err
		case entry.IsDir():
			return os.MkdirAll(target, 0o777)
		}
		return os.Link(path, target)
	})
	text, jsonErr := json.Marshal(info)
	return cmp.Or(errors.Join(err, jsonErr), os.WriteFile(filepath.Join(to, "data", "run.json"), text, 0o644))
}

// meanGaps is the mean length of chunk_gaps_us. Longer lists would flatter a ratio, since both sides read them once.
const meanGaps = 32

type plannedTrial struct {
	stage  string
	load   float64
	repeat int64
}

// fullSearch is the 30 trials of a cell whose capacity was searched for and confirmed.
func fullSearch() []plannedTrial {
	trials := []plannedTrial{{"warm", 8, 1}}
	for step := range 14 {
		trials = append(trials, plannedTrial{"sweep", float64(1 + 3*step), 1})
	}
	for repeat := range int64(5) {
		trials = append(trials, plannedTrial{"noise", 8, repeat + 1}, plannedTrial{"confirm", 25, repeat + 1}, plannedTrial{"confirm", 28, repeat + 1})
	}
	return trials
}

func largeCell(i int) string { return fmt.Sprintf("model/bf16/serving-%d/card/w", i) }

// largeRun records, and leaves unsealed, a run of so many requests shared equally between the trials of each cell.
func largeRun(store *Store, cells int, trials []plannedTrial, requests int) (*writer, error) {
	random := rand.New(rand.NewPCG(1, 1))
	d := &row.Declaration{
		Experiment: row.Experiment{Experiment: "large", Seed: 1, Margin: 0.02, Repeats: 5, Search: true, Utilization: 1, Edges: []int64{32, 128, 512, 2048}},
		Workloads:  []row.Workload{{Workload: "w"}},
		Mixes:      []row.Mix{{Mix: "long", Bucket: 1, Weight: 0.3}, {Mix: "long", Bucket: 2, Weight: 0.7}},
		WorkloadRows: func(use func(*row.WorkloadRow) error) (err error) {
			for range 1000 {
				err = cmp.Or(err, use(&row.WorkloadRow{Workload: "w", OutputTokens: int32(outputLength(random)), Weight: 1}))
			}
			return err
		},
	}
	var names []string
	for i := range cells {
		names = append(names, largeCell(i))
		d.Cells = append(d.Cells, row.Cell{
			Cell: names[i], Position: int64(i + 1), Model: "model", Hardware: fmt.Sprint("card-", i%5), Workload: "w", Baseline: i == 0, Scenario: "concurrent", EverydayLoad: 8,
			SLO: "the SLO", Percentile: 95, MaxFailureRate: 0.01, TTFTLimitNS: 400e6, TPOTLimitNS: 50e6, Cards: 1, Currency: "USD", PerHour: new(2 + float64(i%5)),
		})
	}
	w, err := store.create(Info{Experiment: "large", Seed: 1}, d, nil, nil)
	if err != nil {
		return nil, err
	}
	records, err := w.Cells(names)
	if err != nil {
		return nil, err
	}
	var group errgroup.Group
	group.SetLimit(2)
	for i, name := range names {
		group.Go(func() error {
			return recordCell(records[name], rand.New(rand.NewPCG(2, uint64(i))), trials, int64((requests-1)/(cells*len(trials))+1))
		})
	}
	return w, group.Wait()
}

func logNormal(random *rand.Rand, mean, sigma float64) int64 {
	return int64(mean * math.Exp(sigma*random.NormFloat64()-sigma*sigma/2))
}

func outputLength(random *rand.Rand) int64 { return 1 + logNormal(random, meanGaps+0.5, 0.8) }

// requestsOf has latencies that grow with the load, a warm-up of 2 %, and one failure in 500.
func requestsOf(random *rand.Rand, trial row.Trial, n int64) row.Stream[row.Request] {
	return func(use func(*row.Request) error) error {
		var gaps []int32
		var warmups int64
		for i := range n {
			scheduled, input, output := i*(trial.LengthNS/n), logNormal(random, 1000, 0.5), outputLength(random)
			sent := scheduled + random.Int64N(200e3)
			first := sent + logNormal(random, 40e6+5e6*trial.Load, 0.4)
			last := first
			gaps = gaps[:0]
			for range output - 1 {
				gap := int32(10_000+400*trial.Load) + random.Int32N(4000)
				gaps, last = append(gaps, gap), last+1000*int64(gap)
			}
			r := row.Request{
				Phase: "measured", Request: i - warmups, Outcome: "ok",
				ScheduledNS: scheduled, SentNS: &sent, FirstTokenNS: &first, FirstAnswerNS: &first, LastTokenNS: &last,
				EndNS: new(last + random.Int64N(50e3)), InputTokens: &input, OutputTokens: &output, RequestedTokens: output,
				CachedTokens: new(input / 10), ChunkGapsUS: gaps, AskedInputTokens: input, TokenSource: "usage", FinishReason: "length", HTTPStatus: 200,
			}
			if scheduled < trial.WindowStartNS {
				r.Phase, r.Request, warmups = "warmup", i, i+1
			}
			if random.IntN(500) == 0 {
				r.Outcome = "truncated"
			}
			if err := use(&r); err != nil {
				return err
			}
		}
		return nil
	}
}

func recordCell(cell record.CellRecord, random *rand.Rand, trials []plannedTrial, requests int64) error {
	if err := cell.AddEvent(row.Event{Kind: row.Provisioned, Machine: "here"}); err != nil {
		return err
	}
	for _, planned := range trials {
		length := requests * int64(1e9/planned.load)
		trial := row.Trial{
			Stage: planned.stage, Load: planned.load, Repeat: planned.repeat, Status: row.Complete,
			Scenario: "concurrent", SLO: "the SLO", Machine: "here", WindowStartNS: length / 50, WindowEndNS: length, LengthNS: length, HeldNS: length,
		}
		w, err := cell.Begin(trial.Stage, trial.Load)
		if err != nil {
			return err
		}
		addErr := requestsOf(random, trial, requests)(w.Add)
		if _, err := w.Finish(trial, nil, nil); addErr != nil || err != nil {
			return cmp.Or(addErr, err)
		}
	}
	return cell.AddEvent(row.Event{Kind: row.Finished})
}

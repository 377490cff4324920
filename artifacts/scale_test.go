package artifacts

import (
	"cmp"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io/fs"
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
	"assay/internal/lib/testenv"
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
	cmd := exec.CommandContext(b.Context(), os.Args[0], "-test.run=^$", "-test.bench=ScaleRows", "-test.benchtime=1x", "-scale.step="+step, "-scale.run="+w.dir)
	cmd.Env = append(os.Environ(), env...)
	return usageOf(b, cmd)
}

// bareMetrics are the least that could give each metric's percentiles: no join, no window, no verdict.
var bareMetrics = []string{
	"first_token_ns - scheduled_ns", "(last_token_ns - first_token_ns) / nullif(output_tokens - 1, 0)", "end_ns - scheduled_ns", "list_max(chunk_gaps_us)",
}

func runStep(b *testing.B) {
	store := &Store{dir: filepath.Dir(filepath.Dir(*scaleRun))}
	run, err := store.Open(*scaleRun)
	succeed(b, err)
	switch *scaleStep {
	case "bare":
		db, err := duck.Open(b.Context())
		succeed(b, err)
		defer db.Close()
		for _, metric := range bareMetrics {
			_, _, err := db.Query(b.Context(), fmt.Sprintf(`select cell, stage, load, quantile_disc(%s, [0.5, 0.9, 0.95, 0.99])
				from read_parquet(%s) where phase = 'measured' and outcome = 'ok' group by all`, metric, duck.Paths(allRawFiles(run.dir)["requests"])))
			succeed(b, err)
		}
	case "seal":
		w, err := store.reopen(run, nil)
		succeed(b, err)
		succeed(b, w.Seal(b.Context()))
		w.Close()
	case "audit":
		releasedSQL += script.Hash() + "\n"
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
	ledgers, err := w.Cells([]string{largeCell(0)})
	succeed(b, err)
	var took []float64
	for range 11 {
		start := time.Now()
		_, err := ledgers[largeCell(0)].Only(func(t row.Trial) bool { return t.Trial == 2 })(b.Context(), "from samples where trial is null")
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
				return usageOf(b, exec.CommandContext(b.Context(), binary, append(command[1:], "--store", s.dir)...))
			}
			alone, among := in(one), in(many)
			reportFigures(b, map[string]float64{"1-run-s": alone.seconds, "1000-runs-s": among.seconds, "1000/1": among.seconds / alone.seconds})
		})
	}
}

// linkedCopy puts a run into a store under another run.json. Its rows keep their run_id, so a join across
// the copies would multiply them: time no such query here.
func linkedCopy(s *Store, run *Run, info Info) error {
	to := filepath.Join(s.dir, info.Commit, info.RunID)
	err := filepath.WalkDir(run.dir, func(path string, entry fs.DirEntry, err error) error {
		target := to + strings.TrimPrefix(path, run.dir)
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

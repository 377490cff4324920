package pipeline

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"assay/artifacts"
	"assay/cue"
	"assay/internal/importer"
	"assay/internal/spec"
)

// ImportOptions say what other tools' files do not. Each list is empty, or has one value for all files, or one for each.
type ImportOptions struct {
	Loads    []float64
	Scenario string
	// Names has the names on each axis: "model", "precision", "serving", "hardware" and "workload".
	Names map[string][]string
	// Repeats allows several benchmarks of one cell and load, and pools them.
	Repeats bool

	// Experiment gives the cells, their SLO and prices, and how they are judged. It excludes the rest of this group.
	Experiment *cue.Experiment
	Name       string
	// Limits has the SLO's limits by metric: "ttft", "tpot", "e2e" and "stall". Percentile is 95 if it is 0.
	Limits         map[string]time.Duration
	Percentile     float64
	MaxFailureRate *float64
	PerHour        []float64
	Currency       string

	// Columns, by role, and the units of timestamps and of durations are for the format "csv".
	Columns               map[string]string
	TimeUnit, LatencyUnit string
}

// Import makes a sealed run of the per-request results in files, whose format is "guidellm", "aiperf",
// "vllm", "llmperf" or "csv". Each benchmark becomes a trial of the stage "import". The caller closes the run.
func Import(ctx context.Context, store *artifacts.Store, format string, files []string, o ImportOptions) (*artifacts.Run, error) {
	if err := o.check(len(files)); err != nil {
		return nil, InputError{err}
	}
	var e *spec.Experiment
	if o.Experiment != nil {
		e = spec.Open(o.Experiment)
	} else {
		e = &spec.Experiment{Name: cmp.Or(o.Name, format), Margin: 0.02}
		e.Stages.Cost.Utilization, e.Stages.Composite.Edges = 1, []int64{32, 128, 512, 2048}
		e.Dir, _ = os.Getwd()
	}
	m := &importing{job: newJob(e, Options{}), options: o, format: format}
	m.inputs = &inputs{}
	for i, path := range files {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		if err := m.read(i, path); err != nil {
			return nil, m.refuse(err)
		}
	}
	w, err := m.create(store)
	if err != nil {
		return nil, m.refuse(err)
	}
	if err = m.record(ctx, w); err == nil {
		err = w.Seal(ctx)
	}
	if err != nil {
		// The files still hold every measurement, and an import cannot be resumed.
		w.Discard()
		return nil, redacted{err, m.secrets}
	}
	w.Close()
	return store.Open(w.Dir())
}

// importing is a job whose trials come from files.
type importing struct {
	*job
	options ImportOptions
	format  string
	placed  []*importedCell
	trials  []*importedTrial
}

var (
	importAxes      = []string{"model", "precision", "serving", "hardware", "workload"}
	importScenarios = []string{"concurrent", "server", "offline", "single-stream"}
	validName       = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_.-]*$`)
)

func (o *ImportOptions) check(files int) error {
	if files == 0 {
		return errors.New("there is no file to import")
	}
	lengths := map[string]int{"load": len(o.Loads), "per-hour": len(o.PerHour)}
	for _, axis := range slices.Sorted(maps.Keys(o.Names)) {
		if lengths[axis] = len(o.Names[axis]); !slices.Contains(importAxes, axis) {
			return fmt.Errorf("%q is not an axis", axis)
		}
		for _, name := range o.Names[axis] {
			if !validName.MatchString(name) {
				return fmt.Errorf("--%s %q: a name is letters, digits, dots, hyphens and underscores", axis, name)
			}
		}
	}
	for _, flag := range slices.Sorted(maps.Keys(lengths)) {
		if n := lengths[flag]; n > 1 && n != files {
			return fmt.Errorf("--%s has %d values, and the files number %d; give one value for all, or one for each", flag, n, files)
		}
	}
	s := o.slo()
	switch {
	case slices.ContainsFunc(o.Loads, func(load float64) bool { return !(load > 0 && load <= 100_000) }):
		return errors.New("--load must be above 0 and at most 100,000")
	case slices.ContainsFunc(o.PerHour, func(price float64) bool { return !(price >= 0) || math.IsInf(price, 0) }):
		return errors.New("--per-hour must be a number from 0 up")
	case o.Scenario != "" && !slices.Contains(importScenarios, o.Scenario):
		return fmt.Errorf("--scenario is one of %s", strings.Join(importScenarios, ", "))
	case o.Experiment != nil && (o.Name != "" || s != spec.SLO{} || o.PerHour != nil || o.Currency != ""):
		return errors.New("the experiment sets the name, the SLO and the prices; leave out those flags, or --experiment")
	case o.Name != "" && !validName.MatchString(o.Name):
		return fmt.Errorf("--name %q: a name is letters, digits, dots, hyphens and underscores", o.Name)
	case o.Currency != "" && o.PerHour == nil:
		return errors.New("--currency only goes with --per-hour")
	case !(s.Percentile >= 0 && s.Percentile < 100):
		return errors.New("--percentile must be above 0 and below 100")
	case s.MaxFailureRate != nil && !(*s.MaxFailureRate >= 0 && *s.MaxFailureRate < 1):
		return errors.New("--max-failure-rate must be from 0 to below 1")
	case len(s.Limits()) < len(o.Limits):
		return errors.New("a latency limit is on ttft, tpot, e2e or stall")
	case slices.ContainsFunc(slices.Collect(maps.Values(o.Limits)), func(d time.Duration) bool { return d <= 0 }):
		return errors.New("a latency limit must be longer than zero")
	}
	return nil
}

func (o ImportOptions) slo() spec.SLO {
	limit := func(metric string) *spec.Duration {
		if d, ok := o.Limits[metric]; ok {
			return &spec.Duration{Duration: d}
		}
		return nil
	}
	return spec.SLO{
		Percentile: o.Percentile, MaxFailureRate: o.MaxFailureRate,
		TTFT: limit("ttft"), TPOT: limit("tpot"), E2E: limit("e2e"), Stall: limit("stall"),
	}
}

// forFile is the value that a list gives to the i-th file.
func forFile[T any](values []T, i int) (value T) {
	if len(values) == 0 {
		return value
	}
	return values[min(i, len(values)-1)]
}

func (m *importing) read(i int, path string) error {
	o := m.options
	benchmarks, err := importer.Read(m.format, path, importer.Options{Columns: o.Columns, TimeUnit: o.TimeUnit, LatencyUnit: o.LatencyUnit})
	if err != nil {
		return err
	}
	for _, b := range benchmarks {
		t := &importedTrial{Benchmark: b, file: i, path: path, fingerprint: b.Fingerprint(), marks: b.Marks(), shape: b.Shape()}
		for _, earlier := range m.trials {
			if earlier.fingerprint == t.fingerprint {
				return fmt.Errorf("%s has the same requests as %s; give each result once", b.Label, earlier.Label)
			}
			if n := t.marks.Shared(earlier.marks); n > 0 {
				return fmt.Errorf("%s shares %d requests with %s; give each request once", b.Label, n, earlier.Label)
			}
		}
		if err := m.settleLoad(t); err != nil {
			return fmt.Errorf("%s: %w", b.Label, err)
		}
		m.trials = append(m.trials, t)
	}
	for _, source := range []string{path, benchmarks[0].Summary} {
		if abs, err := filepath.Abs(source); err != nil {
			return err
		} else if source != "" {
			m.inputs.files = append(m.inputs.files, abs)
		}
	}
	return nil
}

// settleLoad fills in the scenario and the load from the options, which may not contradict the file.
func (m *importing) settleLoad(t *importedTrial) error {
	scenario, load := m.options.Scenario, forFile(m.options.Loads, t.file)
	if scenario != "" && t.Scenario != "" && scenario != t.Scenario {
		return fmt.Errorf("its scenario is %s, not %s; leave out --scenario", t.Scenario, scenario)
	}
	if t.Scenario = cmp.Or(t.Scenario, scenario); t.Scenario == "single-stream" {
		t.Load = cmp.Or(t.Load, 1)
	}
	if load != 0 && t.Load != 0 && load != t.Load {
		return fmt.Errorf("its load is %g, not %g; correct --load, or leave it out", t.Load, load)
	}
	stated, scenarioKnown := t.Load != 0, t.Scenario != ""
	switch t.Load = cmp.Or(t.Load, load); {
	case t.Load == 0:
		t.Note("unknown_load", "the load is unknown, so there is no curve, capacity or cost; give it with --load")
		if t.Scenario == "" {
			t.Scenario = "concurrent"
			t.Note("unknown_scenario", "the scenario is unknown and was taken for concurrent, so a growing backlog cannot be seen; give it with --scenario")
		}
	case t.Scenario == "":
		return errors.New("the file does not say what its load counts; pass --scenario server for requests a second, or --scenario concurrent for streams")
	case t.Scenario != "server" && t.Load != math.Trunc(t.Load), t.Scenario == "single-stream" && t.Load != 1:
		return fmt.Errorf("a load of %g does not fit the scenario %s; for requests a second pass --scenario server", t.Load, t.Scenario)
	}
	if how := t.Idle(); how != "" && scenarioKnown {
		return fmt.Errorf("%s; put each session in a file of its own, or for arrivals at a rate pass --scenario server", how)
	}
	return t.holdLoad(stated)
}

// holdLoad holds the load against the timestamps. A flag can be corrected, but what the file states can only be qualified.
func (t *importedTrial) holdLoad(stated bool) error {
	how, peak := t.Contradiction(), t.Unreached()
	if peak > 0 {
		how = fmt.Sprintf("at most %g requests were in flight, never %g", peak, t.Load)
	}
	switch {
	case how == "":
	case stated && peak > 0:
		t.Note("load_not_reached", "%s as the file states, so the load is taken for %g", how, peak)
		t.Load, t.capped = peak, true
	case stated:
		t.Note("load_not_held", "the tool did not hold its load: %s", how)
	default:
		return fmt.Errorf("%s; check --scenario, and that --load follows the order of the files (a shell sorts 12 before 4)", how)
	}
	return nil
}

package pipeline

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"os"
	"regexp"
	"slices"
	"strings"
	"time"

	"assay/artifacts"
	"assay/cue"
	"assay/internal/lib/secret"
	"assay/internal/spec"
	"assay/pipeline/internal/inputs"
)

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
	m := &importing{experiment: e, secrets: inputs.Secrets(e), options: o, format: format}
	for i, path := range files {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		if err := m.read(i, path); err != nil {
			return nil, InputError{redacted{err, m.secrets}}
		}
	}
	w, err := m.create(store)
	if err != nil {
		return nil, InputError{redacted{err, m.secrets}}
	}
	if err = m.record(ctx, w); err == nil {
		err = w.Seal(ctx)
	}
	run, err := keepOrDiscard(store, w, err)
	if err != nil {
		return nil, redacted{err, m.secrets}
	}
	return run, nil
}

// importing is a run whose trials come from files.
type importing struct {
	experiment *spec.Experiment
	secrets    *secret.Set
	options    ImportOptions
	format     string
	// files are those that were read, summaries too.
	files  []string
	placed []*importedCell
	trials []*importedTrial
}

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
	// Encoding is that of a "csv" file that is not UTF-8, such as "windows-1252".
	Encoding string
}

var (
	importScenarios = []string{"concurrent", "server", "offline", "single-stream"}
	validName       = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_.-]*$`)
)

func (o *ImportOptions) check(files int) error {
	if files == 0 {
		return errors.New("there is no file to import")
	}
	lengths := map[string]int{"load": len(o.Loads), "per-hour": len(o.PerHour)}
	for _, axis := range slices.Sorted(maps.Keys(o.Names)) {
		if lengths[axis] = len(o.Names[axis]); !slices.Contains(spec.Axes, axis) {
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

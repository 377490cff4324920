// Package inputs is what a run is made from: it reads, hashes, copies and declares an
// experiment's files, finds its secrets, and says what has changed since an earlier run.
package inputs

import (
	"cmp"
	"errors"
	"io/fs"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"assay/internal/lib/charset"
	"assay/internal/lib/secret"
	"assay/internal/quality"
	"assay/internal/row"
	"assay/internal/spec"
	"assay/internal/traffic/workload"
)

// Inputs are the rows of the data files that some of an experiment's cells use.
type Inputs struct {
	Workloads map[string]*workload.Workload
	// Settings has, for each quality set, what decides its scores beside its scorer's name.
	Settings map[string]string
	// Checkpoints has the hash of each local checkpoint, by its path as written.
	Checkpoints map[string]string
	// MeasuredAs has, for each cell that shares another's measurement, the name that this is stored under. It begins as an earlier run's.
	MeasuredAs map[string]string
	// Missing has an error for each file that is not there, which only `plan` can live with.
	Missing []error

	e       *spec.Experiment
	cells   []*spec.Cell
	secrets *secret.Set
	sets    map[string][]quality.Item
	// setNotes and scorerVersions are by set.
	setNotes       map[string][]string
	scorerVersions map[string]int64
	mixes          []row.Mix
	promptSets     map[string]promptSet
	// files are the paths, as written, that were read.
	files []string
	// carried are the files that are gone, and whose rows came from an earlier run's copy.
	carried []Source
}

// Earlier is what a stored run says of its inputs.
type Earlier struct {
	Sealed      bool
	Sources     []Source
	Declaration *row.Declaration
}

// Reader takes each input from its file or, failing that, from the copy that an earlier run keeps.
type Reader struct {
	Experiment *spec.Experiment
	Secrets    *secret.Set
	// Earlier may be nil. With OnlyCopies, no file is opened.
	Earlier    *Earlier
	OnlyCopies bool
	Warnf      func(format string, args ...any)

	in *Inputs
}

// Read gives the inputs of the cells.
func (r Reader) Read(cells []*spec.Cell) (*Inputs, error) {
	r.begin(cells)
	var errs []error
	seen := map[string]bool{}
	for _, cell := range cells {
		if !seen[cell.Workload.Name] {
			seen[cell.Workload.Name] = true
			errs = append(errs, r.workload(cell))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(r.Experiment.Stages.Quality)) {
		errs = append(errs, r.set(name))
		r.in.Settings[name], r.in.scorerVersions[name] = r.scorerSetting(name), quality.LatestVersion(r.Experiment.Stages.Quality[name].Scorer)
	}
	for _, name := range slices.Sorted(maps.Keys(r.Experiment.Stages.Fidelity)) {
		errs = append(errs, r.promptSet(name))
	}
	if r.OnlyCopies {
		r.in.KeepScorersOf(r.Earlier)
	}
	return r.in, errors.Join(append(errs, r.mixes())...)
}

// KeepScorersOf takes the versions of the scorers from an earlier run, in place of the latest.
// A run that is resumed or repeated means what it meant then.
func (in *Inputs) KeepScorersOf(earlier *Earlier) {
	for _, e := range earlier.Declaration.Evals {
		in.scorerVersions[e.Eval] = max(1, e.ScorerVersion)
	}
}

// ReadForImport gives the inputs of a run whose trials come from other tools' files: those files, and the experiment's mixes.
func (r Reader) ReadForImport(files []string) (*Inputs, error) {
	r.begin(nil)
	r.in.files = files
	err := r.mixes()
	return r.in, errors.Join(append(r.in.Missing, err)...)
}

func (r *Reader) begin(cells []*spec.Cell) {
	r.Earlier = cmp.Or(r.Earlier, &Earlier{Declaration: &row.Declaration{}})
	if r.Warnf == nil {
		r.Warnf = func(string, ...any) {}
	}
	r.in = &Inputs{
		Workloads: map[string]*workload.Workload{}, Settings: map[string]string{}, Checkpoints: map[string]string{},
		e: r.Experiment, cells: cells, secrets: r.Secrets, sets: map[string][]quality.Item{},
		setNotes: map[string][]string{}, scorerVersions: map[string]int64{}, promptSets: map[string]promptSet{}, MeasuredAs: map[string]string{},
	}
	for _, c := range r.Earlier.Declaration.Cells {
		if c.MeasuredAs != "" {
			r.in.MeasuredAs[c.Cell] = c.MeasuredAs
		}
	}
}

// file calls read on one of the experiment's files, or else restore, which reports whether it had the rows.
func (r Reader) file(field []string, name string, read func(path string) error, restore func() bool) error {
	err := fs.ErrNotExist
	if !r.OnlyCopies {
		err = read(r.Experiment.Path(name))
	}
	own := relative(r.Experiment, name)
	same := slices.DeleteFunc(slices.Clone(r.Earlier.Sources), func(s Source) bool { return s.Role != "data" || s.Path != own && path.Dir(s.Path) != own })
	switch {
	case err == nil:
		r.in.files = append(r.in.files, r.filesOf(name)...)
	case !errors.Is(err, fs.ErrNotExist):
		return r.Experiment.Errorf(field, "%w", err)
	case !r.OnlyCopies && len(same) == 0 || !restore():
		r.in.Missing = append(r.in.Missing, r.Experiment.Errorf(field, "%s does not exist; paths are relative to the experiment file", name))
	case !r.OnlyCopies:
		r.Warnf("%s is not there, so the run's own copy of its rows is used", name)
		r.in.carried = append(r.in.carried, same...)
	}
	return nil
}

// filesOf is a file's own name, or those of the data files in a folder, so that each is held against the commit.
func (r Reader) filesOf(name string) []string {
	files, _ := workload.Files(r.Experiment.Path(name))
	if slices.Equal(files, []string{r.Experiment.Path(name)}) {
		return []string{name}
	}
	for i, file := range files {
		files[i] = filepath.Join(name, filepath.Base(file))
	}
	return files
}

// warn says a file's notes aloud. They name columns and never quote a value, so they hold no secret.
func (r Reader) warn(file string, notes []string) {
	for _, note := range notes {
		r.Warnf("warning: %s: %s", file, note)
	}
}

// scorerSetting is a scorer's pattern, or its command and that command's scripts.
// Where the scripts are not at hand, they are taken to be the earlier run's.
func (r Reader) scorerSetting(name string) string {
	q := r.Experiment.Stages.Quality[name]
	setting := r.Secrets.Known(q.Pattern + strings.Join(q.Command, " "))
	named := scripts(r.Experiment, q.Command)
	for _, e := range r.Earlier.Declaration.Evals {
		if len(named) == 0 && e.Eval == name && q.Command != nil && strings.HasPrefix(e.Setting, setting+" #") {
			return e.Setting
		}
	}
	for _, script := range named {
		if sum, err := hashPath(r.Experiment.Path(script)); err == nil {
			setting += " #" + sum[:12]
		}
	}
	return setting
}

func (r Reader) mixes() error {
	var errs []error
	for _, name := range slices.Sorted(maps.Keys(r.Experiment.Stages.Composite.Mixes)) {
		errs = append(errs, r.mix(name))
	}
	return errors.Join(errs...)
}

func (r Reader) mix(name string) error {
	mix := r.Experiment.Stages.Composite.Mixes[name]
	for i, weight := range mix.Weights {
		r.in.mixes = append(r.in.mixes, row.Mix{Mix: name, Bucket: int64(i + 1), Weight: weight})
	}
	if mix.Trace == "" {
		return nil
	}
	return r.file([]string{"stages", "composite", "mixes", name, "trace"}, mix.Trace, func(path string) error {
		trace, err := workload.ReadTrace(path, workload.TraceOptions{
			Columns:     workload.Columns{Input: mix.Columns["input"], Output: mix.Columns["output"], Time: "none"},
			OnlyLengths: true, Encoding: charset.Field(mix.Encoding),
		})
		if err != nil {
			return err
		}
		counts := map[int32]float64{}
		for _, each := range trace.Rows {
			counts[each.Output]++
		}
		notes := warningsOf(trace)
		r.warn(mix.Trace, notes)
		for _, tokens := range slices.Sorted(maps.Keys(counts)) {
			r.in.mixes = append(r.in.mixes, row.Mix{Mix: name, OutputTokens: int64(tokens), Weight: counts[tokens], Notes: notes})
			notes = nil
		}
		return nil
	}, func() bool {
		kept := slices.DeleteFunc(slices.Clone(r.Earlier.Declaration.Mixes), func(m row.Mix) bool { return m.Mix != name || m.OutputTokens == 0 })
		r.in.mixes = append(r.in.mixes, kept...)
		return len(kept) > 0
	})
}

// SetsOf are the quality sets that apply to a workload.
func (in *Inputs) SetsOf(workload string) map[string][]quality.Item {
	sets := map[string][]quality.Item{}
	for name, q := range in.e.Stages.Quality {
		if q.Workloads == nil || slices.Contains(q.Workloads, workload) {
			sets[name] = in.sets[name]
		}
	}
	return sets
}

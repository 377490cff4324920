package pipeline

import (
	"errors"
	"io/fs"
	"maps"
	"slices"

	"assay/artifacts"
	"assay/internal/quality"
	"assay/internal/row"
	"assay/internal/traffic/workload"
)

// inputs are the rows of an experiment's data files.
type inputs struct {
	workloads map[string]*workload.Workload
	sets      map[string][]quality.Item
	mixes     []row.Mix
	// settings has each set's scorerSetting.
	settings map[string]string
	// carried are the files that are gone, and whose rows came from an earlier run's copy.
	carried []artifacts.Source
	// files are the paths, as written, that were read.
	files []string
	// missing has an error for each file that is not there, which only `plan` can live with.
	missing []error
	// checkpoints has the hash of each local checkpoint, by its path as written.
	checkpoints map[string]string
}

// reader takes each input from its file or, failing that, from the copy that an earlier run keeps.
type reader struct {
	*job
	in       *inputs
	stored   *row.Declaration
	sources  []artifacts.Source
	useFiles bool
}

func (j *job) readInputs(from *artifacts.Run, useFiles bool) (*inputs, error) {
	r := reader{job: j, useFiles: useFiles, stored: &row.Declaration{},
		in: &inputs{workloads: map[string]*workload.Workload{}, sets: map[string][]quality.Item{}, checkpoints: map[string]string{}, settings: map[string]string{}}}
	if from != nil {
		var err error
		r.sources = from.Info.Sources
		if r.stored, err = declarationOf(from); err != nil {
			return nil, err
		}
	}
	var errs []error
	seen := map[string]bool{}
	for _, cell := range j.cells {
		if !seen[cell.Workload.Name] {
			seen[cell.Workload.Name] = true
			errs = append(errs, r.workload(cell))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(j.Stages.Quality)) {
		errs = append(errs, r.set(name))
		r.in.settings[name] = j.scorerSetting(name, r.stored.Evals)
	}
	for _, name := range slices.Sorted(maps.Keys(j.Stages.Composite.Mixes)) {
		errs = append(errs, r.mix(name))
	}
	return r.in, errors.Join(errs...)
}

// file calls read on one of the experiment's files, or else restore, which reports whether it had the rows.
func (r reader) file(field []string, name string, read func(path string) error, restore func() bool) error {
	err := fs.ErrNotExist
	if r.useFiles {
		err = read(r.Path(name))
	}
	same := slices.IndexFunc(r.sources, func(s artifacts.Source) bool { return s.Role == "data" && s.Path == r.relative(r.Path(name)) })
	switch {
	case err == nil:
		r.in.files = append(r.in.files, name)
	case !errors.Is(err, fs.ErrNotExist):
		return r.Errorf(field, "%w", err)
	case r.useFiles && same < 0 || !restore():
		r.in.missing = append(r.in.missing, r.Errorf(field, "%s does not exist; paths are relative to the experiment file", name))
	case r.useFiles:
		r.warnf("%s is not there, so the run's own copy of its rows is used", name)
		r.in.carried = append(r.in.carried, r.sources[same])
	}
	return nil
}

func (r reader) set(name string) error {
	q := r.Stages.Quality[name]
	field := []string{"stages", "quality", name, "dataset"}
	err := r.file(field, q.Dataset, func(path string) (err error) {
		optional := q.Scorer == "command" || q.Scorer == "file" || q.Scorer == "json" || q.Pattern != ""
		r.in.sets[name], err = quality.Read(path, quality.Options{
			Columns: quality.Columns{Prompt: q.Columns["prompt"], Expected: q.Columns["expected"]},
			Items:   q.Items, NeedExpected: !optional, Scorer: q.Scorer,
		})
		return err
	}, func() bool {
		r.in.sets[name] = restoreItems(r.stored, name)
		return r.in.sets[name] != nil
	})
	if err != nil {
		return err
	}
	if err := quality.Check(q.Scorer, q.Pattern, r.in.sets[name]); err != nil {
		return r.Errorf(field[:3], "%s: %w", q.Dataset, err)
	}
	return nil
}

func (r reader) mix(name string) error {
	mix := r.Stages.Composite.Mixes[name]
	for i, weight := range mix.Weights {
		r.in.mixes = append(r.in.mixes, row.Mix{Mix: name, Bucket: int64(i + 1), Weight: weight})
	}
	if mix.Trace == "" {
		return nil
	}
	return r.file([]string{"stages", "composite", "mixes", name, "trace"}, mix.Trace, func(path string) error {
		trace, err := workload.ReadTrace(path, workload.TraceOptions{
			Columns: workload.Columns{Input: mix.Columns["input"], Output: mix.Columns["output"], Time: "none"},
		})
		if err != nil {
			return err
		}
		counts := map[int32]float64{}
		for _, each := range trace.Rows {
			counts[each.Output]++
		}
		for _, tokens := range slices.Sorted(maps.Keys(counts)) {
			r.in.mixes = append(r.in.mixes, row.Mix{Mix: name, OutputTokens: int64(tokens), Weight: counts[tokens]})
		}
		return nil
	}, func() bool {
		kept := slices.DeleteFunc(slices.Clone(r.stored.Mixes), func(m row.Mix) bool { return m.Mix != name || m.OutputTokens == 0 })
		r.in.mixes = append(r.in.mixes, kept...)
		return len(kept) > 0
	})
}

// setsOf are the quality sets that apply to a workload.
func (j *job) setsOf(workload string) map[string][]quality.Item {
	sets := map[string][]quality.Item{}
	for name, q := range j.Stages.Quality {
		if q.Workloads == nil || slices.Contains(q.Workloads, workload) {
			sets[name] = j.inputs.sets[name]
		}
	}
	return sets
}

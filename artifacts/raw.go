package artifacts

import (
	"cmp"
	"context"
	"path"

	"assay/artifacts/internal/columnar"
	"assay/artifacts/internal/layout"
	"assay/artifacts/internal/storage"
	"assay/internal/lib/durable"
	"assay/internal/row"
)

// rawFiles lists the raw files that count, copied and inherited ones first, and those that a crash left incomplete.
func (r *Run) rawFiles() (counted layout.Files, orphans []string, err error) {
	var names []string
	if r.remote != nil {
		names, err = r.list(".")
		counted, orphans = layout.RawFiles(names)
		return counted, orphans, err
	}
	// A trial that ends during the listing must not count without its requests, so the trials are listed before those.
	trials := path.Join(layout.Raw, layout.RawTableOf[row.Trial]().Name)
	for _, folder := range []string{layout.Copied, layout.Inherited, trials, layout.Raw} {
		below, err := storage.List(r.files.Sub(folder), ".")
		if err != nil {
			return nil, nil, err
		}
		for _, name := range below {
			if name = path.Join(folder, name); folder == trials || path.Dir(name) != trials {
				names = append(names, name)
			}
		}
	}
	counted, orphans = layout.RawFiles(names)
	return counted, orphans, nil
}

func (r *Run) rawPaths(ctx context.Context) (map[string][]string, error) {
	counted, _, err := r.rawFiles()
	if err != nil {
		return nil, err
	}
	return storage.LocalTables(ctx, r.files, counted)
}

// firstScorerVersion is what a null scorer_version means.
const firstScorerVersion = 1

// declaration leaves the copies of the workloads and the quality sets, which can be large, unread unless they are asked for.
func (r *Run) declaration(withCopies bool) (*row.Declaration, error) {
	files, _, err := r.rawFiles()
	if err != nil {
		return nil, err
	}
	d := &row.Declaration{}
	var experiments []row.Experiment
	err = cmp.Or(readRows(r, files, &experiments), readRows(r, files, &d.Cells), readRows(r, files, &d.Evals),
		readRows(r, files, &d.Mixes), readRows(r, files, &d.Workloads), readRows(r, files, &d.Fidelity))
	if len(experiments) > 0 {
		d.Experiment = experiments[0]
	}
	for i := range d.Evals {
		d.Evals[i].ScorerVersion = cmp.Or(d.Evals[i].ScorerVersion, firstScorerVersion)
	}
	if withCopies {
		paths, pathsErr := pathsOf[row.WorkloadRow](r, files)
		d.WorkloadRows = func(use func(*row.WorkloadRow) error) error { return columnar.Each(use, paths...) }
		err = cmp.Or(err, pathsErr, readRows(r, files, &d.Items), readRows(r, files, &d.FidelityPrompts))
	}
	return d, err
}

// pathsOf picks the files of T's table.
func pathsOf[T any](r *Run, files layout.Files) ([]string, error) {
	return storage.LocalPaths(context.Background(), r.files, files[layout.RawTableOf[T]().Name])
}

func readRows[T any](r *Run, files layout.Files, into *[]T) error {
	paths, err := pathsOf[T](r, files)
	if err == nil {
		*into, err = columnar.Read[T](paths...)
	}
	return err
}

// rawWriter writes the raw files of one run.
type rawWriter struct {
	files storage.Backend
	key   columnar.Key
}

// rawFile is a raw file that does not show yet.
type rawFile struct {
	location string
	file     storage.File
	rows     *columnar.Writer
	err      error
}

func (w rawWriter) create(table layout.RawTable, name string) (*rawFile, error) {
	f := &rawFile{location: w.files.Location(name)}
	var err error
	if f.file, err = w.files.Create(name, storage.ReadOnly); err != nil {
		return nil, err
	}
	f.rows, f.err = columnar.NewWriter(f.file, w.key, table.Row)
	return f, nil
}

// add takes a pointer to a row. After a failure it adds no more, and commit fails too.
func (f *rawFile) add(row any) error {
	if f.err == nil {
		f.err = f.rows.Append(row)
	}
	if f.err == nil {
		return nil
	}
	return durable.Wrap(f.location, f.err)
}

func (f *rawFile) commit() error {
	if f.err == nil {
		f.err = f.rows.Close()
	}
	if f.err != nil {
		return cmp.Or(f.file.Abandon(), durable.Wrap(f.location, f.err))
	}
	return f.file.Commit()
}

// write makes a whole file of the rows that fill adds. With no fill it has only the table's columns.
func (w rawWriter) write(table layout.RawTable, name string, fill func(add func(any) error) error) error {
	f, err := w.create(table, name)
	if err != nil {
		return err
	}
	if fill != nil {
		if err := fill(f.add); err != nil {
			return cmp.Or(f.file.Abandon(), err)
		}
	}
	return f.commit()
}

// declare gives every raw table its first file.
func (w rawWriter) declare(d *row.Declaration) error {
	for _, table := range layout.RawTables {
		var fill func(add func(any) error) error
		if table.Written == layout.WithRun {
			fill = func(add func(any) error) error { return table.Declared(d, add) }
		}
		if err := w.write(table, table.FirstFile(), fill); err != nil {
			return err
		}
	}
	return nil
}

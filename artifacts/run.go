package artifacts

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"assay/artifacts/internal/bag"
	"assay/artifacts/internal/columnar"
	"assay/internal/lib/durable"
	"assay/internal/row"
)

// Run is one execution of an experiment, open for reading.
type Run struct {
	Info        Info
	Retractions []Retraction

	store *Store
	dir   string
	// unpacked is the temporary folder of an archive.
	unpacked string
	database
}

func (s *Store) openFolder(dir string, changes []Retraction) (*Run, error) {
	info, err := readInfo(dir)
	if err != nil {
		return nil, err
	}
	carried, err := readChanges(filepath.Join(dir, changesDir))
	if err != nil {
		return nil, err
	}
	if len(concerning(info, carried)) != len(carried) {
		return nil, fmt.Errorf("run %s is damaged: %s/ has an entry about another run", info.RunID, changesDir)
	}
	r := &Run{Info: info, Retractions: concerning(info, append(carried, changes...)), store: s, dir: dir}
	r.attach = r.attachTables
	return r, nil
}

// Close frees the run's database and, for an archive, what was unpacked.
func (r *Run) Close() {
	r.close()
	if r.unpacked != "" {
		_ = os.RemoveAll(r.unpacked)
	}
}

// Dir is the run's folder.
func (r *Run) Dir() string { return r.dir }

// Sealed reports whether the run has finished, and so will never change.
func (r *Run) Sealed() bool { return bag.Sealed(r.dir) }

// Status is "complete", "partial" (some cell is in error), "running", "interrupted", "retracted" or "damaged".
func (r *Run) Status() string {
	switch {
	case len(r.Retractions) > 0:
		return "retracted"
	case r.Sealed():
		status, err := columnar.OnlyText(filepath.Join(r.dir, "data", "tables", "runs.parquet"), "status")
		if err != nil {
			return "damaged"
		}
		return status
	case r.store.running(r.Info.RunID):
		return "running"
	}
	return "interrupted"
}

// ReadFile returns a file under the run's data folder.
func (r *Run) ReadFile(name string) ([]byte, error) {
	root, err := os.OpenRoot(r.dir)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	return root.ReadFile(filepath.Join("data", name))
}

// resolvedExperiment is the experiment as JSON, with every default and cell spelled out.
func (r *Run) resolvedExperiment() ([]byte, error) { return r.ReadFile(resolvedFile) }

// leaveReport writes a page beside the store's runs, outside the sealed bag, and returns its path.
func (r *Run) leaveReport(_ context.Context, fill func(io.Writer) error) (string, error) {
	if err := r.store.ignoreInGit(); err != nil {
		return "", err
	}
	path := filepath.Join(r.store.dir, r.Info.RunID+"-report.html")
	return path, durable.Write(path, 0o644, fill)
}

func (r *Run) declaration(withCopies bool) (*row.Declaration, error) {
	files, d := rawFiles(r.dir, "raw"), &row.Declaration{}
	if !withCopies {
		files["workload_rows"], files["items"] = nil, nil
	}
	var experiments []row.Experiment
	err := cmp.Or(
		readInto(&experiments, files["experiment"]), readInto(&d.Cells, files["declared_cells"]),
		readInto(&d.Evals, files["declared_evals"]), readInto(&d.Mixes, files["mixes"]),
		readInto(&d.Workloads, files["workloads"]), readInto(&d.Items, files["items"]))
	d.WorkloadRows = func(use func(*row.WorkloadRow) error) error { return columnar.Each(use, files["workload_rows"]...) }
	if len(experiments) > 0 {
		d.Experiment = experiments[0]
	}
	return d, err
}

func readInto[T any](rows *[]T, paths []string) (err error) {
	*rows, err = columnar.Read[T](paths...)
	return err
}

package artifacts

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"io/fs"
	"maps"

	"assay/artifacts/internal/bag"
	"assay/artifacts/internal/columnar"
	"assay/artifacts/internal/duck"
	"assay/artifacts/internal/layout"
	"assay/artifacts/internal/storage"
	"assay/internal/lib/interrupt"
)

// Run is one execution of an experiment, open for reading.
type Run struct {
	Info        Info
	Retractions []Retraction

	store *Store
	files storage.Backend
	// home is the location of the store that the run lies in, which need not be the one that opened it.
	home string
	// unpacked is the temporary folder of an archive.
	unpacked string
	database
}

func (s *Store) openRun(files storage.Backend, changes []Retraction) (*Run, error) {
	info, err := readInfo(files)
	if err != nil {
		return nil, err
	}
	carried, err := readChanges(files)
	if err != nil {
		return nil, err
	}
	if len(concerning(info, carried)) != len(carried) {
		return nil, fmt.Errorf("run %s is damaged: %s/ has an entry about another run", info.RunID, layout.Changes)
	}
	r := s.newRun(info, files)
	r.Retractions = concerning(info, append(carried, changes...))
	return r, nil
}

func (s *Store) newRun(info Info, files storage.Backend) *Run {
	r := &Run{Info: info, store: s, files: files}
	r.attach = r.attachTables
	return r
}

// Close frees the run's database and, for an archive, what was unpacked.
func (r *Run) Close() {
	r.close()
	if r.unpacked != "" {
		interrupt.RemoveAll(r.unpacked)
	}
}

// Dir is the run's folder.
func (r *Run) Dir() string {
	dir, err := r.files.Local(context.Background(), ".")
	if err != nil {
		return r.files.Location(".")
	}
	return dir
}

// Sealed reports whether the run has finished, and so will never change.
func (r *Run) Sealed() bool { return bag.Sealed(r.files) }

// Verify refuses a run that is not sealed, or whose files are not those that were sealed.
func (r *Run) Verify() error {
	_, err := r.sealedFiles()
	return err
}

func (r *Run) sealedFiles() ([]string, error) {
	if !r.Sealed() {
		return nil, fmt.Errorf("run %s is not finished; resume it first", r.Info.RunID)
	}
	contents := bag.Check(r.files, layout.AddedByExport)
	if len(contents.Problems) > 0 {
		return nil, fmt.Errorf("run %s is damaged: %s; `assay audit` lists all that is wrong", r.Info.RunID, contents.Problems[0])
	}
	return contents.Files, nil
}

// Status is "complete", "partial" (some cell is in error), "running", "interrupted", "retracted" or "damaged".
func (r *Run) Status() string {
	switch {
	case len(r.Retractions) > 0:
		return "retracted"
	case r.Sealed():
		if path, err := r.files.Local(context.Background(), layout.Table("runs")); err == nil {
			if status, err := columnar.OnlyText(path, "status"); err == nil {
				return status
			}
		}
		return "damaged"
	case r.store.files.Locked(layout.Lock(r.Info.RunID)):
		return "running"
	}
	return "interrupted"
}

// ReadFile returns a file under the run's data folder.
func (r *Run) ReadFile(name string) ([]byte, error) { return fs.ReadFile(r.files, layout.Data(name)) }

// resolvedExperiment is the experiment as JSON, with every default and cell spelled out.
func (r *Run) resolvedExperiment() ([]byte, error) { return r.ReadFile(layout.Resolved) }

// leaveReport writes a page beside the store's runs, outside the sealed bag, and returns its path.
func (r *Run) leaveReport(ctx context.Context, fill func(io.Writer) error) (string, error) {
	return r.store.leave(ctx, layout.Report(r.Info.RunID), fill)
}

// tableFiles lists the derived tables that a sealed run has stored.
func (r *Run) tableFiles() (layout.Files, error) {
	names, err := storage.List(r.files, layout.Tables)
	return layout.TableFiles(names), err
}

func (r *Run) tablePaths(ctx context.Context) (map[string][]string, error) {
	files, err := r.tableFiles()
	if err != nil {
		return nil, err
	}
	return storage.LocalTables(ctx, r.files, files)
}

// attachTables gives a sealed run's stored tables. Those of an unsealed one are derived, with this
// program's SQL, from what has been measured so far. Neither runs any SQL that the run holds.
func (r *Run) attachTables(ctx context.Context, db *duck.DB) error {
	sealed := r.Sealed()
	paths, err := r.currentRawPaths(ctx, db)
	if err != nil {
		return err
	}
	if sealed {
		stored, listErr := r.tablePaths(ctx)
		maps.Copy(paths, stored)
		err = cmp.Or(listErr, db.CreateViews(ctx, paths))
	} else {
		err = db.Derive(ctx, paths, r.rules().script)
	}
	if err != nil || sealed && len(r.Retractions) == 0 {
		return err
	}
	// Temporary tables hide the run's own, which cannot know what happened after them.
	if err := db.Exec(ctx, "create temp table runs as select * replace ("+duck.Literal(r.Status())+" as status) from memory.main.runs"); err != nil {
		return err
	}
	var retracted string
	for _, change := range r.Retractions {
		retracted += "select git_commit, run_id, null::varchar as cell, 'retracted' as kind, " +
			duck.Literal(change.caveat(r.Info.RunID)) + " as text, 'all' as qualifies from runs union all by name "
	}
	return db.Exec(ctx, "create temp table caveats as "+retracted+"from memory.main.caveats")
}

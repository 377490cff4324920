package artifacts

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"maps"
	"sync"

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
	// home is the store that the run lies in, which need not be the one that opened it. An archive has none.
	home     storage.Backend
	ownsHome bool
	// remote is set if the run's files are not on this machine.
	remote *remoteRun
	// unpacked is the temporary folder of an archive.
	unpacked string
	// twins has the name that each cell was measured as, once that has been read.
	twins struct {
		sync.Mutex
		of map[string]string
	}
	database
}

func (s *Store) openRun(files storage.Backend, changes []Retraction) (*Run, error) {
	info, err := readInfo(files)
	if err != nil {
		return nil, err
	}
	r := s.newRun(info, files)
	carried, err := r.carriedChanges()
	if err != nil {
		return nil, err
	}
	if len(concerning(info, carried)) != len(carried) {
		return nil, fmt.Errorf("run %s is damaged: %s/ has an entry about another run", info.RunID, layout.Changes)
	}
	r.Retractions = concerning(info, append(carried, changes...))
	return r, nil
}

func (s *Store) newRun(info Info, files storage.Backend) *Run {
	r := &Run{Info: info, store: s, files: files}
	r.attach = r.attachTables
	if storage.Remote(files) {
		r.remote = &remoteRun{}
	}
	return r
}

// Close frees the run's database and, for an archive, what was unpacked.
func (r *Run) Close() {
	r.close()
	if r.unpacked != "" {
		interrupt.RemoveAll(r.unpacked)
	}
	if r.ownsHome {
		storage.Close(r.home)
	}
}

// Location is the run's folder or its URL, by which Store.Open finds it.
func (r *Run) Location() string { return r.files.Location(".") }

// Dir is the run's folder. A run in a bucket is fetched whole, and Dir is that copy, or the URL if it cannot be made.
func (r *Run) Dir() string {
	dir, err := r.files.Local(context.Background(), ".")
	if err != nil {
		return r.files.Location(".")
	}
	return dir
}

// Sealed reports whether the run has finished, and so will never change.
func (r *Run) Sealed() bool {
	if r.remote != nil {
		return r.remote.isSealed(r.files)
	}
	return bag.Sealed(r.files)
}

// Verify refuses a run that is not sealed, or whose files are not those that were sealed.
func (r *Run) Verify() error {
	_, _, err := r.sealedFiles(context.Background())
	return err
}

// sealedFiles names the files that it has checked, and gives the folder on this machine in which it did.
func (r *Run) sealedFiles(ctx context.Context) (storage.Folder, []string, error) {
	if !r.Sealed() {
		return "", nil, fmt.Errorf("run %s is not finished; resume it first", r.Info.RunID)
	}
	folder, err := storage.Whole(ctx, r.files)
	if err != nil {
		return "", nil, err
	}
	contents := bag.Check(folder, layout.AddedByExport)
	if len(contents.Problems) > 0 {
		return "", nil, fmt.Errorf("run %s is damaged: %s; `assay audit` lists all that is wrong", r.Info.RunID, contents.Problems[0])
	}
	return folder, contents.Files, nil
}

// Status is "complete", "partial" (some cell is in error), "running", "interrupted", "retracted" or "damaged".
// It is "unknown" if the run's bucket can no longer be reached.
func (r *Run) Status() string {
	status, _ := r.status()
	return status
}

func (r *Run) status() (string, error) {
	switch {
	case len(r.Retractions) > 0:
		return "retracted", nil
	case r.Sealed():
		content, err := fs.ReadFile(r.files, layout.Table("runs"))
		if storage.Unavailable(err) {
			return "unknown", err
		}
		if status, err := columnar.OnlyText(content, "status"); err == nil {
			return status, nil
		}
		return "damaged", nil
	case cmp.Or(r.home, r.store.files).Locked(layout.Lock(r.Info.RunID)):
		return "running", nil
	}
	return "interrupted", nil
}

// ReadFile returns a file under the run's data folder.
func (r *Run) ReadFile(name string) ([]byte, error) { return fs.ReadFile(r.files, layout.Data(name)) }

// resolvedExperiment is the experiment as JSON, with every default and cell spelled out.
func (r *Run) resolvedExperiment() ([]byte, error) { return r.ReadFile(layout.Resolved) }

// tableFiles lists the derived tables that a sealed run has stored.
func (r *Run) tableFiles() (layout.Files, error) {
	names, err := r.list(layout.Tables)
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
	if err := r.attachStored(ctx, db, sealed); err != nil || sealed && len(r.Retractions) == 0 {
		return err
	}
	if err := r.unopened.Open(ctx, db, "runs", "caveats"); err != nil {
		return err
	}
	return r.showStatus(ctx, db)
}

// showStatus hides `runs` and `caveats`, which cannot know what happened after them, behind temporary tables that do.
func (r *Run) showStatus(ctx context.Context, db *duck.DB) error {
	if err := db.Exec(ctx, "create temp table runs as select * replace ("+duck.Literal(r.Status())+" as status) from memory.main.runs"); err != nil {
		return err
	}
	var retracted string
	for _, change := range r.Retractions {
		retracted += "select git_commit, run_id, null::varchar as cell, 'retracted' as kind, " +
			duck.Literal(change.caveat(r.Info)) + " as text, 'all' as qualifies from runs union all by name "
	}
	return db.Exec(ctx, "create temp table caveats as "+retracted+"from memory.main.caveats")
}

func (r *Run) attachStored(ctx context.Context, db *duck.DB, sealed bool) (err error) {
	if sealed && r.remote != nil {
		r.unopened, err = r.viewsOnDemand(func(string) bool { return true })
		return err
	}
	paths, err := r.currentRawPaths(ctx, db)
	if err != nil {
		return err
	}
	if !sealed {
		return db.Derive(ctx, paths, r.script())
	}
	stored, err := r.tablePaths(ctx)
	maps.Copy(paths, stored)
	r.unopened = r.withTidy(duck.Views{}, stored)
	return cmp.Or(err, db.CreateViews(ctx, paths))
}

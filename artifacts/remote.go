package artifacts

// In a bucket each file costs a round trip, so a run there is listed once, and its files are fetched only as they are needed.

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"assay/artifacts/internal/bag"
	"assay/artifacts/internal/duck"
	"assay/artifacts/internal/layout"
	"assay/artifacts/internal/storage"
	"assay/internal/lib/durable"
)

// Unreachable reports whether an error is a failure to reach a store's bucket, and so says nothing of the runs there.
func Unreachable(err error) bool { return storage.Unavailable(err) }

const remoteRunsAtOnce = 64

func anyRemote(runs []*Run) bool {
	return slices.ContainsFunc(runs, func(run *Run) bool { return run.remote != nil })
}

// remoteRun remembers only what is true of a sealed run, which never changes.
type remoteRun struct {
	sealed atomic.Bool

	mu    sync.Mutex
	names []string
	sums  map[string]string
	// changed are the files that were fetched, and are not as they were sealed.
	changed map[string]bool
}

// isSealed goes by what it last knew if the bucket cannot be reached.
func (r *remoteRun) isSealed(files storage.Backend) bool {
	if !r.sealed.Load() && bag.Sealed(files) {
		r.sealed.Store(true)
	}
	return r.sealed.Load()
}

func (r *remoteRun) faultOf(name string) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.changed[name] {
		return errChangedFile
	}
	return nil
}

var errNotBegun = errors.New("it is still being begun, or never was")

// withoutInfo tells a run that has lost its run.json from one that does not show yet: that file is stored last of those that a run starts with.
func withoutInfo(run storage.Backend, missing error) error {
	// A URL may name a whole bucket, which is not to be listed.
	switch top, err := fs.ReadDir(run, "."); {
	case errors.Is(err, fs.ErrNotExist):
		return notBegun{fmt.Errorf("there is nothing at %s; `assay runs` lists a store's runs", run.Location("."))}
	case err != nil:
		return err
	case len(top) != 1 || top[0].Name() != layout.Data("."):
		return missing
	}
	raw, err := storage.List(run, layout.Raw)
	if err != nil {
		return err
	} else if slices.ContainsFunc(raw, func(name string) bool { return layout.Owner(name) != "" }) {
		return missing
	}
	return notBegun{missing}
}

type notBegun struct{ error }

func (notBegun) Is(target error) bool { return target == errNotBegun }

// carriedChanges reads the change log that an exported run has. In a bucket the same listing tells whether the run is sealed.
func (r *Run) carriedChanges() ([]Retraction, error) {
	if r.remote != nil {
		top, err := fs.ReadDir(r.files, ".")
		has := func(name string) bool {
			return slices.ContainsFunc(top, func(entry fs.DirEntry) bool { return entry.Name() == name })
		}
		if r.remote.sealed.Store(has(bag.TagManifest)); err != nil || !has(layout.Changes) {
			return nil, err
		}
	}
	return readChanges(r.files)
}

// runsMeant is Runs, less those in a bucket whose folders' names show that ref cannot mean them.
func (s *Store) runsMeant(ref, commit string) ([]*Run, error) {
	folders, err := s.runFolders()
	if !storage.Remote(s.files) || commit != "" || err != nil {
		return s.runsIn(folders, err)
	}
	var meant []string
	for _, folder := range folders {
		switch id := layout.RunID(folder); {
		case ref == latest:
			// Ids sort by time.
			if meant == nil || id > layout.RunID(meant[0]) {
				meant = []string{folder}
			}
		case strings.HasPrefix(path.Dir(folder), ref):
			// Which run stands for a commit depends on the runs of others too.
			return s.runsIn(folders, nil)
		case namesID(ref, id):
			meant = append(meant, folder)
		}
	}
	if runs, err := s.runsIn(meant, nil); runs != nil || storage.Unavailable(err) {
		return runs, err
	}
	return s.runsIn(folders, nil)
}

// list gives the files at any depth below one of the run's folders.
func (r *Run) list(folder string) (_ []string, err error) {
	if r.remote == nil || !r.remote.sealed.Load() {
		return storage.List(r.files, folder)
	}
	r.remote.mu.Lock()
	defer r.remote.mu.Unlock()
	if r.remote.names == nil {
		r.remote.names, err = storage.List(r.files, ".")
	}
	return slices.DeleteFunc(slices.Clone(r.remote.names), func(name string) bool { return folder != "." && !strings.HasPrefix(name, folder+"/") }), err
}

// sealedSums gives the hash that each file of a sealed run was sealed with. The caller may change the map.
func (r *Run) sealedSums() (map[string]string, error) {
	if r.remote == nil {
		return bag.Listed(r.files)
	}
	sums, err := r.remote.listedSums(r.files)
	return maps.Clone(sums), err
}

func (r *remoteRun) listedSums(files storage.Backend) (map[string]string, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.sums != nil {
		return r.sums, nil
	}
	manifests, err := storage.LocalPaths(context.Background(), files, []string{bag.TagManifest, bag.Manifest})
	if err == nil {
		r.sums, err = bag.Listed(storage.Folder(filepath.Dir(manifests[0])))
	}
	return r.sums, err
}

// checkedPaths gives the paths of some of a sealed run's files. Those that come from a bucket are held against their hashes.
func (r *Run) checkedPaths(ctx context.Context, names []string) ([]string, error) {
	paths, err := storage.LocalPaths(ctx, r.files, names)
	if err != nil || r.remote == nil {
		return paths, err
	}
	sums, err := r.remote.listedSums(r.files)
	for i := 0; err == nil && i < len(names); i++ {
		var sum string
		if sum, err = durable.Hash(paths[i]); err != nil {
			return nil, err
		} else if sum != sums[names[i]] {
			r.remote.noteChanged(names[i])
			err = fmt.Errorf("%s %w", names[i], errChangedFile)
		}
	}
	return paths, r.damaged(err)
}

func (r *remoteRun) noteChanged(name string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.changed == nil {
		r.changed = map[string]bool{}
	}
	r.changed[name] = true
}

// viewsOnDemand names the tables of a sealed run, each of which is fetched when a query first reads it. Keep picks among the raw files.
func (r *Run) viewsOnDemand(keep func(name string) bool) (duck.Views, error) {
	raw, _, err := r.rawFiles()
	derived, derivedErr := r.tableFiles()
	views := duck.Views{}
	for name, files := range raw {
		raw[name] = slices.DeleteFunc(files, func(file string) bool { return !keep(file) })
		views[name] = func(ctx context.Context, _ *duck.DB) ([]string, error) { return r.checkedPaths(ctx, raw[name]) }
	}
	for _, table := range layout.RawTables {
		views[table.Name] = func(ctx context.Context, db *duck.DB) ([]string, error) {
			paths, err := r.checkedPaths(ctx, raw[table.Name])
			if err != nil {
				return nil, err
			}
			return withCurrentColumns(db, table, paths)
		}
	}
	for name, files := range derived {
		views[name] = func(ctx context.Context, _ *duck.DB) ([]string, error) { return r.checkedPaths(ctx, files) }
	}
	return r.withTidy(views, derived), cmp.Or(err, derivedErr)
}

// Describe lists a table's columns with their type, unit and description. For "" it lists the tables, with what a row is.
func (r *Run) Describe(ctx context.Context, table string) (*Table, error) {
	if r.remote == nil || !r.Sealed() {
		return r.database.Describe(ctx, table)
	}
	// The files that are no cell's have every column.
	views, err := r.viewsOnDemand(func(name string) bool { return layout.Owner(name) == "" })
	if err != nil {
		return nil, err
	}
	outline := database{unopened: views}
	defer outline.close()
	return outline.Describe(ctx, table)
}

package artifacts

import (
	"fmt"
	"io"
	"slices"

	"assay/artifacts/internal/layout"
	"assay/artifacts/internal/storage"
	"assay/internal/record"
)

// join makes the writer of a batch job. Its folder is the lease, where the rows lead into the run and the logs
// do not: a log stays open, so nothing could stop a job that outlives its lease from adding to it.
func (r *Run) join(claim *record.Claim) (*writer, error) {
	if r.Sealed() {
		return nil, fmt.Errorf("run %s is sealed", r.Info.RunID)
	}
	if _, shared := r.files.(storage.Folder); !shared {
		return nil, fmt.Errorf("batch jobs need a store in a folder that their nodes see, and %s is not one; name another with --store", r.store.location())
	}
	for _, folder := range []string{layout.Raw, layout.Inherited} {
		if err := claim.Lease.Link(folder, r.files.Location(folder)); err != nil {
			return nil, err
		}
	}
	w := &writer{Run: r.store.newRun(r.Info, storage.Folder(claim.Lease.Dir())), lease: claim.Lease}
	return w, w.removeOrphansOf(claim.Cells)
}

// removeOrphansOf removes the cells' files whose completing record never came, which a later record of the same number would adopt.
// An unfinished file does not say whose it is, so it waits for Seal.
func (w *writer) removeOrphansOf(cells []string) error {
	claimed := map[string]bool{}
	for _, cell := range cells {
		claimed[layout.CellKey(cell)] = true
	}
	w.Refresh()
	_, orphans, err := w.rawFiles()
	if err != nil {
		return err
	}
	return w.remove(slices.DeleteFunc(orphans, func(name string) bool { return !claimed[layout.Owner(name)] }))
}

func (w *writer) Folders() record.Folders {
	return record.Folders{Store: w.store.location(), Run: w.files.Location("."), Spool: w.store.files.Location(layout.Spool(w.Info.RunID))}
}

func (w *writer) Refresh() { storage.Refresh(w.files, layout.Raw) }

func (w *writer) LogsUnder(lease record.Lease) (paths []string) {
	folder := storage.Folder(lease.Dir())
	names, _ := storage.List(folder, layout.Logs)
	for _, name := range names {
		paths = append(paths, folder.Location(name))
	}
	return paths
}

func (w *writer) KeepJobLog(job, name string, fill func(io.Writer) error) error {
	return storage.Put(w.files, layout.JobLog(job, name), storage.Editable, fill)
}

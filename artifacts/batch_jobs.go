package artifacts

// The exported names here serve package pipeline, as those in recording.go do, and may change.

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"

	"assay/artifacts/internal/layout"
	"assay/artifacts/internal/storage"
	"assay/internal/lib/durable"
	"assay/internal/record"
)

// OpenSpool is how a batch job reaches its run's spool, by the path or the URL, and the store that this lies in. The caller closes the store.
func OpenSpool(location string) (*Store, record.Files, error) {
	key := layout.Spool(path.Base(location))
	top, inStore := strings.CutSuffix(location, "/"+key)
	if !inStore {
		return nil, nil, fmt.Errorf("%s is not the folder of a run's jobs; `assay run` submits them itself", location)
	}
	s, err := NewStore(cmp.Or(top, "/"))
	if err != nil {
		return nil, nil, err
	}
	return s, spoolFiles{s.files.Sub(key)}, nil
}

// OpenForJob is how a batch job opens its run. It fails with fs.ErrNotExist if that does not show.
func (s *Store) OpenForJob(at record.Address) (*Run, error) {
	location := string(at)
	files := s.files.Sub(layout.Run(path.Base(path.Dir(location)), path.Base(location)))
	if _, err := fs.Stat(files, layout.Info); err != nil {
		return nil, fmt.Errorf("the run %s: %w", location, err)
	}
	return s.openRun(files, nil)
}

// Files is how package pipeline finds out where a store is.
func (s *Store) Files() record.Files { return spoolFiles{s.files} }

// spoolFiles implements record.Files.
type spoolFiles struct{ storage.Backend }

// refresh makes what other machines have written show in a folder. Only a network file system needs to be told.
func (f spoolFiles) refresh(folder string) {
	if f.IsFolder() {
		durable.Refresh(f.Location(folder))
	}
}

func (f spoolFiles) IsFolder() bool { return !storage.Remote(f.Backend) }

func (f spoolFiles) Open(key string) (fs.File, error) {
	file, err := f.Backend.Open(key)
	if errors.Is(err, fs.ErrNotExist) && f.IsFolder() {
		f.refresh(path.Dir(key))
		return f.Backend.Open(key)
	}
	return file, err
}

func (f spoolFiles) Names(folder string) (names []string, err error) {
	f.refresh(folder)
	entries, err := fs.ReadDir(f.Backend, folder)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	for _, entry := range entries {
		if !layout.IsHidden(entry.Name()) {
			names = append(names, entry.Name())
		}
	}
	return names, err
}

func (f spoolFiles) Put(key string, content io.Reader) error {
	return storage.Put(f.Backend, key, storage.Editable, func(w io.Writer) error {
		_, err := io.Copy(w, content)
		return err
	})
}

func (r *Run) spool() storage.Backend { return r.store.files.Sub(layout.Spool(r.Info.RunID)) }

func (w *writer) Address() record.Address { return record.Address(w.Location()) }

// Spool cannot be written by a coordinator that has lost the run's lock.
func (w *writer) Spool() record.Files { return spoolFiles{storage.Guarded(w.spool(), w.held.Held)} }

func (w *writer) Superseded() error {
	if w.held == nil {
		return nil
	}
	if err := w.held.Held(); !storage.Unavailable(err) {
		return err
	}
	return nil
}

func (w *writer) Refresh() {
	files := w.files
	if job, ok := files.(*jobFiles); ok {
		files = job.Backend
	}
	storage.Refresh(files, layout.Raw)
}

// Adopt makes copies, where a link would leave the files in the hands of whichever user the job ran as.
func (w *writer) Adopt(cell string, files []record.HandedIn) error {
	spool := w.spool()
	measuredAs, err := w.measuredAs()
	if err != nil {
		return err
	}
	for _, file := range files {
		if !isRawFile(file.Name) || layout.Owner(file.Name) != layout.CellKey(measuredAs(cell)) {
			return fmt.Errorf("%s is no raw file of %s; remove it", spool.Location(file.Key), cell)
		}
		if storage.Exists(w.files, file.Name) {
			continue
		}
		from, err := spool.Local(context.Background(), file.Key)
		if err == nil {
			err = storage.PutCopy(w.files, file.Name, from)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func rawTableOf(name string) (layout.RawTable, bool) {
	return layout.RawTableNamed(path.Base(path.Dir(name)))
}

func isRawFile(name string) bool {
	table, known := rawTableOf(name)
	return known && fs.ValidPath(name) && strings.HasPrefix(name, table.Folder(layout.Raw)+"/")
}

// RemoveOrphansOf removes the cells' files whose completing record never came, which a later record of the same number would adopt.
// An unfinished file does not say whose it is, so it waits for Seal.
func (w *writer) RemoveOrphansOf(cells []string) error {
	measuredAs, err := w.measuredAs()
	if err != nil {
		return err
	}
	claimed := map[string]bool{}
	for _, cell := range cells {
		claimed[layout.CellKey(measuredAs(cell))] = true
	}
	w.Refresh()
	_, orphans, err := w.rawFiles()
	if err != nil {
		return err
	}
	return w.remove(slices.DeleteFunc(orphans, func(name string) bool { return !claimed[layout.Owner(name)] }))
}

func (w *writer) LogsUnder(lease string) ([]string, error) {
	keys, err := storage.List(w.spool(), path.Join(lease, layout.Logs))
	if err != nil {
		return nil, err
	}
	return storage.LocalPaths(context.Background(), w.spool(), keys)
}

func (w *writer) KeepJobLog(job, name string, fill func(io.Writer) error) error {
	return storage.Put(w.files, layout.JobLog(job, name), storage.Editable, fill)
}

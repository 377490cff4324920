package artifacts

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/gofrs/flock"
	"github.com/google/uuid"
	"golang.org/x/sys/unix"

	"assay/artifacts/internal/bag"
	"assay/artifacts/internal/columnar"
	"assay/internal/lib/durable"
	"assay/internal/lib/version"
	"assay/internal/record"
	"assay/internal/row"
)

// minFreeBytes is room for a run's first trials and for sealing it.
const minFreeBytes = 64 << 20

// writer implements record.Writer.
type writer struct {
	*Run
	lock *flock.Flock
	// A batch job's writer has a lease, and no lock.
	lease record.Lease
}

// create starts a run, which appears in the store whole or not at all. It fills in the versions, the id and
// the time of info. The files go under data/. With a parent, the run inherits that run's measurements.
func (s *Store) create(info Info, d *row.Declaration, files map[string][]byte, parent *Run) (*writer, error) {
	if err := s.prepare(); err != nil {
		return nil, err
	}
	info.Format, info.Method, info.Tool, info.DuckDB = formatVersion, methodVersion, version.Tool(), version.DuckDB()
	info.RunID, info.StartedAt = uuid.Must(uuid.NewV7()).String(), time.Now().UTC().Truncate(time.Microsecond)
	info.Commit = cmp.Or(info.Commit, noCommit)
	if parent != nil {
		if err := parent.adopt(&info); err != nil {
			return nil, err
		}
	}
	d.Experiment.StartedAt, d.Experiment.Method, d.Experiment.ParentRunID = info.StartedAt, methodVersion, info.Parent

	lock := s.lock(info.RunID)
	if err := lock.Lock(); err != nil {
		return nil, durable.Wrap(lock.Path(), err)
	}
	dir := filepath.Join(s.dir, info.Commit, info.RunID)
	w := &writer{Run: &Run{Info: info, store: s, dir: filepath.Join(filepath.Dir(dir), "."+info.RunID)}, lock: lock}
	w.attach = w.attachTables
	err := w.begin(d, files, parent)
	if err == nil {
		err = durable.Rename(w.dir, dir)
	}
	if err != nil {
		w.Discard()
		return nil, err
	}
	w.dir = dir
	if err := durable.SyncDir(s.dir); err != nil {
		w.Discard()
		return nil, err
	}
	return w, nil
}

// prepare finds an unwritable or full store before anything is measured.
func (s *Store) prepare() error {
	if err := os.MkdirAll(filepath.Join(s.dir, ".locks"), 0o777); err != nil {
		return durable.Wrap(s.dir, err)
	}
	var disk unix.Statfs_t
	if err := unix.Statfs(s.dir, &disk); err == nil && disk.Blocks > 0 && disk.Bavail*uint64(disk.Bsize) < minFreeBytes {
		return fmt.Errorf("the disk under %s is full: it has less than %d MiB free; free some space, or name another store with --store", s.dir, minFreeBytes>>20)
	}
	return s.ignoreInGit()
}

func (s *Store) ignoreInGit() error {
	// A folder that holds other things may be the user's whole repository, which must not come to be ignored.
	entries, _ := os.ReadDir(s.dir)
	if slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return e.Name() != ".locks" && !durable.IsTemp(e.Name()) }) {
		return nil
	}
	return durable.WriteBytes(filepath.Join(s.dir, ".gitignore"), 0o644, []byte("*\n"))
}

// adopt makes info that of a run derived from r.
func (r *Run) adopt(info *Info) (err error) {
	if r.Info.Method != methodVersion {
		return fmt.Errorf("run %s was measured by method %d, and this assay uses %d; measure it again", r.Info.RunID, r.Info.Method, methodVersion)
	}
	// Sealing would give damaged rows fresh hashes, and so hide the damage.
	if err := r.Verify(); err != nil {
		return err
	}
	info.Parent, info.Ancestors = r.Info.RunID, append([]string{r.Info.RunID}, r.Info.Ancestors...)
	info.ParentDigest, err = bag.Digest(r.dir)
	return err
}

func (w *writer) begin(d *row.Declaration, files map[string][]byte, parent *Run) error {
	infoJSON, err := json.MarshalIndent(w.Info, "", "  ")
	if err != nil {
		return err
	}
	all := map[string][]byte{"run.json": append(infoJSON, '\n')}
	maps.Copy(all, files)
	for _, name := range slices.Sorted(maps.Keys(all)) {
		if err := durable.WriteBytes(filepath.Join(w.dir, "data", name), readOnly, all[name]); err != nil {
			return err
		}
	}
	for table, rows := range declared(d) {
		if err := w.writeRaw(table, "declared", rows); err != nil {
			return err
		}
	}
	for table, none := range measured {
		if err := w.writeRaw(table, "empty", none); err != nil {
			return err
		}
	}
	if parent == nil {
		return nil
	}
	return w.inherit(parent)
}

func (w *writer) inherit(parent *Run) error {
	for table, paths := range allRawFiles(parent.dir) {
		for _, from := range paths {
			if measured[table] == nil || filepath.Base(from) == emptyFile {
				continue
			}
			to := filepath.Join(w.dir, "data", "inherited", table, filepath.Base(from))
			if os.MkdirAll(filepath.Dir(to), 0o777) != nil || os.Link(from, to) != nil {
				if err := durable.Copy(to, readOnly, from); err != nil {
					return err
				}
			}
		}
	}
	// A parent from an archive may bring a retraction that this store has not heard of.
	for _, change := range parent.Retractions {
		name, content := change.file()
		if err := durable.WriteBytes(filepath.Join(w.store.dir, changesDir, name), readOnly, content); err != nil {
			return err
		}
	}
	w.Retractions = parent.Retractions
	return nil
}

func (w *writer) key() columnar.Key { return columnar.Key{Commit: w.Info.Commit, RunID: w.Info.RunID} }

func (w *writer) rawPath(table, name string) string {
	return filepath.Join(w.dir, "data", "raw", table, name+".parquet")
}

func (w *writer) writeRaw(table, name string, rows fill) error {
	if w.lease != nil {
		if err := w.lease.Held(); err != nil {
			return durable.Wrap(w.rawPath(table, name), err)
		}
	}
	return durable.Write(w.rawPath(table, name), readOnly, func(out io.Writer) error { return rows(out, w.key()) })
}

func (w *writer) Close() {
	if w.lock != nil {
		if w.Sealed() {
			_ = os.RemoveAll(w.Folders().Spool)
			_ = os.Remove(w.lock.Path())
		}
		_ = w.lock.Close()
	}
	w.Run.Close()
}

func (w *writer) Discard() {
	_ = os.RemoveAll(w.dir)
	_ = os.Remove(w.lock.Path())
	w.Close()
}

package artifacts

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"
	"sync"

	"assay/artifacts/internal/layout"
	"assay/artifacts/internal/storage"
	"assay/internal/lib/durable"
	"assay/internal/record"
)

// jobFiles is a run as a batch job sees it. What the job writes goes under its lease, and
// what it reads includes the files that jobs have handed in and the run has yet to adopt.
type jobFiles struct {
	storage.Backend
	spool storage.Backend
	lease record.Lease

	mu sync.Mutex
	// pending has the key in the spool of each such file, by its name in the run.
	pending map[string]string
}

// join makes the writer of a batch job.
func (r *Run) join(claim *record.Claim) (*writer, error) {
	if r.Sealed() {
		return nil, fmt.Errorf("run %s is sealed", r.Info.RunID)
	}
	files := &jobFiles{Backend: r.files, spool: r.spool(), lease: claim.Lease, pending: map[string]string{}}
	w := &writer{Run: r.store.newRun(r.Info, files)}
	w.Refresh()
	return w, nil
}

// rawFiles stands in for the run's, to which it adds what is pending if the writer is a job's.
func (w *writer) rawFiles() (counted layout.Files, orphans []string, err error) {
	job, ok := w.files.(*jobFiles)
	if !ok {
		return w.Run.rawFiles()
	}
	job.mu.Lock()
	defer job.mu.Unlock()
	// The spool goes first, so that a file which is adopted meanwhile shows in one or the other.
	pending, err := job.lease.Pending()
	if err != nil {
		return nil, nil, err
	}
	if counted, orphans, err = w.store.newRun(w.Info, job.Backend).rawFiles(); err != nil {
		return nil, nil, err
	}
	adopted := slices.Concat(append(slices.Collect(maps.Values(counted)), orphans)...)
	names := slices.Clone(adopted)
	for _, file := range pending {
		job.pending[file.Name], names = file.Key, append(names, file.Name)
	}
	for _, name := range adopted {
		delete(job.pending, name)
	}
	slices.Sort(names)
	counted, orphans = layout.RawFiles(slices.Compact(names))
	return counted, orphans, nil
}

func (f *jobFiles) Local(ctx context.Context, name string) (string, error) {
	f.mu.Lock()
	key, isPending := f.pending[name]
	f.mu.Unlock()
	if isPending {
		return f.spool.Local(ctx, key)
	}
	return f.Backend.Local(ctx, name)
}

func (f *jobFiles) Append(name string) (io.WriteCloser, error) {
	return f.spool.Append(path.Join(f.lease.Key(), name))
}

func (f *jobFiles) Remove(name string) error {
	return fmt.Errorf("a job cannot remove %s", f.Location(name))
}

// Create writes to this machine's disk first, since a file gets its key in the spool only once it is whole.
func (f *jobFiles) Create(name string, _ fs.FileMode) (storage.File, error) {
	temp, err := os.CreateTemp("", "assay-rows-")
	if err != nil {
		return nil, durable.Wrap(os.TempDir(), err)
	}
	// With no name it is gone however the job ends.
	_ = os.Remove(temp.Name())
	return &jobFile{Writer: bufio.NewWriterSize(temp, 1<<16), temp: temp, name: name, to: f}, nil
}

// jobFile is handed in as it is committed.
type jobFile struct {
	*bufio.Writer
	temp *os.File
	name string
	to   *jobFiles
}

func (f *jobFile) Commit() error {
	defer f.temp.Close()
	flushErr := f.Flush()
	if _, err := f.temp.Seek(0, io.SeekStart); err != nil || flushErr != nil {
		return durable.Wrap(f.temp.Name(), cmp.Or(flushErr, err))
	}
	f.to.mu.Lock()
	defer f.to.mu.Unlock()
	table, _ := rawTableOf(f.name)
	file, err := f.to.lease.HandIn(f.name, table.CompletedBy() == "", f.temp)
	if err == nil {
		f.to.pending[f.name] = file.Key
	}
	return durable.Wrap(f.to.spool.Location(file.Key), err)
}

func (f *jobFile) Abandon() error {
	defer f.temp.Close()
	return durable.Wrap(f.temp.Name(), f.Flush())
}

package storage

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
	"golang.org/x/sys/unix"

	"assay/internal/lib/durable"
	"assay/internal/lib/interrupt"
)

// minFreeBytes is room for a run's first trials and for sealing it.
const minFreeBytes = 64 << 20

// Folder is a Backend on a file system, named by its path. A file is synced and then renamed into place.
type Folder string

// OpenFolder names a folder, which need not exist yet.
func OpenFolder(dir string) (Backend, error) {
	abs, err := filepath.Abs(dir)
	return Folder(abs), err
}

// Location implements Backend.
func (f Folder) Location(key string) string { return filepath.Join(string(f), key) }

// Local gives the file itself.
func (f Folder) Local(_ context.Context, key string) (string, error) { return f.Location(key), nil }

// Sub implements Backend.
func (f Folder) Sub(key string) Backend { return Folder(f.Location(key)) }

// Open implements fs.FS.
func (f Folder) Open(key string) (fs.File, error) { return os.DirFS(string(f)).Open(key) }

// ReadDir implements fs.ReadDirFS.
func (f Folder) ReadDir(key string) ([]fs.DirEntry, error) { return os.ReadDir(f.Location(key)) }

// Lstat implements fs.ReadLinkFS. The folder itself is as the user named it, who may have named a link.
func (f Folder) Lstat(key string) (fs.FileInfo, error) {
	if key == "." {
		return os.Stat(string(f))
	}
	return os.Lstat(f.Location(key))
}

// ReadLink implements fs.ReadLinkFS.
func (f Folder) ReadLink(key string) (string, error) { return os.Readlink(f.Location(key)) }

// ReadFile follows no link out of the folder, which may have come from someone else.
func (f Folder) ReadFile(key string) ([]byte, error) {
	root, err := os.OpenRoot(string(f))
	if err != nil {
		return nil, err
	}
	defer root.Close()
	return root.ReadFile(key)
}

// Create implements Backend.
func (f Folder) Create(key string, mode fs.FileMode) (File, error) {
	file, err := durable.Create(f.Location(key), mode)
	if err != nil {
		return nil, err
	}
	return file, nil
}

// CreateFolder fills a hidden folder beside the key, and renames it.
func (f Folder) CreateFolder(key, _ string, fill func(Backend) error) error {
	dir := f.Location(key)
	hidden := filepath.Join(filepath.Dir(dir), "."+filepath.Base(dir))
	interrupt.Temporary(hidden)
	defer interrupt.Forget(hidden)
	err := fill(Folder(hidden))
	if err == nil {
		err = durable.Rename(hidden, dir)
	}
	if err != nil {
		_ = os.RemoveAll(hidden)
		return err
	}
	return durable.SyncDir(string(f))
}

// Append implements Backend.
func (f Folder) Append(key string) (io.WriteCloser, error) {
	path := f.Location(key)
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return nil, durable.Wrap(path, err)
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, Editable)
	if err != nil {
		return nil, durable.Wrap(path, err)
	}
	return syncedOnClose{file}, nil
}

type syncedOnClose struct{ *os.File }

func (f syncedOnClose) Close() error { return durable.Wrap(f.Name(), cmp.Or(f.Sync(), f.File.Close())) }

// Remove implements Backend.
func (f Folder) Remove(key string) error {
	return durable.Wrap(f.Location(key), os.RemoveAll(f.Location(key)))
}

// Lock takes the key with flock.
func (f Folder) Lock(ctx context.Context, key string) (Lock, error) {
	path := f.Location(key)
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return nil, durable.Wrap(string(f), err)
	}
	var disk unix.Statfs_t
	if err := unix.Statfs(string(f), &disk); err == nil && disk.Blocks > 0 && disk.Bavail*uint64(disk.Bsize) < minFreeBytes {
		return nil, fmt.Errorf("the disk under %s is full: it has less than %d MiB free; free some space, or name another store with --store", f, minFreeBytes>>20)
	}
	lock := flock.New(path, flock.SetFlag(os.O_CREATE|os.O_RDWR), flock.SetPermissions(0o666))
	// The first try is made however slow the disk has been so far.
	held, err := lock.TryLock()
	if err == nil && !held {
		// Locked takes the lock for an instant, so one refusal proves nothing.
		brief, cancel := context.WithTimeoutCause(ctx, 500*time.Millisecond, ErrLocked)
		defer cancel()
		if _, err = lock.TryLockContext(brief, 20*time.Millisecond); err != nil && errors.Is(err, brief.Err()) {
			return nil, context.Cause(brief)
		}
	}
	if err != nil {
		return nil, durable.Wrap(path, err)
	}
	return fileLock{lock}, nil
}

// fileLock is held for as long as its process lives.
type fileLock struct{ file *flock.Flock }

func (fileLock) Held() error { return nil }
func (l fileLock) Unlock()   { _ = l.file.Close() }

func (l fileLock) Remove() {
	_ = os.Remove(l.file.Path())
	l.Unlock()
}

// Locked finds out by taking the lock for an instant.
func (f Folder) Locked(key string) bool {
	lock := flock.New(f.Location(key), flock.SetFlag(os.O_RDONLY))
	free, err := lock.TryRLock()
	defer lock.Close()
	return err == nil && !free
}

// Share is PutCopy for a file that will never change, and so may be a hard link where the backend is a folder.
func Share(b Backend, key, from string) error {
	if f, ok := b.(Folder); ok {
		if to := f.Location(key); os.MkdirAll(filepath.Dir(to), 0o777) == nil && os.Link(from, to) == nil {
			return nil
		}
	}
	return PutCopy(b, key, from)
}

// Sync makes the links, removals and new folders of a backend survive a power cut. Only a folder has any to lose.
func Sync(b Backend) error {
	f, ok := b.(Folder)
	if !ok {
		return nil
	}
	return fs.WalkDir(f, ".", func(key string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.IsDir() {
			return durable.Wrap(f.Location(key), err)
		}
		return durable.SyncDir(f.Location(key))
	})
}

// Refresh makes what other machines have written show in a folder and in those just inside it.
// Only a network file system needs to be told: a bucket is listed afresh each time.
func Refresh(b Backend, key string) {
	f, ok := b.(Folder)
	if !ok {
		return
	}
	durable.Refresh(f.Location(key))
	entries, _ := f.ReadDir(key)
	for _, entry := range entries {
		durable.Refresh(filepath.Join(f.Location(key), entry.Name()))
	}
}

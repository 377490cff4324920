package storage

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"

	"github.com/gofrs/flock"

	"assay/internal/lib/durable"
	"assay/internal/lib/interrupt"
)

const (
	cachePrefix = "assay-s3-"
	// inUse is the file that a cache's process keeps locked.
	inUse = "in-use"
)

// cache has this process's copies of a bucket's objects, in a folder under TMPDIR that only its user can read.
// No other process ever reads one, and a copy serves only while it is of the version that the server last showed.
type cache struct {
	mu   sync.Mutex
	dir  string
	lock *flock.Flock
	// shown and copied have a version for each key.
	shown, copied map[string]string
}

// open makes the folder on first use. The caller holds mu.
func (c *cache) open() error {
	if c.dir != "" {
		return nil
	}
	sweepCaches()
	dir, err := interrupt.MkdirTemp(cachePrefix)
	if err != nil {
		return durable.Wrap(os.TempDir(), err)
	}
	// The file gets its name only once it is locked, so no sweep finds it free.
	lock := flock.New(filepath.Join(dir, "new"))
	if lock.Lock() == nil {
		_ = os.Rename(lock.Path(), filepath.Join(dir, inUse))
	}
	c.dir, c.lock, c.copied = dir, lock, map[string]string{}
	return nil
}

// sweepCaches removes those of this user's processes that were killed.
func sweepCaches() {
	entries, _ := os.ReadDir(os.TempDir())
	for _, entry := range entries {
		if !entry.IsDir() || !strings.HasPrefix(entry.Name(), cachePrefix) {
			continue
		}
		if info, err := entry.Info(); err != nil || int(info.Sys().(*syscall.Stat_t).Uid) != os.Getuid() {
			continue
		}
		dir := filepath.Join(os.TempDir(), entry.Name())
		lock := flock.New(filepath.Join(dir, inUse), flock.SetFlag(os.O_RDWR))
		if free, _ := lock.TryLock(); free {
			_ = os.RemoveAll(dir)
		}
		_ = lock.Close()
	}
}

func (c *cache) remove() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.dir != "" {
		interrupt.RemoveAll(c.dir)
		_ = c.lock.Close()
	}
	c.dir, c.shown, c.copied = "", nil, nil
}

func (c *cache) top() string            { return filepath.Join(c.dir, "objects") }
func (c *cache) path(key string) string { return filepath.Join(c.top(), key) }

// saw notes the versions that the server has shown. No version means that none is known.
func (c *cache) saw(objects ...object) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.shown == nil {
		c.shown = map[string]string{}
	}
	for _, o := range objects {
		if o.version == noVersion {
			delete(c.shown, o.key)
		} else {
			c.shown[o.key] = o.version
		}
	}
}

// current gives the copy of a key, or "" if there is none that can serve.
func (c *cache) current(key string) (path, version string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if version = c.copied[key]; version == noVersion || version != c.shown[key] {
		return "", noVersion
	}
	// Some systems clear old files out of TMPDIR, and a run may last for days.
	if _, err := os.Lstat(c.path(key)); err != nil {
		return "", noVersion
	}
	return c.path(key), version
}

func (c *cache) distrust(folder string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	maps.DeleteFunc(c.copied, func(key, _ string) bool { return strings.HasPrefix(key, below(folder)) })
}

// keepOnly removes the other copies inside a folder, and returns that folder's path.
func (c *cache) keepOnly(folder string, keys map[string]bool) (string, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if err := c.open(); err != nil {
		return "", err
	}
	err := fs.WalkDir(os.DirFS(c.top()), folder, func(key string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || keys[key] {
			return err
		}
		delete(c.copied, key)
		return os.Remove(c.path(key))
	})
	if errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	return c.path(folder), durable.Wrap(c.path(folder), err)
}

// folder is where drafts lie.
func (c *cache) folder() (string, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	err := c.open()
	return c.dir, err
}

// newFolder makes one that the caller removes.
func (c *cache) newFolder() (string, error) {
	dir, err := c.folder()
	if err != nil {
		return "", err
	}
	made, err := os.MkdirTemp(dir, "draft-")
	return made, durable.Wrap(dir, err)
}

// draft is a file that may become a copy.
type draft struct {
	cache *cache
	file  *os.File
	kept  bool
}

func (c *cache) newDraft() (*draft, error) {
	dir, err := c.folder()
	if err != nil {
		return nil, err
	}
	file, err := os.CreateTemp(dir, "draft-")
	return &draft{cache: c, file: file}, durable.Wrap(dir, err)
}

func (d *draft) Write(p []byte) (int, error) {
	n, err := d.file.Write(p)
	return n, durable.Wrap(d.file.Name(), err)
}

// keepAs makes the draft the copy of a key, and returns its path.
func (d *draft) keepAs(key, version string) (string, error) {
	c := d.cache
	c.mu.Lock()
	defer c.mu.Unlock()
	if err := c.open(); err != nil {
		return "", err
	}
	path := c.path(key)
	if err := errors.Join(d.file.Chmod(ReadOnly), os.MkdirAll(filepath.Dir(path), 0o700), os.Rename(d.file.Name(), path)); err != nil {
		return "", durable.Wrap(path, err)
	}
	d.kept, c.copied[key] = true, version
	return path, nil
}

// drop closes the draft, and removes it unless it was kept.
func (d *draft) drop() {
	_ = d.file.Close()
	if !d.kept {
		_ = os.Remove(d.file.Name())
	}
}

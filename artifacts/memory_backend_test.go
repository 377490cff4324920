package artifacts

import (
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"strings"
	"sync"
	"testing/fstest"

	"assay/artifacts/internal/storage"
)

func init() { backends["memory"] = openMemory }

// memory is a Backend that has what an object store has: whole files under flat keys, with no rename and no link.
type memory struct {
	*bucket
	prefix string
}

type bucket struct {
	mu    sync.Mutex
	files fstest.MapFS
	locks map[string]bool
	// cache is the folder that Local copies to.
	cache string
}

// openMemory takes memory://FOLDER, where FOLDER is for Local's copies.
func openMemory(location string) (storage.Backend, error) {
	cache, err := filepath.Abs(strings.TrimPrefix(location, "memory://"))
	return memory{&bucket{files: fstest.MapFS{}, locks: map[string]bool{}, cache: cache}, "."}, err
}

func (m memory) whole(key string) string { return path.Join(m.prefix, key) }

func (m memory) Open(key string) (fs.File, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.files.Open(m.whole(key))
}

func (m memory) Sub(key string) storage.Backend { return memory{m.bucket, m.whole(key)} }

func (m memory) Location(key string) string { return "memory://" + path.Join(m.cache, m.whole(key)) }

// Local copies only what it is asked for, so that code which reads any other path finds nothing.
func (m memory) Local(_ context.Context, key string) (string, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	var err error
	for name, file := range m.files {
		if below(name, m.whole(key)) {
			to := filepath.Join(m.cache, name)
			err = errors.Join(err, os.MkdirAll(filepath.Dir(to), 0o777), os.WriteFile(to, file.Data, 0o644))
		}
	}
	return filepath.Join(m.cache, m.whole(key)), err
}

func below(name, key string) bool {
	return key == "." || name == key || strings.HasPrefix(name, key+"/")
}

type upload struct {
	bytes.Buffer
	to   memory
	key  string
	mode fs.FileMode
}

func (u *upload) Commit() error {
	u.to.mu.Lock()
	defer u.to.mu.Unlock()
	u.to.files[u.to.whole(u.key)] = &fstest.MapFile{Data: u.Bytes(), Mode: u.mode}
	return nil
}

func (u *upload) Abandon() error { return nil }
func (u *upload) Close() error   { return u.Commit() }

func (m memory) Create(key string, mode fs.FileMode) (storage.File, error) {
	return &upload{to: m, key: key, mode: mode}, nil
}

func (m memory) Append(key string) (io.WriteCloser, error) {
	earlier, _ := fs.ReadFile(m, key)
	return &upload{Buffer: *bytes.NewBuffer(earlier), to: m, key: key, mode: storage.Editable}, nil
}

func (m memory) CreateFolder(key, _ string, fill func(storage.Backend) error) error {
	hidden := memory{&bucket{files: fstest.MapFS{}}, m.whole(key)}
	if err := fill(hidden); err != nil {
		return err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	maps.Copy(m.files, hidden.files)
	return nil
}

func (m memory) Remove(key string) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	maps.DeleteFunc(m.files, func(name string, _ *fstest.MapFile) bool { return below(name, m.whole(key)) })
	return nil
}

func (m memory) Lock(_ context.Context, key string) (storage.Lock, error) {
	if m.setLock(key, true) {
		return nil, storage.ErrLocked
	}
	return memoryLock(func() { m.setLock(key, false) }), nil
}

type memoryLock func()

func (memoryLock) Held() error { return nil }
func (l memoryLock) Unlock()   { l() }
func (l memoryLock) Remove()   { l() }

func (m memory) setLock(key string, held bool) (was bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	was, m.locks[m.whole(key)] = m.locks[m.whole(key)], held
	return was
}

func (m memory) Locked(key string) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.locks[m.whole(key)]
}

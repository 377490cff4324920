// Package storage keeps files under keys, and knows nothing of what they mean. A key is a path as io/fs has them.
package storage

import (
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
)

// Backend is where a store's files are kept. A failure to write is a *durable.Error.
//
// Writing takes no context, since what has been measured is still recorded after a run is interrupted.
type Backend interface {
	// FS reads and lists. A backend that can hold links is also an fs.ReadLinkFS.
	fs.FS
	// Sub is the part below a key, which need not exist yet.
	Sub(key string) Backend
	// Location is what people call a key: a path or a URL.
	Location(key string) string
	// Local gives the path on this machine of a file or a folder, for programs that read only paths. It may be a copy.
	Local(ctx context.Context, key string) (path string, err error)

	// Create starts a file that shows, whole, only once it is committed.
	Create(key string, mode fs.FileMode) (File, error)
	// CreateFolder makes a folder that shows, whole, only once fill has succeeded.
	CreateFolder(key string, fill func(Backend) error) error
	// Append opens a log. What is written is safe once it has been closed.
	Append(key string) (io.WriteCloser, error)
	// Remove takes away a file, or a folder with all that it holds. One that is not there is no error.
	Remove(key string) error

	// Lock waits for a key to be free, or for ctx to end, and then holds it until unlock or until the process dies.
	// A writer does this first, so here is where a store that is full or cannot be written is refused.
	Lock(ctx context.Context, key string) (unlock func(), err error)
	// Locked reports whether anyone holds a key.
	Locked(key string) bool
}

// File is being written.
type File interface {
	io.Writer
	Commit() error
	// Abandon drops what was written. It returns the failure, if there was one, that a Write ran into.
	Abandon() error
}

// The modes of a file, for a backend that has any.
const (
	ReadOnly fs.FileMode = 0o444
	Editable fs.FileMode = 0o644
)

// Put makes a whole file from what fill writes.
func Put(b Backend, key string, mode fs.FileMode, fill func(io.Writer) error) error {
	f, err := b.Create(key, mode)
	if err != nil {
		return err
	}
	if err := fill(f); err != nil {
		return cmp.Or(f.Abandon(), err)
	}
	return f.Commit()
}

// PutBytes is Put for content that is at hand.
func PutBytes(b Backend, key string, mode fs.FileMode, content []byte) error {
	return Put(b, key, mode, func(w io.Writer) error {
		_, err := w.Write(content)
		return err
	})
}

// PutCopy is Put for the content of a file on this machine.
func PutCopy(b Backend, key, from string) error {
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer source.Close()
	return Put(b, key, ReadOnly, func(w io.Writer) error {
		_, err := io.Copy(w, source)
		return err
	})
}

// Exists reports whether anything has the key, even a link that leads nowhere.
func Exists(b Backend, key string) bool {
	_, err := fs.Lstat(b, key)
	return err == nil
}

// List gives the keys of the regular files at any depth below a folder, in order. A link could lead
// out of the store, so it is passed over, and so is a folder that is itself one.
func List(b Backend, folder string) ([]string, error) {
	info, err := fs.Lstat(b, folder)
	if errors.Is(err, fs.ErrNotExist) || err == nil && !info.IsDir() {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	return appendFiles(nil, b, folder)
}

func appendFiles(keys []string, b Backend, folder string) ([]string, error) {
	entries, err := fs.ReadDir(b, folder)
	for i := 0; err == nil && i < len(entries); i++ {
		if key := path.Join(folder, entries[i].Name()); entries[i].IsDir() {
			keys, err = appendFiles(keys, b, key)
		} else if entries[i].Type().IsRegular() {
			keys = append(keys, key)
		}
	}
	return keys, err
}

// LocalPaths is Local for each key.
func LocalPaths(ctx context.Context, b Backend, keys []string) (paths []string, err error) {
	paths = make([]string, len(keys))
	for i := 0; err == nil && i < len(keys); i++ {
		paths[i], err = b.Local(ctx, keys[i])
	}
	return paths, err
}

// LocalTables is Local for each file of each table.
func LocalTables(ctx context.Context, b Backend, tables map[string][]string) (_ map[string][]string, err error) {
	local := make(map[string][]string, len(tables))
	for table, keys := range tables {
		if local[table], err = LocalPaths(ctx, b, keys); err != nil {
			return nil, err
		}
	}
	return local, nil
}

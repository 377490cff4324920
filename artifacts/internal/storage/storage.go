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

	"golang.org/x/sync/errgroup"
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
	// Local gives the path on this machine of a file or a folder, for programs that read only paths.
	// It may be a copy, which is no older than the latest listing that showed the file.
	Local(ctx context.Context, key string) (path string, err error)

	// Create starts a file that shows, whole, only once it is committed. A Remote backend lets no ReadOnly
	// file take the place of one with other content: that commit fails with fs.ErrExist.
	Create(key string, mode fs.FileMode) (File, error)
	// CreateFolder makes a folder from what fill writes. Its file named last shows only once all the others do.
	CreateFolder(key, last string, fill func(Backend) error) error
	// Append opens a log. What is written is safe once it has been closed.
	Append(key string) (io.WriteCloser, error)
	// Remove takes away a file, or a folder with all that it holds. One that is not there is no error.
	Remove(key string) error

	// Lock holds a key until it is let go or the process dies. It fails with ErrLocked if the key's holder is alive.
	// A writer does this first, so here is where a store that is full or cannot be written is refused.
	Lock(ctx context.Context, key string) (Lock, error)
	// Locked reports whether anyone holds a key.
	Locked(key string) bool
}

// Lock is a key that this process has taken.
type Lock interface {
	// Held fails once another process may have taken the key.
	Held() error
	Unlock()
	// Remove is Unlock for a key that no one will need again.
	Remove()
}

// ErrLocked is Lock's refusal.
var ErrLocked = errors.New("another process holds the lock")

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
	if s, ok := b.(s3Folder); ok {
		return s.files(context.Background(), folder)
	}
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

// Remote reports whether a backend is one where each file costs a round trip.
func Remote(b Backend) bool {
	_, here := b.(Folder)
	return !here
}

// Each calls do with every item, and returns the first failure. For a Remote backend the calls overlap.
func Each[T any](b Backend, items []T, do func(i int, item T) error) error {
	if !Remote(b) {
		for i, item := range items {
			if err := do(i, item); err != nil {
				return err
			}
		}
		return nil
	}
	calls, failed := errgroup.WithContext(context.Background())
	calls.SetLimit(requestsAtOnce)
	for i, item := range items {
		if failed.Err() == nil {
			calls.Go(func() error { return do(i, item) })
		}
	}
	return calls.Wait()
}

// LocalPaths is Local for each key.
func LocalPaths(ctx context.Context, b Backend, keys []string) ([]string, error) {
	paths := make([]string, len(keys))
	return paths, Each(b, keys, func(i int, key string) (err error) {
		paths[i], err = b.Local(ctx, key)
		return err
	})
}

// LocalTables is Local for each file of each table.
func LocalTables(ctx context.Context, b Backend, tables map[string][]string) (map[string][]string, error) {
	var names, keys []string
	for table, files := range tables {
		names, keys = append(names, table), append(keys, files...)
	}
	paths, err := LocalPaths(ctx, b, keys)
	if err != nil {
		return nil, err
	}
	local := make(map[string][]string, len(tables))
	for _, table := range names {
		n := len(tables[table])
		local[table], paths = paths[:n:n], paths[n:]
	}
	return local, nil
}

// Whole gives all of a backend as a folder on this machine, to be read and not written.
func Whole(ctx context.Context, b Backend) (Folder, error) {
	dir, err := b.Local(ctx, ".")
	return Folder(dir), err
}

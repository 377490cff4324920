// Package durable writes files so that a crash leaves either the whole file or none of it.
package durable

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"assay/internal/lib/interrupt"
)

// BeforeStep is called before each step that changes the disk. A test makes it
// fail to stand for a crash, so nothing is tidied up after its error.
var BeforeStep = func() error { return nil }

const tempSuffix = ".partial"

// IsTemp reports whether a file's name is that of an unfinished write.
func IsTemp(name string) bool {
	return strings.HasPrefix(name, ".") && strings.HasSuffix(name, tempSuffix)
}

// Error is a failure of the disk, as opposed to one of the thing being recorded.
type Error struct {
	Path string
	Err  error
}

func (e *Error) Unwrap() error { return e.Err }

func (e *Error) Error() string {
	switch {
	case errors.Is(e.Err, syscall.ENOSPC), errors.Is(e.Err, syscall.EDQUOT):
		return fmt.Sprintf("cannot write %s: the disk is full; free some space", e.Path)
	case errors.Is(e.Err, fs.ErrPermission), errors.Is(e.Err, syscall.EROFS):
		return fmt.Sprintf("cannot write %s: the folder is not writable; change its permissions or choose another", e.Path)
	}
	cause := e.Err
	if inner := errors.Unwrap(cause); inner != nil {
		cause = inner
	}
	return fmt.Sprintf("cannot write %s: %v", e.Path, cause)
}

// Wrap marks err, if there is one, as a failure to write path.
func Wrap(path string, err error) error {
	if already := (*Error)(nil); err == nil || errors.As(err, &already) {
		return err
	}
	return &Error{Path: path, Err: err}
}

// File is being written under a temporary name.
type File struct {
	*bufio.Writer
	temp *os.File
	path string
	mode fs.FileMode
}

// Create starts a file that appears at path only on Commit.
func Create(path string, mode fs.FileMode) (*File, error) {
	if err := BeforeStep(); err != nil {
		return nil, Wrap(path, err)
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return nil, Wrap(path, err)
	}
	temp, err := interrupt.CreateTemp(filepath.Dir(path), ".*"+tempSuffix)
	if err != nil {
		return nil, Wrap(path, err)
	}
	return &File{Writer: bufio.NewWriterSize(temp, 1<<16), temp: temp, path: path, mode: mode}, nil
}

// Commit syncs the file and gives it its name and mode.
func (f *File) Commit() error {
	if err := errors.Join(f.Flush(), f.temp.Chmod(f.mode), f.temp.Sync(), f.temp.Close()); err != nil {
		_ = f.Abandon()
		return Wrap(f.path, err)
	}
	defer interrupt.Forget(f.temp.Name())
	return Rename(f.temp.Name(), f.path)
}

// Abandon removes what was written. It returns the failure of the disk, if a write ran into one,
// which tells that apart from a failure of whatever was writing.
func (f *File) Abandon() error {
	failure := f.Flush()
	_ = f.temp.Close()
	interrupt.RemoveAll(f.temp.Name())
	return Wrap(f.path, failure)
}

// Write makes a whole file from what fill writes.
func Write(path string, mode fs.FileMode, fill func(io.Writer) error) error {
	f, err := Create(path, mode)
	if err != nil {
		return err
	}
	if err := fill(f); err != nil {
		return cmp.Or(f.Abandon(), err)
	}
	return f.Commit()
}

// WriteOutput is Write for a path that a user named. A device, a pipe or a link is written through, not replaced.
func WriteOutput(path string, fill func(io.Writer) error) error {
	if info, err := os.Lstat(path); err != nil || info.Mode().IsRegular() {
		return Write(path, 0o644, fill)
	}
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o644)
	if err != nil {
		return Wrap(path, err)
	}
	return errors.Join(fill(f), Wrap(path, f.Close()))
}

// WriteBytes is Write for content that is at hand.
func WriteBytes(path string, mode fs.FileMode, data []byte) error {
	return Write(path, mode, func(w io.Writer) error {
		_, err := w.Write(data)
		return err
	})
}

// Rename moves a file or folder into place, and makes the move survive a power cut.
func Rename(from, to string) error {
	if err := BeforeStep(); err != nil {
		return Wrap(to, err)
	}
	if err := os.Rename(from, to); err != nil {
		return Wrap(to, err)
	}
	return SyncDir(filepath.Dir(to))
}

// SyncDir makes a folder's entries survive a power cut.
func SyncDir(path string) error {
	dir, err := os.Open(path)
	if err != nil {
		return Wrap(path, err)
	}
	defer dir.Close()
	// Some network file systems cannot sync a folder, and say so.
	if err := dir.Sync(); !errors.Is(err, syscall.EINVAL) && !errors.Is(err, errors.ErrUnsupported) {
		return Wrap(path, err)
	}
	return nil
}

// Package durable writes files so that a crash leaves either the whole file or none of it.
package durable

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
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
}

// Create starts a file that appears at path only on Commit.
func Create(path string) (*File, error) {
	if err := BeforeStep(); err != nil {
		return nil, Wrap(path, err)
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return nil, Wrap(path, err)
	}
	temp, err := os.CreateTemp(filepath.Dir(path), ".*"+tempSuffix)
	if err != nil {
		return nil, Wrap(path, err)
	}
	return &File{Writer: bufio.NewWriterSize(temp, 1<<16), temp: temp, path: path}, nil
}

// Commit syncs the file and gives it its name and mode.
func (f *File) Commit(mode fs.FileMode) error {
	if err := errors.Join(f.Flush(), f.temp.Chmod(mode), f.temp.Sync(), f.temp.Close()); err != nil {
		f.Abandon()
		return Wrap(f.path, err)
	}
	return Rename(f.temp.Name(), f.path)
}

// Abandon removes what was written.
func (f *File) Abandon() {
	_ = f.temp.Close()
	_ = os.Remove(f.temp.Name())
}

// Write makes a whole file from what fill writes.
func Write(path string, mode fs.FileMode, fill func(io.Writer) error) error {
	f, err := Create(path)
	if err != nil {
		return err
	}
	if err := fill(f); err != nil {
		// The buffer remembers a failure of the disk; any other error is fill's own.
		if disk := f.Flush(); disk != nil {
			err = Wrap(path, disk)
		}
		f.Abandon()
		return err
	}
	return f.Commit(mode)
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

// Copy is Write for the content of another file.
func Copy(path string, mode fs.FileMode, from string) error {
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer source.Close()
	return Write(path, mode, func(w io.Writer) error {
		_, err := io.Copy(w, source)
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

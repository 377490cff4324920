package spool

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"

	"assay/internal/lib/durable"
)

const heldFile = "held"

// Lease is the folder of one start of a job. The job reaches the run only through symbolic links in it.
// Revoking removes them, so that a job on a node that was given up for dead can write nothing more, even if it never notices.
type Lease string

// Take gives a job its lease, and revokes those of its earlier starts.
func (t Ticket) Take(restarts int) (Lease, error) {
	lease := Lease(t.path(strconv.Itoa(restarts)))
	if err := os.Mkdir(string(lease), 0o777); errors.Is(err, fs.ErrExist) {
		return "", ErrClosed
	}
	if err := durable.WriteBytes(filepath.Join(string(lease), heldFile), 0o644, nil); err != nil {
		return "", err
	}
	for _, other := range t.Leases() {
		if n := other.Restarts(); n > restarts {
			return "", errors.Join(ErrClosed, lease.revoke())
		} else if n < restarts {
			if err := other.revoke(); err != nil {
				return "", err
			}
		}
	}
	return lease, lease.Held()
}

// Leases lists those that were ever taken.
func (t Ticket) Leases() []Lease {
	durable.Refresh(string(t))
	entries, _ := os.ReadDir(string(t))
	var leases []Lease
	for _, entry := range entries {
		if _, err := strconv.Atoi(entry.Name()); err == nil && entry.IsDir() {
			leases = append(leases, Lease(t.path(entry.Name())))
		}
	}
	return leases
}

// Dir is the lease's folder.
func (l Lease) Dir() string { return string(l) }

// Restarts is what Take was given.
func (l Lease) Restarts() int {
	n, _ := strconv.Atoi(filepath.Base(string(l)))
	return n
}

// Held fails with ErrClosed once the lease is revoked. It opens the files, since a network file system may answer a stat from its cache.
func (l Lease) Held() error {
	for _, path := range []string{filepath.Join(string(l), heldFile), filepath.Join(filepath.Dir(string(l)), specFile)} {
		f, err := os.Open(path)
		if errors.Is(err, fs.ErrNotExist) {
			return ErrClosed
		} else if err != nil {
			return err
		}
		_ = f.Close()
	}
	return nil
}

// Link makes name, inside the lease, lead to target for as long as the lease is held.
func (l Lease) Link(name, target string) error {
	path := filepath.Join(string(l), name)
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o777), os.Symlink(target, path)); err != nil {
		return durable.Wrap(path, err)
	}
	// A revocation that came before the link has not removed it.
	if err := l.Held(); err != nil {
		return errors.Join(err, l.revoke())
	}
	return nil
}

func (l Lease) revoke() error {
	remove := func(path string) error {
		if err := os.Remove(path); !errors.Is(err, fs.ErrNotExist) {
			return durable.Wrap(path, err)
		}
		return nil
	}
	durable.Refresh(string(l))
	if err := remove(filepath.Join(string(l), heldFile)); err != nil {
		return err
	}
	return filepath.WalkDir(string(l), func(path string, entry fs.DirEntry, _ error) error {
		if entry != nil && entry.Type() == fs.ModeSymlink {
			return remove(path)
		}
		return nil
	})
}

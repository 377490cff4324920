// Package artifacts is the store: it records runs as sealed bags of Parquet,
// derives their tables with SQL, and opens, queries, exports and audits them.
// docs/format.md describes what is on disk.
package artifacts

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"assay/artifacts/internal/layout"
	"assay/artifacts/internal/storage"
	"assay/internal/lib/durable"
	"assay/internal/lib/gitinfo"
)

// Store is a folder of runs. It has no index: the folders are the truth.
type Store struct {
	files storage.Backend
	// warn is set by Tolerant. It is a pointer so that a Store stays comparable.
	warn *func(error)
}

// backends open a store by the scheme of its location, which is what comes before "://". With no scheme it is a folder.
var backends = map[string]func(location string) (storage.Backend, error){
	"": storage.OpenFolder,
}

// NewStore names a store, which need not exist yet. An empty dir means
// artifacts/runs in the current repository, or in the current folder outside one.
func NewStore(dir string) (*Store, error) {
	if dir == "" {
		top, _ := gitinfo.Top(".")
		dir = filepath.Join(top, "artifacts", "runs")
	}
	scheme, _, isURL := strings.Cut(dir, "://")
	if !isURL || backends[scheme] == nil {
		scheme = ""
	}
	files, err := backends[scheme](dir)
	return &Store{files: files}, err
}

func (s *Store) location() string { return s.files.Location(".") }

// Runs lists the store's runs, newest first. Folders that cannot be read as a
// run are named in the error, and do not keep the others from being returned.
func (s *Store) Runs() ([]*Run, error) {
	folders, err := s.runFolders()
	changes, changesErr := readChanges(s.files)
	problems := []error{err, changesErr}
	var runs []*Run
	for _, folder := range folders {
		run, err := s.openRun(s.files.Sub(folder), changes)
		if problems = append(problems, withRemedy(err)); err == nil {
			run.home = s.location()
			runs = append(runs, run)
		}
	}
	slices.SortFunc(runs, func(a, b *Run) int {
		return cmp.Or(b.Info.StartedAt.Compare(a.Info.StartedAt), cmp.Compare(b.Info.RunID, a.Info.RunID))
	})
	return runs, errors.Join(problems...)
}

func (s *Store) runFolders() (folders []string, problems error) {
	commits, problems := fs.ReadDir(s.files, ".")
	if errors.Is(problems, fs.ErrNotExist) {
		return nil, nil
	}
	for _, commit := range commits {
		if !commit.IsDir() || !layout.MayHoldRuns(commit.Name()) {
			continue
		}
		ids, err := fs.ReadDir(s.files, commit.Name())
		if err != nil {
			problems = errors.Join(problems, s.unlistable(commit.Name(), err))
		}
		for _, id := range ids {
			if id.IsDir() && !layout.IsHidden(id.Name()) {
				folders = append(folders, layout.Run(commit.Name(), id.Name()))
			}
		}
	}
	return folders, problems
}

func (s *Store) openPath(path string) (*Run, error) {
	changes, err := s.changes()
	if err != nil {
		return nil, err
	}
	stat, err := os.Stat(path)
	switch {
	case err != nil:
		return nil, err
	case stat.Mode().IsRegular():
		return s.openArchive(path, stat.Size(), changes)
	case !stat.IsDir():
		return nil, fmt.Errorf("%s is neither a file nor a folder; save the archive to a file first", path)
	}
	files, err := storage.OpenFolder(path)
	if err != nil {
		return nil, err
	}
	// The folder may lie in another store, which has a change log of its own.
	home := layout.StoreOf(files.Location("."))
	if home != s.location() {
		theirs, _ := readChanges(storage.Folder(home))
		changes = append(changes, theirs...)
	}
	run, err := s.openRun(files, changes)
	if err == nil {
		run.home = home
	}
	return run, err
}

// ignoreInGit leaves alone a folder that holds other things: it may be the user's whole repository.
func (s *Store) ignoreInGit() error {
	entries, _ := fs.ReadDir(s.files, ".")
	if slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return e.Name() != layout.Locks && !durable.IsTemp(e.Name()) }) {
		return nil
	}
	return storage.PutBytes(s.files, layout.GitIgnore, storage.Editable, []byte("*\n"))
}

// leave writes a file for people beside the store's runs, and returns the path at which they can open it.
func (s *Store) leave(ctx context.Context, name string, fill func(io.Writer) error) (string, error) {
	if err := s.ignoreInGit(); err != nil {
		return "", err
	}
	if err := storage.Put(s.files, name, storage.Editable, fill); err != nil {
		return "", err
	}
	return s.files.Local(ctx, name)
}

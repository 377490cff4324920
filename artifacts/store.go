// Package artifacts is the store: it records runs as sealed bags of Parquet,
// derives their tables with SQL, and opens, queries, exports and audits them.
// docs/format.md describes what is on disk.
package artifacts

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"assay/artifacts/internal/layout"
	"assay/artifacts/internal/storage"
	"assay/internal/lib/durable"
	"assay/internal/lib/gitinfo"
)

// Store is a folder of runs, on this machine or in a bucket. It has no index: the folders are the truth.
type Store struct {
	files storage.Backend
	// warn is set by Tolerant. It is a pointer so that a Store stays comparable.
	warn *func(error)
}

// backends open a store by the scheme of its location, which is what comes before "://". With no scheme it is a folder.
var backends = map[string]func(location string) (storage.Backend, error){
	"":   storage.OpenFolder,
	"s3": storage.OpenS3,
}

var urlScheme = regexp.MustCompile(`^([A-Za-z][A-Za-z0-9+.-]*)://`)

func isURL(location string) bool { return urlScheme.MatchString(location) }

func openBackend(location string) (storage.Backend, error) {
	var scheme string
	if match := urlScheme.FindStringSubmatch(location); match != nil {
		scheme = match[1]
	} else if strings.HasPrefix(location, "s3:") {
		return nil, fmt.Errorf("%s is no URL; write s3://BUCKET/PREFIX, or for a folder of that name ./%[1]s", location)
	}
	if backends[scheme] == nil {
		return nil, fmt.Errorf("assay keeps no runs at %s://; name a folder or s3://BUCKET/PREFIX, with a server other than AWS in AWS_ENDPOINT_URL", scheme)
	}
	return backends[scheme](location)
}

// NewStore names a store, which need not exist yet: a folder, or s3://BUCKET/PREFIX. An empty dir means
// artifacts/runs in the current repository, or in the current folder outside one.
func NewStore(dir string) (*Store, error) {
	if dir == "" {
		top, _ := gitinfo.Top(".")
		dir = filepath.Join(top, "artifacts", "runs")
	}
	files, err := openBackend(dir)
	return &Store{files: files}, err
}

// Close removes the copies that were made of a bucket's files. Close the store's runs first.
func (s *Store) Close() { storage.Close(s.files) }

func (s *Store) location() string { return s.files.Location(".") }

// Runs lists the store's runs, newest first. Folders that cannot be read as a run are named in the error,
// and do not keep the others from being returned. A bucket that cannot be reached gives none.
func (s *Store) Runs() ([]*Run, error) {
	folders, err := s.runFolders()
	return s.runsIn(folders, err)
}

// runsIn opens some folders of the store. Its error has the problem that their listing met.
func (s *Store) runsIn(folders []string, problem error) ([]*Run, error) {
	if storage.Unavailable(problem) {
		return nil, problem
	}
	changes, err := readChanges(s.files)
	if storage.Unavailable(err) {
		return nil, err
	}
	runs, problems := make([]*Run, len(folders)), make([]error, len(folders))
	if err := storage.Each(s.files, folders, func(i int, folder string) error {
		run, err := s.openRun(s.files.Sub(folder), changes)
		switch {
		case err == nil:
			run.home, runs[i] = s.files, run
		case storage.Unavailable(err):
			return err
		case !errors.Is(err, errNotBegun):
			problems[i] = withRemedy(err)
		}
		return nil
	}); err != nil {
		return nil, err
	}
	var opened []*Run
	for _, run := range runs {
		if run != nil {
			opened = append(opened, run)
		}
	}
	slices.SortFunc(opened, func(a, b *Run) int {
		return cmp.Or(b.Info.StartedAt.Compare(a.Info.StartedAt), cmp.Compare(b.Info.RunID, a.Info.RunID))
	})
	return opened, errors.Join(append([]error{problem, err}, problems...)...)
}

func (s *Store) runFolders() (folders []string, _ error) {
	commits, err := fs.ReadDir(s.files, ".")
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	commits = slices.DeleteFunc(commits, func(e fs.DirEntry) bool { return !e.IsDir() || !layout.MayHoldRuns(e.Name()) })
	ids, problems := make([][]fs.DirEntry, len(commits)), make([]error, len(commits))
	if err := storage.Each(s.files, commits, func(i int, commit fs.DirEntry) (err error) {
		if ids[i], err = fs.ReadDir(s.files, commit.Name()); storage.Unavailable(err) {
			return err
		} else if err != nil && !errors.Is(err, fs.ErrNotExist) {
			problems[i] = s.unlistable(commit.Name(), err)
		}
		return nil
	}); err != nil {
		return nil, err
	}
	for i, commit := range commits {
		for _, id := range ids[i] {
			if id.IsDir() && !layout.IsHidden(id.Name()) {
				folders = append(folders, layout.Run(commit.Name(), id.Name()))
			}
		}
	}
	return folders, errors.Join(append([]error{err}, problems...)...)
}

// openPath opens a run's folder, its URL, or an archive.
func (s *Store) openPath(path string) (*Run, error) {
	changes, err := s.changes()
	if err != nil {
		return nil, err
	}
	if !isURL(path) {
		switch stat, err := os.Stat(path); {
		case err != nil:
			return nil, err
		case stat.Mode().IsRegular():
			return s.openArchive(path, stat.Size(), changes)
		case !stat.IsDir():
			return nil, fmt.Errorf("%s is neither a file nor a folder; save the archive to a file first", path)
		}
	}
	home, files, err := s.locate(path)
	if err != nil {
		return nil, err
	}
	// The folder may lie in another store, which has a change log of its own.
	elsewhere := home.Location(".") != s.location()
	if elsewhere {
		theirs, err := readChanges(home)
		if storage.Unavailable(err) {
			return nil, err
		}
		changes = append(changes, theirs...)
	}
	run, err := s.openRun(files, changes)
	if err == nil {
		run.home, run.ownsHome = home, elsewhere
	}
	return run, err
}

// locate gives the files at a run's folder or URL, and those of the store that it would lie in.
func (s *Store) locate(path string) (home, files storage.Backend, err error) {
	if isURL(path) {
		files, err = openBackend(path)
	} else {
		files, err = storage.OpenFolder(path)
	}
	if err != nil {
		return nil, nil, err
	}
	store, folder := layout.StoreOf(files.Location("."))
	if home = s.files; store != s.location() {
		if home, err = openBackend(store); err != nil {
			return nil, nil, err
		}
	}
	return home, home.Sub(folder), nil
}

// ignoreInGit leaves alone a folder that holds other things: it may be the user's whole repository.
func (s *Store) ignoreInGit() error {
	if storage.Remote(s.files) {
		return nil
	}
	entries, _ := fs.ReadDir(s.files, ".")
	if slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return e.Name() != layout.Locks && !durable.IsTemp(e.Name()) }) {
		return nil
	}
	return storage.PutBytes(s.files, layout.GitIgnore, storage.Editable, []byte("*\n"))
}

// leave writes a file for people beside the store's runs, and returns its path or its URL.
func (s *Store) leave(name string, fill func(io.Writer) error) (string, error) {
	if err := s.ignoreInGit(); err != nil {
		return "", err
	}
	if err := storage.Put(s.files, name, storage.Editable, fill); err != nil {
		return "", err
	}
	return s.files.Location(name), nil
}

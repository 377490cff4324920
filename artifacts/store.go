package artifacts

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gofrs/flock"

	"assay/internal/lib/gitinfo"
)

// Store is a folder of runs. It has no index: the folders are the truth.
type Store struct{ dir string }

// NewStore names a store, which need not exist yet. An empty dir means
// artifacts/runs in the current repository, or in the current folder outside one.
func NewStore(dir string) (*Store, error) {
	if dir == "" {
		dir = filepath.Join("artifacts", "runs")
		if repo, err := gitinfo.Find("."); err == nil && repo != nil {
			dir = filepath.Join(repo.Root, dir)
		}
	}
	abs, err := filepath.Abs(dir)
	return &Store{dir: abs}, err
}

// Runs lists the store's runs, newest first. Folders that cannot be read as a
// run are named in the error, and do not keep the others from being returned.
func (s *Store) Runs() ([]*Run, error) {
	commits, err := os.ReadDir(s.dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	changes, changesErr := readChanges(filepath.Join(s.dir, changesDir))
	problems := []error{err, changesErr}
	var runs []*Run
	for _, commit := range commits {
		if !commit.IsDir() || commit.Name() == changesDir || strings.HasPrefix(commit.Name(), ".") {
			continue
		}
		ids, err := os.ReadDir(filepath.Join(s.dir, commit.Name()))
		problems = append(problems, err)
		for _, id := range ids {
			if !id.IsDir() || strings.HasPrefix(id.Name(), ".") {
				continue
			}
			run, err := s.openFolder(filepath.Join(s.dir, commit.Name(), id.Name()), changes)
			if problems = append(problems, err); err == nil {
				runs = append(runs, run)
			}
		}
	}
	slices.SortFunc(runs, func(a, b *Run) int {
		return cmp.Or(b.Info.StartedAt.Compare(a.Info.StartedAt), cmp.Compare(b.Info.RunID, a.Info.RunID))
	})
	return runs, errors.Join(problems...)
}

// Open finds a run by its id, a unique start or end of its id, a commit, "latest",
// its folder, or an exported archive. The caller closes it.
func (s *Store) Open(ref string) (*Run, error) {
	if info, err := os.Stat(ref); err == nil && ref != "latest" {
		return s.openPath(ref, info.IsDir())
	}
	if strings.ContainsAny(ref, "./") {
		return nil, fmt.Errorf("%s: no such run folder or archive", ref)
	}
	// An entry that cannot be read may be this run's retraction.
	if _, err := readChanges(filepath.Join(s.dir, changesDir)); err != nil {
		return nil, err
	}
	if ref == "" {
		return nil, errors.New("the run's name is empty")
	}
	runs, problems := s.Runs()
	if len(runs) == 0 {
		return nil, errors.Join(fmt.Errorf("%s has no runs; `assay run` makes one, and --store names another store", s.dir), problems)
	}
	if ref == "latest" {
		// Falling back on an older run would pass its figures off as the newest.
		if damaged := s.newerThan(runs[0]); damaged != "" {
			return s.openPath(damaged, true)
		}
		return runs[0], nil
	}
	// Each matching id is a candidate, and so is the newest run of each matching commit.
	candidates := map[string]*Run{}
	for _, run := range slices.Backward(runs) {
		if id := run.Info.RunID; strings.HasPrefix(id, ref) || len(ref) >= 4 && strings.HasSuffix(id, ref) {
			candidates["run "+id] = run
		} else if strings.HasPrefix(run.Info.Commit, ref) {
			candidates["commit "+run.Info.Commit] = run
		}
	}
	var names []string
	for name, run := range candidates {
		if len(candidates) == 1 {
			return run, nil
		}
		names = append(names, name)
	}
	if names == nil {
		return nil, errors.Join(fmt.Errorf("no run or commit in %s matches %q; `assay runs` lists them", s.dir, ref), problems)
	}
	slices.Sort(names)
	return nil, fmt.Errorf("%q is ambiguous; give more of one of these:\n  %s", ref, strings.Join(names[:min(len(names), 8)], "\n  "))
}

// newerThan finds the folder of a run that began after the given one but cannot be read. Ids sort by time.
func (s *Store) newerThan(run *Run) string {
	folders, _ := fs.Glob(os.DirFS(s.dir), "[^.]*/????????-????-7???-????-????????????")
	for _, folder := range folders {
		if path := filepath.Join(s.dir, folder); filepath.Base(folder) > run.Info.RunID {
			if _, err := readInfo(path); err != nil {
				return path
			}
		}
	}
	return ""
}

func (s *Store) openPath(path string, isDir bool) (*Run, error) {
	changes, err := readChanges(filepath.Join(s.dir, changesDir))
	if err != nil {
		return nil, err
	}
	if !isDir {
		return s.openArchive(path, changes)
	}
	dir, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	// The folder may lie in another store, which has a change log of its own.
	if home := filepath.Dir(filepath.Dir(dir)); home != s.dir {
		theirs, _ := readChanges(filepath.Join(home, changesDir))
		changes = append(changes, theirs...)
	}
	return s.openFolder(dir, changes)
}

// The lock lies outside the bag, which holds only what its manifests list.
func (s *Store) lock(runID string) *flock.Flock {
	return flock.New(filepath.Join(s.dir, ".locks", runID), flock.SetFlag(os.O_CREATE|os.O_RDWR), flock.SetPermissions(0o666))
}

func (s *Store) running(runID string) bool {
	lock := flock.New(s.lock(runID).Path(), flock.SetFlag(os.O_RDONLY))
	free, err := lock.TryRLock()
	defer lock.Close()
	return err == nil && !free
}

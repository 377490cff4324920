package artifacts

import (
	"errors"
	"fmt"
	"io/fs"
	"path"

	"github.com/google/uuid"

	"assay/artifacts/internal/layout"
	"assay/artifacts/internal/storage"
)

// A run that cannot be read is known only by its folder. A name that may mean it is refused,
// since falling back on another run would pass that one's figures off as its own.

// UnreadableAfter says what is wrong with a run that may have begun after the given one, but cannot be read.
func (s *Store) UnreadableAfter(run *Run) error {
	var commits []fs.DirEntry
	// A bucket's folders have no permissions of their own.
	if !storage.Remote(s.files) {
		commits, _ = fs.ReadDir(s.files, ".")
	}
	for _, commit := range commits {
		// A folder changes when a run is put into it.
		if info, err := commit.Info(); err == nil && commit.IsDir() && layout.MayHoldRuns(commit.Name()) && info.ModTime().After(run.Info.StartedAt) {
			if _, err := fs.ReadDir(s.files, commit.Name()); err != nil {
				return mayMeanUnreadable(latest, s.unlistable(commit.Name(), err), run)
			}
		}
	}
	// Ids sort by time.
	return mayMeanUnreadable(latest, s.firstUnreadable(func(folder string) bool {
		id, err := uuid.Parse(layout.RunID(folder))
		return err == nil && id.Version() == 7 && id.String() > run.Info.RunID
	}), run)
}

// unreadableBeside says what is wrong with another run that ref, which was taken for run or for its commit, may mean.
func (s *Store) unreadableBeside(ref string, run *Run, byCommit bool) error {
	return mayMeanUnreadable(ref, s.firstUnreadable(func(folder string) bool {
		id := layout.RunID(folder)
		return uuid.Validate(id) == nil && (byCommit && path.Dir(folder) == run.Info.Commit || namesID(ref, id))
	}), run)
}

func (s *Store) firstUnreadable(among func(folder string) bool) error {
	folders, err := s.runFolders()
	if storage.Unavailable(err) {
		return err
	}
	return storage.Each(s.files, folders, func(_ int, folder string) error {
		if among(folder) {
			if _, err := s.openRun(s.files.Sub(folder), nil); !errors.Is(err, errNotBegun) {
				return withRemedy(err)
			}
		}
		return nil
	})
}

func mayMeanUnreadable(ref string, problem error, instead *Run) error {
	if problem == nil || storage.Unavailable(problem) {
		return problem
	}
	return fmt.Errorf("%s may mean a run that cannot be read: %w\nor name another run by its id, such as %s", ref, problem, instead.Info.RunID)
}

func (s *Store) unlistable(commit string, err error) error {
	return fmt.Errorf("the runs in %s cannot be listed: %w; mend the folder's permissions, or move it out of the store", s.files.Location(commit), err)
}

// withRemedy is for the error of opening a run in a store.
func withRemedy(err error) error {
	if err == nil || errors.Is(err, errNewerFormat) || storage.Unavailable(err) {
		return err
	}
	return fmt.Errorf("%w; %s", err, mendRun)
}

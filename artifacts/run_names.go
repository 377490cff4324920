package artifacts

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/google/uuid"

	"assay/artifacts/internal/storage"
	"assay/internal/lib/gitinfo"
)

const latest = "latest"

// isPath reports whether a run is named by its URL, or by a folder or an archive on this machine.
func isPath(ref string) bool {
	_, err := os.Stat(ref)
	return isURL(ref) || err == nil && ref != latest
}

// Open finds a run by its id, a unique start or end of its id, "latest", its folder or URL, an exported archive,
// or a commit: a hash, or one of git's names for it. For a commit it is the first of OfCommit. The caller closes it.
func (s *Store) Open(ref string) (*Run, error) {
	if isPath(ref) {
		run, err := s.openPath(ref)
		// A branch may share its name with a file or folder that is no run.
		if err == nil || s.OfCommit(ref) == nil {
			return run, err
		}
	}
	runs, _, err := s.named(ref)
	if err != nil {
		return nil, err
	}
	return runs[0], nil
}

// OfCommit gives the run that stands for a commit in each experiment that it has, the best first: clean before dirty, measured
// before derived, whole before partial, and then the newest. It is nil unless ref names a commit that has runs.
func (s *Store) OfCommit(ref string) []*Run {
	if ref == latest || IsRun(ref) {
		return nil
	}
	if runs, byCommit, _ := s.named(ref); byCommit {
		return runs
	}
	return nil
}

// named finds the one run of an id, or those that stand for a commit.
func (s *Store) named(ref string) (found []*Run, byCommit bool, err error) {
	if ref == "" {
		return nil, false, errors.New("the run's name is empty")
	}
	commit, err := s.commitNamed(ref)
	if err != nil {
		return nil, false, err
	}
	// An entry that cannot be read may be this run's retraction.
	if _, err := s.changes(); err != nil {
		return nil, false, err
	}
	runs, problems := s.runsMeant(ref, commit)
	if storage.Unavailable(problems) {
		return nil, false, problems
	} else if len(runs) == 0 {
		return nil, false, errors.Join(fmt.Errorf("%s has no runs; `assay run` makes one, and --store names another store", s.location()), problems)
	}
	if ref == latest {
		return runs[:1], false, s.UnreadableAfter(runs[0])
	}
	if commit == "" {
		run, byCommit, err := s.matching(ref, runs)
		if err != nil {
			return nil, false, errors.Join(err, problems)
		} else if !byCommit {
			return []*Run{run}, false, s.unreadableBeside(ref, run, false)
		}
		commit = run.Info.Commit
	}
	if found = standingFor(commit, runs); found == nil {
		return nil, false, errors.Join(fmt.Errorf("%s is commit %.9s, which has no run in %s; `assay runs` lists those that have one", ref, commit, s.location()), problems)
	}
	if err := s.unreadableBeside(ref, found[0], true); err != nil {
		return nil, false, err
	}
	return found, true, nil
}

// commitNamed asks the current folder's repository, or outside one the store's. It gives "" for what may be an id or a hash.
func (s *Store) commitNamed(ref string) (string, error) {
	if ref == latest || uuid.Validate(ref) == nil {
		return "", nil
	}
	here, _ := gitinfo.Top(".")
	start := cmp.Or(here, s.location())
	if isURL(start) {
		start = "."
	}
	repo, unreadable := gitinfo.Find(start)
	if repo != nil {
		commit, err := repo.Resolve(ref)
		if err == nil {
			return commit, nil
		} else if !errors.Is(err, gitinfo.ErrUnknownName) {
			return "", fmt.Errorf("%s: %w", ref, err)
		}
	}
	switch {
	case strings.Trim(ref, "0123456789abcdef-") == "" || strings.HasPrefix(noCommit, ref):
	case here != "" && unreadable != nil:
		return "", fmt.Errorf("%s: no such run, folder or archive, and git's names cannot be looked up: %w", ref, unreadable)
	case strings.ContainsAny(ref, "./"):
		return "", fmt.Errorf("%s: no such run folder or archive, nor a branch or tag", ref)
	case repo == nil && (strings.HasPrefix(ref, "HEAD") || strings.ContainsAny(ref, "~^@")):
		return "", fmt.Errorf("%s: neither this folder nor the store is in a git repository; name the commit by its hash", ref)
	}
	return "", nil
}

func namesID(ref, id string) bool {
	return strings.HasPrefix(id, ref) || len(ref) >= 4 && strings.HasSuffix(id, ref)
}

// matching finds the one id that starts or ends with ref, or a run of the one commit that starts with it.
func (s *Store) matching(ref string, runs []*Run) (run *Run, byCommit bool, err error) {
	candidates := map[string]*Run{}
	for _, run := range runs {
		if id := run.Info.RunID; namesID(ref, id) {
			candidates["run "+id] = run
		} else if strings.HasPrefix(run.Info.Commit, ref) {
			candidates["commit "+run.Info.Commit] = run
		}
	}
	switch names := slices.Sorted(maps.Keys(candidates)); len(names) {
	case 0:
		return nil, false, fmt.Errorf("no run or commit in %s matches %q; `assay runs` lists them", s.location(), ref)
	case 1:
		return candidates[names[0]], strings.HasPrefix(names[0], "commit"), nil
	default:
		return nil, false, fmt.Errorf("%q is ambiguous; give more of one of these:\n  %s", ref, strings.Join(names[:min(len(names), 8)], "\n  "))
	}
}

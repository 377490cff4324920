package gitinfo

import (
	"time"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/object"
)

// Placed is one of some commits that have been put in order.
type Placed struct {
	Commit string
	// Known is false if the repository does not have the commit.
	Known bool
	// After is the index of the last of its ancestors, or -1 if none of the others is one.
	After int
}

// Dates are only roughly in the order of ancestry, so a walk goes on through this many commits that are dated too early.
const slop = 20

// InOrder puts each commit after its ancestors, and otherwise keeps the order given. A name that is no commit may be among them.
// It reads little that is older than the oldest of them. A nil Repo knows none.
func (r *Repo) InOrder(commits []string) []Placed {
	w := &ordering{wanted: map[string]*object.Commit{}, nearest: map[string]int{}, read: func(string) *object.Commit { return nil }}
	if r != nil {
		r.mu.Lock()
		defer r.mu.Unlock()
		w.read = r.commitOrNil
	}
	for _, name := range commits {
		commit := w.read(name)
		if w.wanted[name] = commit; commit != nil && (w.oldest.IsZero() || commit.Committer.When.Before(w.oldest)) {
			w.oldest = commit.Committer.When
		}
	}
	for _, name := range commits {
		w.visit(name, 0)
	}
	return w.placed
}

func (r *Repo) commitOrNil(name string) *object.Commit {
	if !plumbing.IsHash(name) {
		return nil
	}
	commit, _ := object.GetCommit(r.store, plumbing.NewHash(name))
	return commit
}

type ordering struct {
	read   func(name string) *object.Commit
	wanted map[string]*object.Commit
	oldest time.Time
	placed []Placed
	// nearest has, for each commit visited, the index of itself or else of its last ancestor that is placed.
	nearest map[string]int
}

// visit places a commit's ancestors and then itself. Early counts the descendants in a row that were dated before the oldest.
func (w *ordering) visit(name string, early int) int {
	if at, seen := w.nearest[name]; seen {
		return at
	}
	commit, wanted := w.wanted[name]
	if !wanted {
		commit = w.read(name)
	}
	at := -1
	if commit != nil {
		if early++; !commit.Committer.When.Before(w.oldest) {
			early = 0
		}
		for i := 0; early <= slop && i < len(commit.ParentHashes); i++ {
			at = max(at, w.visit(commit.ParentHashes[i].String(), early))
		}
	}
	if wanted {
		w.placed = append(w.placed, Placed{name, commit != nil, at})
		at = len(w.placed) - 1
	}
	w.nearest[name] = at
	return at
}

package gitinfo

import (
	"cmp"
	"encoding/hex"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/object"
	"github.com/go-git/go-git/v5/plumbing/storer"
)

// ErrUnknownName is Resolve's error for a name that starts with no branch, tag or commit of the repository.
var ErrUnknownName = errors.New("git has no branch, tag or commit of that name")

var (
	revision = regexp.MustCompile(`^(.*?)((?:[~^]|@\{).*)?$`)
	step     = regexp.MustCompile(`^([~^])(\d*)`)
	hashLike = regexp.MustCompile(`^[0-9a-f]{4,40}$`)
)

// Resolve gives the full hash of the commit that a name means to git: HEAD, a branch or a tag, and any steps of ~N and ^N
// from one of those or from a hash. A hash with no step is no name, since it means the same without a repository.
//
// go-git's ResolveRevision will not do: it takes HEAD@{1} for HEAD, and a branch "b" for any commit that starts with b.
func (r *Repo) Resolve(name string) (string, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	parts := revision.FindStringSubmatch(name)
	if parts == nil {
		return "", ErrUnknownName
	}
	start, steps := parts[1], parts[2]
	if start == "@" || start == "" && strings.HasPrefix(steps, "@") {
		start = "HEAD"
	}
	commit, err := r.referenced(start)
	if errors.Is(err, ErrUnknownName) && steps != "" && hashLike.MatchString(start) {
		commit, err = r.abbreviated(start)
	}
	for err == nil && steps != "" {
		commit, steps, err = takeStep(commit, steps)
	}
	if err != nil {
		return "", err
	}
	return commit.Hash.String(), nil
}

// referenced looks among tags, branches and remotes in git's order.
func (r *Repo) referenced(name string) (*object.Commit, error) {
	for _, rule := range plumbing.RefRevParseRules {
		full := plumbing.ReferenceName(fmt.Sprintf(rule, name))
		if full != "ORIG_HEAD" && full.Validate() != nil {
			continue
		}
		if ref, err := storer.ResolveReference(r.store, full); err == nil {
			return r.peeled(ref.Hash())
		}
	}
	return nil, ErrUnknownName
}

// peeled follows annotated tags to their commit.
func (r *Repo) peeled(hash plumbing.Hash) (*object.Commit, error) {
	if tag, err := object.GetTag(r.store, hash); err == nil {
		return r.peeled(tag.Target)
	}
	commit, err := object.GetCommit(r.store, hash)
	if err != nil {
		return nil, fmt.Errorf("it leads to %s, which is no commit of this repository", hash)
	}
	return commit, nil
}

func (r *Repo) abbreviated(prefix string) (*object.Commit, error) {
	whole, _ := hex.DecodeString(prefix[:len(prefix)&^1])
	hashes, err := r.store.HashesWithPrefix(whole)
	if err != nil {
		return nil, err
	}
	var found *object.Commit
	for _, hash := range hashes {
		if commit, err := object.GetCommit(r.store, hash); err == nil && strings.HasPrefix(hash.String(), prefix) {
			if found != nil && found.Hash != hash {
				return nil, fmt.Errorf("several commits start with %s; give more of the hash", prefix)
			}
			found = commit
		}
	}
	if found == nil {
		return nil, ErrUnknownName
	}
	return found, nil
}

// takeStep takes the first of the steps, and returns the rest.
func takeStep(from *object.Commit, steps string) (to *object.Commit, rest string, err error) {
	if rest, peels := strings.CutPrefix(strings.Replace(steps, "^{commit}", "^{}", 1), "^{}"); peels {
		return from, rest, nil
	}
	next := step.FindStringSubmatch(steps)
	if next == nil {
		return nil, "", fmt.Errorf("only ~N and ^N can follow a name, and not %s; `git rev-parse` gives the hash", steps)
	}
	n, err := strconv.Atoi(cmp.Or(next[2], "1"))
	if err != nil {
		return nil, "", fmt.Errorf("%s is too far back", next[0])
	}
	generations, parent := n, 0
	if next[1] == "^" {
		generations, parent = min(n, 1), n-1
	}
	for range generations {
		if parent >= from.NumParents() {
			return nil, "", fmt.Errorf("commit %.9s has no such parent", from.Hash)
		}
		if to, err = from.Parent(parent); err != nil {
			return nil, "", fmt.Errorf("the parent of commit %.9s is not in this clone; `git fetch --unshallow` gets it", from.Hash)
		}
		from = to
	}
	return from, steps[len(next[0]):], nil
}

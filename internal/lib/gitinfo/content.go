package gitinfo

import (
	"bufio"
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"io"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/go-git/go-git/v5/plumbing/object"

	"assay/internal/lib/durable"
)

// ErrNoCommit is Holds's error for a commit that this repository does not have.
var ErrNoCommit = errors.New("the commit is not in this repository")

// Committed reports whether the content of the file at abs is what r.Commit holds for it.
// It is true exactly when Holds is, so what a run calls committed an audit can confirm.
func (r *Repo) Committed(abs string) (bool, error) {
	rel, inside := r.Path(abs)
	if !inside || r.Commit == "" {
		return false, nil
	}
	sum, err := durable.Hash(abs)
	if err != nil {
		return false, err
	}
	return r.Holds(r.Commit, rel, sum)
}

// Holds reports whether a checkout of commit, given by its full hash, can have content with this
// SHA-256 at rel: as stored, with CRLF line ends, through Git LFS, or through symbolic links that
// stay inside the commit.
func (r *Repo) Holds(commit, rel, sha256hex string) (bool, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !plumbing.IsHash(commit) {
		return false, fmt.Errorf("%q: %w", commit, ErrNoCommit)
	}
	c, err := object.GetCommit(r.store, plumbing.NewHash(commit))
	if errors.Is(err, plumbing.ErrObjectNotFound) {
		err = ErrNoCommit
	}
	if err != nil {
		return false, fmt.Errorf("%s: %w", commit, err)
	}
	held := false
	content, err := r.openAt(c, filepath.ToSlash(rel))
	if content != nil {
		defer content.Close()
		held, err = checksOutAs(content, strings.ToLower(sha256hex))
	}
	if err != nil {
		return false, fmt.Errorf("read %s in commit %s: %w", rel, commit, err)
	}
	return held, nil
}

var lfsPointer = regexp.MustCompile(`^version https://git-lfs\.github\.com/spec/v1\r?\noid sha256:([0-9a-f]{64})\r?\nsize \d+\s*$`)

func checksOutAs(blob io.Reader, want string) (bool, error) {
	content := bufio.NewReader(blob)
	head, err := content.Peek(1024)
	if err != nil && !errors.Is(err, io.EOF) {
		return false, err
	}
	if m := lfsPointer.FindSubmatch(head); m != nil && string(m[1]) == want {
		return true, nil
	}
	stored, converted := sha256.New(), &crlfHash{sum: sha256.New()}
	if _, err := io.Copy(io.MultiWriter(stored, converted), content); err != nil {
		return false, err
	}
	return hex.EncodeToString(stored.Sum(nil)) == want ||
		!converted.exempt && hex.EncodeToString(converted.sum.Sum(nil)) == want, nil
}

// crlfHash hashes text as autocrlf checks it out.
type crlfHash struct {
	sum    hash.Hash
	exempt bool // git converts neither binary files nor those that already have a CR
}

func (c *crlfHash) Write(p []byte) (int, error) {
	if c.exempt = c.exempt || bytes.ContainsAny(p, "\x00\r"); !c.exempt {
		c.sum.Write(bytes.ReplaceAll(p, []byte("\n"), []byte("\r\n")))
	}
	return len(p), nil
}

// mostLinks ends a loop of symbolic links where Linux does.
const mostLinks = 40

// openAt opens the file at rel in a commit, following links as a checkout would. It returns nil if
// the path leads to no file, into a submodule or out of the commit.
func (r *Repo) openAt(commit *object.Commit, rel string) (io.ReadCloser, error) {
	folders := []plumbing.Hash{commit.TreeHash}
	rest, links := strings.Split(rel, "/"), 0
	for len(rest) > 0 && len(folders) > 0 && links <= mostLinks {
		name := rest[0]
		if rest = rest[1:]; name == "" || name == "." {
			continue
		} else if name == ".." {
			folders = folders[:len(folders)-1]
			continue
		}
		tree, err := object.GetTree(r.store, folders[len(folders)-1])
		if err != nil {
			return nil, err
		}
		i := slices.IndexFunc(tree.Entries, func(e object.TreeEntry) bool { return e.Name == name })
		if i < 0 {
			break
		}
		switch entry := tree.Entries[i]; {
		case entry.Mode == filemode.Dir:
			folders = append(folders, entry.Hash)
		case entry.Mode == filemode.Symlink:
			target, err := r.linkTarget(entry.Hash)
			if err != nil {
				return nil, err
			}
			if path.IsAbs(target) {
				inRepo, inside := r.Path(target)
				if !inside {
					return nil, nil
				}
				target, folders = inRepo, folders[:1]
			}
			rest, links = append(strings.Split(target, "/"), rest...), links+1
		case entry.Mode.IsFile() && len(rest) == 0:
			return r.openBlob(entry.Hash)
		default:
			return nil, nil
		}
	}
	return nil, nil
}

func (r *Repo) openBlob(id plumbing.Hash) (io.ReadCloser, error) {
	blob, err := object.GetBlob(r.store, id)
	if err != nil {
		return nil, err
	}
	return blob.Reader()
}

func (r *Repo) linkTarget(id plumbing.Hash) (string, error) {
	content, err := r.openBlob(id)
	if err != nil {
		return "", err
	}
	defer content.Close()
	target, err := io.ReadAll(io.LimitReader(content, 4096))
	return string(target), err
}

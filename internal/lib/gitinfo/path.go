package gitinfo

import (
	"io"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/go-git/go-git/v5/plumbing/object"
)

// Path returns the name that git would give the file at abs, with forward slashes. Links among its
// folders are resolved. A file that is itself a link keeps its own name if that is in the repository.
func (r *Repo) Path(abs string) (rel string, inside bool) {
	for _, p := range []string{filepath.Join(resolve(filepath.Dir(abs)), filepath.Base(abs)), resolve(abs)} {
		if rel, err := filepath.Rel(r.Root, p); err == nil && filepath.IsLocal(rel) {
			return filepath.ToSlash(rel), true
		}
	}
	return "", false
}

// resolve follows the links in as much of a path as exists.
func resolve(p string) string {
	if resolved, err := filepath.EvalSymlinks(p); err == nil {
		return resolved
	}
	if parent := filepath.Dir(p); parent != p {
		return filepath.Join(resolve(parent), filepath.Base(p))
	}
	return p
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

// Package gitinfo says which commit a folder is at and whether a file is what a commit holds,
// without the git program.
package gitinfo

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/go-git/go-billy/v5/osfs"
	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/cache"
	"github.com/go-git/go-git/v5/plumbing/format/config"
	"github.com/go-git/go-git/v5/plumbing/object"
	"github.com/go-git/go-git/v5/plumbing/storer"
	"github.com/go-git/go-git/v5/storage/filesystem"
	"github.com/go-git/go-git/v5/storage/filesystem/dotgit"
)

// Repo is a checkout as Find saw it. Its methods are safe for concurrent use.
type Repo struct {
	Root   string // the top of the working tree, with symbolic links resolved
	Commit string // HEAD's full hash; "" before the first commit
	Remote string // origin's URL without credentials or query; "" if there is none that is safe to show

	mu    sync.Mutex // go-git's storage is not safe for concurrent use
	store *filesystem.Storage
}

// Find returns the repository that dir is in, or nil if there is none.
func Find(dir string) (*Repo, error) {
	root, err := Top(dir)
	if root == "" {
		return nil, err
	}
	r, dot := &Repo{Root: root}, filepath.Join(root, ".git")
	info, err := os.Stat(dot)
	if err == nil {
		err = r.open(dot, info.IsDir())
	}
	if err != nil {
		return nil, fmt.Errorf("read the git repository at %s: %w", root, err)
	}
	return r, nil
}

// Top is the top of the working tree that dir is in, or "" if there is none. It is found even where the repository cannot be read.
func Top(dir string) (string, error) {
	root, err := filepath.Abs(dir)
	if err == nil {
		root, err = filepath.EvalSymlinks(root)
	}
	if err != nil {
		return "", err
	}
	for ; ; root = filepath.Dir(root) {
		dot := filepath.Join(root, ".git")
		// Like git, pass over a .git folder that has no HEAD.
		_, noHead := os.Lstat(filepath.Join(dot, "HEAD"))
		if info, err := os.Stat(dot); err == nil && (!info.IsDir() || !errors.Is(noHead, fs.ErrNotExist)) {
			return root, nil
		}
		if root == filepath.Dir(root) {
			return "", nil
		}
	}
}

// open builds the storage itself, because go-git's PlainOpen refuses sparse and partial checkouts
// and some valid refspecs, does not follow alternates, and reads whole objects into memory.
func (r *Repo) open(own string, isDir bool) (err error) {
	if !isDir {
		if own, err = readPathFile(own, "gitdir:"); err != nil {
			return err
		}
	}
	common, err := readPathFile(filepath.Join(own, "commondir"), "")
	if errors.Is(err, fs.ErrNotExist) {
		common = own
	} else if err != nil {
		return err
	}
	text, err := os.ReadFile(filepath.Join(common, "config"))
	if err != nil {
		return err
	}
	settings := config.New()
	if config.NewDecoder(bytes.NewReader(text)).Decode(settings) != nil {
		// The parser's message can quote the file, which can hold credentials.
		return errors.New("its config file cannot be parsed; check it with git config --list")
	}
	if err := checkFormat(settings); err != nil {
		return err
	}
	if urls := settings.Section("remote").Subsection("origin").OptionAll("url"); len(urls) > 0 {
		r.Remote = withoutCredentials(urls[0])
	}
	r.store = filesystem.NewStorageWithOptions(
		dotgit.NewRepositoryFilesystem(osfs.New(own), osfs.New(common)),
		cache.NewObjectLRU(8*cache.MiByte),
		filesystem.Options{LargeObjectThreshold: 1 << 20, AlternatesFS: osfs.New("/")})
	r.Commit, err = r.head(common)
	return err
}

// readPathFile reads a file that holds a path, which may be relative to that file.
func readPathFile(file, prefix string) (string, error) {
	text, err := os.ReadFile(file)
	if err != nil {
		return "", err
	}
	path := strings.TrimSpace(strings.TrimPrefix(string(text), prefix))
	if !filepath.IsAbs(path) {
		path = filepath.Join(filepath.Dir(file), path)
	}
	return path, nil
}

// checkFormat allows only the extensions that leave refs and objects as go-git expects them.
func checkFormat(settings *config.Config) error {
	if v := cmp.Or(settings.Section("core").Option("repositoryformatversion"), "0"); v != "0" && v != "1" {
		return fmt.Errorf("its format version, %s, is not supported", v)
	}
	for _, o := range settings.Section("extensions").Options {
		switch key := strings.ToLower(o.Key); {
		case key == "noop", key == "noop-v1", key == "worktreeconfig", key == "partialclone",
			key == "preciousobjects", key == "relativeworktrees",
			key == "objectformat" && o.Value == "sha1", key == "refstorage" && o.Value == "files":
		default:
			return fmt.Errorf("extensions.%s = %s is not supported; use a clone with SHA-1 objects and refs in files", o.Key, o.Value)
		}
	}
	return nil
}

func (r *Repo) head(common string) (string, error) {
	head, err := r.store.Reference(plumbing.HEAD)
	if err != nil {
		return "", fmt.Errorf("HEAD: %w", err)
	}
	if head.Type() == plumbing.SymbolicReference {
		// go-git takes a branch file that it cannot read for a missing one, and would answer with
		// an older commit from packed-refs.
		text, err := os.ReadFile(filepath.Join(common, head.Target().String()))
		if !errors.Is(err, fs.ErrNotExist) && len(bytes.TrimSpace(text)) == 0 {
			return "", fmt.Errorf("%s is empty or unreadable; check the repository with git fsck", head.Target())
		}
	}
	head, err = storer.ResolveReference(r.store, plumbing.HEAD)
	if errors.Is(err, plumbing.ErrReferenceNotFound) {
		return "", nil
	} else if err != nil {
		return "", fmt.Errorf("HEAD: %w", err)
	}
	if _, err := object.GetCommit(r.store, head.Hash()); err != nil {
		return "", fmt.Errorf("HEAD's commit %s: %w", head.Hash(), err)
	}
	return head.Hash().String(), nil
}

// Path returns the name that git would give the file at abs, with forward slashes. Links among its
// folders are resolved. A file that is itself a link keeps its own name if that is in the repository.
func (r *Repo) Path(abs string) (rel string, inside bool) {
	for _, p := range []string{filepath.Join(resolveLinks(filepath.Dir(abs)), filepath.Base(abs)), resolveLinks(abs)} {
		if rel, err := filepath.Rel(r.Root, p); err == nil && filepath.IsLocal(rel) {
			return filepath.ToSlash(rel), true
		}
	}
	return "", false
}

// resolveLinks follows the links in as much of a path as exists.
func resolveLinks(p string) string {
	if resolved, err := filepath.EvalSymlinks(p); err == nil {
		return resolved
	}
	if parent := filepath.Dir(p); parent != p {
		return filepath.Join(resolveLinks(parent), filepath.Base(p))
	}
	return p
}

package gitinfo

import (
	"cmp"
	"io"
	"io/fs"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/object"
)

// Read returns what a commit, given by its full hash, stores at rel.
func (r *Repo) Read(commit, rel string) ([]byte, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	c, err := object.GetCommit(r.store, plumbing.NewHash(commit))
	if err != nil {
		return nil, err
	}
	content, err := r.openAt(c, rel)
	if content == nil {
		return nil, cmp.Or(err, fs.ErrNotExist)
	}
	defer content.Close()
	return io.ReadAll(content)
}

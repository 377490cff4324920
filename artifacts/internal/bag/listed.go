package bag

import (
	"errors"
	"io/fs"
)

// Listed gives the hash of each file under data/ as it was sealed, and reads none of those files.
func Listed(bag fs.FS) (map[string]string, error) {
	c, present := &Contents{}, map[string]bool{}
	for _, name := range []string{TagManifest, Manifest} {
		info, err := fs.Lstat(bag, name)
		present[name] = err == nil && info.Mode().IsRegular()
	}
	tags, sums := c.readManifest(bag, TagManifest, present), c.readManifest(bag, Manifest, present)
	if c.Problems != nil {
		return nil, errors.New(c.Problems[0])
	}
	if sum, err := Hash(bag, Manifest); err != nil || sum != tags[Manifest] {
		return nil, errors.New(Manifest + " was changed")
	}
	return sums, nil
}

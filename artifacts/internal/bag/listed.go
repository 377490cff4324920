package bag

import (
	"bufio"
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strings"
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
		return nil, errManifestChanged
	}
	return sums, nil
}

var errManifestChanged = errors.New(Manifest + " was changed")

// ListedAmong is Listed for a few files. It does not check the lines of the others, which takes most of Listed's time.
func ListedAmong(bag fs.FS, names map[string]bool) (map[string]string, error) {
	tags, _, err := scanManifest(bag, TagManifest, map[string]bool{Manifest: true})
	if err != nil {
		return nil, err
	}
	sums, own, err := scanManifest(bag, Manifest, names)
	if err == nil && own != tags[Manifest] {
		return nil, errManifestChanged
	}
	return sums, err
}

// scanManifest gives the hashes that a manifest has for some names, and its own.
func scanManifest(bag fs.FS, manifest string, names map[string]bool) (sums map[string]string, own string, err error) {
	if info, err := fs.Lstat(bag, manifest); err != nil || !info.Mode().IsRegular() {
		return nil, "", errors.New(manifest + " is missing")
	}
	f, err := bag.Open(manifest)
	if err != nil {
		return nil, "", fmt.Errorf("%s cannot be read: %w", manifest, err)
	}
	defer f.Close()
	const digits = 2 * sha256.Size
	sums, hash := map[string]string{}, sha256.New()
	lines := bufio.NewScanner(io.TeeReader(f, hash))
	for lines.Scan() {
		if line := lines.Bytes(); len(line) > digits {
			if name := bytes.TrimLeft(line[digits:], " \t"); names[string(name)] {
				sums[string(name)] = strings.ToLower(string(line[:digits]))
			}
		}
	}
	if err := lines.Err(); err != nil {
		return nil, "", fmt.Errorf("%s cannot be read: %w", manifest, err)
	}
	return sums, fmt.Sprintf("%x", hash.Sum(nil)), nil
}

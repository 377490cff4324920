// Package bag makes a folder a BagIt bag (RFC 8493), and checks one.
package bag

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"assay/internal/lib/durable"
)

// The files that a bag has beside its payload.
const (
	Declaration = "bagit.txt"
	Manifest    = "manifest-sha256.txt"
	TagManifest = "tagmanifest-sha256.txt"
)

const declared = "BagIt-Version: 1.0\nTag-File-Character-Encoding: UTF-8\n"

// Seal hashes everything under dir/data and writes the tag files, with the tag manifest last.
func Seal(dir string, tags map[string][]byte) error {
	var manifest bytes.Buffer
	err := fs.WalkDir(os.DirFS(dir), "data", func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if entry.IsDir() {
			return durable.SyncDir(filepath.Join(dir, path))
		}
		if strings.ContainsAny(path, "\r\n%\\") {
			return fmt.Errorf("%q cannot be listed in a manifest", path)
		}
		sum, err := durable.Hash(filepath.Join(dir, path))
		fmt.Fprintf(&manifest, "%s  %s\n", sum, path)
		return err
	})
	if err != nil {
		return err
	}
	files := map[string][]byte{
		Declaration: []byte(declared),
		Manifest:    manifest.Bytes(),
	}
	maps.Copy(files, tags)
	var tagManifest bytes.Buffer
	for _, name := range slices.Sorted(maps.Keys(files)) {
		if err := durable.WriteBytes(filepath.Join(dir, name), 0o444, files[name]); err != nil {
			return err
		}
		fmt.Fprintf(&tagManifest, "%x  %s\n", sha256.Sum256(files[name]), name)
	}
	return durable.WriteBytes(filepath.Join(dir, TagManifest), 0o444, tagManifest.Bytes())
}

// Sealed reports whether Seal has finished on dir.
func Sealed(dir string) bool {
	_, err := os.Lstat(filepath.Join(dir, TagManifest))
	return err == nil
}

// Digest is the hash of the tag manifest, which stands for the whole bag.
func Digest(dir string) (string, error) { return durable.Hash(filepath.Join(dir, TagManifest)) }

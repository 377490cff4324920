// Package bag makes a folder a BagIt bag (RFC 8493), and checks one.
package bag

import (
	"bufio"
	"bytes"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"maps"
	"regexp"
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

// Tags hashes everything under data/, and gives the files that make the folder a bag, some of which are the caller's.
// The tag manifest seals it, and so is to be written after the others.
func Tags(bag fs.FS, own map[string][]byte) (files map[string][]byte, tagManifest []byte, err error) {
	var manifest bytes.Buffer
	err = fs.WalkDir(bag, "data", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		if strings.ContainsAny(path, "\r\n%\\") {
			return fmt.Errorf("%q cannot be listed in a manifest", path)
		}
		sum, err := Hash(bag, path)
		fmt.Fprintf(&manifest, "%s  %s\n", sum, path)
		return err
	})
	if err != nil {
		return nil, nil, err
	}
	files = map[string][]byte{
		Declaration: []byte(declared),
		Manifest:    manifest.Bytes(),
	}
	maps.Copy(files, own)
	for _, name := range slices.Sorted(maps.Keys(files)) {
		tagManifest = fmt.Appendf(tagManifest, "%x  %s\n", sha256.Sum256(files[name]), name)
	}
	return files, tagManifest, nil
}

// Sealed reports whether the tag manifest is there.
func Sealed(bag fs.FS) bool {
	_, err := fs.Lstat(bag, TagManifest)
	return err == nil
}

// Digest is the hash of the tag manifest, which stands for the whole bag.
func Digest(bag fs.FS) (string, error) { return Hash(bag, TagManifest) }

// Hash is a file's SHA-256, as a manifest has it.
func Hash(bag fs.FS, name string) (string, error) {
	f, err := bag.Open(name)
	if err != nil {
		return "", err
	}
	defer f.Close()
	return durable.HashOf(f)
}

// Contents is what Check found.
type Contents struct {
	// Files are the paths that the manifests list, and the tag manifest, in order.
	Files []string
	// Problems each start with the path that they are about.
	Problems []string
}

// Check holds a folder against its manifests. It follows no link, and opens only regular files that are listed.
// A file outside the manifests is a problem unless loose accepts its path.
func Check(bag fs.FS, loose func(path string) bool) Contents {
	c := &Contents{}
	present := c.walk(bag)
	sums := c.readManifest(bag, TagManifest, present)
	if sums == nil {
		return *c
	}
	for _, name := range []string{Declaration, Manifest} {
		if sums[name] == "" {
			c.problem(TagManifest, "does not list "+name)
		}
	}
	if sum := sums[Declaration]; sum != "" && sum != fmt.Sprintf("%x", sha256.Sum256([]byte(declared))) {
		c.problem(Declaration, "does not declare a BagIt 1.0 bag")
	}
	payload := c.readManifest(bag, Manifest, present)
	if payload == nil {
		return *c
	}
	maps.Copy(sums, payload)
	for _, path := range slices.Sorted(maps.Keys(sums)) {
		if !present[path] {
			c.problem(path, "is missing")
		} else if sum, err := Hash(bag, path); err != nil {
			c.problem(path, "cannot be read: "+err.Error())
		} else if sum != sums[path] {
			c.problem(path, "was changed: its SHA-256 is not the manifest's")
		}
	}
	sums[TagManifest] = "the digest"
	for _, path := range slices.Sorted(maps.Keys(present)) {
		if sums[path] == "" && !loose(path) {
			c.problem(path, "was added: no manifest lists it")
		}
	}
	c.Files = slices.Sorted(maps.Keys(sums))
	return *c
}

func (c *Contents) problem(path, what string) { c.Problems = append(c.Problems, path+" "+what) }

func (c *Contents) walk(bag fs.FS) map[string]bool {
	present := map[string]bool{}
	_ = fs.WalkDir(bag, ".", func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			c.problem(path, "cannot be read: "+err.Error())
		case entry.Type().IsRegular():
			present[path] = true
		case !entry.IsDir():
			c.problem(path, "is a link or a device, and a run holds only files")
		}
		return nil
	})
	return present
}

var manifestLine = regexp.MustCompile(`^([0-9a-fA-F]{64})[ \t]+(.+)$`)

// readManifest returns hashes by path, or nil if the manifest is of no use.
func (c *Contents) readManifest(bag fs.FS, name string, present map[string]bool) map[string]string {
	if !present[name] {
		c.problem(name, "is missing")
		return nil
	}
	f, err := bag.Open(name)
	if err != nil {
		c.problem(name, "cannot be read: "+err.Error())
		return nil
	}
	defer f.Close()
	sums, lines := map[string]string{}, bufio.NewScanner(f)
	for n := 1; lines.Scan(); n++ {
		var what string
		switch m := manifestLine.FindStringSubmatch(lines.Text()); {
		case m == nil:
			what = "is not a SHA-256 and a path"
		case !portable(m[2]):
			what = fmt.Sprintf("names %q, which is outside the bag", m[2])
		case strings.HasPrefix(m[2], "data/") != (name == Manifest) || m[2] == TagManifest:
			what = "names " + m[2] + ", which does not belong in it"
		case sums[m[2]] != "":
			what = "names " + m[2] + " again"
		case n > Standard.Files:
			what = fmt.Sprintf("is past the limit of %d files", Standard.Files)
		default:
			sums[m[2]] = strings.ToLower(m[1])
			continue
		}
		c.problem(name, fmt.Sprintf("line %d %s", n, what))
		return nil
	}
	if err := lines.Err(); err != nil {
		c.problem(name, "cannot be read: "+err.Error())
		return nil
	}
	return sums
}

// portable reports whether a path stays inside its folder, and means the same to every tool.
func portable(path string) bool {
	return fs.ValidPath(path) && path != "." && !strings.ContainsFunc(path, func(r rune) bool { return r < ' ' || r == '\\' })
}

package bag

import (
	"bufio"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"assay/internal/lib/durable"
)

// Contents is what Check found.
type Contents struct {
	// Files are the paths that the manifests list, and the tag manifest, in order.
	Files []string
	// Problems each start with the path that they are about.
	Problems []string
}

// Check holds a folder against its manifests. It follows no link, and opens only regular files that are listed.
// A file outside the manifests is a problem unless loose accepts its path.
func Check(dir string, loose func(path string) bool) Contents {
	c := &Contents{}
	present := c.walk(dir)
	sums := c.readManifest(dir, TagManifest, present)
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
	payload := c.readManifest(dir, Manifest, present)
	if payload == nil {
		return *c
	}
	maps.Copy(sums, payload)
	for _, path := range slices.Sorted(maps.Keys(sums)) {
		if !present[path] {
			c.problem(path, "is missing")
		} else if sum, err := durable.Hash(filepath.Join(dir, path)); err != nil {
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

func (c *Contents) walk(dir string) map[string]bool {
	present := map[string]bool{}
	_ = fs.WalkDir(os.DirFS(dir), ".", func(path string, entry fs.DirEntry, err error) error {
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
func (c *Contents) readManifest(dir, name string, present map[string]bool) map[string]string {
	if !present[name] {
		c.problem(name, "is missing")
		return nil
	}
	f, err := os.Open(filepath.Join(dir, name))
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

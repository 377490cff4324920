package inputs

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"assay/internal/lib/durable"
	"assay/internal/spec"
)

// HashCheckpoints fills in Checkpoints for these cells.
func (in *Inputs) HashCheckpoints(cells []*spec.Cell) (err error) {
	for _, c := range cells {
		if path := c.Checkpoint.Path; path != "" && in.Checkpoints[path] == "" {
			if in.Checkpoints[path], err = hashPath(in.e.Path(path)); err != nil {
				return in.e.Errorf([]string{"cells", c.Name, "checkpoint", "path"}, "%w", err)
			}
		}
	}
	return nil
}

// hashPath is the SHA-256 of a file. That of a folder covers the names and hashes of what it holds, hidden files aside.
func hashPath(path string) (string, error) {
	if info, err := os.Stat(path); err != nil || !info.IsDir() {
		return durable.Hash(path)
	}
	sum := sha256.New()
	entries, err := os.ReadDir(path)
	for _, entry := range entries {
		if !strings.HasPrefix(entry.Name(), ".") {
			inner, err := hashPath(filepath.Join(path, entry.Name()))
			if err != nil {
				return "", err
			}
			fmt.Fprintf(sum, "%s  %s\n", inner, entry.Name())
		}
	}
	return fmt.Sprintf("%x", sum.Sum(nil)), err
}

// Stamp changes when a file, or any in a folder, is written or replaced. Unlike a hash it reads no weights. It is empty if there is no such file.
func Stamp(path string) string {
	info, err := os.Stat(path)
	if err != nil {
		return ""
	}
	if !info.IsDir() {
		return fmt.Sprint(info.Size(), " ", info.ModTime().Unix())
	}
	sum := sha256.New()
	entries, _ := os.ReadDir(path)
	for _, entry := range entries {
		if !strings.HasPrefix(entry.Name(), ".") {
			fmt.Fprintf(sum, "%q %s\n", entry.Name(), Stamp(filepath.Join(path, entry.Name())))
		}
	}
	return fmt.Sprintf("%x", sum.Sum(nil))
}

package pipeline

import (
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
)

func (j *job) hashCheckpoints() (err error) {
	for _, c := range j.cells {
		if path := c.Checkpoint.Path; path != "" && j.inputs.checkpoints[path] == "" {
			if j.inputs.checkpoints[path], err = hashPath(j.path(path)); err != nil {
				return j.Errorf([]string{"cells", c.Name, "checkpoint", "path"}, "%w", err)
			}
		}
	}
	return nil
}

// hashPath is the SHA-256 of a file. That of a folder covers the names and hashes of what it holds, hidden files aside.
func hashPath(path string) (string, error) {
	f, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer f.Close()
	sum := sha256.New()
	if info, statErr := f.Stat(); statErr != nil || !info.IsDir() {
		_, err = io.Copy(sum, f)
		return fmt.Sprintf("%x", sum.Sum(nil)), err
	}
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

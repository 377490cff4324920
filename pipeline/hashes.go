package pipeline

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"assay/internal/lib/durable"
)

func (j *job) hashCheckpoints() (err error) {
	for _, c := range j.cells {
		if path := c.Checkpoint.Path; path != "" && !j.remote(c) && j.inputs.checkpoints[path] == "" {
			if j.inputs.checkpoints[path], err = hashPath(j.Path(path)); err != nil {
				return j.Errorf([]string{"cells", c.Name, "checkpoint", "path"}, "%w", err)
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

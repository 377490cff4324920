package main

import (
	"fmt"
	"io"
	"os"
	"path/filepath"

	"assay/artifacts"
	"assay/internal/lib/durable"
)

// writeOutput writes the file that -o names, unless that would change a run or an archive that the command reads.
func writeOutput(path string, inputs []string, fill func(io.Writer) error) error {
	if existing, err := os.Stat(path); err == nil {
		for _, input := range inputs {
			if info, err := os.Stat(input); err == nil && os.SameFile(existing, info) {
				return fmt.Errorf("%s is what the command reads; write to another file", path)
			}
		}
	}
	for dir := realPath(path); dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if artifacts.IsRun(dir) {
			return fmt.Errorf("%s is inside the run %s, which must not change; write it elsewhere", path, filepath.Base(dir))
		}
	}
	return durable.WriteOutput(path, fill)
}

// realPath resolves the links in as much of a path as exists.
func realPath(path string) string {
	path, _ = filepath.Abs(path)
	if resolved, err := filepath.EvalSymlinks(path); err == nil || path == filepath.Dir(path) {
		return resolved
	}
	return filepath.Join(realPath(filepath.Dir(path)), filepath.Base(path))
}

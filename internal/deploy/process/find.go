package process

import (
	"errors"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// find resolves the program on the PATH that the server itself will have.
func find(spec Spec) (string, error) {
	name := spec.Args[0]
	if strings.Contains(name, "/") {
		return name, nil
	}
	for _, entry := range slices.Backward(spec.Env) {
		path, ok := strings.CutPrefix(entry, "PATH=")
		if !ok {
			continue
		}
		for _, dir := range filepath.SplitList(path) {
			if !filepath.IsAbs(dir) {
				dir, _ = filepath.Abs(filepath.Join(spec.Dir, dir))
			}
			if program, err := exec.LookPath(filepath.Join(dir, name)); err == nil && dir != "" {
				return program, nil
			}
		}
		return "", exec.ErrNotFound
	}
	program, err := exec.LookPath(name)
	return program, errors.Unwrap(err) // the caller names the program
}

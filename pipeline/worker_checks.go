package pipeline

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"assay/internal/result"
)

// checkNode does the checks that the coordinator could not, and sees that what is read in place is what it declared.
func (k *worker) checkNode(ctx context.Context, w *writer) error {
	if _, err := os.Stat(k.Dir); err != nil {
		return fmt.Errorf("the experiment's folder %s is not there; keep it on a file system that the nodes share", k.Dir)
	}
	if err := errors.Join(k.obstacles()...); err != nil {
		return err
	}
	const changed = "%s has changed since the run began; undo the change and resume, or start a new run"
	for _, source := range k.run.Info.Sources {
		if slices.Contains(k.order.Scripts, source.Path) {
			if sum, _ := hashPath(k.Path(source.Path)); sum != source.SHA256 {
				return fmt.Errorf(changed, source.Path)
			}
		}
	}
	path := k.cells[0].Checkpoint.Path
	if path == "" {
		return nil
	}
	measured, err := result.ReadCheckpoints(ctx, w.Query)
	if err = cmp.Or(err, k.hashCheckpoints(), errors.Join(k.changedFiles(k.run)...)); err != nil {
		return err
	}
	sum := k.inputs.checkpoints[path]
	switch {
	case k.order.Checkpoint != "" && k.order.Checkpoint != sum:
		return fmt.Errorf("%s is not the file that was measured, whose SHA-256 is %s", path, k.order.Checkpoint)
	case k.order.Stamp != "" && k.order.Stamp != stamp(k.Path(path)),
		slices.ContainsFunc(measured, func(r result.Checkpoint) bool { return r.Path == path && r.SHA256 != sum }):
		return fmt.Errorf(changed, path)
	}
	return nil
}

// stamp changes when a file, or any in a folder, is written or replaced. Unlike a hash it reads no weights. It is empty if there is no such file.
func stamp(path string) string {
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
			fmt.Fprintf(sum, "%q %s\n", entry.Name(), stamp(filepath.Join(path, entry.Name())))
		}
	}
	return fmt.Sprintf("%x", sum.Sum(nil))
}

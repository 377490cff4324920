package artifacts

import (
	"context"
	_ "embed"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"assay/artifacts/internal/bag"
	"assay/artifacts/internal/duck"
	"assay/internal/lib/durable"
)

// howToCheck goes into every bag, for someone who has no assay.
//
//go:embed bag_readme.txt
var howToCheck []byte

func (w *writer) Seal(ctx context.Context) error {
	if err := w.tidy(); err != nil {
		return err
	}
	db, err := duck.Open(ctx)
	if err != nil {
		return err
	}
	defer db.Close()
	if err := derive(ctx, db, allRawFiles(w.dir), script); err != nil {
		return err
	}
	for _, file := range script {
		if err := durable.WriteBytes(filepath.Join(w.dir, "data", "sql", file.Name), readOnly, []byte(file.Text)); err != nil {
			return err
		}
	}
	for _, table := range script.Tables() {
		scratch := filepath.Join(db.Scratch, table+".parquet")
		if err := db.Exec(ctx, "copy "+table+" to "+duck.Literal(scratch)); err != nil {
			return err
		}
		if err := durable.Copy(filepath.Join(w.dir, "data", "tables", table+".parquet"), readOnly, scratch); err != nil {
			return err
		}
	}
	w.close()
	return bag.Seal(w.dir, map[string][]byte{"README.txt": howToCheck})
}

// tidy removes unfinished files, files whose completing record never came, and what an unfinished seal wrote.
func (w *writer) tidy() error {
	for _, folder := range []string{"sql", "tables"} {
		if err := os.RemoveAll(filepath.Join(w.dir, "data", folder)); err != nil {
			return durable.Wrap(w.dir, err)
		}
	}
	return filepath.WalkDir(w.dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && (durable.IsTemp(entry.Name()) || strings.HasSuffix(path, ".parquet") && orphan(path)) {
			err = os.Remove(path)
		}
		return durable.Wrap(path, err)
	})
}

func (w *writer) WriteScoreSheet(content []byte) (string, error) {
	const name = "sheet.csv"
	if err := durable.WriteBytes(filepath.Join(w.dir, "data", name), readOnly, content); err != nil {
		return "", err
	}
	path := filepath.Join(w.store.dir, w.Info.RunID+"-"+name)
	return path, durable.WriteBytes(path, 0o644, content)
}

package artifacts

import (
	"embed"
	"fmt"
	"io/fs"
	"path"
	"slices"

	"assay/artifacts/internal/duck"
	"assay/artifacts/internal/layout"
)

// methodVersion changes when a figure's meaning does. A run keeps the method that measured it, and so does one derived from it.
const methodVersion = 2

// The files of sql/ are today's rules. The folder of an earlier method has those in which it differs, with the same columns.
//
//go:embed sql
var sqlFiles embed.FS

// rules are the SQL of one method.
type rules struct {
	graph duck.Graph
	// script is what a run is sealed with: every file, over every raw table.
	script duck.Script
}

var (
	today   = readRules("sql")
	methods = map[int]rules{1: readRules("sql", "sql/method1"), methodVersion: today}
)

// readRules lets a file of a later folder replace the one of its name.
func readRules(folders ...string) rules {
	var files duck.Script
	for _, folder := range folders {
		names, _ := fs.Glob(sqlFiles, folder+"/*.sql")
		for _, name := range names {
			text, _ := sqlFiles.ReadFile(name)
			file := duck.File{Name: path.Base(name), Text: string(text)}
			if i := slices.IndexFunc(files, func(f duck.File) bool { return f.Name == file.Name }); i >= 0 {
				files[i] = file
			} else {
				files = append(files, file)
			}
		}
	}
	graph := files.Graph()
	return rules{graph, withViews(graph.Script(), layout.RawTables)}
}

// rules are those of the run's method. Only today's can be tried on a run of a later one.
func (r *Run) rules() rules {
	if own, known := methods[r.Info.Method]; known {
		return own
	}
	return today
}

// checkMethod fails for a run that this assay cannot add to.
func (r *Run) checkMethod() error {
	if _, known := methods[r.Info.Method]; !known || r.Info.Format != formatVersion {
		return fmt.Errorf("run %s was made by assay %s, with another format or method; use that version", r.Info.RunID, r.Info.Tool)
	}
	return nil
}

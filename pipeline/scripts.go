package pipeline

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"assay/internal/row"
	"assay/internal/spec"
)

// A larger file in a command is a binary or weights, which do not belong in git.
const maxScriptBytes = 1 << 20

// scripts are the small files that a command names by a relative path. They decide
// what is measured, or how it is scored, as much as the experiment's own text does.
func (j *job) scripts(command []string) []string {
	if j.Files == nil {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(command), func(arg string) bool {
		info, err := os.Stat(j.Path(arg))
		return filepath.IsAbs(arg) || err != nil || !info.Mode().IsRegular() || info.Size() > maxScriptBytes
	})
}

// Flags are left out: they also name files that the server writes.
func (j *job) serverScripts(c *spec.Cell) []string {
	command := c.Serving.Command
	if command == nil {
		command = c.Engine.Command
	}
	return j.scripts(slices.Concat(c.Serving.Wrap, command))
}

func (j *job) allScripts() []string {
	var names []string
	for _, c := range j.cells {
		names = append(names, j.serverScripts(c)...)
	}
	for _, q := range j.Stages.Quality {
		names = append(names, j.scripts(q.Command)...)
	}
	return names
}

// scorerSetting is what, beside its name, decides a scorer's scores: its pattern, or its command
// and that command's scripts. Where the scripts are not at hand, they are taken to be an earlier run's.
func (j *job) scorerSetting(name string, earlier []row.Eval) string {
	q := j.Stages.Quality[name]
	setting := j.secrets.Known(q.Pattern + strings.Join(q.Command, " "))
	scripts := j.scripts(q.Command)
	for _, e := range earlier {
		if len(scripts) == 0 && e.Eval == name && q.Command != nil && strings.HasPrefix(e.Setting, setting+" #") {
			return e.Setting
		}
	}
	for _, script := range scripts {
		if sum, err := hashPath(j.Path(script)); err == nil {
			setting += " #" + sum[:12]
		}
	}
	return setting
}

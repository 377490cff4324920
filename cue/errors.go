package cue

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"cuelang.org/go/cue"
	cueerrors "cuelang.org/go/cue/errors"
	"cuelang.org/go/cue/token"
)

const maxMistakes = 10

func errorPrefix(where string, path []string) string {
	if len(path) == 0 {
		return where + ": "
	}
	return where + ": " + toPath(path...).String() + ": "
}

func (e *loader) locate(path []string) string {
	for ; len(path) > 0; path = path[:len(path)-1] {
		if pos, ok := e.position(path); ok {
			return formatPosition(pos)
		}
	}
	if len(e.Files) == 0 {
		return "the stored experiment"
	}
	return shortPath(e.Files[0]) + ":1:1"
}

func (e *loader) position(path []string) (token.Pos, bool) {
	for i, evaluate := range []func() cue.Value{e.written, e.unified} {
		root := evaluate()
		if !root.Exists() {
			continue
		}
		if unified := i == 1; unified {
			path = e.sample.evaluatedAt(path)
		}
		v := root.LookupPath(toPath(path...))
		if !v.Exists() {
			continue
		}
		_, conjuncts := v.Expr()
		for _, part := range append([]cue.Value{v}, conjuncts...) {
			if inUserFile(part.Pos()) {
				return part.Pos(), true
			}
		}
	}
	return token.NoPos, false
}

func inUserFile(pos token.Pos) bool {
	return pos.IsValid() && pos.Filename() != schemaFile && pos.Filename() != ""
}

// mistake gathers what CUE says about one field: a failed disjunction is reported once for each branch.
type mistake struct {
	path      []string
	causes    []string
	positions []string
}

// explain turns CUE's errors into a line for each mistake.
func (e *loader) explain(err error) error {
	mistakes := gatherMistakes(err)
	// A mistake in the matrix comes back once more in every cell that has it.
	if outside := slices.DeleteFunc(slices.Clone(mistakes), inCells); len(outside) > 0 {
		mistakes = outside
	}
	// The baseline's fields are made from the matrix, so a missing axis comes back there too.
	mistakes = slices.DeleteFunc(mistakes, func(m *mistake) bool {
		return len(mistakes) > 1 && slices.Equal(m.path, at("baseline", "names"))
	})
	var lines []string
	seen := map[string]bool{}
	for _, m := range mistakes {
		if m.positions == nil {
			m.positions = []string{e.locate(m.path)}
		}
		cause := e.reword(m)
		if seen[m.positions[0]+cause] && inCells(m) {
			continue
		}
		seen[m.positions[0]+cause] = true
		if len(m.positions) > 1 {
			cause += " (see also " + strings.Join(m.positions[1:], ", ") + ")"
		}
		lines = append(lines, errorPrefix(m.positions[0], m.path)+cause)
	}
	if len(lines) > maxMistakes {
		lines = append(lines[:maxMistakes], fmt.Sprintf("and %d more", len(lines)-maxMistakes))
	}
	return errors.New(strings.Join(lines, "\n"))
}

func inCells(m *mistake) bool { return len(m.path) > 0 && m.path[0] == "cells" }

func gatherMistakes(err error) []*mistake {
	var mistakes []*mistake
	byPath := map[string]*mistake{}
	for _, each := range cueerrors.Errors(err) {
		var path []string
		for _, label := range each.Path() {
			if unquoted, err := strconv.Unquote(label); err == nil {
				label = unquoted
			}
			if label != "#Experiment" {
				path = append(path, label)
			}
		}
		key := strings.Join(path, "\x00")
		m := byPath[key]
		if m == nil || key == "" {
			m = &mistake{path: path}
			byPath[key], mistakes = m, append(mistakes, m)
		}
		cause := strings.TrimPrefix(cueerrors.String(each), strings.Join(each.Path(), ".")+": ")
		if !strings.Contains(cause, "errors in empty disjunction") && !slices.Contains(m.causes, cause) {
			m.causes = append(m.causes, cause)
		}
		for _, pos := range cueerrors.Positions(each) {
			if inUserFile(pos) && !slices.Contains(m.positions, formatPosition(pos)) {
				m.positions = append(m.positions, formatPosition(pos))
			}
		}
	}
	return slices.DeleteFunc(mistakes, func(m *mistake) bool { return m.causes == nil })
}

func formatPosition(pos token.Pos) string {
	return fmt.Sprintf("%s:%d:%d", shortPath(pos.Filename()), pos.Line(), pos.Column())
}

// shortPath shortens a path that lies under the working folder.
func shortPath(path string) string {
	if wd, err := os.Getwd(); err == nil {
		if rel, err := filepath.Rel(wd, path); err == nil && filepath.IsLocal(rel) {
			return rel
		}
	}
	return path
}

func toPath(path ...string) cue.Path {
	selectors := make([]cue.Selector, len(path))
	for i, label := range path {
		selectors[i] = cue.Str(label)
	}
	return cue.MakePath(selectors...)
}

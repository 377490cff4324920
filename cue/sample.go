package cue

import (
	"bytes"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"cuelang.org/go/cue"
	"github.com/tidwall/gjson"

	"assay/internal/spec"
)

// CUE takes about a millisecond for a cell, and most cells of a large matrix are alike: they are entries of the axes,
// which CUE has checked, put side by side. So it is given one cell of each kind, and the others are copied from that.

// sampledAbove is the most cells that are all evaluated in any case.
var sampledAbove = 64

// point is a cell, by its entry on each axis.
type point []string

func (p point) name() string { return strings.Join(p, "/") }

// likeness gives a cell's kind, and the axes on which the experiment refines or reads it. Cells of one
// kind evaluate alike, except that on every other axis each has its own entry as the matrix gives it.
type likeness func(point) (kind string, tied []string)

// sample is one cell of each kind.
type sample struct {
	axes  [][]string
	cells []point
	// standIns has the evaluated cell of each cell's kind, by name.
	standIns  map[string]*standIn
	evaluated []point
}

type standIn struct {
	name string
	tied []string
}

// newSample is nil where every cell is to be evaluated.
func newSample(axes [][]string, like likeness) *sample {
	n, err := countCells(func(axis string) int { return len(axes[slices.Index(spec.Axes, axis)]) })
	if like == nil || err != nil || n <= sampledAbove || slices.ContainsFunc(axes, func(names []string) bool { return len(names) == 0 }) {
		return nil
	}
	s := &sample{axes: axes, cells: []point{nil}, standIns: map[string]*standIn{}}
	for _, names := range axes {
		var longer []point
		for _, p := range s.cells {
			for _, name := range names {
				longer = append(longer, append(slices.Clip(p), name))
			}
		}
		s.cells = longer
	}
	ofKind := map[string]*standIn{}
	for _, p := range s.cells {
		kind, tied := like(p)
		if ofKind[kind] == nil {
			ofKind[kind], s.evaluated = &standIn{p.name(), tied}, append(s.evaluated, p)
		}
		s.standIns[p.name()] = ofKind[kind]
	}
	if len(s.evaluated) == n {
		return nil
	}
	return s
}

// entryNames lists the entries of each axis, or none for an axis that is in error. It asks CUE for them, since Fields takes quadratic time.
func (e *loader) entryNames(experiment cue.Value) [][]string {
	axes, matrix := make([][]string, len(spec.Axes)), experiment.LookupPath(toPath("matrix"))
	for i, axis := range spec.Axes {
		if matrix.Exists() && e.ctx.CompileString("[for name, _ in "+axis+" {name}]", cue.Scope(matrix)).Decode(&axes[i]) != nil {
			axes[i] = nil
		}
	}
	return axes
}

var everyCombination = regexp.MustCompile(`(?s)for m in matrix\.model .*? for w in matrix\.workload`)

// definitions are the schema's, with only the sample in `cells`.
func (s *sample) definitions() string {
	points, _ := json.Marshal(s.evaluated)
	clauses := "for point in " + string(points)
	for i, axis := range spec.Axes {
		clauses += fmt.Sprintf(" let %s = matrix.%s[point[%d]]", axis[:1], axis, i)
	}
	return everyCombination.ReplaceAllLiteralString(definitions(), clauses)
}

// fits is false if the schema's defaults have given the matrix other entries than were written.
func (s *sample) fits(axes [][]string) bool {
	return slices.EqualFunc(s.axes, axes, func(written, now []string) bool {
		return now == nil || slices.Equal(slices.Sorted(slices.Values(written)), slices.Sorted(slices.Values(now)))
	})
}

// evaluatedAt is where the field at path was evaluated.
func (s *sample) evaluatedAt(path []string) []string {
	if s == nil || len(path) < 2 || path[0] != "cells" || s.standIns[path[1]] == nil {
		return path
	}
	like := s.standIns[path[1]]
	if len(path) > 2 && !slices.Contains(like.tied, path[2]) {
		if i := slices.Index(spec.Axes, path[2]); i >= 0 {
			return append(at("matrix", path[2], strings.Split(path[1], "/")[i]), path[3:]...)
		}
	}
	return append(at("cells", like.name), path[2:]...)
}

// spellOut puts every cell into an experiment that was resolved with the sample.
func (s *sample) spellOut(resolved []byte) []byte {
	if s == nil {
		return resolved
	}
	cells, entries := gjson.GetBytes(resolved, "cells"), map[string]map[string]gjson.Result{}
	for _, axis := range spec.Axes {
		entries[axis] = gjson.GetBytes(resolved, "matrix."+axis).Map()
	}
	fields := map[string][][2]gjson.Result{}
	for name, cell := range cells.ForEach {
		for key, value := range cell.ForEach {
			fields[name.Str] = append(fields[name.Str], [2]gjson.Result{key, value})
		}
	}
	var out bytes.Buffer
	out.Write(resolved[:cells.Index])
	for i, p := range s.cells {
		// A name that has passed the schema needs no escapes.
		out.WriteString(opener(i) + `"` + p.name() + `":`)
		like := s.standIns[p.name()]
		for k, field := range fields[like.name] {
			key, value := field[0], field[1]
			if axis := slices.Index(spec.Axes, key.Str); axis >= 0 && !slices.Contains(like.tied, key.Str) {
				value = entries[key.Str][p[axis]]
			}
			out.WriteString(opener(k) + key.Raw + ":")
			out.WriteString(value.Raw)
		}
		out.WriteString("}")
	}
	out.WriteString("}")
	out.Write(resolved[cells.Index+len(cells.Raw):])
	return out.Bytes()
}

// opener goes before an object's field of that index.
func opener(index int) string {
	if index == 0 {
		return "{"
	}
	return ","
}

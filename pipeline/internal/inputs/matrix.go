package inputs

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"assay/internal/row"
	"assay/internal/spec"
)

// declareMatrix lists the experiment's cells in order, and then those that it skips. An import picks no cells, and has no matrix.
func (in *Inputs) declareMatrix() []row.MatrixCell {
	if in.cells == nil {
		return nil
	}
	picked := map[string]bool{}
	for _, c := range in.cells {
		picked[c.Name] = true
	}
	var matrix []row.MatrixCell
	add := func(name string, baseline bool, leftOut string) {
		on := append(strings.Split(name, "/"), make([]string, len(spec.Axes))...)
		matrix = append(matrix, row.MatrixCell{
			Cell: name, Model: on[0], Precision: on[1], Serving: on[2], Hardware: on[3], Workload: on[4], Baseline: baseline, LeftOut: leftOut,
		})
	}
	for _, c := range in.e.Cells {
		if picked[c.Name] {
			add(c.Name, in.e.IsBaseline(c), "")
		} else {
			add(c.Name, in.e.IsBaseline(c), row.NotPicked)
		}
	}
	var resolved struct {
		Cells map[string]struct {
			Skip bool `json:"skip"`
		} `json:"cells"`
	}
	// The loader has decoded the same text.
	_ = json.Unmarshal(in.e.JSON, &resolved)
	b := in.e.Baseline
	baseline := strings.Join([]string{b["model"], b["precision"], b["serving"], b["hardware"], ""}, "/")
	for _, name := range slices.Sorted(maps.Keys(resolved.Cells)) {
		if resolved.Cells[name].Skip {
			add(name, strings.HasPrefix(name, baseline), row.MarkedSkip)
		}
	}
	return matrix
}

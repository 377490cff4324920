package inputs

import (
	"encoding/json"
	"slices"

	"assay/internal/spec"
)

// Twins sorts cells into the sets that can share a measurement, in order. Most have one cell. Cells that apart tells apart share none.
func Twins(cells []*spec.Cell, apart func(*spec.Cell) bool) (sets [][]*spec.Cell) {
	alike := map[string][]int{}
	for _, c := range cells {
		// The key only spares us comparing every pair.
		key, _ := json.Marshal([]any{c.Model.Name, c.Precision.Name, c.Serving.Name, c.Workload.Name, c.Hardware.Unpriced(), c.Flags, apart(c)})
		candidates := alike[string(key)]
		if i := slices.IndexFunc(candidates, func(set int) bool { return c.IsTwinOf(sets[set][0]) }); i >= 0 {
			sets[candidates[i]] = append(sets[candidates[i]], c)
		} else {
			alike[string(key)], sets = append(candidates, len(sets)), append(sets, []*spec.Cell{c})
		}
	}
	return sets
}

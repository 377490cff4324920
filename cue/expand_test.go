package cue

import (
	"slices"
	"testing"

	"assay/internal/spec"
)

func TestCellsAreOrderedByTheNumbersInTheirNames(t *testing.T) {
	var cells []*spec.Cell
	for _, name := range []string{"m10/a", "m1/b", "M2/a", "m0/a", "m1/a", "m01/a", "k/a"} {
		cells = append(cells, &spec.Cell{Name: name})
	}
	sortNaturally(cells)
	var got []string
	for _, cell := range cells {
		got = append(got, cell.Name)
	}
	if want := []string{"k/a", "m0/a", "m01/a", "m1/a", "m1/b", "M2/a", "m10/a"}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

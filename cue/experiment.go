// Package cue loads an experiment: it holds the user's files against the embedded schema, and expands the matrix into cells.
package cue

import (
	"slices"

	"assay/internal/spec"
)

// Experiment is a checked experiment with its matrix expanded. [Load] and [Parse] make one, and package pipeline runs it.
type Experiment spec.Handle

// Cell is one point of the matrix, by the names of its entries.
type Cell struct {
	// Name is the other five, joined by "/".
	Name                                          string
	Model, Precision, Serving, Hardware, Workload string
}

// Name is the experiment's name.
func (e *Experiment) Name() string { return spec.Open(e).Name }

// Cells are those not skipped, in natural order of their names.
func (e *Experiment) Cells() []Cell {
	var cells []Cell
	for _, c := range spec.Open(e).Cells {
		cells = append(cells, Cell{c.Name, c.Model.Name, c.Precision.Name, c.Serving.Name, c.Hardware.Name, c.Workload.Name})
	}
	return cells
}

// JSON is the experiment with every default and cell spelled out, in the schema's field names.
// It holds any secret that the files held.
func (e *Experiment) JSON() []byte { return slices.Clone(spec.Open(e).JSON) }

package pipeline

import (
	"fmt"
	"slices"
	"strings"

	"assay/artifacts"
	"assay/internal/batch"
	"assay/internal/lib/words"
	"assay/internal/record"
	"assay/internal/spec"
	"assay/stages"
)

// selection is the part of an experiment that is to be run, and where.
type selection struct {
	experiment *spec.Experiment
	cells      []*spec.Cell
	// stages are the measuring stages, in order.
	stages []string
	// schedulers is empty in a batch job, which measures its cell itself.
	schedulers []batch.Scheduler
}

// pick applies the options. Cells that are set already stay.
func (s *selection) pick(o Options) error {
	var known []string
	s.stages = []string{}
	for _, stage := range stages.Measuring() {
		if known = append(known, stage.Name()); (o.Only == nil || slices.Contains(o.Only, stage.Name())) &&
			(stage.Name() != stages.Fidelity || len(s.experiment.Stages.Fidelity) > 0) {
			s.stages = append(s.stages, stage.Name())
		}
	}
	for _, name := range o.Only {
		// Provision and cost always run, so naming them asks for nothing more.
		if !slices.Contains(known, name) && name != "provision" && name != "cost" {
			return fmt.Errorf("--only: %q is not a stage; choose among %s", name, strings.Join(known, ", "))
		}
	}
	if o.Jobs < 0 {
		return fmt.Errorf("--jobs: %d is not a number of jobs", o.Jobs)
	}
	if o.Jobs > 0 && !slices.ContainsFunc(s.experiment.Cells, s.inBatch) {
		var fields []string
		for _, scheduler := range s.schedulers {
			fields = append(fields, "`"+scheduler.Dialect().Field+"`")
		}
		return fmt.Errorf("--jobs: no hardware has %s, so the cells run here, one after another; leave the flag out", strings.Join(fields, " or "))
	}
	if s.cells != nil {
		return nil
	}
	matches := words.CellPattern(o.Cells)
	for _, cell := range s.experiment.Cells {
		if matches(cell.Name) {
			s.cells = append(s.cells, cell)
		}
	}
	if s.cells == nil {
		return fmt.Errorf("--cells: %q matches no cell; they have names like %s, and `assay plan` lists them", o.Cells, s.experiment.Cells[0].Name)
	}
	return nil
}

// pickCellsOf takes the experiment's cells that a run has.
func (s *selection) pickCellsOf(run *artifacts.Run) error {
	earlier, err := inputsOf(run)
	if err != nil {
		return err
	}
	had := map[string]bool{}
	for _, cell := range earlier.Declaration.Cells {
		had[cell.Cell] = true
	}
	for _, cell := range s.experiment.Cells {
		if had[cell.Name] {
			s.cells = append(s.cells, cell)
		}
	}
	return nil
}

func (s *selection) runs(stage string) bool { return slices.Contains(s.stages, stage) }

// schedulerOf is nil for a cell that this process measures.
func (s *selection) schedulerOf(c *spec.Cell) batch.Scheduler {
	for _, scheduler := range s.schedulers {
		if scheduler.Options(&c.Hardware) != nil {
			return scheduler
		}
	}
	return nil
}

func (s *selection) inBatch(c *spec.Cell) bool { return s.schedulerOf(c) != nil }

// remoteOf is nil for a cell that is measured with this machine's files and environment.
func (s *selection) remoteOf(c *spec.Cell) batch.Remote {
	remote, _ := s.schedulerOf(c).(batch.Remote)
	return remote
}

// sees reports whether the process that measures a cell finds a path of this machine's.
func (s *selection) sees(c *spec.Cell, path string) bool {
	remote := s.remoteOf(c)
	return remote == nil || remote.Sees(&c.Hardware, path)
}

func (s *selection) localCells() []*spec.Cell {
	return slices.DeleteFunc(slices.Clone(s.cells), s.inBatch)
}

// claim is nil if this process is the run's only writer.
func (s *selection) claim() *record.Claim {
	if local := s.localCells(); len(local) < len(s.cells) {
		return &record.Claim{Cells: names(local)}
	}
	return nil
}

func names(cells []*spec.Cell) []string {
	list := make([]string, len(cells))
	for i, cell := range cells {
		list[i] = cell.Name
	}
	return list
}

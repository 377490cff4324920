package pipeline

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"assay/internal/spec"
	"assay/stages"
)

// pick applies Only and Cells.
func (j *job) pick() error {
	var names []string
	for _, stage := range stages.Measuring() {
		if names = append(names, stage.Name()); j.Only == nil || slices.Contains(j.Only, stage.Name()) {
			j.stages = append(j.stages, stage)
		}
	}
	for _, name := range j.Only {
		// Provision and cost always run, so naming them asks for nothing more.
		if !slices.Contains(names, name) && name != "provision" && name != "cost" {
			return fmt.Errorf("--only: %q is not a stage; choose among %s", name, strings.Join(names, ", "))
		}
	}
	if j.Jobs < 0 {
		return fmt.Errorf("--jobs: %d is not a number of jobs", j.Jobs)
	}
	if j.Jobs > 0 && !slices.ContainsFunc(j.Experiment.Cells, j.remote) {
		return errors.New("--jobs: no hardware has `slurm`, so the cells run here, one after another; leave the flag out")
	}
	if j.cells != nil {
		return nil
	}
	for _, cell := range j.Experiment.Cells {
		if matches(j.Options.Cells, cell.Name) {
			j.cells = append(j.cells, cell)
		}
	}
	if j.cells == nil {
		return fmt.Errorf("--cells: %q matches no cell; they have names like %s, and `assay plan` lists them", j.Options.Cells, j.Experiment.Cells[0].Name)
	}
	return nil
}

// matches holds a cell's name, or any run of its parts, against comma-separated patterns.
func matches(patterns, cell string) bool {
	if patterns == "" {
		return true
	}
	wildcards := strings.NewReplacer(`\*`, ".*", `\?`, ".", `\[!`, "[^", `\[`, "[", `\]`, "]", ",", "|")
	pattern, err := regexp.Compile("(^|/)(" + wildcards.Replace(regexp.QuoteMeta(patterns)) + ")(/|$)")
	return err == nil && pattern.MatchString(cell)
}

func (j *job) runs(stage string) bool {
	return slices.ContainsFunc(j.stages, func(s stages.Stage) bool { return s.Name() == stage })
}

// problems collects errors, each text once: cells share their axes, and so their mistakes.
type problems struct {
	errors []error
	seen   map[string]bool
}

func (p *problems) add(e *spec.Experiment, path []string, format string, args ...any) {
	key := fmt.Sprint(args, format)
	if path[0] != "cells" {
		key += strings.Join(path, ".")
	}
	if p.seen == nil {
		p.seen = map[string]bool{}
	}
	if !p.seen[key] {
		p.seen[key] = true
		p.errors = append(p.errors, e.Errorf(path, format, args...))
	}
}

package pipeline

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"assay/cue"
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

func (p *problems) add(e *cue.Experiment, path []string, format string, args ...any) {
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

// unsupported names each field that the schema has and this version cannot honour. None is ever ignored.
func (j *job) unsupported() []error {
	var p problems
	refuse := func(set bool, path []string, what string) {
		if set {
			p.add(j.Experiment, path, "%s is not supported yet; remove it", what)
		}
	}
	refuse(j.Require.MemoryHeadroom != nil, []string{"require", "memoryHeadroom"}, "this constraint")
	for _, c := range j.cells {
		w := c.Workload
		refuse(!c.Engine.Supported, c.Path("serving", "engine"), "engine "+c.Serving.Engine)
		refuse(c.Serving.Wrap != nil, c.Path("serving", "wrap"), "wrapping the server's command")
		refuse(c.Hardware.Slurm != nil, c.Path("hardware", "slurm"), "running on Slurm")
		refuse(w.Prompts != "", c.Path("workload", "prompts"), "a workload of real prompts")
		refuse(w.Scenario != "concurrent" && w.Scenario != "server", c.Path("workload", "scenario"), "scenario "+w.Scenario)
		refuse(w.Arrivals != "poisson", c.Path("workload", "arrivals"), "the arrival pattern "+w.Arrivals)
	}
	return p.errors
}

// obstacles are what would stop the run on this machine, here and now.
func (j *job) obstacles() []error {
	var p problems
	for _, c := range j.cells {
		if name := c.Serving.APIKeyEnv; name != "" && strings.TrimSpace(os.Getenv(name)) == "" {
			p.add(j.Experiment, c.Path("serving", "apiKeyEnv"), "the variable %s is not set; export it", name)
		}
		if c.Attached() && j.runs("sweep") && c.Workload.Sweep == nil && j.Stages.Sweep.MaxLoad == 0 {
			p.add(j.Experiment, c.Path("serving", "url"),
				"a sweep loads a server until it fails, and this one may be in use; bound it with the workload's sweep, or stages.sweep.maxLoad")
		}
		if path := c.Checkpoint.Path; path != "" {
			if _, err := os.Stat(j.path(path)); err != nil {
				p.add(j.Experiment, []string{"cells", c.Name, "checkpoint", "path"}, "%s does not exist", path)
			}
		}
		command, field := c.Serving.Command, "command"
		if command == nil {
			command, field = c.Engine.Command, "engine"
		}
		if !c.Attached() && command != nil && command[0] != "{assay}" && c.Serving.Env["PATH"] == "" && !j.runnable(command[0]) {
			p.add(j.Experiment, c.Path("serving", field), "cannot find the program %s; install it, or put it on PATH", command[0])
		}
	}
	for name, q := range j.Stages.Quality {
		if q.Command != nil && (j.runs("quality") || j.runs("noise")) && !j.runnable(q.Command[0]) {
			p.add(j.Experiment, []string{"stages", "quality", name, "command"}, "cannot find the program %s; install it, or put it on PATH", q.Command[0])
		}
	}
	return p.errors
}

func (j *job) runnable(program string) bool {
	if strings.Contains(program, "/") {
		program = j.path(program)
	}
	_, err := exec.LookPath(program)
	return err == nil
}

func (j *job) path(name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(j.Dir, name)
}

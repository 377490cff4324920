package pipeline

import (
	"os"
	"os/exec"
	"strings"
)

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

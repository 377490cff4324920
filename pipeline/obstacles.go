package pipeline

import (
	"maps"
	"os"
	"os/exec"
	"slices"
	"strings"
	"unicode"

	"assay/internal/deploy/endpoint"
	"assay/internal/spec"
)

// obstacles are what would stop the run on this machine, here and now. What a batch job needs on its node, it looks for there.
func (j *job) obstacles() []error {
	var p problems
	for _, c := range j.cells {
		j.credentialObstacles(&p, c)
		if c.Attached() && j.runs("sweep") && c.Workload.Sweep == nil && j.Stages.Sweep.MaxLoad == 0 {
			p.add(j.Experiment, c.Path("serving", "url"),
				"a sweep loads a server until it fails, and this one may be in use; bound it with the workload's sweep, or stages.sweep.maxLoad")
		}
		if j.remote(c) {
			j.clusterObstacles(&p, c)
			continue
		}
		if _, err := endpoint.TLSConfig(c.Serving.TLS, j.Path); err != nil {
			p.add(j.Experiment, c.Path("serving", "tls"), "%v", err)
		}
		if path := c.Checkpoint.Path; path != "" {
			if _, err := os.Stat(j.Path(path)); err != nil {
				p.add(j.Experiment, []string{"cells", c.Name, "checkpoint", "path"}, "%s does not exist", path)
			}
		}
		if meter := c.Hardware.Power; meter != nil && meter.Command != nil && !j.runnable(meter.Command[0]) {
			p.add(j.Experiment, c.Path("hardware", "power", "command"), "cannot find the program %s; install it, or put it on PATH", meter.Command[0])
		}
		command, field := c.Engine.Command, "engine"
		if c.Serving.Wrap != nil {
			command, field = c.Serving.Wrap, "wrap"
		} else if c.Serving.Command != nil {
			command, field = c.Serving.Command, "command"
		}
		if !c.Attached() && command != nil && command[0] == "{assay}" {
			j.programObstacle(&p, c.Path("serving", field))
		} else if !c.Attached() && command != nil && c.Serving.Env["PATH"]+c.Engine.Env["PATH"] == "" && !j.runnable(command[0]) {
			p.add(j.Experiment, c.Path("serving", field), "cannot find the program %s; install it, or put it on PATH", command[0])
		}
	}
	scoresHere := len(j.cellsWhere(false)) > 0
	for name, q := range j.Stages.Quality {
		if q.Command != nil && scoresHere && (j.runs("quality") || j.runs("noise")) && !j.runnable(q.Command[0]) {
			p.add(j.Experiment, []string{"stages", "quality", name, "command"}, "cannot find the program %s; install it, or put it on PATH", q.Command[0])
		}
	}
	return p.errors
}

func (j *job) programObstacle(p *problems, field []string) {
	if !j.runnable(j.Program) {
		p.add(j.Experiment, field, "cannot find the program %s; put it on PATH, or name it in Options.Program", j.Program)
	}
}

func (j *job) credentialObstacles(p *problems, c *spec.Cell) {
	need := func(name string, field ...string) {
		switch value := strings.TrimSpace(os.Getenv(name)); {
		case value == "":
			p.add(j.Experiment, c.Path("serving", field...), "the variable %s is not set; export it", name)
		case strings.ContainsFunc(value, unicode.IsControl):
			p.add(j.Experiment, c.Path("serving", field...), "the variable %s holds a line break or another control character, which a header cannot", name)
		}
	}
	if c.Serving.APIKeyEnv != "" {
		need(c.Serving.APIKeyEnv, "apiKeyEnv")
	}
	for _, header := range slices.Sorted(maps.Keys(c.Serving.HeadersEnv)) {
		need(c.Serving.HeadersEnv[header], "headersEnv", header)
	}
}

func (j *job) runnable(program string) bool {
	if strings.Contains(program, "/") {
		program = j.Path(program)
	}
	_, err := exec.LookPath(program)
	return err == nil
}

package pipeline

import (
	"fmt"
	"maps"
	"os"
	"os/exec"
	"slices"
	"strings"
	"unicode"

	"assay/internal/batch"
	"assay/internal/deploy/endpoint"
	"assay/internal/spec"
	"assay/pipeline/internal/inputs"
)

// preflight checks a run before anything is started.
type preflight struct {
	*runner
	found inputs.Problems
}

func (p *preflight) add(field []string, format string, args ...any) {
	p.found.Add(p.experiment, field, format, args...)
}

// preflightErrors are what would stop the run on this machine, here and now. What a batch job needs on its node, it looks for there.
func preflightErrors(r *runner) []error {
	p := &preflight{runner: r}
	for _, c := range r.cells {
		if !r.hasOwnCredentials(c) {
			p.credentials(c)
		}
		if scheduler := r.schedulerOf(c); scheduler != nil {
			p.cluster(c, scheduler)
		} else {
			p.server(c)
		}
		p.loads(c)
	}
	scoresHere := len(r.localCells()) > 0 && (r.runs("quality") || r.runs("noise"))
	for name, q := range r.experiment.Stages.Quality {
		if q.Command != nil && scoresHere {
			p.program([]string{"stages", "quality", name, "command"}, q.Command[0], installIt)
		}
	}
	return slices.Concat(r.inputs.Missing, p.found.Errors)
}

// preflightWarnings are about runs that will work, but tell less than their author may hope.
func preflightWarnings(r *runner) {
	p := &preflight{runner: r}
	for _, c := range r.cells {
		if n, percentile := r.experiment.Trial.Requests, c.Workload.SLO.Percentile; n > 0 && r.runs("sweep") && float64(n)*(100-percentile) < 100-1e-6 {
			p.add([]string{"trial", "requests"}, "%d requests are too few to judge p%g, so no load can pass", n, percentile)
		}
	}
	for _, warning := range p.found.Errors {
		r.warnf("warning: %v", warning)
	}
}

func (p *preflight) credentials(c *spec.Cell) {
	need := func(name string, field ...string) {
		switch value := strings.TrimSpace(os.Getenv(name)); {
		case value == "":
			p.add(c.Path("serving", field...), "the variable %s is not set; export it", name)
		case strings.ContainsFunc(value, unicode.IsControl):
			p.add(c.Path("serving", field...), "the variable %s holds a line break or another control character, which a header cannot", name)
		}
	}
	if c.Serving.APIKeyEnv != "" {
		need(c.Serving.APIKeyEnv, "apiKeyEnv")
	}
	for _, header := range slices.Sorted(maps.Keys(c.Serving.HeadersEnv)) {
		need(c.Serving.HeadersEnv[header], "headersEnv", header)
	}
}

// server looks for the files and programs that measuring a cell here takes.
func (p *preflight) server(c *spec.Cell) {
	if _, err := endpoint.TLSConfig(c.Serving.TLS, p.experiment.Path); err != nil {
		p.add(c.Path("serving", "tls"), "%v", err)
	}
	if path := c.Checkpoint.Path; path != "" {
		if _, err := os.Stat(p.experiment.Path(path)); err != nil {
			p.add([]string{"cells", c.Name, "checkpoint", "path"}, "%s does not exist", path)
		}
	}
	if meter := c.Hardware.Power; meter != nil && meter.Command != nil {
		p.program(c.Path("hardware", "power", "command"), meter.Command[0], installIt)
	}
	launches := c.Launches()
	for i, own := range launches {
		if c.Router != nil && i == len(launches)-1 {
			p.launch(own, c.Path("serving", "router"), "name")
		} else {
			p.launch(own, c.Path("serving"), "engine")
		}
	}
}

// launch looks for the program that starts a server or a router. Below entry, the field named picks it from the library.
func (p *preflight) launch(c *spec.Cell, entry []string, named string) {
	command, field := c.Engine.Command, named
	if c.Serving.Wrap != nil {
		command, field = c.Serving.Wrap, "wrap"
	} else if c.Serving.Command != nil {
		command, field = c.Serving.Command, "command"
	}
	switch {
	case command == nil:
	case command[0] == "{assay}":
		p.program(append(entry, field), p.options.Program, nameAssay)
	case c.Serving.Env["PATH"]+c.Engine.Env["PATH"] == "":
		p.program(append(entry, field), command[0], installIt)
	}
}

// cluster sees that a cell's job can be submitted.
func (p *preflight) cluster(c *spec.Cell, scheduler batch.Scheduler) {
	dialect := scheduler.Dialect()
	field := c.Path("hardware", dialect.Field)
	for name, value := range scheduler.Options(&c.Hardware) {
		if text := fmt.Sprint(value); p.secrets.Echoes(text) != text {
			p.add(append(field, name), "holds a credential, which everyone on the cluster could read; remove it")
		}
	}
	p.program(field, p.options.Program, nameAssay)
	remedy := "run on a login node of the cluster"
	if remote := p.remoteOf(c); remote != nil {
		p.remote(c, remote)
		remedy = "install it"
	}
	for _, name := range dialect.Programs {
		if !p.program(field, name, remedy+", or remove "+dialect.Field+" to measure this machine") {
			break
		}
	}
}

// loads refuses those that could not really be applied, or that the user has ruled out or not bounded.
func (p *preflight) loads(c *spec.Cell) {
	w, limit := c.Workload, p.experiment.Stages.Sweep.MaxLoad
	check := func(field string, load float64) {
		if n := p.experiment.Trial.Requests; n > 0 && w.Scenario == "concurrent" && load > float64(n) {
			p.add(c.Path("workload", field), "%g streams cannot be filled by the %d requests of a trial; raise trial.requests", load, n)
		}
		if limit > 0 && c.Attached() && load > limit {
			p.add(c.Path("workload", field), "%g is more than stages.sweep.maxLoad (%g) allows on this server; change one of them", load, limit)
		}
	}
	if p.runs("warm") || p.runs("noise") {
		check("load", w.Load)
	}
	switch {
	case !p.runs("sweep"):
	case w.Sweep != nil:
		check("sweep", slices.Max(w.Sweep))
	case c.Attached() && limit == 0:
		p.add(c.Path("serving", "url"),
			"a sweep loads a server until it fails, and this one may be in use; bound it with the workload's sweep, or stages.sweep.maxLoad")
	}
}

const (
	installIt = "install it, or put it on PATH"
	nameAssay = "put it on PATH, or name it in Options.Program"
)

// program reports whether it can be run.
func (p *preflight) program(field []string, name, remedy string) bool {
	path := name
	if strings.Contains(name, "/") {
		path = p.experiment.Path(name)
	}
	_, err := exec.LookPath(path)
	if err != nil {
		p.add(field, "cannot find the program %s; %s", name, remedy)
	}
	return err == nil
}

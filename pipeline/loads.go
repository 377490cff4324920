package pipeline

import (
	"slices"

	"assay/internal/spec"
)

// loads are those that the job's stages will put on a cell by name, under the field that names them.
func (j *job) loads(c *spec.Cell) map[string]float64 {
	loads := map[string]float64{}
	if j.runs("warm") || j.runs("noise") {
		loads["load"] = c.Workload.Load
	}
	if j.runs("sweep") && c.Workload.Sweep != nil {
		loads["sweep"] = slices.Max(c.Workload.Sweep)
	}
	return loads
}

// overloads are loads that could not really be applied, or that the user has ruled out.
func (j *job) overloads() []error {
	var p problems
	for _, c := range j.cells {
		for field, load := range j.loads(c) {
			if n := j.Trial.Requests; n > 0 && c.Workload.Scenario == "concurrent" && load > float64(n) {
				p.add(j.Experiment, c.Path("workload", field), "%g streams cannot be filled by the %d requests of a trial; raise trial.requests", load, n)
			}
			if limit := j.Stages.Sweep.MaxLoad; limit > 0 && c.Attached() && load > limit {
				p.add(j.Experiment, c.Path("workload", field), "%g is more than stages.sweep.maxLoad (%g) allows on this server; change one of them", load, limit)
			}
		}
	}
	return p.errors
}

// warnings are about runs that will work, but tell less than their author may hope.
func (j *job) warnings() []error {
	var p problems
	for _, c := range j.cells {
		if n, percentile := j.Trial.Requests, c.Workload.SLO.Percentile; n > 0 && j.runs("sweep") && float64(n)*(100-percentile) < 100-1e-6 {
			p.add(j.Experiment, []string{"trial", "requests"}, "%d requests are too few to judge p%g, so no load can pass", n, percentile)
		}
	}
	return p.errors
}

package cue

import (
	"maps"
	"slices"
	"strings"
)

func (c *checker) fidelity() {
	workloads := labels(c.unified().LookupPath(toPath("matrix", "workload")))
	for _, name := range slices.Sorted(maps.Keys(c.Stages.Fidelity)) {
		f := c.Stages.Fidelity[name]
		if c.Baseline == nil {
			c.refuse(at("stages", "fidelity", name), "holds each cell against the baseline, and there is none; name one")
		}
		c.encoding(f.Encoding, at("stages", "fidelity", name, "encoding"))
		for _, workload := range f.Workloads {
			if !slices.Contains(workloads, workload) {
				c.refuse(at("stages", "fidelity", name, "workloads"), "%q is not a workload (they are: %s)", workload, strings.Join(workloads, ", "))
			}
		}
	}
}

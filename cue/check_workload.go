package cue

import (
	"math"
	"reflect"
	"slices"
)

func (c *checker) workload(cell *Cell) {
	w := cell.Workload
	sources := 0
	for _, given := range []bool{w.Trace != "", w.Prompts != "", w.Synthetic != nil} {
		if given {
			sources++
		}
	}
	if sources != 1 {
		c.refuse(cell.Path("workload"), "needs exactly one of trace, prompts and synthetic")
	}
	if w.Columns != nil && w.Synthetic != nil {
		c.refuse(cell.Path("workload", "columns"), "names the columns of a file, and a synthetic workload has none")
	}
	if w.TimeUnit != "" && w.Trace == "" {
		c.refuse(cell.Path("workload", "timeUnit"), "only goes with trace")
	}
	if w.Scenario != "server" {
		fractional := func(load float64) bool { return load != math.Trunc(load) }
		for field, loads := range map[string][]float64{"load": {w.Load}, "sweep": w.Sweep} {
			if slices.ContainsFunc(loads, fractional) {
				c.refuse(cell.Path("workload", field), `counts streams, so it must be whole; for a rate use scenario: "server"`)
			}
		}
		if limit := c.Stages.Sweep.MaxLoad; limit > 0 && limit < 1 {
			c.refuse(at("stages", "sweep", "maxLoad"), "is below one stream")
		}
		if w.Arrivals != "poisson" {
			c.refuse(cell.Path("workload", "arrivals"), `only applies to scenario: "server"`)
		}
	}
	if limit := c.Stages.Sweep.MaxLoad; limit > 0 && len(w.Sweep) > 0 && slices.Max(w.Sweep) > limit {
		c.refuse(cell.Path("workload", "sweep"), "goes past stages.sweep.maxLoad (%g); change one of them", limit)
	}
	if w.SLO != nil {
		c.limits(w.SLO, cell.Path("workload", "slo"))
	}
}

// likeWorkloads holds that the cells ranked against each other do the same work under the same SLO.
func (c *checker) likeWorkloads() {
	first := map[string]Workload{}
	for _, cell := range c.Cells {
		w := cell.Workload
		w.Load, w.Sweep = 0, nil
		if other, seen := first[w.Name]; !seen {
			first[w.Name] = w
		} else if !reflect.DeepEqual(w, other) {
			c.refuse(cell.Path("workload"), "differs from cell to cell (see %s); only load and sweep may, so make the variant a workload of its own", cell.Name)
		}
	}
}

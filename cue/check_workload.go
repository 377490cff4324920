package cue

import (
	"math"
	"reflect"
	"slices"

	"assay/internal/spec"
)

func (c *checker) workload(cell *spec.Cell) {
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
	c.workloadSource(cell)
	c.workloadKinds(cell)
	c.workloadPattern(cell)
	if w.SLO != nil {
		c.limits(w.SLO, cell.Path("workload", "slo"))
	}
}

func (c *checker) workloadSource(cell *spec.Cell) {
	w := cell.Workload
	if w.Columns != nil && w.Synthetic != nil {
		c.refuse(cell.Path("workload", "columns"), "names the columns of a file, and a synthetic workload has none")
	}
	if w.Encoding != "" && w.Synthetic != nil && w.Text == "" {
		c.refuse(cell.Path("workload", "encoding"), "is that of a file, and a synthetic workload has none")
	}
	c.encoding(w.Encoding, cell.Path("workload", "encoding"))
	for _, field := range []struct {
		path  []string
		given bool
	}{
		{at("timeUnit"), w.TimeUnit != ""}, {at("slice"), w.Slice != nil}, {at("blockTokens"), w.BlockTokens > 0},
		{at("columns", "input"), w.Prompts != "" && w.Columns["input"] != ""}, {at("columns", "time"), w.Prompts != "" && w.Columns["time"] != ""},
	} {
		if field.given && w.Trace == "" {
			c.refuse(cell.Path("workload", field.path...), "only goes with trace")
		}
	}
	if w.Columns["prompt"] != "" && w.Trace != "" {
		c.refuse(cell.Path("workload", "columns", "prompt"), "only goes with prompts")
	}
	if s := w.Slice; s != nil && (s.From.Duration < 0 || s.To != nil && s.To.Duration <= s.From.Duration) {
		c.refuse(cell.Path("workload", "slice"), "must have 0 ≤ from < to")
	}
	if s := w.Synthetic; s != nil {
		for i, l := range []spec.Lengths{s.Input, s.Output} {
			if mean := l.Mean; l.Distribution != "" && (mean < float64(l.Min) || l.Max > 0 && mean > float64(l.Max)) {
				c.refuse(cell.Path("workload", "synthetic", []string{"input", "output"}[i]), "must have min ≤ mean ≤ max")
			}
		}
	}
}

func (c *checker) workloadKinds(cell *spec.Cell) {
	w := cell.Workload
	if cell.Serving.API != spec.Embeddings {
		if w.Synthetic != nil && !w.Synthetic.Output.Given() {
			c.refuse(cell.Path("workload", "synthetic"), `needs output, the tokens of a reply; only api: "embeddings" has none`)
		}
		if w.Batch > 0 {
			c.refuse(cell.Path("workload", "batch"), `only goes with api: "embeddings", in every cell of the workload`)
		}
	}
	if w.Batch > 1 && w.Arrivals == "trace" {
		c.refuse(cell.Path("workload", "batch"), `puts several rows in a request, so it cannot keep their times; remove it, or arrivals: "trace"`)
	}
	if w.Text != "" && w.Prompts != "" {
		c.refuse(cell.Path("workload", "text"), "is for generated prompts, and those of prompts are sent as they are; remove it")
	}
}

func (c *checker) workloadPattern(cell *spec.Cell) {
	w := cell.Workload
	switch think := cell.Path("workload", "think"); {
	case w.Think.Duration == 0:
	case w.Think.Duration < 0:
		c.refuse(think, "must not be negative")
	case w.Synthetic != nil && w.Synthetic.Turns < 2:
		c.refuse(think, "is the pause between turns, so it needs conversations or sessions; set synthetic.turns")
	case w.Scenario == "offline" || w.Scenario == "multi-stream":
		c.refuse(think, "does not apply to scenario %q, which leaves no pause", w.Scenario)
	}
	switch maxThink := cell.Path("workload", "maxThink"); {
	case w.MaxThink == nil:
	case w.MaxThink.Duration < 0:
		c.refuse(maxThink, "must not be negative")
	case w.ThinkGiven:
		c.refuse(maxThink, "caps recorded pauses, and think replaces them; remove one")
	case w.Scenario == "offline":
		c.refuse(maxThink, "does not apply to scenario %q, which leaves no pause", w.Scenario)
	}
	if w.Synthetic != nil && (w.MaxThink != nil || w.History != "") {
		c.refuse(cell.Path("workload"), "maxThink and history are for the sessions of a file, and a synthetic workload has none")
	}
	if w.Arrivals == "trace" && w.Trace == "" {
		c.refuse(cell.Path("workload", "arrivals"), `"trace" needs a trace to take the times from`)
	}
	if w.GapCV > 0 && w.Arrivals != "gamma" {
		c.refuse(cell.Path("workload", "gapCV"), `only goes with arrivals: "gamma"`)
	}
	if w.Scenario == "single-stream" {
		const alone = `can only be 1 in "single-stream"; for more streams use scenario: "concurrent"`
		if w.Load > 1 {
			c.refuse(cell.Path("workload", "load"), alone)
		} else if len(w.Sweep) > 0 && slices.Max(w.Sweep) > 1 {
			c.refuse(cell.Path("workload", "sweep"), alone)
		}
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
}

// likeWorkloads holds that the cells ranked against each other do the same work under the same SLO.
func (c *checker) likeWorkloads() {
	first := map[string]spec.Workload{}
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

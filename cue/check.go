package cue

import (
	"errors"
	"maps"
	"slices"
	"strings"

	"assay/internal/lib/charset"
	"assay/internal/spec"
)

// checker collects the mistakes that the schema cannot express, each once.
type checker struct {
	*loader
	mistakes []error
	seen     map[string]bool
}

func (c *checker) refuse(path []string, format string, args ...any) {
	key := strings.Join(path, "\x00") + format
	if !c.seen[key] && len(c.mistakes) < maxMistakes {
		c.seen[key] = true
		c.mistakes = append(c.mistakes, c.Errorf(path, format, args...))
	}
}

func at(path ...string) []string { return path }

func (e *loader) check() error {
	c := &checker{loader: e, seen: map[string]bool{}}
	for i, names := range e.entryNames(e.unified()) {
		if len(names) == 0 {
			c.refuse(at("matrix", spec.Axes[i]), "has no entry, so the matrix has no cell")
		}
	}
	if len(e.Cells) == 0 && c.mistakes == nil {
		c.refuse(at("cells"), "every cell is skipped")
	}
	c.durations()
	for _, cell := range e.Cells {
		c.workload(cell)
		c.serving(cell)
		c.within(cell)
		c.deployment(cell)
		c.embeddings(cell)
		c.checkpoint(cell)
		c.cards(cell)
		c.price(cell)
		c.power(cell)
		c.slurm(cell)
		c.kubernetes(cell)
	}
	c.embeddingsApart()
	c.likeWorkloads()
	c.distinctServers()
	c.oneCurrency()
	c.baseline()
	c.quality()
	c.fidelity()
	c.composite()
	return errors.Join(c.mistakes...)
}

func (c *checker) positive(d *spec.Duration, path ...string) {
	if d != nil && d.Duration <= 0 {
		c.refuse(path, "must be longer than zero")
	}
}

func (c *checker) encoding(name string, path []string) {
	if err := charset.Field(name).Check(); err != nil {
		c.refuse(path, "%w", err)
	}
}

func (c *checker) durations() {
	c.positive(&c.Trial.Duration, "trial", "duration")
	c.positive(&c.Trial.Timeout, "trial", "timeout")
	c.positive(&c.Stages.Cold.Idle, "stages", "cold", "idle")
	c.positive(c.Budget.Duration, "budget", "duration")
	if c.Trial.Warmup.Duration < 0 {
		c.refuse(at("trial", "warmup"), "must not be negative")
	}
	if len(c.SLO.Limits()) == 0 {
		c.refuse(at("slo"), "has no limit; set e2e, ttft, tpot or stall")
	}
	c.limits(&c.SLO, at("slo"))
}

func (c *checker) limits(slo *spec.SLO, path []string) {
	if slo.Percentile > 0 && slo.Percentile < 1 {
		c.refuse(append(slices.Clone(path), "percentile"), "is in per cent, so %g lets nearly every request be late; write %.6g", slo.Percentile, 100*slo.Percentile)
	}
	limits := slo.Limits()
	for _, name := range slices.Sorted(maps.Keys(limits)) {
		c.positive(limits[name], append(slices.Clone(path), name)...)
	}
}

func (c *checker) baseline() {
	if c.Baseline != nil && len(c.Cells) > 0 && !slices.ContainsFunc(c.Cells, c.IsBaseline) {
		c.refuse(at("baseline"), "names a cell that is skipped")
	}
}

func (c *checker) quality() {
	workloads := labels(c.unified().LookupPath(toPath("matrix", "workload")))
	for _, name := range slices.Sorted(maps.Keys(c.Stages.Quality)) {
		q, field := c.Stages.Quality[name], func(f string) []string { return at("stages", "quality", name, f) }
		if q.RelativeFloor != nil && c.Baseline == nil {
			c.refuse(field("relativeFloor"), "is a share of the baseline's score, and there is no baseline; name one, or use floor")
		}
		if (q.Scorer == "command") != (q.Command != nil) {
			c.refuse(field("command"), `goes with scorer: "command", and that scorer needs it`)
		}
		c.encoding(q.Encoding, field("encoding"))
		if q.Pattern != "" && q.Scorer != "regex" {
			c.refuse(field("pattern"), `only goes with scorer: "regex"`)
		}
		if q.Answers != "" && q.Scorer != "toolCall" {
			c.refuse(field("answers"), `only goes with scorer: "toolCall"`)
		}
		if q.Answers != "" && q.Columns["expected"] != "" {
			c.refuse(field("answers"), "and columns.expected both say where the accepted calls are; keep one")
		}
		if q.SendSchema != nil && q.Scorer != "schema" {
			c.refuse(field("sendSchema"), `only goes with scorer: "schema"`)
		}
		for _, workload := range q.Workloads {
			if !slices.Contains(workloads, workload) {
				c.refuse(field("workloads"), "%q is not a workload (they are: %s)", workload, strings.Join(workloads, ", "))
			}
		}
	}
}

func (c *checker) composite() {
	edges := c.Stages.Composite.Edges
	if !slices.IsSorted(edges) || len(slices.Compact(slices.Clone(edges))) != len(edges) {
		c.refuse(at("stages", "composite", "edges"), "must rise strictly")
	}
	for _, name := range slices.Sorted(maps.Keys(c.Stages.Composite.Mixes)) {
		mix, path := c.Stages.Composite.Mixes[name], at("stages", "composite", "mixes", name)
		c.encoding(mix.Encoding, append(slices.Clone(path), "encoding"))
		switch {
		case name == "workload":
			c.refuse(path, "that is the name of the workload's own mix; choose another")
		case (mix.Weights != nil) == (mix.Trace != ""):
			c.refuse(path, "needs exactly one of weights and trace")
		case mix.Trace != "":
		case mix.Columns != nil:
			c.refuse(append(path, "columns"), "only goes with trace")
		case mix.Encoding != "":
			c.refuse(append(path, "encoding"), "only goes with trace")
		case len(mix.Weights) != len(edges)+1:
			c.refuse(append(path, "weights"), "has %d weights, but edges %v make %d buckets; give one for each", len(mix.Weights), edges, len(edges)+1)
		case slices.Max(mix.Weights) == 0:
			c.refuse(append(path, "weights"), "are all zero")
		}
	}
}

package pipeline

import (
	"encoding/json"
	"maps"
	"slices"

	"assay/internal/quality"
	"assay/internal/row"
	"assay/internal/spec"
)

// declare flattens the experiment into the rows that the SQL reads.
func (j *job) declare() *row.Declaration {
	d := &row.Declaration{Cells: j.declareCells(), Mixes: j.inputs.mixes, Experiment: row.Experiment{
		Experiment: j.Name, Seed: j.Seed, Margin: j.Margin, Repeats: int64(j.Stages.Noise.Repeats), Search: j.Stages.Sweep.Search,
		Utilization: j.Stages.Cost.Utilization, DemandPerHour: j.Stages.Cost.DemandPerHour,
		RequiredContextLength: j.Require.ContextLength, RequiredMemoryHeadroom: j.Require.MemoryHeadroom, Edges: j.Stages.Composite.Edges,
	}}
	for _, note := range j.Notes {
		d.Experiment.Notes = append(d.Experiment.Notes, j.secrets.Known(note))
	}
	contents := map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(j.inputs.sets)) {
		contents[name] = copyItems(d, name, j.inputs.sets[name])
	}
	for _, workload := range slices.Sorted(maps.Keys(j.inputs.workloads)) {
		copyWorkload(d, workload, j.inputs.workloads[workload])
		for _, name := range slices.Sorted(maps.Keys(j.setsOf(workload))) {
			q := j.Stages.Quality[name]
			d.Evals = append(d.Evals, row.Eval{
				Workload: workload, Eval: name, Content: contents[name], MaxOutput: int64(q.MaxOutput),
				Scorer: q.Scorer, Setting: j.inputs.settings[name], Graded: q.Scorer != "command" && q.Scorer != "file" && quality.Graded(q.Scorer),
				Floor: q.Floor, RelativeFloor: q.RelativeFloor,
			})
		}
	}
	return d
}

func (j *job) declareCells() []row.Cell {
	cells := make([]row.Cell, len(j.cells))
	for i, cell := range j.cells {
		cells[i] = j.declareCell(cell, i)
	}
	return cells
}

func (j *job) declareCell(c *spec.Cell, position int) row.Cell {
	w, h := c.Workload, c.Hardware
	d := row.Cell{
		Cell: c.Name, Position: int64(position + 1), Baseline: j.IsBaseline(c),
		Model: c.Model.Name, Precision: c.Precision.Name, Serving: c.Serving.Name, Hardware: h.Name, Workload: w.Name,
		Repo: c.Model.Repo, Revision: c.Model.Revision, Checkpoint: c.Checkpoint.Path,
		Engine: c.Serving.Engine, Attached: c.Attached(), Simulated: c.Engine.Simulated,
		ForcedLength: c.Forced() && (w.Prompts == "" || c.Serving.ForceLength != nil),
		Scenario:     w.Scenario, Prefix: w.Prefix, ThinkNS: int64(w.Think.Duration),
		EverydayLoad: w.Load, SLO: w.SLO.String(), Percentile: w.SLO.Percentile, MaxFailureRate: *w.SLO.MaxFailureRate,
		TTFTLimitNS: nanoseconds(w.SLO.TTFT), TPOTLimitNS: nanoseconds(w.SLO.TPOT),
		E2ELimitNS: nanoseconds(w.SLO.E2E), StallLimitNS: nanoseconds(w.SLO.Stall),
		Cards: h.Count, Availability: h.Availability, Interruptible: h.Interruptible,
	}
	if w.Scenario == "server" {
		d.Arrivals = w.Arrivals
	}
	if d.Arrivals == "gamma" {
		d.GapCV = w.GapCV
	}
	if w.Scenario == "offline" {
		d.TTFTLimitNS, d.TPOTLimitNS, d.E2ELimitNS, d.StallLimitNS = 0, 0, 0, 0
	}
	if c.Checkpoint.Repo != "" {
		d.Checkpoint = c.Checkpoint.Repo + "@" + c.Checkpoint.Revision
	}
	if len(c.Serving.Body) > 0 {
		body, _ := json.Marshal(c.Serving.Body)
		d.RequestBody = j.secrets.Known(string(body))
	}
	if p := h.Price; p != nil {
		d.Currency, d.PriceBasis, d.PerHour, d.PerMillionInput, d.PerMillionOutput = p.Currency, p.Basis, p.PerHour, p.PerMillionInput, p.PerMillionOutput
		if o := p.Owned; o != nil {
			d.Purchase, d.LifetimeYears, d.PowerKW, d.PerKWh, d.PUE, d.OverheadPerYear = &o.Purchase, &o.LifetimeYears, o.PowerKW, o.PerKWh, &o.PUE, &o.OverheadPerYear
		}
	}
	return d
}

func nanoseconds(d *spec.Duration) int64 {
	if d == nil {
		return 0
	}
	return int64(d.Duration)
}

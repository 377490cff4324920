package inputs

import (
	"encoding/json"
	"maps"
	"slices"

	"assay/internal/lib/secret"
	"assay/internal/quality"
	"assay/internal/row"
	"assay/internal/spec"
)

// Declare flattens the experiment into the rows that the SQL reads.
func (in *Inputs) Declare() *row.Declaration {
	e := in.e
	d := &row.Declaration{Cells: in.DeclareCells(), Matrix: in.declareMatrix(), Mixes: in.mixes, Experiment: row.Experiment{
		Experiment: e.Name, Seed: e.Seed, Margin: e.Margin, Repeats: int64(e.Stages.Noise.Repeats), Search: e.Stages.Sweep.Search,
		Utilization: e.Stages.Cost.Utilization, DemandPerHour: e.Stages.Cost.DemandPerHour,
		RequiredContextLength: e.Require.ContextLength, RequiredMemoryHeadroom: e.Require.MemoryHeadroom, Edges: e.Stages.Composite.Edges,
	}}
	for _, note := range e.Notes {
		d.Experiment.Notes = append(d.Experiment.Notes, in.secrets.Known(note))
	}
	in.declareFidelity(d)
	contents := map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(in.sets)) {
		contents[name] = copyItems(d, name, in.sets[name])
	}
	for _, workload := range slices.Sorted(maps.Keys(in.Workloads)) {
		keeps := slices.ContainsFunc(in.cells, func(c *spec.Cell) bool { return c.Workload.Name == workload && c.Workload.Prefix == "keep" })
		CopyWorkload(d, workload, in.Workloads[workload], keeps)
		for _, name := range slices.Sorted(maps.Keys(in.SetsOf(workload))) {
			q := e.Stages.Quality[name]
			d.Evals = append(d.Evals, row.Eval{
				Workload: workload, Eval: name, Content: contents[name], MaxOutput: int64(q.MaxOutput),
				Scorer: q.Scorer, ScorerVersion: in.scorerVersions[name], Setting: in.Settings[name],
				Graded: !quality.External(q.Scorer) && quality.Graded(q.Scorer),
				Floor:  q.Floor, RelativeFloor: q.RelativeFloor, Notes: in.setNotes[name],
			})
		}
	}
	return d
}

// DeclareCells is the part of Declare that needs no file.
func (in *Inputs) DeclareCells() []row.Cell {
	cells := make([]row.Cell, len(in.cells))
	for i, cell := range in.cells {
		cells[i] = DeclareCell(in.e, in.secrets, cell)
		cells[i].Position, cells[i].MeasuredAs = int64(i+1), in.MeasuredAs[cell.Name]
	}
	return cells
}

// DeclareCell leaves out the cell's position.
func DeclareCell(e *spec.Experiment, secrets *secret.Set, c *spec.Cell) row.Cell {
	w, h := c.Workload, c.Hardware
	d := row.Cell{
		Cell: c.Name, Baseline: e.IsBaseline(c),
		Model: c.Model.Name, Precision: c.Precision.Name, Serving: c.Serving.Name, Hardware: h.Name, Workload: w.Name,
		Repo: c.Model.Repo, Revision: c.Model.Revision, Checkpoint: c.Checkpoint.Path,
		Engine: c.Serving.Engine, Attached: c.Attached(), Simulated: c.Engine.Simulated,
		ForcedLength: c.Forced() && (w.Prompts == "" || c.Serving.ForceLength != nil),
		Scenario:     w.Scenario, Prefix: w.Prefix, ThinkNS: int64(w.Think.Duration),
		EverydayLoad: w.Load, Cards: h.Count, Availability: h.Availability, Interruptible: h.Interruptible,
		API: c.Serving.API, MadeUpText: w.Prompts == "" && w.Text == "",
	}
	if e.Stages.Sweep.Race {
		d.Sweep, d.MaxLoad = w.Sweep, e.HighestLoad(c)
	}
	if c.Embeds() {
		d.Batch = int64(max(1, w.Batch))
	}
	if !c.Lone() {
		declareDeployment(&d, c)
	}
	DeclareSLO(&d, *w.SLO)
	if w.Scenario == "server" {
		d.Arrivals = w.Arrivals
	}
	if d.Arrivals == "gamma" {
		d.GapCV = w.GapCV
	}
	if c.Checkpoint.Repo != "" {
		d.Checkpoint = c.Checkpoint.Repo + "@" + c.Checkpoint.Revision
	}
	if len(c.Serving.Body) > 0 {
		body, _ := json.Marshal(c.Serving.Body)
		d.RequestBody = secrets.Known(string(body))
	}
	if p := h.Price; p != nil {
		d.Currency, d.PriceBasis, d.PerHour, d.PerMillionInput, d.PerMillionOutput = p.Currency, p.Basis, p.PerHour, p.PerMillionInput, p.PerMillionOutput
		d.PerMillionCachedInput = p.PerMillionCachedInput
		if o := p.Owned; o != nil {
			d.Purchase, d.LifetimeYears, d.PowerKW, d.PerKWh, d.PUE, d.OverheadPerYear = &o.Purchase, &o.LifetimeYears, o.PowerKW, o.PerKWh, &o.PUE, &o.OverheadPerYear
		}
	}
	return d
}

func declareDeployment(d *row.Cell, c *spec.Cell) {
	s := c.Serving
	// How many are behind a bare url is not known.
	if !c.Attached() || s.ReplicaURLs != nil {
		d.Servers, d.PrefillServers = int64(c.ServerCount()), int64(s.Roles[spec.Prefill].Replicas)
	}
	switch {
	case c.Router == nil:
	case c.Router.Unknown:
		d.Router = "other"
	default:
		d.Router = s.Router.Name
	}
	d.SessionAffinity = s.SessionHeader != ""
	if nodes := c.Hardware.Nodes(); nodes > 1 {
		d.Nodes = int64(nodes)
	}
}

// DeclareSLO takes a cell whose scenario is set, since an offline one has no latency limits.
func DeclareSLO(d *row.Cell, s spec.SLO) {
	d.SLO, d.Percentile, d.MaxFailureRate = s.String(), s.Percentile, *s.MaxFailureRate
	if d.Scenario != "offline" {
		d.TTFTLimitNS, d.TPOTLimitNS, d.E2ELimitNS, d.StallLimitNS = nanoseconds(s.TTFT), nanoseconds(s.TPOT), nanoseconds(s.E2E), nanoseconds(s.Stall)
	}
}

func nanoseconds(d *spec.Duration) int64 {
	if d == nil {
		return 0
	}
	return int64(d.Duration)
}

package pipeline

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"assay/artifacts"
	"assay/internal/importer"
	"assay/internal/record"
	"assay/internal/row"
	"assay/internal/traffic/workload"
	"assay/pipeline/internal/inputs"
)

const (
	importStage = "import"
	// importMachine stands for whatever machine the other tool measured.
	importMachine  = "imported"
	maxImportError = 300
)

// create starts the run. It keeps no resolved experiment, since nothing could measure it again.
func (m *importing) create(store *artifacts.Store) (*writer, error) {
	if err := m.place(); err != nil {
		return nil, err
	}
	in, err := inputs.Reader{Experiment: m.experiment, Secrets: m.secrets}.ReadForImport(m.files)
	if err != nil {
		return nil, err
	}
	d := m.declaration(in)
	origin, err := in.Origin()
	if err != nil {
		return nil, err
	}
	return createRun(store, artifacts.Info{Experiment: m.experiment.Name, Stages: []string{importStage}}, d, origin, record.Originals{}, nil, nil)
}

func (m *importing) declaration(in *inputs.Inputs) *row.Declaration {
	d := in.Declare()
	d.Experiment.Imported, d.Experiment.Search, d.Experiment.Seed = importer.Tool(m.format), false, 0
	lengths := map[string]*workload.Workload{}
	for _, c := range m.placed {
		d.Cells = append(d.Cells, c.Cell)
		if lengths[c.Workload] == nil {
			lengths[c.Workload] = &workload.Workload{}
			d.Evals, d.Fidelity = append(d.Evals, m.floors(in, c)...), append(d.Fidelity, m.fidelityLimits(c)...)
		}
		for _, t := range c.trials {
			lengths[c.Workload].Rows = append(lengths[c.Workload].Rows, t.lengths()...)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(lengths)) {
		// Sorted, so that the content's hash does not depend on the order of files or of arrivals.
		slices.SortFunc(lengths[name].Rows, func(a, b workload.Row) int {
			return cmp.Or(cmp.Compare(a.Input, b.Input), cmp.Compare(a.Output, b.Output))
		})
		inputs.CopyWorkload(d, name, lengths[name], false)
	}
	return d
}

// floors keeps the experiment's quality floors, which a cell with no scores then cannot meet.
func (m *importing) floors(in *inputs.Inputs, c *importedCell) []row.Eval {
	var evals []row.Eval
	if c.declared == nil {
		return nil
	}
	for _, name := range slices.Sorted(maps.Keys(in.SetsOf(c.declared.Workload.Name))) {
		if q := m.experiment.Stages.Quality[name]; q.Floor != nil || q.RelativeFloor != nil {
			evals = append(evals, row.Eval{Workload: c.Workload, Eval: name, Scorer: q.Scorer, Floor: q.Floor, RelativeFloor: q.RelativeFloor})
		}
	}
	return evals
}

// fidelityLimits does the same for the limits on a cell's distance from the baseline.
func (m *importing) fidelityLimits(c *importedCell) (limits []row.Fidelity) {
	for _, name := range slices.Sorted(maps.Keys(m.experiment.Stages.Fidelity)) {
		if f := m.experiment.Stages.Fidelity[name]; c.declared != nil && f.AppliesTo(c.declared) && (f.MaxKL != nil || f.MinAgreement != nil) {
			limits = append(limits, row.Fidelity{Workload: c.Workload, Name: name, MaxKL: f.MaxKL, MinAgreement: f.MinAgreement})
		}
	}
	return limits
}

// lengths has a row for each measured request whose output length is known: a failure's is the one that it asked for.
func (t *importedTrial) lengths() []workload.Row {
	var rows []workload.Row
	for _, r := range t.Requests {
		output := r.RequestedTokens
		if r.Outcome == "ok" && r.OutputTokens != nil {
			output = *r.OutputTokens
		}
		if r.Phase == "measured" && r.Outcome != "cancelled" && output > 0 {
			rows = append(rows, workload.Row{Input: int32(*cmp.Or(r.InputTokens, new(int64))), Output: int32(output), Weight: 1})
		}
	}
	return rows
}

func (m *importing) record(ctx context.Context, w *writer) error {
	var names []string
	for _, c := range m.placed {
		names = append(names, c.Cell.Cell)
	}
	records, err := w.Cells(names)
	if err != nil {
		return err
	}
	for _, c := range m.placed {
		recorded, now := records[c.Cell.Cell], w.Info.StartedAt
		for _, t := range c.trials {
			trial := row.Trial{
				Repeat: t.repeat, Status: row.Complete, Scenario: t.Scenario, SLO: c.SLO, Machine: importMachine, StartedAt: cmp.Or(t.StartedAt, now),
			}
			trial.WindowStartNS, trial.WindowEndNS, trial.LengthNS = t.Window()
			if err := cmp.Or(ctx.Err(), m.recordTrial(recorded, t, trial)); err != nil {
				return err
			}
		}
		if err := recorded.AddEvent(row.Event{Kind: row.Provisioned, At: now, Machine: importMachine}, m.facts(c)...); err != nil {
			return err
		}
		if err := recorded.AddEvent(row.Event{Kind: row.Finished, At: now}); err != nil {
			return err
		}
	}
	return nil
}

func (m *importing) recordTrial(recorded record.CellRecord, t *importedTrial, trial row.Trial) error {
	w, err := recorded.Begin(importStage, t.Load)
	if err != nil {
		return err
	}
	for _, r := range t.Requests {
		if r.Error != "" {
			r.Error = m.secrets.Redact(r.Error)
			r.Error = strings.ToValidUTF8(r.Error[:min(len(r.Error), maxImportError)], "")
		}
		// Finish reports the error too, and releases the file.
		if w.Add(&r) != nil {
			break
		}
	}
	_, err = w.Finish(trial, nil, nil)
	return err
}

func (m *importing) facts(c *importedCell) []row.Fact {
	var facts []row.Fact
	add := func(name, declared, observed string) {
		fact := row.Fact{Fact: name, Declared: declared, Observed: m.secrets.Redact(observed), Status: row.Declared}
		if observed != "" && !slices.Contains(facts, fact) {
			facts = append(facts, fact)
		}
	}
	for _, t := range c.trials {
		add("tool_version", "", t.Version)
		if d := c.declared; d != nil && !slices.Contains([]string{d.Model.Repo, d.Model.ServedAs, d.Checkpoint.Repo}, t.Model) {
			add("model", d.Model.Repo, t.Model)
		}
		for _, kind := range slices.Sorted(maps.Keys(t.Caveats)) {
			add("caveat_"+kind, "", t.Caveats[kind])
		}
	}
	if c.declared != nil && c.declared.Workload.Scenario != c.Scenario {
		add("caveat_other_scenario", "", "the experiment's scenario is "+c.declared.Workload.Scenario+", but these requests were sent as "+c.Scenario)
	}
	return facts
}

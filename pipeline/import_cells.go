package pipeline

import (
	"cmp"
	"fmt"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"assay/internal/row"
	"assay/internal/spec"
	"assay/pipeline/internal/inputs"
)

// unknown names an axis that neither the file nor the user names.
const unknown = "unknown"

type importedCell struct {
	row.Cell
	// declared is the experiment's cell, if there is an experiment.
	declared *spec.Cell
	trials   []*importedTrial
}

func (m *importing) named(axis string, t *importedTrial) string {
	return forFile(m.options.Names[axis], t.file)
}

// place puts each benchmark in a cell.
func (m *importing) place() error {
	mixed := slices.ContainsFunc(m.trials, func(t *importedTrial) bool { return t.Scenario != m.trials[0].Scenario })
	for i, t := range m.trials {
		c, err := m.cellOf(t)
		if err != nil {
			return fmt.Errorf("%s: %w", t.Label, err)
		}
		// A cell has one scenario, and only cells of one workload compete.
		if mixed {
			c.Workload += "-" + t.Scenario
		}
		// Trials of one cell and load are pooled, and two unknown loads need not be the same.
		for serving, n := c.Serving, 2; ; n++ {
			c.Cell.Cell = strings.Join([]string{c.Model, c.Precision, c.Serving, c.Hardware, c.Workload}, "/")
			if j := slices.IndexFunc(m.placed, func(other *importedCell) bool { return other.Cell.Cell == c.Cell.Cell }); j < 0 {
				c.Position, m.placed = int64(len(m.placed)+1), append(m.placed, c)
				break
			} else if t.Load != 0 && m.placed[j].trials[0].Load != 0 {
				c = m.placed[j]
				break
			}
			c.Serving, c.Baseline = fmt.Sprintf("%s-%d", serving, n), false
		}
		t.cell, t.repeat, c.trials = c, 1, append(c.trials, t)
		for _, earlier := range m.trials[:i] {
			if err := m.together(earlier, t); err != nil {
				return fmt.Errorf("%s and %s %w", earlier.Label, t.Label, err)
			}
		}
		if err := t.judgeable(); err != nil {
			return fmt.Errorf("%s: %w", t.Label, err)
		}
	}
	return nil
}

// together refuses two benchmarks that would be pooled, joined in a curve or ranked by accident.
func (m *importing) together(a, b *importedTrial) error {
	same := a.cell == b.cell
	differs := ""
	if a.file != b.file && a.cell.Workload == b.cell.Workload {
		differs = a.shape.Differs(b.shape, same)
	}
	switch {
	case a.cell.Hardware == b.cell.Hardware && forFile(m.options.PerHour, a.file) != forFile(m.options.PerHour, b.file):
		return fmt.Errorf("have two prices for one hardware; name each file's with --hardware A,B")
	case same && a.Model != b.Model && a.Model != "" && b.Model != "":
		return fmt.Errorf("are of two models, %q and %q; name each file's with --model A,B", a.Model, b.Model)
	case differs != "" && m.named("workload", b) == "":
		return fmt.Errorf("look like two workloads, with %s; name each file's with --workload A,B, or give one name if they are one", differs)
	case same && a.Server != b.Server && a.Server != "" && b.Server != "" && m.named("serving", b) == "":
		return fmt.Errorf("were sent to two addresses; name each file's server with --serving A,B, or give one name if they are one")
	case same && a.Load == b.Load && !m.options.Repeats && (a.capped || b.capped):
		return fmt.Errorf("both had at most %g requests in flight, whatever load they state; pool them with --repeats", a.Load)
	case same && a.Load == b.Load && !m.options.Repeats:
		return fmt.Errorf("have the same cell and load; tell them apart with --serving A,B or another axis, or pool them with --repeats")
	case same && a.Load == b.Load:
		b.repeat++
	}
	if differs != "" {
		b.Note("mixed_workload", "the files of this workload differ in their lengths, with %s", differs)
	}
	if same && a.Arrivals != b.Arrivals {
		a.cell.Arrivals = ""
	}
	return nil
}

// judgeable refuses a limit on what the file lacks, which would read as a miss.
func (t *importedTrial) judgeable() error {
	for i, limit := range []int64{t.cell.TTFTLimitNS, t.cell.TPOTLimitNS, t.cell.StallLimitNS} {
		if metric := []string{"ttft", "tpot", "stall"}[i]; limit > 0 && !t.Has(metric) {
			return fmt.Errorf("the SLO limits %s, which the file does not record; leave that limit out", metric)
		}
	}
	return nil
}

func (m *importing) cellOf(t *importedTrial) (c *importedCell, err error) {
	if m.options.Experiment == nil {
		c = m.cellFromOptions(t)
	} else if c, err = m.cellFromExperiment(t); err != nil {
		return nil, err
	}
	c.Scenario, c.Arrivals, c.Attached, c.EverydayLoad = t.Scenario, t.Arrivals, true, 0
	return c, nil
}

var notInName = regexp.MustCompile(`[^A-Za-z0-9_.-]+`)

func asName(text string) string { return strings.Trim(notInName.ReplaceAllString(text, "-"), "_.-") }

func (m *importing) cellFromOptions(t *importedTrial) *importedCell {
	name := func(axis, found string) string { return cmp.Or(m.named(axis, t), asName(found), unknown) }
	model, stem := m.secrets.Redact(t.Model), "as-measured"
	if t.Load == 0 {
		stem = strings.TrimSuffix(filepath.Base(t.path), ".gz")
		stem = strings.TrimSuffix(stem, filepath.Ext(stem))
	}
	s := m.options.slo()
	s.Percentile, s.MaxFailureRate = cmp.Or(s.Percentile, 95), cmp.Or(s.MaxFailureRate, new(0.01))
	c := row.Cell{
		Model: name("model", path.Base(model)), Precision: name("precision", ""), Serving: name("serving", stem),
		Hardware: name("hardware", ""), Workload: name("workload", "imported"), Repo: model,
		Scenario: t.Scenario,
	}
	if inputs.DeclareSLO(&c, s); len(s.Metrics()) == 0 {
		c.SLO = "no SLO"
	}
	if m.options.PerHour != nil {
		c.PerHour, c.Currency = new(forFile(m.options.PerHour, t.file)), cmp.Or(m.options.Currency, "USD")
	}
	return &importedCell{Cell: c}
}

// cellFromExperiment finds the one cell that the names leave.
func (m *importing) cellFromExperiment(t *importedTrial) (*importedCell, error) {
	cells := m.experiment.Cells
	choices := func(axis int) []string {
		var names []string
		for _, c := range cells {
			names = append(names, strings.Split(c.Name, "/")[axis])
		}
		slices.Sort(names)
		return slices.Compact(names)
	}
	for i, axis := range spec.Axes {
		if name := m.named(axis, t); name != "" {
			if !slices.Contains(choices(i), name) {
				return nil, fmt.Errorf("the experiment has no cell with --%s %s; choose among %s", axis, name, strings.Join(choices(i), ", "))
			}
			cells = slices.DeleteFunc(slices.Clone(cells), func(c *spec.Cell) bool { return strings.Split(c.Name, "/")[i] != name })
		}
	}
	for i, axis := range spec.Axes {
		if names := choices(i); len(names) > 1 {
			return nil, fmt.Errorf("say which of the experiment's cells it measured: give --%s one of %s", axis, strings.Join(names, ", "))
		}
	}
	// The file's scenario decides whether limits apply, not the declared one.
	declared := *cells[0]
	declared.Workload.Scenario = t.Scenario
	c := inputs.DeclareCell(m.experiment, m.secrets, &declared)
	c.Prefix, c.ForcedLength, c.RequestBody, c.MadeUpText = "", false, "", false
	return &importedCell{Cell: c, declared: cells[0]}, nil
}

package pipeline

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"assay/artifacts"
	"assay/internal/importer"
	"assay/internal/lib/words"
	"assay/internal/result"
	"assay/internal/row"
	"assay/pipeline/internal/inputs"
)

// checkImport holds an imported run against the experiment that it was judged by, if there was one.
func (a *auditor) checkImport(ctx context.Context) error {
	earlier, err := inputsOf(a.run)
	if err != nil {
		return err
	}
	stored := earlier.Declaration
	ran, err := result.ReadTrialStages(ctx, queryOf(a.run))
	if err != nil {
		return err
	}
	if stored.Experiment.Imported == "" || !slices.Equal(ran, []string{importStage}) {
		a.say("experiment", "failed", "run.json calls the run imported, but its rows are of a run that assay measured")
		return nil
	}
	defer a.say("search", "skipped", "another tool chose the trials, and its files are not kept, so nothing shows whether a trial or a request is missing")
	if !slices.ContainsFunc(earlier.Sources, func(s inputs.Source) bool { return s.Role == "experiment" }) {
		a.say("declared", "skipped", "the SLO and the prices were given as flags of `assay import`, so there is nothing to hold them against")
		return nil
	}
	e := a.evaluate("the declared rows are held against nothing")
	if e == nil {
		return nil
	}
	// What the other tool's files decide is taken as it is stored.
	expected := *stored
	in, _ := inputs.Reader{Experiment: e, Earlier: earlier, OnlyCopies: true}.ReadForImport(nil)
	m, declared := &importing{experiment: e}, in.Declare()
	expected.Experiment, expected.Mixes, expected.Cells, expected.Evals = declared.Experiment, declared.Mixes, nil, nil
	expected.Fidelity = nil
	keepOrigin(&expected.Experiment, stored.Experiment)
	expected.Experiment.Imported, expected.Experiment.Search, expected.Experiment.Seed = stored.Experiment.Imported, false, 0
	for i, cell := range stored.Cells {
		if c := m.cellAgain(cell); c != nil {
			expected.Cells = append(expected.Cells, c.Cell)
			if !slices.ContainsFunc(stored.Cells[:i], func(other row.Cell) bool { return other.Workload == cell.Workload }) {
				expected.Evals = append(expected.Evals, m.floors(in, c)...)
				expected.Fidelity = append(expected.Fidelity, m.fidelityLimits(c)...)
			}
		}
	}
	differences, err := a.run.DeclaredDifferences(ctx, &expected)
	if err != nil {
		return err
	}
	a.marked = slices.ContainsFunc(earlier.Sources, func(s inputs.Source) bool { return s.Redacted })
	if problems := a.worded(differences); problems != nil && a.takesTags() {
		a.say("declared", "warning", "an import does not keep the tags that its experiment was given, and without any: %s", named(problems))
	} else {
		a.judge("declared", problems, fmt.Sprintf("the prices, SLO, floors and baseline of %s are the experiment's", words.Plural(len(stored.Cells), "cell")))
	}
	return nil
}

var numberedServing = regexp.MustCompile(`-\d+$`)

// cellAgain declares the experiment's cell that an imported one was placed in, or is nil if there is none.
func (m *importing) cellAgain(stored row.Cell) *importedCell {
	for _, serving := range []string{stored.Serving, numberedServing.ReplaceAllString(stored.Serving, "")} {
		for _, workload := range []string{stored.Workload, strings.TrimSuffix(stored.Workload, "-"+stored.Scenario)} {
			m.options.Names = map[string][]string{
				"model": {stored.Model}, "precision": {stored.Precision}, "serving": {serving}, "hardware": {stored.Hardware}, "workload": {workload},
			}
			t := &importedTrial{Benchmark: &importer.Benchmark{Scenario: stored.Scenario}}
			if c, err := m.cellFromExperiment(t); err == nil {
				c.Cell.Cell, c.Position, c.Serving, c.Workload, c.Baseline = stored.Cell, stored.Position, stored.Serving, stored.Workload, c.Baseline && serving == stored.Serving
				c.Arrivals, c.Attached, c.EverydayLoad = stored.Arrivals, true, 0
				return c
			}
		}
	}
	return nil
}

var tagAttribute = regexp.MustCompile(`@(tag|if)\(`)

func (a *auditor) takesTags() bool {
	return slices.ContainsFunc(a.run.Info.Sources, func(s artifacts.Source) bool {
		content, _ := a.run.ReadFile(s.Stored)
		return s.Role == "experiment" && tagAttribute.Match(content)
	})
}

package pipeline

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"assay/internal/lib/words"
	"assay/internal/row"
	"assay/internal/spec"
	"assay/pipeline/internal/inputs"
)

// checkDeclared declares the runner's experiment again, on the run's cells and its copies of the data files, and holds the stored rows against that.
func (a *auditor) checkDeclared(ctx context.Context, r *runner) error {
	earlier, err := inputsOf(a.run)
	if err != nil {
		return err
	}
	if err := r.pickCellsOf(a.run); err != nil {
		return err
	}
	// What is wrong with a copy shows as rows that differ.
	r.inputs, _ = inputs.Reader{Experiment: r.experiment, Earlier: earlier, OnlyCopies: true}.Read(r.cells)
	d := r.inputs.Declare()
	keepOrigin(&d.Experiment, earlier.Declaration.Experiment)
	differences, err := a.run.DeclaredDifferences(ctx, d)
	if err != nil {
		return err
	}
	problems := a.worded(slices.DeleteFunc(differences, func(d row.Difference) bool { return roundedOtherwise(d, r.cells) }))
	for _, missing := range r.inputs.Missing {
		problems = append(problems, "the run keeps no rows of a data file: "+strings.TrimSuffix(missing.Error(), " does not exist; paths are relative to the experiment file"))
	}
	a.judge("declared", problems, fmt.Sprintf("the prices, SLO, floors, baseline and workloads of %s are the experiment's", words.Plural(len(r.cells), "cell")))
	a.checkTwins(r)
	var files []string
	for _, source := range a.run.Info.Sources {
		if source.Role == "data" {
			files = append(files, source.Path)
		}
	}
	if files != nil {
		a.say("declared", "skipped", "rows copied from a data file are held against their own hash, but not against the file, which a run does not keep: %s", named(files))
	}
	return nil
}

// keepOrigin copies the columns that the experiment does not decide. Store.Audit holds them against run.json.
func keepOrigin(e *row.Experiment, from row.Experiment) {
	e.Dirty, e.Uncommitted, e.NoCommit, e.StartedAt, e.ParentRunID, e.Method = from.Dirty, from.Uncommitted, from.NoCommit, from.StartedAt, from.ParentRunID, from.Method
	e.ReusedRuns = from.ReusedRuns
}

// roundedOtherwise excuses the hash of a distribution, whose last bits depend on the processor. Its rows are compared as well.
func roundedOtherwise(d row.Difference, cells []*spec.Cell) bool {
	return d.Table == "workloads" && d.Column == "content" && slices.ContainsFunc(cells, func(c *spec.Cell) bool {
		s := c.Workload.Synthetic
		return d.Row == "workload="+c.Workload.Name && s != nil && s.Input.Distribution+s.Output.Distribution != ""
	})
}

// worded gives a line for each difference that neither a secret nor the run's age explains.
func (a *auditor) worded(differences []row.Difference) (problems []string) {
	var unrecorded []string
	for _, d := range differences {
		where := "table " + d.Table
		if d.Row != "" {
			where += ", row (" + d.Row + ")"
		}
		switch {
		case d.Unrecorded:
			// A run from before scorers had versions used the first.
			if name := strings.TrimSuffix(d.Table+"."+d.Column, "."); d.Column != "scorer_version" && !slices.Contains(unrecorded, name) {
				unrecorded = append(unrecorded, name)
			}
		case a.marked && heldSecret(d):
		case d.Column == "content":
			problems = append(problems, where+": the hash in column content is not that of the rows that the run keeps, or that the experiment gives")
		case d.Column != "":
			problems = append(problems, fmt.Sprintf("%s, column %s: stored %s, but the experiment gives %s", where, d.Column, shown(d.Stored), shown(d.Expected)))
		case d.Stored == nil:
			problems = append(problems, where+": it is missing")
		default:
			problems = append(problems, where+": the experiment does not give it")
		}
	}
	if unrecorded != nil {
		a.say("declared", "skipped", "the run is older than %s", named(unrecorded))
	}
	return problems
}

// heldSecret reports whether a difference may come from a secret alone. A run that was derived with people's scores has a word for each mark.
func heldSecret(d row.Difference) bool {
	number, _ := d.Expected.(float64)
	return strings.Contains(fmt.Sprint(d.Expected, words.Exact(number)), standIn) ||
		slices.Contains([]string{"notes", "request_body", "setting"}, d.Column) && strings.Contains(fmt.Sprint(d.Stored), "redacted")
}

func shown(value any) string {
	switch v := value.(type) {
	case nil:
		return "null"
	case string:
		return fmt.Sprintf("%.300q", v)
	}
	return fmt.Sprintf("%.300s", fmt.Sprint(value))
}

package pipeline

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"assay/internal/lib/words"
	"assay/internal/result"
	"assay/internal/spec"
	"assay/stages"
)

// sayUnmeasured names the cells and stages that the experiment has and the run lacks. It goes by the experiment, and so needs no word of the run's own.
func (a *auditor) sayUnmeasured(ctx context.Context, r *runner) error {
	const subject = "unmeasured"
	var whole struct {
		Cells map[string]struct {
			Skip bool `json:"skip"`
		} `json:"cells"`
	}
	if err := json.Unmarshal(r.experiment.JSON, &whole); err != nil {
		return err
	}
	failed, err := result.ReadUnmeasured(ctx, queryOf(a.run))
	if err != nil {
		return err
	}
	measured := map[*spec.Cell]bool{}
	for _, c := range r.cells {
		measured[c] = true
	}
	var baselines, leftOut []string
	for _, c := range r.experiment.Cells {
		if !measured[c] && r.experiment.IsBaseline(c) {
			baselines = append(baselines, c.Name+" (the baseline)")
		} else if !measured[c] {
			leftOut = append(leftOut, c.Name)
		}
	}
	skipped := slices.DeleteFunc(slices.Sorted(maps.Keys(whole.Cells)), func(name string) bool { return !whole.Cells[name].Skip })
	var lines []string
	for _, group := range []struct {
		cells []string
		why   string
	}{{append(baselines, leftOut...), "left out of the run"}, {failed, "in error"}, {skipped, "skipped by the experiment"}} {
		if len(group.cells) > 0 {
			lines = append(lines, fmt.Sprintf("%d of %s %s: %s", len(group.cells), words.Plural(len(whole.Cells), "cell"), group.why, named(group.cells)))
		}
	}
	if a.sayEach(subject, "warning", lines); lines == nil {
		a.say(subject, "ok", "no cell: the run has the whole matrix, of %s", words.Plural(len(whole.Cells), "cell"))
	}
	var unasked []string
	for _, stage := range stages.Measuring() {
		if name := stage.Name(); !slices.Contains(a.run.Info.Stages, name) && (name != "quality" || len(r.experiment.Stages.Quality) > 0) &&
			(name != stages.Fidelity || len(r.experiment.Stages.Fidelity) > 0) {
			unasked = append(unasked, name)
		}
	}
	if unasked != nil {
		a.say(subject, "skipped", "stages that the run was not asked for: %s", strings.Join(unasked, ", "))
	}
	return nil
}

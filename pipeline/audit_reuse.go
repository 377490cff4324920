package pipeline

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"assay/internal/lib/words"
	"assay/internal/result"
	"assay/internal/spec"
)

// checkTwins holds the cells that share a measurement against the experiment, which does not say under which name it is stored.
func (a *auditor) checkTwins(r *runner) {
	shared, cells := r.inputs.MeasuredAs, map[string]*spec.Cell{}
	if len(shared) == 0 {
		return
	}
	for _, c := range r.cells {
		cells[c.Name] = c
	}
	var problems []string
	for _, name := range slices.Sorted(maps.Keys(shared)) {
		if twin, measured := cells[name], cells[shared[name]]; twin == nil || measured == nil || shared[measured.Name] != "" || !twin.IsTwinOf(measured) {
			problems = append(problems, fmt.Sprintf("%s has the figures of %s, from which it differs in more than its price", name, shared[name]))
		}
	}
	a.judge("shared", problems, words.Plural(len(shared), "cell")+" with the measurement of another, which differs only in price")
}

// checkReuse says what the run did not measure itself, and gives those cells.
func (a *auditor) checkReuse(ctx context.Context) (reused map[string]bool, err error) {
	const subject = "reuse"
	if a.run.Info.Reused == nil {
		return nil, nil
	}
	cells, err := result.ReadReused(ctx, queryOf(a.run))
	if err != nil {
		return nil, err
	}
	tries, err := result.ReadReuseChecks(ctx, queryOf(a.run))
	switch {
	case err != nil:
		return nil, err
	case len(tries) == 0:
		a.say(subject, "warning", "the run has no trial that shows its %s to be as they were", words.Plural(len(cells), "reused cell"))
	case !slices.ContainsFunc(tries, func(t result.ReuseCheck) bool { return t.Drift == "" }):
		a.say(subject, "failed", "%s had drifted in every try, and yet cells were reused", tries[0].Cell)
	default:
		a.say(subject, "ok", "%s reused; %s was tried again, and held", words.Plural(len(cells), "cell"), tries[0].Cell)
	}
	a.say(subject, "skipped", "that the copies were measured under the same settings shows only in the runs that they come from: %s", named(a.run.Info.Reused))
	reused = map[string]bool{}
	for _, cell := range cells {
		reused[cell] = true
	}
	return reused, nil
}

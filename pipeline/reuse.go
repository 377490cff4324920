package pipeline

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"assay/artifacts"
	"assay/internal/lib/version"
	"assay/internal/lib/words"
	"assay/internal/result"
	"assay/internal/row"
	"assay/internal/spec"
	"assay/pipeline/internal/inputs"
	"assay/stages"
)

// reuse is what a new run takes from an earlier one.
type reuse struct {
	from *artifacts.Run
	// cells are the measurements that are copied, and whyNot has the reason for each of the others.
	cells  map[string]result.EarlierCell
	whyNot map[string]string
}

func (u *reuse) close() {
	if u != nil {
		u.from.Close()
	}
}

// runs are those that measured the copies.
func (u *reuse) runs() (ids []string) {
	for _, c := range u.cells {
		ids = append(ids, c.Runs...)
	}
	slices.Sort(ids)
	return slices.Compact(ids)
}

// divide settles which cells of a new run share a measurement, and which measurements are reused. The caller closes r.reuse.
func (r *runner) divide(ctx context.Context, store *artifacts.Store) error {
	sets, err := r.twins(ctx)
	if err != nil {
		return err
	}
	if r.options.Reuse {
		if err := r.findReusable(ctx, store, sets); err != nil {
			return fmt.Errorf("--reuse: %w", err)
		}
	}
	r.share(sets)
	return nil
}

// sayDivision tells a run's user what will not be measured.
func (r *runner) sayDivision() {
	if n := len(r.inputs.MeasuredAs); n > 0 {
		r.warnf("shared: %d of %s, each with the measurement of another that differs only in price", n, words.Plural(len(r.cells), "cell"))
	}
	if u := r.reuse; u != nil {
		reused := slices.DeleteFunc(names(r.cells), func(cell string) bool { return u.whyNot[r.measurement(cell)] != "" })
		r.warnf("reused: %d of %s, from run %s; `assay plan --reuse` says why any other is measured", len(reused), words.Plural(len(r.cells), "cell"), u.from.Info.RunID)
	}
}

// runToReuse is the run that ref names, or else the experiment's latest that is sealed and not retracted.
func runToReuse(store *artifacts.Store, experiment, ref string) (*artifacts.Run, error) {
	if store == nil {
		return nil, errors.New("it takes a store")
	}
	ofCommit := store.OfCommit(ref)
	if ref != "" && ofCommit == nil {
		return store.Open(ref)
	}
	runs, unreadable := store.Runs()
	if ofCommit != nil {
		runs = ofCommit
	}
	i := slices.IndexFunc(runs, func(run *artifacts.Run) bool {
		return run.Info.Experiment == experiment && (ofCommit != nil || !imported(run) && len(run.Retractions) == 0 && run.Sealed())
	})
	if i < 0 {
		return nil, errors.Join(fmt.Errorf("%s has no finished run of %q; leave the flag out to measure every cell, or name another run or --store",
			cmp.Or(ref, "the store"), experiment), unreadable)
	}
	return runs[i], nil
}

// findReusable puts first, in each set that has one, the cell whose measurement is reused.
func (r *runner) findReusable(ctx context.Context, store *artifacts.Store, sets [][]*spec.Cell) error {
	if r.stored != nil {
		return errors.New("a stored experiment is measured again whole; leave the flag out, or run the experiment's files")
	}
	from, err := runToReuse(store, r.experiment.Name, r.options.ReuseRun)
	if err != nil {
		return err
	}
	r.reuse = &reuse{from, map[string]result.EarlierCell{}, map[string]string{}}
	if len(from.Retractions) > 0 {
		return fmt.Errorf("run %s was retracted (%s); name another, or leave the flag out", from.Info.RunID, words.Printable(from.Retractions[0].Why))
	}
	if err := from.Verify(); err != nil {
		return fmt.Errorf("%w\nname another run, or leave the flag out", err)
	}
	e, err := r.readEarlier(ctx, from)
	if err != nil {
		return err
	}
	// The baseline goes first, since the others' fidelity was measured on its answers.
	var others [][]*spec.Cell
	for _, set := range sets {
		if r.experiment.IsBaseline(set[0]) {
			e.judge(set)
		} else {
			others = append(others, set)
		}
	}
	for _, set := range others {
		e.judge(set)
	}
	return nil
}

// earlier is the run that cells may be reused from, as the runner's experiment sees it.
type earlier struct {
	*runner
	declared map[string]row.Cell
	measured map[string]result.EarlierCell
	since    *inputs.Since
	// checkpoints has the hashes of those that were measured, by path.
	checkpoints map[string]string
	// sameBaseline has the workloads whose baseline is reused, and was the baseline then.
	sameBaseline map[string]bool
}

func (r *runner) readEarlier(ctx context.Context, run *artifacts.Run) (*earlier, error) {
	changes, err := r.fieldChangesSince(run)
	if err != nil {
		return nil, err
	}
	in, inputsErr := inputsOf(run)
	cells, cellsErr := result.ReadEarlierCells(ctx, queryOf(run))
	checkpoints, err := result.ReadCheckpoints(ctx, queryOf(run))
	if err := cmp.Or(inputsErr, cellsErr, err); err != nil {
		return nil, err
	}
	e := &earlier{r, map[string]row.Cell{}, map[string]result.EarlierCell{}, r.inputs.Since(in, changes), map[string]string{}, map[string]bool{}}
	for _, c := range in.Declaration.Cells {
		e.declared[c.Cell] = c
	}
	for _, c := range cells {
		e.measured[c.Cell] = c
	}
	for _, c := range checkpoints {
		e.checkpoints[c.Path] = c.SHA256
	}
	for _, source := range in.Sources {
		if source.Role == "checkpoint" {
			e.checkpoints[source.Path] = source.SHA256
		}
	}
	return e, nil
}

// fieldChangesSince leaves out what can be derived or only says how jobs queue, and the matrix, which comes back in its cells.
func (r *runner) fieldChangesSince(run *artifacts.Run) ([]inputs.FieldChange, error) {
	originals, err := originalsOf(run)
	if err != nil {
		return nil, err
	}
	before, after, err := r.inputs.SecretPlaceholders(originals.Resolved, originals.Withheld)
	if err != nil {
		return nil, fmt.Errorf("run %s keeps no experiment: %w", run.Info.RunID, err)
	}
	changes, err := inputs.FieldChanges(before, after)
	if err != nil {
		return nil, err
	}
	// Today's schema fills in the fields that have been added since. Today's library must not, since it would hide what it has added to an engine.
	if run.Info.Tool != version.Tool() {
		if stored, err := parseResolved(before); err == nil {
			ofLibrary := func(c inputs.FieldChange) bool { return inputs.Under(c.Path, "engines", "routers") }
			filled, _ := inputs.FieldChanges(stored.JSON, after)
			changes = append(slices.DeleteFunc(changes, func(c inputs.FieldChange) bool { return !ofLibrary(c) }), slices.DeleteFunc(filled, ofLibrary)...)
		}
	}
	queues := mayChange(r.schedulers, nil)
	return slices.DeleteFunc(changes, func(c inputs.FieldChange) bool {
		// An earlier run that has no routers at all has no cell with one.
		return inputs.Under(c.Path, derivable...) || c.Path[0] == "matrix" || queues(c.Path) || slices.Equal(c.Path, []string{"routers"})
	}), nil
}

// judge notes whether a set of twins is reused, under the name of the cell that it leaves first.
func (e *earlier) judge(set []*spec.Cell) {
	lead, why := set[0], "it is new"
	for i, c := range set {
		was, had := e.declared[c.Name]
		switch {
		case !had:
			continue
		case was.MeasuredAs != "":
			if why == "it is new" {
				why = "it was measured as " + was.MeasuredAs + ", which is no longer its twin in the run"
			}
			continue
		}
		if why = e.obstacle(c, lead); why == "" {
			set[0], set[i] = c, set[0]
			e.reuse.cells[c.Name] = e.measured[c.Name]
			if e.experiment.IsBaseline(lead) {
				e.sameBaseline[c.Workload.Name] = e.wasBaseline(c, lead)
			}
			return
		}
	}
	e.reuse.whyNot[set[0].Name] = why
}

// wasBaseline reports whether c's measurement was that of the lead, as the baseline.
func (e *earlier) wasBaseline(c, lead *spec.Cell) bool {
	was := e.declared[lead.Name]
	return was.Baseline && cmp.Or(was.MeasuredAs, was.Cell) == c.Name
}

// obstacle is why a cell that the earlier run measured cannot be reused, or "".
func (e *earlier) obstacle(c, lead *spec.Cell) string {
	was := e.measured[c.Name]
	through := strings.Split(was.EverStages, ",")
	switch {
	case !e.reuse.from.CurrentMethod():
		return fmt.Sprintf("it was measured by method %d", e.reuse.from.Info.Method)
	case was.Status != "ok":
		return "it ended in error"
	case was.MeasuredBy == "":
		return "it has no trial"
	}
	if change := e.since.Change(c, through); change != "" {
		return change
	}
	for _, slo := range was.SLOs {
		if slo != c.Workload.SLO.String() {
			return "its trials were chosen under the SLO " + slo
		}
	}
	if slices.Contains(through, stages.Fidelity) && len(e.inputs.FidelityOf(c)) > 0 &&
		!e.sameBaseline[c.Workload.Name] && (!e.experiment.IsBaseline(lead) || !e.wasBaseline(c, lead)) {
		return "its fidelity was measured on the answers of a baseline that is not reused"
	}
	switch path := c.Checkpoint.Path; {
	case path == "":
	case !e.sees(c, e.experiment.Path(path)) || e.inputs.HashCheckpoints([]*spec.Cell{c}) != nil:
		delete(e.inputs.Checkpoints, path)
		return "its checkpoint cannot be read here, to see that it is the same"
	case e.inputs.Checkpoints[path] != e.checkpoints[path]:
		return "its checkpoint has changed"
	}
	return ""
}

package pipeline

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"assay/artifacts"
)

// latest finds the run to resume, and takes its stages and cells where the options name none.
func (j *job) latest(store *artifacts.Store) (*artifacts.Run, error) {
	runs, unreadable := store.Runs()
	id := j.ResumeRun
	if id != "" {
		named, err := store.Open(id)
		if err != nil {
			return nil, fmt.Errorf("--resume: %w", err)
		}
		id = named.Info.RunID
		named.Close()
	}
	i := slices.IndexFunc(runs, func(run *artifacts.Run) bool {
		return run.Info.Experiment == j.Name && keepsExperiment(run) == nil && (id == "" || id == run.Info.RunID)
	})
	if i < 0 {
		return nil, errors.Join(fmt.Errorf("--resume: the store has no run of %q; leave the flag out to start one, or name another --store", j.Name), unreadable)
	}
	run := runs[i]
	if len(run.Retractions) > 0 {
		return nil, fmt.Errorf("--resume: run %s was retracted; leave the flag out to start a new one", run.Info.RunID)
	}
	if j.Only == nil {
		j.Only = append([]string{}, run.Info.Stages...)
	}
	if !run.Sealed() && slices.ContainsFunc(run.Info.Stages, func(name string) bool { return !slices.Contains(j.Only, name) }) {
		return nil, fmt.Errorf("--only: run %s is of %s, and would be sealed without some of them; leave the flag out", run.Info.RunID, strings.Join(run.Info.Stages, ","))
	}
	if j.Options.Cells != "" {
		return run, nil
	}
	return run, j.sameCells(run)
}

func (j *job) sameCells(run *artifacts.Run) error {
	d, err := declarationOf(run)
	if err != nil {
		return err
	}
	had := map[string]bool{}
	for _, cell := range d.Cells {
		had[cell.Cell] = true
	}
	for _, cell := range j.Experiment.Cells {
		if had[cell.Name] {
			j.cells = append(j.cells, cell)
		}
	}
	return nil
}

func (j *job) resume(ctx context.Context, store *artifacts.Store, earlier *artifacts.Run) (*artifacts.Run, error) {
	// The budget says when to stop, not what is measured, and a run that has used it needs more.
	free := j.freeOptions(ctx, earlier)
	if err := j.unchanged(earlier, func(path []string) bool { return path[0] == "budget" || free(path) }); err != nil {
		return nil, j.refuse(fmt.Errorf("cannot resume run %s, since its inputs have changed:\n%w\nundo the change, or leave out --resume to start a new run", earlier.Info.RunID, err))
	}
	var w *writer
	var err error
	switch {
	case !earlier.Sealed():
		w, err = writing(store.Reopen(earlier, j.claim()))
	case j.nothingMissing(ctx, earlier):
		j.warnf("run %s is complete: there is nothing to resume", earlier.Info.RunID)
		return earlier, nil
	default:
		j.warnf("run %s is sealed, so what it lacks is measured into a run derived from it", earlier.Info.RunID)
		j.Only, j.stages = append(j.Only, earlier.Info.Stages...), nil
		if err = j.pick(); err == nil {
			w, err = j.create(store, earlier)
		}
	}
	if err != nil {
		return nil, j.refuse(err)
	}
	return j.finish(ctx, store, w)
}

// nothingMissing reports whether every cell of a run has been through the job's stages, and none is due a confirmation.
func (j *job) nothingMissing(ctx context.Context, run *artifacts.Run) bool {
	cells, err := run.Query(ctx, `
		select arg_max(text, event) filter (kind = 'finished') as stages, bool_or(skipped and not beaten) as overdue
		from events join decision using (cell) group by cell`)
	return err == nil && run.Status() == "complete" && !slices.ContainsFunc(cells.Records(), func(cell artifacts.Record) bool {
		finished := strings.Split(cell.Text("stages"), ",")
		return cell.Is("overdue") && j.runs("sweep") || slices.ContainsFunc(j.stageNames(), func(name string) bool { return !slices.Contains(finished, name) })
	})
}

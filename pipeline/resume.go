package pipeline

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"assay/artifacts"
	"assay/internal/batch"
	"assay/internal/result"
	"assay/internal/spec"
	"assay/pipeline/internal/inputs"
	"assay/pipeline/internal/planner"
)

// resume goes on with an earlier run of the runner's experiment. What a sealed one lacks is measured into a run derived from it.
func resume(ctx context.Context, r *runner, store *artifacts.Store) (*artifacts.Run, error) {
	earlier, err := runToResume(store, r.experiment.Name, r.options.ResumeRun)
	if err == nil {
		err = takeOver(r, earlier)
	}
	if err != nil {
		return nil, r.refuse(err)
	}
	var endings []result.CellEnding
	if earlier.Sealed() {
		// A run whose tables cannot be read is refused below, as damaged.
		endings, _ = result.ReadCellEndings(ctx, queryOf(earlier))
	}
	if err := changesSince(earlier, r, mayChange(r.schedulers, endings)); err != nil {
		return nil, r.refuse(fmt.Errorf("cannot resume run %s, since its inputs have changed:\n%w\nundo the change, or leave out --resume to start a new run", earlier.Info.RunID, err))
	}
	var w *writer
	switch {
	case !earlier.Sealed():
		w, err = writing(store.Reopen(earlier, r.claim()))
	case earlier.Status() == "complete" && nothingMissing(endings, earlier.Info.Stages, r.stages):
		r.warnf("run %s is complete: there is nothing to resume", earlier.Info.RunID)
		return earlier, nil
	default:
		r.warnf("run %s is sealed, so what it lacks is measured into a run derived from it", earlier.Info.RunID)
		w, err = extend(r, store, earlier)
	}
	if err != nil {
		return nil, r.refuse(err)
	}
	return r.finish(ctx, store, w)
}

// extend starts a run that inherits a sealed one, with its stages as well as the runner's.
func extend(r *runner, store *artifacts.Store, sealed *artifacts.Run) (*writer, error) {
	earlier, err := inputsOf(sealed)
	if err != nil {
		return nil, err
	}
	r.inputs.KeepScorersOf(earlier)
	r.options.Only = append(r.options.Only, sealed.Info.Stages...)
	if err := r.pick(r.options); err != nil {
		return nil, err
	}
	return r.create(store, sealed, nil)
}

// runToResume is the run that ref names, or else the experiment's latest.
func runToResume(store *artifacts.Store, experiment, ref string) (*artifacts.Run, error) {
	runs, unreadable := store.Runs()
	var id string
	if ofCommit := store.OfCommit(ref); ofCommit != nil {
		if id = idToResume(experiment, ofCommit, runs); id == "" {
			return nil, fmt.Errorf("--resume: %s has no run of %q; `assay runs` lists them", ref, experiment)
		}
	} else if ref != "" {
		named, err := store.Open(ref)
		if err != nil {
			return nil, fmt.Errorf("--resume: %w", err)
		}
		id = named.Info.RunID
		named.Close()
	}
	i := slices.IndexFunc(runs, func(run *artifacts.Run) bool {
		return run.Info.Experiment == experiment && !imported(run) && (id == "" || id == run.Info.RunID)
	})
	if i < 0 {
		return nil, errors.Join(fmt.Errorf("--resume: the store has no run of %q; leave the flag out to start one, or name another --store", experiment), unreadable)
	}
	if ref == "" && unreadable != nil {
		if err := store.UnreadableAfter(runs[i]); err != nil {
			return nil, fmt.Errorf("--resume: %w", err)
		}
	}
	if len(runs[i].Retractions) > 0 {
		return nil, fmt.Errorf("--resume: run %s was retracted; leave the flag out to start a new one", runs[i].Info.RunID)
	}
	return runs[i], nil
}

// idToResume picks among a commit's runs of the experiment: the one that stands for it, unless a newer one is unfinished.
func idToResume(experiment string, ofCommit, newestFirst []*artifacts.Run) string {
	i := slices.IndexFunc(ofCommit, func(run *artifacts.Run) bool { return run.Info.Experiment == experiment })
	if i < 0 {
		return ""
	}
	standing := ofCommit[i].Info
	for _, run := range newestFirst {
		if run.Info.RunID == standing.RunID || run.Info.Commit == standing.Commit && run.Info.Experiment == experiment && !run.Sealed() && len(run.Retractions) == 0 {
			return run.Info.RunID
		}
	}
	return ""
}

// takeOver prepares the runner, with the run's stages and cells where the options name none.
func takeOver(r *runner, run *artifacts.Run) error {
	if r.options.Only == nil {
		r.options.Only = append([]string{}, run.Info.Stages...)
	}
	if !run.Sealed() && !planner.Covers(r.options.Only, run.Info.Stages) {
		return fmt.Errorf("--only: run %s is of %s, and would be sealed without some of them; leave the flag out", run.Info.RunID, strings.Join(run.Info.Stages, ","))
	}
	if r.options.Cells == "" {
		if err := r.pickCellsOf(run); err != nil {
			return err
		}
	}
	r.resumed = run
	return r.prepare()
}

// mayChange tells the fields that say when to stop or how jobs queue, and not what is measured.
// All of a scheduler's options may change for hardware that a sealed run measured nothing on.
func mayChange(schedulers []batch.Scheduler, endings []result.CellEnding) func(path []string) bool {
	tried := map[string]bool{}
	for _, cell := range endings {
		tried[cell.Hardware] = tried[cell.Hardware] || cell.Tried
	}
	return func(path []string) bool {
		return path[0] == "budget" || slices.ContainsFunc(schedulers, func(s batch.Scheduler) bool {
			var hardware string
			dialect := s.Dialect()
			switch {
			case inputs.Under(path, "matrix.hardware.*."+dialect.Field+".*"):
				hardware = path[2]
			case inputs.Under(path, "cells.*.hardware."+dialect.Field+".*"):
				hardware = strings.Split(path[1], "/")[slices.Index(spec.Axes, "hardware")]
			default:
				return false
			}
			wasTried, known := tried[hardware]
			return known && !wasTried || slices.Contains(dialect.QueueOptions, path[4])
		})
	}
}

// nothingMissing reports whether every cell has been through the stages, and none is due a confirmation or a quote.
// A cell that a race set aside was judged by the stages that the run had, and others may put it back in the contest.
func nothingMissing(endings []result.CellEnding, had, stages []string) bool {
	return len(endings) > 0 && !slices.ContainsFunc(endings, func(cell result.CellEnding) bool {
		if slices.Contains(strings.Split(cell.Stages, ","), planner.Raced) {
			return cell.Reopened.Value || !planner.Covers(had, stages)
		}
		return (cell.Overdue || cell.QuoteDue.Value) && slices.Contains(stages, "sweep") || !planner.Covers(strings.Split(cell.Stages, ","), stages)
	})
}

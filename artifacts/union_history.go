package artifacts

import (
	"slices"

	"assay/internal/result"
)

// passedOver finds the runs of a cell that do not stand for their commits. Runs that stand equally well all do.
func passedOver(history []result.PastRun, members []member) map[string]bool {
	f, continued := family{}, map[*Run]bool{}
	for _, m := range members {
		f[m.Info.RunID] = m.Run
	}
	best := map[[2]string]*Run{}
	key := func(run *Run) [2]string { return [2]string{run.Info.Commit, run.Info.Experiment} }
	for _, past := range history {
		run := f[past.ID]
		continued[f.continued(run)] = true
		if rival := best[key(run)]; rival == nil || f.compare(run, rival) < 0 {
			best[key(run)] = run
		}
	}
	anyOther := slices.ContainsFunc(history, func(past result.PastRun) bool { return f.standingOf(f[past.ID]) != uncommittedWhatIf })
	passed := map[string]bool{}
	for _, past := range history {
		run := f[past.ID]
		passed[past.ID] = run.Info.Commit != noCommit &&
			(continued[run] || f.compare(run, best[key(run)]) > 0 || anyOther && f.standingOf(run) == uncommittedWhatIf)
	}
	return passed
}

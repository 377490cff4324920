package artifacts

import (
	"cmp"
	"slices"

	"assay/internal/lib/gitinfo"
	"assay/internal/result"
)

// inCommitOrder places some runs, given newest first: each commit after its ancestors, and all else in the order of measuring.
func inCommitOrder(runs []*pastRun, store string) map[string]*result.PastRun {
	// Runs with no commit have nothing in common but that, so each takes a place of its own.
	var commits []string
	runsAt := map[string][]*pastRun{}
	for _, run := range slices.Backward(runs) {
		commit := run.Info.Commit
		if commit == noCommit {
			commit = run.Info.RunID
		}
		if runsAt[commit] == nil {
			commits = append(commits, commit)
		}
		runsAt[commit] = append(runsAt[commit], run)
	}
	placed := map[string]*result.PastRun{}
	var last []*result.PastRun
	for i, commit := range bestOrder(commits, store) {
		var after *result.PastRun
		if commit.After >= 0 {
			after = last[commit.After]
		} else if i > 0 {
			after = last[i-1]
		}
		for _, run := range runsAt[commit.Commit] {
			info := run.Info
			lineage := append([]string{info.RunID}, info.Ancestors...)
			after = &result.PastRun{
				Header: result.Header{Experiment: info.Experiment, ID: info.RunID, Commit: info.Commit, Dirty: info.Dirty, StartedAt: info.StartedAt},
				Place:  len(placed), Placed: commit.Known, After: after,
				Derived: info.Parent != "", Imported: slices.Contains(info.Stages, "import"), Origin: lineage[len(lineage)-1],
			}
			placed[info.RunID] = after
		}
		last = append(last, after)
	}
	return placed
}

// bestOrder asks the current folder's repository and the store's, and goes by the one that has more of the commits.
func bestOrder(commits []string, store string) (best []gitinfo.Placed) {
	here, _ := gitinfo.Top(".")
	tops, most := []string{here}, -1
	if !isURL(store) {
		theirs, _ := gitinfo.Top(store)
		tops = slices.Compact(append(tops, theirs))
	}
	for _, top := range tops {
		var repo *gitinfo.Repo
		if top != "" {
			// One that cannot be read places nothing, and the history says so.
			repo, _ = gitinfo.Find(top)
		}
		order, known := repo.InOrder(commits), 0
		for _, commit := range order {
			if commit.Known {
				known++
			}
		}
		if known > most {
			best, most = order, known
		}
	}
	return best
}

// link says of each row, in commit order, whether it stands for its commit and what it is held against. The subject, if there is one, always stands.
func link(rows []*result.PastCell, f family, subject string) {
	byCell := map[string][]*result.PastCell{}
	for _, r := range rows {
		byCell[r.Cell] = append(byCell[r.Cell], r)
	}
	for _, rows := range byCell {
		passOver(rows, f)
		standing := map[*result.PastRun]*result.PastCell{}
		for _, r := range rows {
			if r.PassedOver = r.PassedOver && r.RunID != subject; r.PassedOver || !r.Measured() {
				continue
			}
			standing[r.Run] = r
			for run := r.Run.After; run != nil && r.Baseline == nil; run = run.After {
				earlier := standing[run]
				if r.Before = cmp.Or(r.Before, earlier); earlier == nil || earlier.Terms != r.Terms {
					continue
				}
				// A run with no interval between two that have one must not hide a step.
				if r.Follows = cmp.Or(r.Follows, earlier); earlier.Testable || !r.Testable {
					r.Baseline = earlier
				}
			}
			if r.Baseline = cmp.Or(r.Baseline, r.Follows); r.IsCopy() {
				r.Baseline = r.Follows
			}
		}
	}
}

// passOver marks the rows of one cell that do not stand for their commits. Runs that stand equally well all do.
func passOver(rows []*result.PastCell, f family) {
	best, continued := map[[2]string]*Run{}, map[*Run]bool{}
	key := func(run *Run) [2]string { return [2]string{run.Info.Commit, run.Info.Experiment} }
	onlyWhatIfs := true
	for _, r := range rows {
		run := f[r.RunID]
		continued[f.continued(run)] = true
		onlyWhatIfs = onlyWhatIfs && f.standingOf(run) == uncommittedWhatIf
		if rival := best[key(run)]; r.Measured() && (rival == nil || f.compare(run, rival) < 0) {
			best[key(run)] = run
		}
	}
	for _, r := range rows {
		run := f[r.RunID]
		outranked := best[key(run)] != nil && f.compare(run, best[key(run)]) > 0
		r.PassedOver = run.Info.Commit != noCommit && (continued[run] || outranked || !onlyWhatIfs && f.standingOf(run) == uncommittedWhatIf)
	}
}

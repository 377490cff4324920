package artifacts

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"assay/artifacts/internal/layout"
	"assay/artifacts/internal/storage"
	"assay/internal/result"
	"assay/internal/view"
)

// HistoryReport is how the commands make a page of a history.
func HistoryReport(h result.History) *Report { return &Report{page: new(view.OfHistory(h))} }

// History follows the cost of one cell, named in full, through the runs.
func (u *Union) History(ctx context.Context, cell string) (*Report, error) {
	var runs []*Run
	for _, m := range slices.Backward(u.members) {
		runs = append(runs, m.Run)
	}
	var h result.History
	err := follow(ctx, &h, countable(runs, &h), result.HistoryOf{Metric: result.CostPerRequest, Caveats: true, Cells: func(all []string) ([]string, error) {
		if !slices.Contains(all, cell) {
			return nil, fmt.Errorf("no finished run that is not retracted has the cell %s", cell)
		}
		return []string{cell}, nil
	}}, "")
	if u.leftOut = errors.Join(u.leftOut, h.LeftOut); err != nil {
		return nil, err
	}
	return HistoryReport(h), nil
}

// Every run ends with its report, so the history there is bounded: in the store's runs that are looked at,
// in those that are read, and in the cells that those have between them.
const (
	recentFolders = 200
	recentRuns    = 30
	recentCells   = 30_000
)

// addHistory gives a run's page its leading cells' course through the earlier runs of its experiment, if its store has any.
// The report is worth having without it, so a failure is only told on the page.
func (r *Run) addHistory(ctx context.Context, page *view.Page, run *result.Run) {
	home := r.homeStore()
	if home == nil || !r.Sealed() || len(r.Retractions) > 0 {
		return
	}
	cells := 0
	for _, w := range run.Workloads {
		cells += len(w.Cells)
	}
	h := result.History{Experiment: r.Info.Experiment}
	runs, err := home.runsBefore(r)
	if runs = countable(runs, &h); err == nil && runs == nil {
		return
	}
	if err == nil {
		runs = append([]*Run{r}, runs[:min(len(runs), recentRuns-1, max(1, recentCells/max(1, cells)))]...)
		err = follow(ctx, &h, runs, result.HistoryOf{Cells: func([]string) ([]string, error) { return view.FollowedCells(run), nil }}, r.Info.RunID)
	}
	page.AddHistory(h, r.Info.RunID, err)
}

// runsBefore opens the last few runs that began before one, newest first. Those that cannot be read have no part in its report.
func (s *Store) runsBefore(run *Run) ([]*Run, error) {
	folders, err := s.runFolders()
	// Ids sort by time.
	folders = slices.DeleteFunc(folders, func(folder string) bool { return layout.RunID(folder) >= run.Info.RunID })
	slices.SortFunc(folders, func(a, b string) int { return strings.Compare(layout.RunID(b), layout.RunID(a)) })
	var runs []*Run
	if len(folders) > 0 {
		runs, err = s.runsIn(folders[:min(len(folders), recentFolders)], err)
	}
	if storage.Unavailable(err) {
		return nil, err
	}
	return runs, nil
}

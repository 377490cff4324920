package main

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"assay/artifacts"
	"assay/cmd/assay/internal/render"
	"assay/internal/view"
)

func runsCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "runs", Short: "List the store's runs, newest first", Args: arguments(0, 0)}
	storeFlag, format := addStoreFlag(cmd), formatFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		store, err := storeFlag.open()
		if err != nil {
			return err
		}
		runs, unreadable := store.Runs()
		if artifacts.Unreachable(unreadable) {
			return unreadable
		}
		statuses, damage, err := artifacts.Survey(runs...)
		if err != nil {
			return err
		}
		warnOfEach(cmd, errors.Join(unreadable, damage))
		switch {
		case format.forMachines():
			return render.Write(cmd.OutOrStdout(), format.name, runsTable(runs, statuses))
		case len(runs) == 0:
			fmt.Fprintln(cmd.ErrOrStderr(), "no runs yet; `assay run FILE` makes one")
		default:
			printRuns(format.printer(cmd), runs, statuses)
		}
		return nil
	}
	return cmd
}

func runsTable(runs []*artifacts.Run, statuses []string) *artifacts.Table {
	t := &artifacts.Table{Columns: []string{"run_id", "git_commit", "experiment", "dirty", "status", "started_at", "parent_run_id", "retracted_why"}}
	orNull := func(text string) any {
		if text == "" {
			return nil
		}
		return text
	}
	for n, run := range runs {
		var reasons []string
		for _, r := range run.Retractions {
			reasons = append(reasons, r.Why)
		}
		i := run.Info
		t.Rows = append(t.Rows, []any{i.RunID, i.Commit, i.Experiment, i.Dirty, statuses[n], i.StartedAt, orNull(i.Parent), orNull(strings.Join(reasons, "; "))})
	}
	return t
}

func printRuns(page render.Printer, runs []*artifacts.Run, statuses []string) {
	t := &artifacts.Table{Columns: []string{"run", "started (UTC)", "experiment", "commit", "status", "from"}}
	var changes []string
	for n, run := range runs {
		i := run.Info
		t.Rows = append(t.Rows, []any{view.ShortID(i.RunID), i.StartedAt.Format("2006-01-02 15:04"), i.Experiment, view.ShortCommit(i.Commit, i.Dirty), statuses[n], view.ShortID(i.Parent + i.RerunOf)})
		for _, r := range run.Retractions {
			if r.RunID == i.RunID {
				changes = append(changes, fmt.Sprintf("%s  %s retracted: %s", r.At.Format("2006-01-02"), view.ShortID(r.RunID), r.Why))
			}
		}
	}
	page.Table(t)
	if changes != nil {
		page.Heading("Change log")
	}
	for _, change := range changes {
		page.Item(change)
	}
}

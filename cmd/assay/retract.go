package main

import (
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"assay/artifacts"
	"assay/internal/lib/words"
)

func retractCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "retract RUN --why TEXT",
		Short: "Mark a run invalid, and delete nothing",
		Long: `Adds an entry to the store's change log. The run, and every run that is derived from it or reuses its
measurements, is then marked wherever it is shown or exported, and is left out of "query --all".
` + runHelp,
		Example: `  assay retract latest --why "another job shared the card"`,
		Args:    arguments(1, 1),
	}
	storeFlag := addStoreFlag(cmd)
	why := cmd.Flags().String("why", "", "`TEXT` that says what is wrong with the run")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if *why == "" {
			return usageError(cmd, errors.New("--why must give the reason"))
		}
		return storeFlag.withRun(args, func(store *artifacts.Store, run *artifacts.Run) error {
			if err := store.Retract(run, *why); err != nil {
				return err
			}
			fmt.Fprintln(cmd.OutOrStdout(), "retracted", run.Info.RunID)
			markReports(cmd, store, run.Info.RunID)
			return nil
		})
	}
	return cmd
}

// markReports writes the store's pages of a run and its descendants again, which would otherwise go on showing them as valid.
func markReports(cmd *cobra.Command, store *artifacts.Store, id string) {
	runs, _ := store.Runs()
	for _, run := range runs {
		if run.Info.RunID == id || slices.Contains(run.Info.RestsOn(), id) {
			if err := leaveReport(cmd, run); err != nil {
				fmt.Fprintln(cmd.ErrOrStderr(), "warning:", words.Printable(err.Error()))
			}
			run.Close()
		}
	}
}

func warnIfRetracted(cmd *cobra.Command, run *artifacts.Run) {
	for _, retraction := range run.Retractions {
		fmt.Fprintln(cmd.ErrOrStderr(), "warning: this run was retracted:", words.Printable(retraction.Why))
	}
}

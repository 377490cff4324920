package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"assay/artifacts"
	"assay/internal/words"
)

func retractCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "retract RUN --why TEXT",
		Short: "Mark a run invalid, and delete nothing",
		Long: `Adds an entry to the store's change log. The run, and every run derived from it, is then marked
wherever it is shown or exported, and is left out of "query --all".
` + runHelp,
		Args: arguments(1, 1),
	}
	storeFlag := addStoreFlag(cmd)
	why := cmd.Flags().String("why", "", "what is wrong with the run")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if *why == "" {
			return usageError(cmd, errors.New("--why must give the reason"))
		}
		return storeFlag.withRun(args, func(store *artifacts.Store, run *artifacts.Run) error {
			if err := store.Retract(run, *why); err != nil {
				return err
			}
			fmt.Fprintln(cmd.OutOrStdout(), "retracted", run.Info.RunID)
			return storeFlag.withRun([]string{run.Info.RunID}, func(_ *artifacts.Store, retracted *artifacts.Run) error {
				// The page that lies beside the run would go on showing it as valid. A damaged run has no page to mend.
				if err := leaveReport(cmd, retracted); err != nil {
					fmt.Fprintln(cmd.ErrOrStderr(), "warning:", words.Printable(err.Error()))
				}
				return nil
			})
		})
	}
	return cmd
}

func warnIfRetracted(cmd *cobra.Command, run *artifacts.Run) {
	for _, retraction := range run.Retractions {
		fmt.Fprintln(cmd.ErrOrStderr(), "warning: this run was retracted:", words.Printable(retraction.Why))
	}
}

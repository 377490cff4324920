package main

import (
	"github.com/spf13/cobra"

	"assay/artifacts"
	"assay/cmd/assay/internal/render"
	"assay/internal/result"
	"assay/internal/view"
)

func showCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "show [RUN]",
		Short: "Print a run's decision, curves and caveats",
		Long:  "Prints a run's decision and what it rests on. As CSV or JSON it prints the decision table.\n" + runHelp,
		Args:  arguments(0, 1),
	}
	storeFlag, format := addStoreFlag(cmd), formatFlag(cmd)
	full := cmd.Flags().Bool("full", false, "show every cell of a run of more than 50, and not only its finalists")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return storeFlag.lookAt(cmd, args, func(run *artifacts.Run) error {
			return printRun(cmd, format, run, func(r *result.Run) view.Page { return view.OfRun(view.Run{Run: r, Full: *full}) })
		})
	}
	return cmd
}

// conclusion is view.Conclusion, with a last line that finds the run in the store that the command was given.
func conclusion(cmd *cobra.Command) func(*result.Run) view.Page {
	var flags string
	if cmd.Flags().Changed("store") {
		flags = " --store " + shellQuote(cmd.Flag("store").Value.String())
	}
	return func(r *result.Run) view.Page { return view.ConclusionWith(r, flags) }
}

// printRun prints a page of the run for a person, and its decision for a program.
func printRun(cmd *cobra.Command, format *format, run *artifacts.Run, page func(*result.Run) view.Page) error {
	if format.forMachines() {
		decision, err := result.ReadDecisionTable(cmd.Context(), queryOf(run))
		if err != nil {
			return err
		}
		warnIfRetracted(cmd, run)
		return render.Write(cmd.OutOrStdout(), format.name, (*artifacts.Table)(decision))
	}
	found, err := result.ReadRun(cmd.Context(), queryOf(run))
	if err != nil {
		return err
	}
	return format.terminal().Render(cmd.OutOrStdout(), page(found))
}

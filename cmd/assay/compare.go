package main

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"assay/artifacts"
	"assay/cmd/assay/internal/render"
	"assay/internal/lib/words"
	"assay/internal/result"
	"assay/internal/view"
)

func compareCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "compare A B",
		Short: "Hold a cell or a run against another, and say whether the gap exceeds the noise",
		Long: `Holds B against the baseline A, and says whether each gap exceeds the noise. Each side is a RUN, a
CELL of the run that --run names, or RUN:CELL. A cell is named by enough of its parts to tell it
from the others. Two runs are compared cell by cell. Things that differ in load, scenario, workload
or SLO are refused.
` + runHelp,
		Example: "  assay compare bf16/batch16 fp8/batch16\n  assay compare HEAD~1 HEAD --gate\n  assay compare published.tar.gz latest -o comparison.html",
		Args:    arguments(2, 2),
	}
	storeFlag, format := addStoreFlag(cmd), formatFlag(cmd)
	ref := cmd.Flags().String("run", "latest", "the `RUN` whose cells are meant")
	gate := cmd.Flags().Bool("gate", false, "exit with 3 if B is worse than A beyond the noise, or if that cannot be told")
	every := cmd.Flags().Bool("all-metrics", false, "show every metric, not only those that the gate looks at")
	output := cmd.Flags().StringP("output", "o", "", "also write the comparison as a page, to this .html or .md `FILE`")
	cmd.ValidArgsFunction = completeEach(storeFlag.completeSides(ref), storeFlag.completeSides(ref))
	completeFlag(cmd, "run", storeFlag.completeRuns)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		to, err := newDestination(*output, "")
		if err != nil {
			return err
		}
		store, err := storeFlag.open()
		if err != nil {
			return err
		}
		var sides [2]artifacts.Side
		for i, arg := range args {
			if sides[i], err = findSide(cmd.Context(), store, *ref, arg); err != nil {
				return err
			}
			defer sides[i].Run.Close()
		}
		if sides[0].Cell == "" && sides[1].Cell == "" {
			pairExperiments(cmd, store, args, &sides)
			defer sides[0].Run.Close()
			defer sides[1].Run.Close()
		}
		if (sides[0].Cell == "") != (sides[1].Cell == "") {
			return errors.New("one side is a run and the other a cell; name a cell of each, as in RUN:CELL")
		}
		comparison, err := artifacts.Compare(sides[0], sides[1])
		if err != nil {
			return err
		}
		defer comparison.Close()
		found, err := result.ReadComparison(cmd.Context(), queryOf(comparison))
		if err != nil {
			return err
		}
		shown := view.Comparison{
			Comparison: found, Unmatched: comparison.Unmatched, EveryMetric: *every,
			Rerun: sides[1].Run.Info.RerunOf == sides[0].Run.Info.RunID,
		}
		if to.path != "" {
			page, err := comparison.Report(cmd.Context(), shown.Sentence())
			if err != nil {
				return err
			}
			if err := to.write(cmd, page); err != nil {
				return err
			}
		}
		if err := printComparison(cmd, format, comparison, shown); err != nil {
			return err
		}
		if failures := shown.GateFailures(); *gate && failures != nil {
			return exit{exitGate, errors.New("the gate failed:\n  " + strings.Join(failures, "\n  "))}
		}
		return nil
	}
	return cmd
}

func printComparison(cmd *cobra.Command, format *format, comparison *artifacts.Comparison, shown view.Comparison) error {
	if !format.forMachines() {
		return format.terminal().Render(cmd.OutOrStdout(), view.OfComparison(shown, shown.Sentence()))
	}
	for _, note := range shown.Notes() {
		fmt.Fprintln(cmd.ErrOrStderr(), "note:", words.Printable(note))
	}
	verdicts, err := comparison.Verdicts(cmd.Context())
	if err != nil {
		return err
	}
	return render.Write(cmd.OutOrStdout(), format.name, verdicts)
}

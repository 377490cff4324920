package main

import (
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"assay/artifacts"
	"assay/cmd/assay/internal/render"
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
		Example: "  assay compare bf16/batch16 fp8/batch16\n  assay compare 3f2a9c1 latest --gate\n  assay compare published.tar.gz latest -o comparison.html",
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
		to, err := pageAt(*output, "")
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
		if (sides[0].Cell == "") != (sides[1].Cell == "") {
			return errors.New("one side is a run and the other a cell; name a cell of each, as in RUN:CELL")
		}
		comparison, err := artifacts.Compare(sides[0], sides[1])
		if err != nil {
			return err
		}
		defer comparison.Close()
		result, err := readComparison(cmd.Context(), comparison)
		if err != nil {
			return err
		}
		if to.path != "" {
			a, b := sides[0].Run, sides[1].Run
			page, err := comparison.Report(cmd.Context(), result.sentence(a, b))
			if err != nil {
				return err
			}
			if err := to.write(cmd, page); err != nil {
				return err
			}
		}
		if format.forMachines() {
			err = render.Write(cmd.OutOrStdout(), format.name, result.table)
		} else {
			result.print(format.page(cmd), sides[0].Run, sides[1].Run, *every)
		}
		if failing := result.failing(); *gate && err == nil && failing != nil {
			return exit{exitGate, errors.New("the gate failed:\n  " + strings.Join(failing, "\n  "))}
		}
		return err
	}
	return cmd
}

package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"assay/artifacts"
	"assay/cmd/assay/internal/render"
)

func compareCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "compare A B",
		Short: "Hold a cell or a run against another, and say whether the gap exceeds the noise",
		Long: `A is the baseline. Each side is a RUN, a CELL of the run that --run names, or RUN:CELL. A cell is named
in full, or by enough of its parts to tell it from the others. Two runs are compared cell by cell.
Things that differ in load, scenario, workload or SLO are refused.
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
			page, err := comparison.Report(cmd.Context(), a, b, result.sentence(a, b), result.table)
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

// findSide reads RUN, CELL or RUN:CELL. A cell's name wins over a run's id that happens to start or end with it.
func findSide(ctx context.Context, store *artifacts.Store, ref, arg string) (artifacts.Side, error) {
	name, explicit := arg, false
	if i := strings.LastIndex(arg, ":"); i >= 0 {
		ref, name, explicit = arg[:i], arg[i+1:], true
	}
	var cells []string
	run, openErr := store.Open(ref)
	if openErr == nil {
		table, err := run.Query(ctx, "select cell from cells")
		if err != nil {
			run.Close()
			return artifacts.Side{}, err
		}
		for _, r := range table.Records() {
			cells = append(cells, r.Text("cell"))
		}
		found := cellsNamed(cells, name)
		if len(found) == 1 {
			return artifacts.Side{Run: run, Cell: found[0]}, nil
		}
		run.Close()
		if len(found) > 1 {
			return artifacts.Side{}, fmt.Errorf("%q could be any of these cells:\n  %s", name, strings.Join(found[:min(len(found), 12)], "\n  "))
		}
	}
	whole, err := store.Open(arg)
	if err == nil {
		return artifacts.Side{Run: whole}, nil
	}
	if cells == nil {
		return artifacts.Side{}, map[bool]error{true: cmp.Or(openErr, err), false: err}[explicit]
	}
	return artifacts.Side{}, fmt.Errorf("%w\nnor is %q one of these cells:\n  %s", err, name, strings.Join(cells[:min(len(cells), 12)], "\n  "))
}

// cellsNamed finds the cells that have the name's parts among theirs, in order.
func cellsNamed(cells []string, name string) []string {
	found := map[string]bool{}
	for _, cell := range cells {
		wanted := strings.Split(name, "/")
		for part := range strings.SplitSeq(cell, "/") {
			if len(wanted) > 0 && wanted[0] == part {
				wanted = wanted[1:]
			}
		}
		if len(wanted) == 0 {
			found[cell] = true
		}
	}
	return slices.Sorted(maps.Keys(found))
}

package main

import (
	"context"
	"errors"
	"io"

	"github.com/spf13/cobra"

	"assay/artifacts"
	"assay/cmd/assay/internal/render"
	"assay/internal/durable"
)

// tables is one run's, or the whole store's.
type tables interface {
	Query(ctx context.Context, sql string) (*artifacts.Table, error)
	WriteQuery(ctx context.Context, w io.Writer, format, sql string) error
}

const listTables = "select name as \"table\", len(column_names) as columns from (show all tables) group by all order by all"

func queryCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "query [SQL]",
		Short: "Run one DuckDB SELECT over a run's tables, or over all runs",
		Long:  "Runs one SELECT over the tables of a run. With no SQL, it lists the tables.\n" + runHelp,
		Example: `  assay query "select cell, load, e2e_p95_ms from points where stage = 'sweep'"
  assay query --all "select git_commit, cell, cost_per_request from decision where chosen"
  assay query "from requests" --format parquet -o requests.parquet`,
		Args: arguments(0, 1),
	}
	storeFlag, format := addStoreFlag(cmd), formatFlag(cmd, "parquet", "arrow")
	ref := cmd.Flags().String("run", "latest", "the `RUN` to query")
	all := cmd.Flags().Bool("all", false, "query every finished run that is not retracted")
	output := cmd.Flags().StringP("output", "o", "", "write to this `FILE`")
	cmd.MarkFlagsMutuallyExclusive("run", "all")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		binary := format.name == "parquet" || format.name == "arrow"
		if binary && *output == "" {
			return errors.New("--format " + format.name + " needs -o FILE")
		}
		answer := func(source tables) error {
			write := func(w io.Writer) error {
				sql := append(args, listTables)[0]
				if binary {
					return source.WriteQuery(cmd.Context(), w, format.name, sql)
				}
				table, err := source.Query(cmd.Context(), sql)
				if err != nil {
					return err
				}
				return render.Write(w, format.name, table)
			}
			if *output == "" {
				return write(cmd.OutOrStdout())
			}
			return durable.WriteOutput(*output, write)
		}
		if !*all {
			return storeFlag.withRun([]string{*ref}, func(_ *artifacts.Store, run *artifacts.Run) error {
				warnIfRetracted(cmd, run)
				return answer(run)
			})
		}
		store, err := storeFlag.open()
		if err != nil {
			return err
		}
		union, err := store.All()
		if err != nil {
			return err
		}
		defer union.Close()
		return answer(union)
	}
	return cmd
}

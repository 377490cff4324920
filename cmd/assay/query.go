package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"assay/artifacts"
	"assay/cmd/assay/internal/render"
	"assay/internal/row"
)

// tables is one run's, or the whole store's.
type tables interface {
	Query(ctx context.Context, sql string) (*artifacts.Table, error)
	Describe(ctx context.Context, table string) (*artifacts.Table, error)
	WriteQuery(ctx context.Context, w io.Writer, format, sql string) error
}

// queryOf is how package result reads them.
func queryOf(source tables) row.Query {
	return func(ctx context.Context, sql string) (*row.Table, error) {
		table, err := source.Query(ctx, sql)
		return (*row.Table)(table), err
	}
}

var bareName = regexp.MustCompile(`^\w+$`)

func queryCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "query [SQL | TABLE]",
		Short: "Run one DuckDB SELECT over a run's tables, or over all runs",
		Long:  "Runs one SELECT over the tables of a run. With no SQL, it lists the tables; given only a table's\nname, it lists that table's columns with their units.\n" + runHelp,
		Example: `  assay query "select cell, load, e2e_p95_ms from points where stage = 'sweep'"
  assay query --all "select git_commit, cell, cost_per_request from decision where chosen"
  assay query "from requests" -o requests.parquet`,
		Args: arguments(0, 1),
	}
	storeFlag, format := addStoreFlag(cmd), formatFlag(cmd, "parquet", "arrow")
	ref := cmd.Flags().String("run", "latest", "the `RUN` to query")
	all := cmd.Flags().Bool("all", false, "query every finished run that is not retracted")
	output := cmd.Flags().StringP("output", "o", "", "write to this `FILE`, in the format of its extension if it names one")
	cmd.PreRunE = func(cmd *cobra.Command, _ []string) error { return refuseTogether(cmd, "run", "all") }
	cmd.ValidArgsFunction = completeEach(storeFlag.completeFrom(ref, tablesOf))
	completeFlag(cmd, "run", storeFlag.completeRuns)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if name := strings.ToLower(strings.TrimPrefix(filepath.Ext(*output), ".")); !cmd.Flags().Changed("format") && slices.Contains(format.choices, name) {
			format.name = name
		}
		binary := format.name == "parquet" || format.name == "arrow"
		if binary && *output == "" {
			return errors.New("--format " + format.name + " needs -o FILE")
		}
		sql := strings.TrimSpace(append(args, "")[0])
		describing := len(args) == 0 || bareName.MatchString(sql)
		if binary && describing {
			return fmt.Errorf(`--format %s needs a query, such as "from %s"`, format.name, cmp.Or(sql, "points"))
		}
		answer := func(source tables) error {
			write := func(w io.Writer) error {
				if describing {
					return describeTable(cmd.Context(), w, format.name, source, sql)
				}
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
			return writeOutput(*output, []string{*ref}, write)
		}
		if !*all {
			return storeFlag.lookAt(cmd, []string{*ref}, func(run *artifacts.Run) error {
				warnIfRetracted(cmd, run)
				return answer(run)
			})
		}
		return storeFlag.withAll(cmd, func(union *artifacts.Union) error { return answer(union) })
	}
	return cmd
}

// describeTable wraps the last column, which is prose, where the output is for a terminal.
func describeTable(ctx context.Context, w io.Writer, format string, source tables, name string) error {
	table, err := source.Describe(ctx, name)
	if err != nil {
		return err
	}
	if format != "table" {
		return render.Write(w, format, table)
	}
	last := len(table.Columns) - 1
	short, prose := &artifacts.Table{Columns: table.Columns[:last]}, []any{table.Columns[last]}
	for _, values := range table.Rows {
		short.Rows, prose = append(short.Rows, values[:last]), append(prose, values[last])
	}
	var aligned strings.Builder
	if err := render.Write(&aligned, format, short); err != nil {
		return err
	}
	leads, width := strings.Split(aligned.String(), "\n"), 0
	for _, lead := range leads {
		width = max(width, utf8.RuneCountInString(lead))
	}
	for i, text := range prose {
		fmt.Fprint(w, render.Wrap(fmt.Sprintf("%-*s  ", width, leads[i]), fmt.Sprint(text)))
	}
	return nil
}

package main

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"assay/artifacts"
	"assay/cmd/assay/internal/render"
	"assay/internal/lib/words"
)

func showCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "show [RUN]",
		Short: "Print a run's decision, curves and caveats",
		Long:  "Prints a run's decision and what it rests on. As CSV or JSON it prints the decision table.\n" + runHelp,
		Args:  arguments(0, 1),
	}
	storeFlag, format := addStoreFlag(cmd), formatFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return storeFlag.withRun(args, func(_ *artifacts.Store, run *artifacts.Run) error { return printRun(cmd, format, run, true) })
	}
	return cmd
}

// view prints one run for a person. After a query has failed it prints nothing more.
type view struct {
	render.Page
	ctx   context.Context
	run   *artifacts.Run
	short map[string]string
	err   error
}

func (v *view) rows(sql string) []artifacts.Record {
	table, err := v.run.Query(v.ctx, sql)
	if v.err = cmp.Or(v.err, err); v.err != nil {
		return nil
	}
	return table.Records()
}

// printRun leads with the answer when it shows a run in full. At the end of a run the answer comes last, where the eye is.
func printRun(cmd *cobra.Command, format *format, run *artifacts.Run, full bool) error {
	if format.forMachines() {
		decision, err := run.Query(cmd.Context(), "from decision")
		if err != nil {
			return err
		}
		warnIfRetracted(cmd, run)
		return render.Write(cmd.OutOrStdout(), format.name, decision)
	}
	v := &view{Page: format.page(cmd), ctx: cmd.Context(), run: run}
	var cells []string
	for _, c := range v.rows("select cell from cells") {
		cells = append(cells, c.Text("cell"))
	}
	v.short = words.ShortNames(cells)
	if !full {
		v.caveats()
		v.headlines()
		v.decision(false)
		return v.err
	}
	v.Say(fmt.Sprintf("%s: run %s at %s, %s", run.Info.Experiment, run.Info.RunID, shortCommit(run.Info), run.Status()))
	for _, c := range v.rows("select text from caveats where kind = 'retracted'") {
		v.Say("INVALID: " + c.Text("text"))
	}
	v.decision(true)
	v.headlines()
	v.curves()
	v.evidence()
	v.caveats()
	return v.err
}

// caveats prints each text once, with the cells that it applies to.
func (v *view) caveats() {
	var texts []string
	cells := map[string][]string{}
	for _, c := range v.rows("from caveats") {
		text := c.Text("text")
		if _, seen := cells[text]; !seen {
			texts, cells[text] = append(texts, text), nil
		}
		if c["cell"] != nil {
			cells[text] = append(cells[text], v.short[c.Text("cell")])
		}
	}
	if texts != nil {
		v.Heading("Caveats")
	}
	for _, text := range texts {
		switch names := slices.Compact(cells[text]); {
		case names == nil || len(names) == len(v.short):
			v.Item(text)
		case len(names) > 8:
			v.Item(fmt.Sprintf("%s and %d more cells: %s", strings.Join(names[:4], ", "), len(names)-4, text))
		default:
			v.Item(strings.Join(names, ", ") + ": " + text)
		}
	}
}

// column is one column of a table for a person. It is left out when no row has a value for it.
type column struct {
	header string
	value  func(artifacts.Record) any
}

func (v *view) cellColumn() column {
	return column{"cell", func(r artifacts.Record) any { return v.short[r.Text("cell")] }}
}

func plain(header, name string) column {
	return column{header, func(r artifacts.Record) any { return r[name] }}
}

// figures puts the named numbers into words, as a range if there are two. It is null if one of them is.
func figures(header string, say func(float64) string, names ...string) column {
	return column{header, func(r artifacts.Record) any {
		var parts []string
		for _, name := range names {
			if r[name] == nil {
				return nil
			}
			parts = append(parts, say(r.Number(name)))
		}
		return render.Figure(strings.Join(parts, " to "))
	}}
}

func tabulate(rows []artifacts.Record, columns ...column) *artifacts.Table {
	t := &artifacts.Table{Rows: make([][]any, len(rows))}
	for _, c := range columns {
		if slices.ContainsFunc(rows, func(r artifacts.Record) bool { return c.value(r) != nil }) {
			t.Columns = append(t.Columns, c.header)
			for i, r := range rows {
				t.Rows[i] = append(t.Rows[i], c.value(r))
			}
		}
	}
	return t
}

// section prints a table under its heading, unless it is empty.
func (v *view) section(heading string, rows []artifacts.Record, columns ...column) {
	if len(rows) > 0 {
		v.Heading(heading)
		v.Table(tabulate(rows, columns...))
	}
}

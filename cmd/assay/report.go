package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"assay/artifacts"
	"assay/internal/result"
	"assay/internal/view"
)

func reportCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "report [RUN]",
		Short: "Write a run's report: one HTML file that works offline, or Markdown",
		Long: `Writes a run's decision and evidence as one HTML file that works offline, or as Markdown, by the
extension of -o. Without -o the HTML goes beside the store's runs, and --format to standard output.
With --full and neither, it goes to run-ID.html in this folder.
` + runHelp,
		Example: "  assay report -o report.html\n  assay report 3f2a9c1 --format md\n  assay report --history fp8/batch16 -o cost.html",
		Args:    arguments(0, 1),
	}
	storeFlag, format := addStoreFlag(cmd), &format{choices: []string{"html", "md"}}
	cmd.Flags().Var(format, "format", "html or md")
	completeFlag(cmd, "format", oneOf(format.choices...))
	output := cmd.Flags().StringP("output", "o", "", "write to this `FILE`")
	cell := cmd.Flags().String("history", "", "instead of one run, follow this `CELL`'s cost across the store's commits")
	metric := addMetricFlag(cmd, "with --history, follow this `METRIC` instead of the cost")
	full := cmd.Flags().Bool("full", false, "give the evidence for every cell of a run of more than 50, and not only for its finalists")
	cmd.MarkFlagsMutuallyExclusive("full", "history")
	completeFlag(cmd, "history", storeFlag.completeFrom(new("latest"), cellsOf))
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		to, err := newDestination(*output, format.name)
		if err != nil {
			return err
		}
		if cmd.Flags().Changed("history") {
			if len(args) > 0 {
				return errors.New("--history reads every run of the store, so it takes no RUN")
			}
			return writeHistory(cmd, storeFlag, *cell, *metric, to)
		} else if cmd.Flags().Changed("metric") {
			return usageError(cmd, errors.New("--metric goes with --history"))
		}
		return storeFlag.lookAt(cmd, args, func(run *artifacts.Run) error {
			warnIfRetracted(cmd, run)
			report := run.Report
			if *full {
				report, to = run.FullReport, cmp.Or(to, destination{"run-" + view.ShortID(run.Info.RunID) + ".html", "html"})
			}
			if to == (destination{}) {
				return leaveReport(cmd, run)
			}
			page, err := report(cmd.Context())
			if err != nil {
				return err
			}
			return to.write(cmd, page)
		})
	}
	return cmd
}

// leaveReport puts a run's page beside the store's runs, and says where.
func leaveReport(cmd *cobra.Command, run *artifacts.Run) error {
	path, err := run.LeaveReport(cmd.Context())
	if err != nil {
		return fmt.Errorf("run %s is kept, but its report could not be written: %w", run.Info.RunID, err)
	}
	fmt.Fprintln(cmd.ErrOrStderr(), "\nreport:", path)
	return nil
}

// destination is where a page goes and in what format. No path means standard output.
type destination struct{ path, format string }

func newDestination(path, format string) (destination, error) {
	if path == "" || format != "" {
		return destination{path, format}, nil
	}
	switch strings.ToLower(filepath.Ext(path)) {
	case ".html", ".htm", "":
		return destination{path, "html"}, nil
	case ".md", ".markdown":
		return destination{path, "md"}, nil
	}
	return destination{}, fmt.Errorf("%s: a report is HTML or Markdown; end its name in .html or .md", path)
}

func (d destination) write(cmd *cobra.Command, page *artifacts.Report) error {
	if d.path == "" {
		return page.Write(cmd.OutOrStdout(), d.format)
	}
	if err := writeOutput(d.path, cmd.Flags().Args(), func(w io.Writer) error { return page.Write(w, d.format) }); err != nil {
		return err
	}
	fmt.Fprintln(cmd.ErrOrStderr(), "report:", d.path)
	return nil
}

// writeHistory follows one cell through every experiment that has it.
func writeHistory(cmd *cobra.Command, storeFlag *storeFlag, name, metric string, to destination) error {
	if to == (destination{}) {
		return errors.New("--history needs -o FILE, or --format md to print its table")
	}
	history, err := storeFlag.history(cmd, result.HistoryOf{
		AnyExperiment: true, Metric: cmp.Or(result.Figure(metric), result.CostPerRequest), Caveats: true,
		Cells: func(all []string) ([]string, error) { return findCell(all, name) },
	})
	if err != nil {
		return err
	}
	return to.write(cmd, artifacts.HistoryReport(history))
}

package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"assay/artifacts"
	"assay/cmd/assay/internal/render"
	"assay/cue"
	"assay/internal/lib/words"
	"assay/internal/result"
	"assay/internal/view"
)

func historyCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "history [EXPERIMENT]",
		Short: "Follow a figure across commits, and mark the steps that exceed the noise",
		Long: `Follows one metric of each cell through an experiment's runs, in the order of their commits. A step
is marked where "assay compare" would call a run better or worse than the one before it. As CSV or
JSON it prints a row for each run and cell.
EXPERIMENT is a name, or the .cue file that declares it. By default it is that of the latest run.`,
		Example: "  assay history\n  assay history chat --metric e2e_p95_ms --cells fp8 -o history.html\n  assay history chat.cue --format csv",
		Args:    arguments(0, 1),
	}
	storeFlag, format := addStoreFlag(cmd), formatFlag(cmd)
	metric := addMetricFlag(cmd, "the `METRIC` to follow, such as requests_per_hour, e2e_p50_ms or quality:SET (default: the cost, if any run has one)")
	cells := cmd.Flags().String("cells", "", "only cells whose name, or a part of it, matches this `GLOB`")
	output := cmd.Flags().StringP("output", "o", "", "also write the history as a page with plots, to this .html or .md `FILE`")
	cmd.ValidArgsFunction = completeEach(storeFlag.completeExperiments)
	completeFlag(cmd, "cells", storeFlag.completeFrom(new("latest"), cellsOf))
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		to, err := newDestination(*output, "")
		if err != nil {
			return err
		}
		experiment, err := experimentNamed(append(args, "")[0])
		if err != nil {
			return err
		}
		history, err := storeFlag.history(cmd, result.HistoryOf{
			Experiment: experiment, Metric: result.Figure(*metric), Caveats: to.path != "",
			Cells: func(all []string) ([]string, error) { return cellsMatching(all, *cells) },
		})
		if err != nil {
			return err
		}
		if to.path != "" {
			if err := to.write(cmd, artifacts.HistoryReport(history)); err != nil {
				return err
			}
		}
		if !format.forMachines() {
			return format.terminal().Render(cmd.OutOrStdout(), view.OfHistory(history))
		}
		for _, note := range view.HistoryNotes(history) {
			fmt.Fprintln(cmd.ErrOrStderr(), "note:", words.Printable(note))
		}
		return render.Write(cmd.OutOrStdout(), format.name, (*artifacts.Table)(view.HistoryRows(history)))
	}
	return cmd
}

func addMetricFlag(cmd *cobra.Command, usage string) *string {
	metric := cmd.Flags().String("metric", "", usage)
	completeFlag(cmd, "metric", oneOf("cost_per_request", "requests_per_hour", "peak_output_tokens_per_s", "output_tokens_per_s",
		"e2e_p50_ms", "e2e_at_slo_ms", "ttft_p50_ms", "ttft_at_slo_ms", "tpot_p50_ms", "tpot_at_slo_ms", "quality_score"))
	return metric
}

// experimentNamed reads the name out of a CUE file, and takes anything else for a name.
func experimentNamed(arg string) (string, error) {
	if !strings.HasSuffix(arg, ".cue") {
		return arg, nil
	}
	experiment, err := cue.Load(arg)
	if err != nil {
		return "", fmt.Errorf("%w\nor give the experiment's name, which `assay runs` lists", err)
	}
	return experiment.Name(), nil
}

func cellsMatching(all []string, globs string) ([]string, error) {
	matches := words.CellPattern(globs)
	picked := slices.DeleteFunc(slices.Clone(all), func(cell string) bool { return !matches(cell) })
	if len(picked) == 0 {
		return nil, fmt.Errorf("--cells %q matches none of these:%s", globs, listSome(all))
	}
	return picked, nil
}

// history reads one, and says what was left out of it.
func (s *storeFlag) history(cmd *cobra.Command, of result.HistoryOf) (result.History, error) {
	store, err := s.open()
	if err != nil {
		return result.History{}, err
	}
	history, err := store.History(cmd.Context(), of)
	warnOfEach(cmd, history.LeftOut, "left out:")
	return history, err
}

func (s *storeFlag) completeExperiments(_ *cobra.Command, _ []string, typed string) (offers []string, _ cobra.ShellCompDirective) {
	if store, err := s.open(); err == nil {
		runs, _ := store.Runs()
		for _, run := range runs {
			if name := words.Printable(run.Info.Experiment); strings.HasPrefix(name, typed) && !slices.Contains(offers, name) {
				offers = append(offers, name)
			}
		}
	}
	return offers, cobra.ShellCompDirectiveDefault
}

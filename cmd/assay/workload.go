package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"assay/internal/lib/tabular"
	"assay/internal/traffic/workload"
)

func workloadCommand() *cobra.Command {
	var trace workload.TraceOptions
	var promptColumn string
	cmd := &cobra.Command{
		Use:   "workload FILE",
		Short: "Describe a trace or a set of prompts",
		Long: "Reads the file as a run would, and prints its counts, lengths, rate, burstiness and prefix sharing.\n" +
			"Each flag stands for the workload field that it names.",
		Example: "  assay workload requests.csv\n  assay workload requests.csv --input tokens_in --from 10m --to 20m",
		Args:    arguments(1, 1),
	}
	format, flags := formatFlag(cmd), cmd.Flags()
	flags.StringVar(&trace.Columns.Input, "input", "", "columns.input: the `COLUMN` of input lengths")
	flags.StringVar(&trace.Columns.Output, "output", "", "columns.output: the `COLUMN` of output lengths or caps")
	flags.StringVar(&trace.Columns.Time, "time", "", "columns.time: the `COLUMN` of arrival times, or none")
	flags.StringVar(&promptColumn, "prompt", "", "columns.prompt: the `COLUMN` of prompts")
	flags.StringVar(&trace.TimeUnit, "time-unit", "", "timeUnit: the `UNIT` of times that are numbers: s, ms, us or ns")
	flags.IntVar(&trace.BlockTokens, "block-tokens", 0, "blockTokens: the `TOKENS` in a prefix block")
	flags.DurationVar(&trace.From, "from", 0, "slice.from: start this `LONG` after the first row, such as 10m")
	flags.DurationVar(&trace.To, "to", 0, "slice.to: end this `LONG` after the first row")
	cmd.PreRunE = func(cmd *cobra.Command, _ []string) error {
		return apart(cmd, "prompt", "input", "time", "time-unit", "block-tokens", "from", "to")
	}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if trace.From < 0 || flags.Changed("to") && trace.To <= trace.From || trace.BlockTokens < 0 {
			return errors.New("--from and --block-tokens cannot be negative, and --to must come after --from")
		}
		w, err := readWorkload(args[0], trace, promptColumn)
		if err != nil {
			return err
		}
		if w.UnitAssumed {
			fmt.Fprintln(cmd.ErrOrStderr(), "warning: the times have no stated unit, and were read as seconds; give it with --time-unit")
		}
		return printShape(format, cmd, w)
	}
	return cmd
}

// readWorkload tells a trace from prompts by the flags, or else by the file.
func readWorkload(path string, trace workload.TraceOptions, promptColumn string) (*workload.Workload, error) {
	either := workload.TraceOptions{Columns: workload.Columns{Output: trace.Columns.Output}}
	if promptColumn == "" && (trace != either || workload.IsTrace(path, trace.Columns)) {
		return workload.ReadTrace(path, trace)
	}
	w, err := workload.ReadPrompts(path, workload.PromptOptions{PromptColumn: promptColumn, CapColumn: trace.Columns.Output})
	if !errors.Is(err, workload.ErrNoPrompts) || tabular.IsPlainText(path) {
		return w, err
	}
	if w, err = workload.ReadTrace(path, trace); err != nil {
		return nil, fmt.Errorf("%w\nif it holds prompts instead, name their column with --prompt", err)
	}
	return w, nil
}

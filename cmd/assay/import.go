package main

import (
	"errors"
	"math"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"assay/cue"
	"assay/internal/importer"
	"assay/pipeline"
)

func importCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "import FORMAT FILE...",
		Short: "Make a run of another tool's per-request results",
		Long: `Reads each benchmark in the files as a trial. With an SLO and a price they get a curve, a capacity
and a cost. What a file lacks is null, with a caveat. FORMAT is one of:

  guidellm  GuideLLM's JSON report
  aiperf    AIPerf's profile_export.jsonl
  vllm      the file of vllm bench serve --save-result --save-detailed
  llmperf   llmperf's *_individual_responses.json
  csv       any table with a row for each request

A LIST has one value for all files, or one for each, in their order.
ROLE is one of ` + strings.Join(importer.Roles(), ", ") + ".",
		Example: `  assay import guidellm benchmarks.json --ttft 500ms --per-hour 14.90
  assay import csv qps4.csv qps8.csv --scenario server --load 4,8 --e2e 20s
  assay import vllm a.json b.json --experiment chat.cue --precision bf16,fp8`,
		Args: arguments(2, math.MaxInt),
		ValidArgsFunction: func(_ *cobra.Command, args []string, _ string) ([]string, cobra.ShellCompDirective) {
			if len(args) == 0 {
				return importer.Formats(), cobra.ShellCompDirectiveNoFileComp
			}
			return nil, cobra.ShellCompDirectiveDefault
		},
	}
	flags, storeFlag, format := addImportFlags(cmd), addStoreFlag(cmd), formatFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		options, err := flags(cmd)
		if err != nil {
			return err
		}
		store, err := storeFlag.open()
		if err != nil {
			return err
		}
		run, err := pipeline.Import(cmd.Context(), store, args[0], args[1:], options)
		if errors.As(err, &pipeline.InputError{}) || err != nil && cmd.Context().Err() != nil {
			return err
		} else if err != nil {
			return exit{exitFailed, err}
		}
		defer run.Close()
		return conclude(cmd, format, run, "")
	}
	return cmd
}

// addImportFlags returns the function that reads the flags once they are parsed.
func addImportFlags(cmd *cobra.Command) func(*cobra.Command) (pipeline.ImportOptions, error) {
	o, f := pipeline.ImportOptions{Names: map[string][]string{}, Limits: map[string]time.Duration{}}, cmd.Flags()
	f.SortFlags = false
	f.Float64SliceVar(&o.Loads, "load", nil, "the `LIST` of streams or requests/s, where the files do not say")
	f.StringVar(&o.Scenario, "scenario", "", "the scenario's `NAME`: concurrent, server, offline or single-stream")
	names := map[string]*[]string{}
	for _, axis := range []string{"model", "precision", "serving", "hardware", "workload"} {
		names[axis] = f.StringSlice(axis, nil, "the `LIST` of "+axis+" names")
	}
	f.BoolVar(&o.Repeats, "repeats", false, "pool benchmarks of one cell and load, as repeats")
	f.StringVar(&o.Name, "name", "", "the run's `NAME` (default: the format)")
	metrics := []string{"ttft", "tpot", "e2e", "stall"}
	for _, metric := range metrics {
		f.Duration(metric, 0, "the SLO's `LIMIT` on "+metric+", such as 500ms")
	}
	percentile := f.Float64("percentile", 95, "the SLO's percentile, `P`")
	failures := f.Float64("max-failure-rate", 0.01, "the `SHARE` of requests that may fail")
	f.Float64SliceVar(&o.PerHour, "per-hour", nil, "the `LIST` of hourly prices, each of the whole system")
	f.StringVar(&o.Currency, "currency", "", "the prices' `CURRENCY` (default USD)")
	experiment := f.String("experiment", "", "take the cells, the SLO and the prices from this `FILE`")
	var tags []string
	addTagFlag(cmd, &tags)
	f.StringToStringVar(&o.Columns, "column", nil, "csv: a column, as `ROLE=NAME`; the name none leaves it out")
	f.StringVar(&o.TimeUnit, "time-unit", "", "csv: the `UNIT` of timestamps: s, ms, us or ns")
	f.StringVar(&o.LatencyUnit, "latency-unit", "", "csv: the `UNIT` of durations")
	f.StringVar(&o.Encoding, "encoding", "", "csv: the `NAME` of the encoding, such as windows-1252 (default UTF-8)")
	completeFlag(cmd, "experiment", filesEnding("cue"))
	completeFlag(cmd, "scenario", oneOf("concurrent", "server", "offline", "single-stream"))
	for _, name := range []string{"load", "per-hour", "column"} {
		f.Lookup(name).DefValue = ""
	}
	return func(cmd *cobra.Command) (_ pipeline.ImportOptions, err error) {
		for axis, list := range names {
			o.Names[axis] = *list
		}
		for _, metric := range metrics {
			if limit, _ := f.GetDuration(metric); f.Changed(metric) {
				o.Limits[metric] = limit
			}
		}
		if f.Changed("max-failure-rate") {
			o.MaxFailureRate = failures
		}
		if f.Changed("percentile") {
			if o.Percentile = *percentile; *percentile < 1 {
				return o, usageError(cmd, errors.New("--percentile is in per cent, from 1 to below 100, such as 95"))
			}
		}
		if *experiment != "" {
			o.Experiment, err = cue.Load(*experiment, tags...)
		} else if tags != nil {
			err = usageError(cmd, errors.New("--tag only goes with --experiment"))
		}
		return o, err
	}
}

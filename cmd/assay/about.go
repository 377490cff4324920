package main

import (
	"fmt"
	"runtime"

	// An experiment may name a time zone on a machine that has no table of them.
	_ "time/tzdata"

	"github.com/spf13/cobra"

	"assay/cue"
	"assay/internal/lib/version"
)

func schemaCommand() *cobra.Command {
	return checkStdout(&cobra.Command{
		Use:   "schema",
		Short: "Print the CUE schema of an experiment, with the engine library",
		Args:  arguments(0, 0),
		Run:   func(cmd *cobra.Command, _ []string) { fmt.Fprint(cmd.OutOrStdout(), cue.Schema()) },
	})
}

func versionCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "version",
		Short: "Print the version",
		Args:  arguments(0, 0),
		Run:   func(cmd *cobra.Command, _ []string) { fmt.Fprintln(cmd.OutOrStdout(), versionLine()) },
	}
}

func versionLine() string {
	return fmt.Sprintf("assay %s (DuckDB %s, %s, %s/%s)", version.Tool(), version.DuckDB(), runtime.Version(), runtime.GOOS, runtime.GOARCH)
}

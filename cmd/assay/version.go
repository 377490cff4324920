package main

import (
	"fmt"
	"runtime"

	"github.com/spf13/cobra"

	"assay/internal/lib/version"
)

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

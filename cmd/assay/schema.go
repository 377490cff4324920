package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"assay/cue"
)

func schemaCommand() *cobra.Command {
	return checkStdout(&cobra.Command{
		Use:   "schema",
		Short: "Print the CUE schema of an experiment, with the engine library",
		Args:  arguments(0, 0),
		Run:   func(cmd *cobra.Command, _ []string) { fmt.Fprint(cmd.OutOrStdout(), cue.Schema()) },
	})
}

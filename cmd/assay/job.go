package main

import (
	"github.com/spf13/cobra"

	"assay/internal/lib/interrupt"
	"assay/pipeline"
)

// jobCommand is what `assay run` submits. It is between two processes of one version, and no promise to users.
func jobCommand() *cobra.Command {
	return &cobra.Command{
		Use:    "job FOLDER",
		Short:  "Measure one cell, as the batch job that `assay run` submits",
		Hidden: true,
		Args:   arguments(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			// A job must tell its run why it ended.
			defer interrupt.Hold()()
			if err := pipeline.RunJob(cmd.Context(), args[0], cmd.ErrOrStderr()); err != nil {
				return exit{exitFailed, err}
			}
			return nil
		},
	}
}

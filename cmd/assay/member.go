package main

import (
	"errors"

	"github.com/spf13/cobra"

	"assay/internal/lib/interrupt"
	"assay/pipeline"
)

// memberCommand is what a job starts with srun. It is between two processes of one version, and no promise to users.
func memberCommand() *cobra.Command {
	return &cobra.Command{
		Use:    "member",
		Short:  "Launch and watch one server, on a node of a job that has several",
		Hidden: true,
		Args:   arguments(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			// The server must be stopped first.
			defer interrupt.Hold()()
			if status := pipeline.RunMember(cmd.Context(), cmd.InOrStdin(), cmd.OutOrStdout(), cmd.ErrOrStderr()); status != 0 {
				return exit{status, errors.New("the server has ended")}
			}
			return nil
		},
	}
}

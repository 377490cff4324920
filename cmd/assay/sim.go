package main

import (
	"github.com/spf13/cobra"

	"assay/internal/lib/interrupt"
	"assay/internal/lib/version"
	"assay/internal/sim"
)

func simCommand() *cobra.Command {
	config := sim.Config{}
	cmd := &cobra.Command{
		Use:   "sim",
		Short: "Serve a simulated model on loopback",
		Long: `Serves OpenAI's and Anthropic's protocols from a continuous-batching scheduler and a cost model,
and prints its URL. An experiment launches it with engine: "sim", and passes it these flags.`,
		Example: "  assay sim --port 8000 --max-batch 16",
		Args:    arguments(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			config.Version = version.Tool()
			if err := config.Validate(); err != nil {
				return err
			}
			defer interrupt.Hold()()
			if err := sim.Serve(cmd.Context(), config, cmd.OutOrStdout()); err != nil {
				return exit{exitFailed, err}
			}
			return nil
		},
	}
	config.Flags(cmd.Flags())
	return cmd
}

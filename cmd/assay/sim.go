package main

import (
	"context"
	"io"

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
			return simulate(cmd, config, sim.Serve)
		},
	}
	config.Flags(cmd.Flags())
	cmd.AddCommand(simRouterCommand())
	return cmd
}

func simRouterCommand() *cobra.Command {
	config := sim.RouterConfig{}
	cmd := &cobra.Command{
		Use:   "router",
		Short: "Route requests among simulators, on loopback",
		Long: `Passes each request to one of several simulators, or to a prefill server and then a decode server,
and prints its URL. An experiment launches it with router: name: "sim".`,
		Example: "  assay sim router --replicas http://127.0.0.1:8001,http://127.0.0.1:8002",
		Args:    arguments(0, 0),
		RunE:    func(cmd *cobra.Command, _ []string) error { return simulate(cmd, config, sim.ServeRouter) },
	}
	config.Flags(cmd.Flags())
	return cmd
}

// simulate tells a bad flag from a failure to serve, by the exit status.
func simulate[C interface{ Validate() error }](cmd *cobra.Command, config C, serve func(context.Context, C, io.Writer) error) error {
	if err := config.Validate(); err != nil {
		return err
	}
	defer interrupt.Hold()()
	if err := serve(cmd.Context(), config, cmd.OutOrStdout()); err != nil {
		return exit{exitFailed, err}
	}
	return nil
}

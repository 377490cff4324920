package main

import (
	"github.com/spf13/cobra"

	"assay/artifacts"
)

func reportCommand() *cobra.Command { return &cobra.Command{Use: "report", Hidden: true} }

func leaveReport(*cobra.Command, *artifacts.Run) error { return nil }

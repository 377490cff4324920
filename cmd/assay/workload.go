package main

import "github.com/spf13/cobra"

func workloadCommand() *cobra.Command { return &cobra.Command{Use: "workload", Hidden: true} }

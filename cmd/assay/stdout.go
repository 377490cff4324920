package main

import (
	"cmp"
	"fmt"
	"io"

	"github.com/spf13/cobra"
)

// checked remembers the first write that failed.
type checked struct {
	io.Writer
	err error
}

func (c *checked) Write(p []byte) (int, error) {
	n, err := c.Writer.Write(p)
	c.err = cmp.Or(c.err, err)
	return n, err
}

// checkStdout fails a command whose output was cut short, so that half a table on a full disk does not pass for a whole one.
func checkStdout(cmd *cobra.Command) *cobra.Command {
	out := &checked{}
	cmd.PersistentPreRun = func(cmd *cobra.Command, _ []string) {
		out.Writer = cmd.OutOrStdout()
		cmd.SetOut(out)
	}
	cmd.PersistentPostRunE = func(*cobra.Command, []string) error {
		if out.err != nil {
			return exit{exitFailed, fmt.Errorf("the output is incomplete: %w", out.err)}
		}
		return nil
	}
	return cmd
}

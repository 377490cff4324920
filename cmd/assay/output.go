package main

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"assay/artifacts"
	"assay/internal/lib/durable"
)

// writeOutput writes the file that -o names, unless that would change a run or an archive that the command reads.
func writeOutput(path string, inputs []string, fill func(io.Writer) error) error {
	if strings.Contains(path, "://") {
		return fmt.Errorf("%s: -o names a file on this machine, not a URL", path)
	}
	if existing, err := os.Stat(path); err == nil {
		for _, input := range inputs {
			if info, err := os.Stat(input); err == nil && os.SameFile(existing, info) {
				return fmt.Errorf("%s is what the command reads; write to another file", path)
			}
		}
	}
	for dir := realPath(path); dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if artifacts.IsRun(dir) {
			return fmt.Errorf("%s is inside the run %s, which must not change; write it elsewhere", path, filepath.Base(dir))
		}
	}
	return durable.WriteOutput(path, fill)
}

// realPath resolves the links in as much of a path as exists.
func realPath(path string) string {
	path, _ = filepath.Abs(path)
	if resolved, err := filepath.EvalSymlinks(path); err == nil || path == filepath.Dir(path) {
		return resolved
	}
	return filepath.Join(realPath(filepath.Dir(path)), filepath.Base(path))
}

// checkedWriter remembers the first write that failed.
type checkedWriter struct {
	io.Writer
	err error
}

func (c *checkedWriter) Write(p []byte) (int, error) {
	n, err := c.Writer.Write(p)
	c.err = cmp.Or(c.err, err)
	return n, err
}

// checkStdout fails a command whose output was cut short, so that half a table on a full disk does not pass for a whole one.
func checkStdout(cmd *cobra.Command) *cobra.Command {
	out := &checkedWriter{}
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

package main

import (
	"errors"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"assay/artifacts"
	"assay/internal/lib/secret"
	"assay/internal/view"
	"assay/pipeline"
)

func runCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "run FILE",
		Short: "Measure an experiment, and say what to deploy",
		Long: `Takes each cell through provision, cold, warm, noise, sweep, quality and fidelity, stores the run, and prints
the decision. FILE is a CUE file or a folder of them. Given an archive or a run's folder instead,
it measures the experiment stored there again.

Ctrl-C keeps what was measured, and --resume goes on from there. After an edit, --reuse measures only
the cells that differ from the last run's, once it has tried one of the others again.

A cell whose hardware has "slurm" or "kubernetes" runs as a batch job. Ctrl-C cancels the jobs;
a logout leaves them running, and --resume finds them again.`,
		Example: "  assay run experiment.cue\n  assay run experiment.cue --only warm,sweep --cells 'fp8/*'\n  assay run experiment.cue --resume\n  assay run experiment.cue --reuse",
		Args:    arguments(1, 1),
	}
	flags, storeFlag, format := addExperimentFlags(cmd), addStoreFlag(cmd), formatFlag(cmd)
	resume := cmd.Flags().String("resume", "", "measure what the latest run lacks, or with =`RUN` another")
	cmd.Flags().Lookup("resume").NoOptDefVal = "latest"
	cmd.Flags().BoolVar(&flags.Trust, "trust", false, "let a stored experiment run commands, use keys and reach hosts")
	cmd.Flags().IntVar(&flags.Jobs, "jobs", 0, "at most `N` batch jobs queued or running at a time (default 8)")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		// Ctrl-C also ends a `tee` that we print to, and dying of that would leave the jobs running.
		signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
		if cmd.Flags().Changed("jobs") && flags.Jobs < 1 {
			return usageError(cmd, errors.New("--jobs must be at least 1"))
		}
		store, err := storeFlag.open()
		if err != nil {
			return err
		}
		flags.Progress, flags.Resume = cmd.ErrOrStderr(), cmd.Flags().Changed("resume")
		if *resume != "latest" {
			flags.ResumeRun = *resume
		}
		var run *artifacts.Run
		if isStoredRun(args[0]) {
			stored, openErr := store.Open(args[0])
			if openErr != nil {
				return openErr
			}
			defer stored.Close()
			warnIfRetracted(cmd, stored)
			run, err = pipeline.Rerun(cmd.Context(), store, stored, flags.Options)
		} else {
			experiment, loadErr := flags.load(args[0])
			if loadErr != nil {
				return loadErr
			}
			run, err = pipeline.Run(cmd.Context(), store, experiment, flags.Options)
		}
		if run != nil {
			defer run.Close()
		}
		if err != nil {
			return stopped(cmd, args[0], run, err)
		}
		return conclude(cmd, format, run, args[0])
	}
	return cmd
}

func isStoredRun(path string) bool {
	if artifacts.IsRun(path) {
		return true
	}
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return strings.HasSuffix(path, ".tar.gz")
	}
	return filepath.Ext(path) != ".cue" && startsWith(path, "\x1f\x8b")
}

func startsWith(path, magic string) bool {
	f, err := os.Open(path)
	if err != nil {
		return false
	}
	defer f.Close()
	start := make([]byte, len(magic))
	_, _ = f.Read(start)
	return string(start) == magic
}

// stopped gives the error of a run that did not finish its status, and says how to go on.
func stopped(cmd *cobra.Command, file string, run *artifacts.Run, err error) error {
	if errors.As(err, &pipeline.InputError{}) {
		return err
	}
	status := exitFailed
	if cmd.Context().Err() != nil {
		status, err = exitInterrupted, errors.New("interrupted")
	}
	if run != nil {
		err = fmt.Errorf("%w\nwhat was measured is kept in run %s; to go on:\n  %s", err, run.Info.RunID, resumeCommand(cmd, file, run))
	}
	return exit{status, err}
}

func conclude(cmd *cobra.Command, format *format, run *artifacts.Run, file string) error {
	if err := printRun(cmd, format, run, conclusion(cmd)); err != nil {
		return exit{exitFailed, err}
	}
	if err := leaveReport(cmd, run); err != nil {
		return exit{exitFailed, err}
	}
	if run.Info.RerunOf != "" {
		fmt.Fprintf(cmd.ErrOrStderr(), "\nto hold it against the published run:\n  assay compare %s %s\n", shellQuote(file), run.Info.RunID)
	}
	if run.Status() == "partial" {
		return exit{exitFailed, fmt.Errorf("some cells could not be measured; to try them again:\n  %s", resumeCommand(cmd, file, run))}
	}
	return nil
}

func resumeCommand(cmd *cobra.Command, file string, run *artifacts.Run) string {
	words := []string{"assay", "run", shellQuote(file)}
	cmd.Flags().Visit(func(flag *pflag.Flag) {
		switch list, _ := flag.Value.(pflag.SliceValue); flag.Name {
		case "resume", "reuse":
		case "trust":
			words = append(words, "--trust")
		case "tag":
			for _, tag := range list.GetSlice() {
				// A tag is one way to keep a secret out of the file.
				var secrets secret.Set
				name, value, _ := strings.Cut(tag, "=")
				secrets.AddFields(name, value)
				words = append(words, "-t", shellQuote(secrets.Known(tag)))
			}
		case "only":
			words = append(words, "--only", shellQuote(strings.Join(list.GetSlice(), ",")))
		default:
			words = append(words, "--"+flag.Name, shellQuote(flag.Value.String()))
		}
	})
	return strings.Join(append(words, "--resume="+view.ShortID(run.Info.RunID)), " ")
}

var shellSafe = regexp.MustCompile(`^[A-Za-z0-9_./:,=+@-]+$`)

func shellQuote(word string) string {
	if shellSafe.MatchString(word) {
		return word
	}
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}

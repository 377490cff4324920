package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"assay/artifacts"
	"assay/cue"
	"assay/pipeline"
)

func deriveCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "derive RUN FILE",
		Short: "Judge a run's raw rows again under new prices, mixes, scores or SLO",
		Long: `Makes a new run that inherits RUN's measurements. FILE is either the experiment, edited in its prices,
mixes, floors, scorers, baseline or SLO, or the run's scoring sheet with its scores filled in.
` + runHelp,
		Example: "  assay derive latest experiment.cue\n  assay derive latest scored.csv",
		Args:    arguments(2, 2),
	}
	storeFlag, format := addStoreFlag(cmd), formatFlag(cmd)
	var tags []string
	addTagFlag(cmd, &tags)
	cmd.ValidArgsFunction = completeEach(storeFlag.completeRuns, anyFile)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return storeFlag.withRun(args, func(store *artifacts.Store, parent *artifacts.Run) error {
			file, options := args[1], pipeline.Options{Progress: cmd.ErrOrStderr()}
			var run *artifacts.Run
			info, err := os.Stat(file)
			if err != nil {
				return fmt.Errorf("%w; FILE is the edited experiment, or a scoring sheet", err)
			}
			if !info.IsDir() && filepath.Ext(file) != ".cue" {
				run, err = pipeline.DeriveScores(cmd.Context(), store, parent, file, options)
			} else {
				experiment, loadErr := cue.Load(file, tags...)
				if loadErr != nil {
					return loadErr
				}
				run, err = pipeline.Derive(cmd.Context(), store, parent, experiment, options)
			}
			if errors.As(err, &pipeline.InputError{}) || err != nil && cmd.Context().Err() != nil {
				return err
			} else if err != nil {
				return exit{exitFailed, err}
			}
			defer run.Close()
			fmt.Fprintf(cmd.ErrOrStderr(), "run %s: derived from %s\n", run.Info.RunID, parent.Info.RunID)
			return cmp.Or(printRun(cmd, format, run, conclusion(cmd)), leaveReport(cmd, run))
		})
	}
	return cmd
}

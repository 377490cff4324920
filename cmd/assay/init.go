package main

import (
	_ "embed"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"assay/artifacts"
)

//go:embed starters/simulated.cue
var simulatedStarter []byte

const experimentFile = "experiment.cue"

func initCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "init [DIR]",
		Short: "Write a commented experiment that runs at once",
		Long: `Writes DIR/experiment.cue: for the simulator or, with --url, for a server that is running. With --from it is
the file that a run keeps, such as one of "assay try". It never replaces a file.`,
		Example: "  assay init\n  assay init --url http://127.0.0.1:8000 --price 2.99\n  assay init --from latest",
		Args:    arguments(0, 1),
	}
	server, storeFlag := newStarter(), addStoreFlag(cmd)
	cmd.Flags().StringVar(&server.URL, "url", "", "the `URL` of a running server that speaks OpenAI's protocol")
	server.addServerFlags(cmd)
	from := cmd.Flags().String("from", "", "write the experiment of this `RUN`")
	completeFlag(cmd, "from", storeFlag.completeRuns)
	cmd.ValidArgsFunction = completeEach(anyFolder)
	cmd.PreRunE = func(cmd *cobra.Command, _ []string) error { return refuseTogether(cmd, "from", "url") }
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		content := simulatedStarter
		switch {
		case !(server.Price >= 0) || math.IsInf(server.Price, 1):
			return errors.New("--price must be a number, and not negative")
		case server.URL != "":
			if err = server.ask(cmd.Context(), askTimeout); err == nil {
				content, err = server.text()
			}
		case server.KeyEnv != "" || server.Price != 0 || server.Model != "":
			return usageError(cmd, errors.New("--api-key-env, --model and --price go with --url"))
		case cmd.Flags().Changed("from"):
			err = storeFlag.withRun([]string{*from}, func(_ *artifacts.Store, run *artifacts.Run) (err error) {
				content, err = keptExperiment(cmd, run)
				return err
			})
		}
		if err != nil {
			return err
		}
		path := filepath.Join(append(args, ".")[0], experimentFile)
		if err := writeNew(path, content); err != nil {
			return err
		}
		fmt.Fprintf(cmd.OutOrStdout(), "wrote %s; next:\n  assay run %s\n", path, shellQuote(path))
		return nil
	}
	return cmd
}

// keptExperiment is a run's copy of its experiment, if that was one file.
func keptExperiment(cmd *cobra.Command, run *artifacts.Run) ([]byte, error) {
	files := slices.DeleteFunc(slices.Clone(run.Info.Sources), func(s artifacts.Source) bool { return s.Role != "experiment" })
	if len(files) != 1 {
		return nil, fmt.Errorf("--from: run %s keeps %d files of its experiment, and init writes one; look under data/source in %s", run.Info.RunID, len(files), run.Location())
	}
	if files[0].Redacted {
		fmt.Fprintln(cmd.ErrOrStderr(), "warning: secrets were taken out of the stored file; put them back where it has their marks")
	}
	return run.ReadFile(files[0].Stored)
}

func writeNew(path string, content []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("%s is already there; run it, or name another folder, as in `assay init second`", path)
	} else if err != nil {
		return err
	}
	_, err = f.Write(content)
	return errors.Join(err, f.Close())
}

package main

import (
	_ "embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"
)

var (
	//go:embed starters/simulated.cue
	simulatedStarter []byte
	//go:embed starters/endpoint.cue.tmpl
	endpointStarter string
)

// liveServer fills in the starter for a server that is already running.
type liveServer struct {
	URL, KeyEnv, Model string
	Others             []string
	Price              float64
}

func initCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "init [DIR]",
		Short:   "Write a commented experiment that runs at once",
		Long:    "Writes DIR/experiment.cue: for the simulator or, with --url, for a server that is running.",
		Example: "  assay init\n  assay init --url http://127.0.0.1:8000 --price 2.99",
		Args:    arguments(0, 1),
	}
	var server liveServer
	cmd.Flags().StringVar(&server.URL, "url", "", "the `URL` of a running server that speaks OpenAI's protocol")
	cmd.Flags().StringVar(&server.KeyEnv, "api-key-env", "", "the `NAME` of the variable that holds that server's key")
	cmd.Flags().Float64Var(&server.Price, "price", 0, "the hourly `PRICE` of that server's hardware, in USD")
	cmd.ValidArgsFunction = completeEach(anyFolder)
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		content := simulatedStarter
		switch {
		case !(server.Price >= 0):
			return errors.New("--price must not be negative")
		case server.URL != "":
			if content, err = server.starter(cmd.Context()); err != nil {
				return err
			}
		case server.KeyEnv != "" || server.Price != 0:
			return usageError(cmd, errors.New("--api-key-env and --price go with --url"))
		}
		path := filepath.Join(append(args, ".")[0], "experiment.cue")
		if err := writeNew(path, content); err != nil {
			return err
		}
		fmt.Fprintf(cmd.OutOrStdout(), "wrote %s; next:\n  assay run %s\n", path, shellQuote(path))
		return nil
	}
	return cmd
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

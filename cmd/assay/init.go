package main

import (
	"bytes"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"text/template"

	"cuelang.org/go/cue/literal"
	"github.com/spf13/cobra"

	"assay/internal/deploy/endpoint"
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

func (s liveServer) starter(ctx context.Context) ([]byte, error) {
	if !strings.Contains(s.URL, "://") {
		s.URL = "http://" + s.URL
	}
	header := http.Header{}
	if s.KeyEnv != "" {
		key := strings.TrimSpace(os.Getenv(s.KeyEnv))
		if key == "" {
			return nil, errors.New("--api-key-env must name a variable that is set, not give the key")
		}
		header.Set("Authorization", "Bearer "+key)
	}
	server, err := endpoint.New(s.URL, header, nil)
	if err != nil {
		return nil, err
	}
	server.FindAPI(ctx, "/v1/models", "/v1/chat/completions")
	reply, err := server.Get(ctx, "/v1/models")
	if status := endpoint.Status(err); status == http.StatusUnauthorized || status == http.StatusForbidden {
		return nil, fmt.Errorf("%w; name the variable that holds the key with --api-key-env", err)
	} else if err != nil {
		return nil, fmt.Errorf("cannot ask the server for its models: %w; is it running at that URL?", err)
	}
	if s.Others = endpoint.ModelNames(reply); len(s.Others) == 0 {
		return nil, errors.New("the server lists no model at /v1/models; does it speak OpenAI's protocol?")
	}
	s.Model, s.Others = s.Others[0], s.Others[1:min(len(s.Others), 10)]
	var out bytes.Buffer
	err = template.Must(template.New("").Funcs(template.FuncMap{"quote": literal.String.Quote}).Parse(endpointStarter)).Execute(&out, s)
	return out.Bytes(), err
}

package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"strings"
	"text/template"

	"cuelang.org/go/cue/literal"
	"github.com/tidwall/gjson"

	"assay/internal/deploy/endpoint"
)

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
	reply, err := server.Get(ctx, "/v1/models")
	if status := endpoint.Status(err); status == http.StatusUnauthorized || status == http.StatusForbidden {
		return nil, fmt.Errorf("%w; name the variable that holds the key with --api-key-env", err)
	} else if err != nil {
		return nil, fmt.Errorf("cannot ask the server for its models: %w; is it running at that URL?", err)
	}
	for _, id := range gjson.GetBytes(reply, "data.#.id").Array() {
		s.Others = append(s.Others, id.String())
	}
	if len(s.Others) == 0 {
		return nil, errors.New("the server lists no model at /v1/models; does it speak OpenAI's protocol?")
	}
	s.Model, s.Others = s.Others[0], s.Others[1:min(len(s.Others), 10)]
	var out bytes.Buffer
	err = template.Must(template.New("").Funcs(template.FuncMap{"quote": literal.String.Quote}).Parse(endpointStarter)).Execute(&out, s)
	return out.Bytes(), err
}

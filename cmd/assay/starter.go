package main

import (
	"bytes"
	"cmp"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"
	"text/template"
	"time"

	"cuelang.org/go/cue/literal"
	"github.com/spf13/cobra"

	"assay/internal/deploy/endpoint"
	"assay/internal/lib/words"
)

//go:embed starters/endpoint.cue.tmpl
var endpointStarter string

// starter is the experiment for a server that is already running, as `init --url` writes it and `try` runs it.
type starter struct {
	URL, KeyEnv, Model string
	Price              float64

	// Limits are the SLO's, by metric.
	Limits        map[string]time.Duration
	Input, Output int
	// File, if there is one, is the workload in place of those lengths. FileField says whether it is a trace or prompts.
	File, FileField string
	RowsAlone       bool
	// Within, if set, is the time for a search of up to MaxLoad streams.
	Within  time.Duration
	MaxLoad int

	// The server tells these.
	endpoint.Identity
	Others []string
}

func newStarter() *starter {
	return &starter{Limits: map[string]time.Duration{"e2e": usualLimit(64)}, Input: 256, Output: 64}
}

// usualLimit gives a reply of so many tokens 2 s to begin, and 20 tokens a second.
func usualLimit(output int) time.Duration {
	return (2*time.Second + time.Duration(output)*time.Second/20).Round(time.Second)
}

func (s *starter) addServerFlags(cmd *cobra.Command) {
	cmd.Flags().StringVar(&s.KeyEnv, "api-key-env", "", "the `NAME` of the variable that holds the server's key")
	cmd.Flags().StringVar(&s.Model, "model", "", "the `NAME` of the model, if the server has several (default: the first that it lists)")
	cmd.Flags().Float64Var(&s.Price, "price", 0, "the hourly `PRICE` of the server's hardware, in USD")
}

// askTimeout is far longer than a server takes to list its models.
const askTimeout = 10 * time.Second

// ask fills in what the server tells of itself. It generates nothing.
func (s *starter) ask(ctx context.Context, patience time.Duration) error {
	server, err := s.endpoint()
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	server.FindAPI(ctx, "/v1/models", "/v1/chat/completions")
	list, err := server.Get(ctx, "/v1/models")
	switch status := endpoint.Status(err); {
	case err == nil:
	case ctx.Err() != nil:
		return fmt.Errorf("%s did not list its models within %s; is it running, and not hung?", s.address(), words.Pause(patience))
	case (status == http.StatusUnauthorized || status == http.StatusForbidden) && s.KeyEnv != "":
		return fmt.Errorf("%s: %w; check the key in the variable that --api-key-env names", s.address(), err)
	case status == http.StatusUnauthorized || status == http.StatusForbidden:
		return fmt.Errorf("%s: %w; name the variable that holds the key with --api-key-env", s.address(), err)
	case endpoint.Untrusted(err):
		return fmt.Errorf("%s: %w; name its authority's file in the variable SSL_CERT_FILE", s.address(), err)
	case status == 0:
		return fmt.Errorf("cannot ask %s for its models: %w; is it running at that URL?", s.address(), err)
	case status/100 == 3:
		return fmt.Errorf("%s: %w; redirects are not followed, so give the final URL, which may begin with https://", s.address(), err)
	case status == http.StatusTooManyRequests || status/100 == 5 && status != http.StatusNotImplemented:
		return fmt.Errorf("%s: %w; it may be loading or overloaded, so try again later", s.address(), err)
	}
	if err := s.chooseModel(endpoint.ModelNames(list)); err != nil {
		return err
	}
	s.Identity = server.Identify(ctx, list, s.Model)
	return nil
}

func (s *starter) endpoint() (*endpoint.Endpoint, error) {
	if s.URL = strings.TrimSpace(s.URL); !strings.Contains(s.URL, "://") {
		s.URL = "http://" + s.URL
	}
	// The URL is not quoted, since it may hold a password.
	if u, err := url.Parse(s.URL); err != nil || u.Hostname() == "" || u.Scheme != "http" && u.Scheme != "https" {
		return nil, errors.New("that is not the URL of an HTTP server; give one like http://127.0.0.1:8000")
	}
	header := http.Header{}
	if s.KeyEnv != "" {
		key := strings.TrimSpace(os.Getenv(s.KeyEnv))
		if key == "" {
			return nil, errors.New("--api-key-env must name a variable that is set, not give the key")
		}
		header.Set("Authorization", "Bearer "+key)
	}
	return endpoint.New(s.URL, header, nil)
}

// address is the URL without the parts that may hold a secret.
func (s *starter) address() string {
	u, _ := url.Parse(s.URL)
	return u.Scheme + "://" + u.Host
}

// mostNamed is how many of a server's other models are named.
const mostNamed = 9

func (s *starter) chooseModel(listed []string) error {
	i := slices.IndexFunc(listed, func(name string) bool { return name == s.Model || name == s.Model+":latest" })
	switch {
	case listed == nil && s.Model == "":
		return fmt.Errorf("%s lists no model at /v1/models; does it speak OpenAI's protocol? If so, name the model with --model", s.address())
	case listed == nil:
		return nil
	case s.Model == "":
		i = max(0, slices.IndexFunc(listed, func(name string) bool { return !strings.Contains(strings.ToLower(name), "embed") }))
	case i < 0:
		return fmt.Errorf("--model: the server does not list %q; it has %s", s.Model, strings.Join(words.AtMost(listed, mostNamed), ", "))
	}
	s.Model = listed[i]
	s.Others = slices.Delete(listed, i, i+1)
	s.Others = s.Others[:min(len(s.Others), mostNamed)]
	return nil
}

func (s *starter) text() ([]byte, error) {
	filled := *s
	filled.Repo = cmp.Or(s.Repo, s.Model)
	// The schema refuses a revision that moves.
	if slices.Contains([]string{"main", "master", "latest", "head"}, strings.ToLower(s.Revision)) {
		filled.Revision = ""
	}
	var out bytes.Buffer
	err := template.Must(template.New("").Funcs(template.FuncMap{"quote": literal.String.Quote}).Parse(endpointStarter)).Execute(&out, filled)
	return out.Bytes(), err
}

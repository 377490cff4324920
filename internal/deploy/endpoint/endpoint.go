// Package endpoint asks a server everything but to generate: health, facts, token counts and metrics.
package endpoint

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"net/url"
	"time"

	"assay/internal/spec"
)

const (
	maxReplyBytes = 16 << 20
	replyTimeout  = 30 * time.Second
)

// Endpoint is one server's address and the headers that every request to it carries.
type Endpoint struct {
	Header  http.Header
	TLS     *spec.TLSConfig
	address url.URL // as it was given
	layout  layout
	client  *http.Client
}

// New takes an address as people copy it: with or without "/v1", or a whole generating route.
// Until FindAPI learns better, it takes the API to be under "/v1".
func New(address string, header http.Header, security *spec.TLSConfig) (*Endpoint, error) {
	given, err := url.Parse(address)
	if err != nil {
		return nil, errors.New("the server's URL cannot be parsed")
	}
	tlsConfig, err := security.Build()
	if err != nil {
		return nil, err
	}
	return &Endpoint{Header: header, TLS: security, address: *given, layout: underV1, client: &http.Client{
		// An idle connection of ours would outlive its server, or hold one of its threads.
		Transport: &http.Transport{
			Proxy: http.ProxyFromEnvironment, DisableKeepAlives: true, TLSClientConfig: tlsConfig, ExpectContinueTimeout: replyTimeout,
		},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}, nil
}

// Local reports whether the server is on this machine's loopback.
func (e *Endpoint) Local() bool {
	return e.address.Hostname() == "localhost" || net.ParseIP(e.address.Hostname()).IsLoopback()
}

// StatusError is a reply other than 2xx. It leaves out the body, which may hold the server's secrets.
type StatusError struct {
	Route  string
	Status int
}

func (e *StatusError) Error() string {
	return fmt.Sprintf("%s answered %d %s", e.Route, e.Status, http.StatusText(e.Status))
}

// Status is the HTTP status behind err, or 0 if no reply came.
func Status(err error) int {
	if status := (*StatusError)(nil); errors.As(err, &status) {
		return status.Status
	}
	return 0
}

// Get returns a route's reply.
func (e *Endpoint) Get(ctx context.Context, route string) ([]byte, error) {
	return e.do(ctx, http.MethodGet, route, nil)
}

// Post sends body as JSON and returns the reply.
func (e *Endpoint) Post(ctx context.Context, route string, body map[string]any) ([]byte, error) {
	data, err := json.Marshal(body)
	if err != nil {
		return nil, err
	}
	return e.do(ctx, http.MethodPost, route, data)
}

// Deliver posts a body that may take long to send or to act on: only ctx bounds it.
// The server gets the chance to answer before the body is sent, as one does that has it already.
func (e *Endpoint) Deliver(ctx context.Context, route, contentType string, body io.Reader) error {
	_, err := e.send(ctx, http.MethodPost, route, http.Header{"Content-Type": {contentType}, "Expect": {"100-continue"}}, body)
	return err
}

func (e *Endpoint) do(ctx context.Context, method, route string, body []byte) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, replyTimeout)
	defer cancel()
	header := http.Header{}
	if body != nil {
		header.Set("Content-Type", "application/json")
	}
	return e.send(ctx, method, route, header, bytes.NewReader(body))
}

func (e *Endpoint) send(ctx context.Context, method, route string, header http.Header, body io.Reader) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, method, e.URL(route), body)
	if err != nil {
		return nil, fmt.Errorf("%q is not a route", route)
	}
	maps.Copy(header, e.Header)
	request.Header, request.Host = header, header.Get("Host")
	response, err := e.client.Do(request)
	if withURL := (*url.Error)(nil); errors.As(err, &withURL) {
		return nil, fmt.Errorf("%s: %w", route, withURL.Err)
	} else if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.StatusCode/100 != 2 {
		return nil, &StatusError{Route: route, Status: response.StatusCode}
	}
	return io.ReadAll(io.LimitReader(response.Body, maxReplyBytes))
}

package wire

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"time"
)

// Config is what all of a client's requests share.
type Config struct {
	URL      string      // the full route; userinfo becomes basic authentication
	Header   http.Header // replaces our own headers of the same name
	TLS      *tls.Config
	Chat     bool // the route takes messages, not a prompt
	Model    string
	CapField string // the member that carries MaxTokens; "max_tokens" when empty
	// Body holds extra members, deep-merged over "stream", "stream_options" and
	// "model". A nil value removes one of those.
	Body     map[string]any
	Forced   bool // Body forces the length, so an answer under MaxTokens is Short
	KeepText bool
}

// Client sends requests to one route. It is safe for concurrent use, and opens
// as many connections as there are requests in flight.
type Client struct {
	encoder  *encoder
	dialer   *dialer
	pool     pool
	redactor redactor
	forced   bool
	keepText bool
}

// NewClient checks the configuration and opens no connection. The proxy is the
// one that HTTP_PROXY, HTTPS_PROXY and NO_PROXY name.
func NewClient(cfg Config) (*Client, error) {
	return newClient(cfg, http.ProxyFromEnvironment)
}

func newClient(cfg Config, findProxy func(*http.Request) (*url.URL, error)) (*Client, error) {
	// The errors of url.Parse and findProxy quote the address, secrets and all.
	target, err := url.Parse(cfg.URL)
	if err != nil || !isHTTP(target) {
		return nil, errors.New("the server's URL must look like http://host:port/path or https://host/path")
	}
	proxy, err := findProxy(&http.Request{URL: target})
	if err != nil {
		return nil, errors.New("the proxy setting in the environment cannot be used; correct it, or add the server to NO_PROXY")
	}
	if proxy != nil && !isHTTP(proxy) {
		return nil, fmt.Errorf("the environment names a %s proxy, and only http and https ones work; add %s to NO_PROXY",
			proxy.Scheme, target.Hostname())
	}
	encoder, err := newEncoder(cfg, target, proxy)
	if err != nil {
		return nil, err
	}
	return &Client{
		encoder:  encoder,
		dialer:   newDialer(target, proxy, cfg.TLS),
		redactor: newRedactor(cfg.Header, target, proxy),
		forced:   cfg.Forced,
		keepText: cfg.KeepText,
	}, nil
}

func isHTTP(u *url.URL) bool {
	return (u.Scheme == "http" || u.Scheme == "https") && u.Hostname() != ""
}

// Connect opens up to n connections before they are needed. It gives up quietly, since a request will meet the same fault.
// It leaves TLS alone: a server's tickets would arrive on an idle connection, which could then not be trusted.
func (c *Client) Connect(ctx context.Context, n int) {
	deadline := time.Now().Add(connectPatience)
	for ; n > 0 && c.dialer.targetTLS == nil && c.dialer.proxyTLS == nil; n-- {
		conn, err := c.dialer.dial(ctx, deadline)
		if err != nil {
			return
		}
		c.pool.put(conn)
	}
}

// connectPatience is shorter than servers wait for a connection's first request.
const connectPatience = time.Second

// Close closes the idle connections, and each busy one as its request ends.
func (c *Client) Close() {
	c.pool.close()
}

// Proxy is the address of the proxy in use, without credentials, or "".
func (c *Client) Proxy() string {
	proxy := c.dialer.proxy
	if proxy == nil {
		return ""
	}
	return proxy.Scheme + "://" + proxy.Host
}

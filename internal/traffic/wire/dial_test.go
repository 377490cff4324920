package wire

import (
	"crypto/tls"
	"crypto/x509"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"

	"assay/internal/request"
)

func answer(w http.ResponseWriter, r *http.Request) {
	_, _ = io.WriteString(w, say(r.Proto)+finish("stop")+done)
}

func connected(t *testing.T, cfg Config, findProxy func(*http.Request) (*url.URL, error)) *Client {
	t.Helper()
	client, err := newClient(withChat(t, cfg), findProxy)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(client.Close)
	return client
}

// secureServer offers HTTP/2 as well, and returns the configuration that trusts it.
func secureServer(t *testing.T) (*httptest.Server, *tls.Config) {
	server := httptest.NewUnstartedServer(http.HandlerFunc(answer))
	server.TLS = &tls.Config{NextProtos: []string{"h2", "http/1.1"}}
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	t.Cleanup(server.Close)
	roots := x509.NewCertPool()
	roots.AddCert(server.Certificate())
	return server, &tls.Config{RootCAs: roots}
}

func TestTLS(t *testing.T) {
	server, trust := secureServer(t)
	client := connected(t, Config{URL: server.URL, TLS: trust}, noProxy)
	for range 2 {
		if r := ask(t, client); r.Outcome != request.OK || r.Text != "HTTP/1.1" {
			t.Errorf("%s over %q: %s", r.Outcome, r.Text, r.Error)
		}
	}
	wary := connected(t, Config{URL: server.URL, TLS: &tls.Config{RootCAs: x509.NewCertPool()}}, noProxy)
	if r := ask(t, wary); r.Outcome != request.Connection || !strings.Contains(r.Error, "certificate") {
		t.Errorf("an unknown certificate gave %s: %s", r.Outcome, r.Error)
	}
}

// proxyTo tunnels only to origin, and itself answers for plain.test.
func proxyTo(origin string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.Header.Get("Proxy-Authorization") != "Basic bWU6b3Blbg==": // me:open
			w.WriteHeader(http.StatusProxyAuthRequired)
		case r.RequestURI == "http://plain.test/v1":
			answer(w, r)
		case r.Method == http.MethodConnect && r.Host == origin:
			far, err := net.Dial("tcp", origin)
			if err != nil {
				return
			}
			defer far.Close()
			near, _, err := http.NewResponseController(w).Hijack()
			if err != nil {
				return
			}
			defer near.Close()
			_, _ = io.WriteString(near, "HTTP/1.1 200 OK\r\n\r\n")
			go func() { _, _ = io.Copy(near, far) }()
			_, _ = io.Copy(far, near)
		}
	}
}

func TestProxy(t *testing.T) {
	origin, trust := secureServer(t)
	for _, start := range []func(http.Handler) *httptest.Server{httptest.NewServer, httptest.NewTLSServer} {
		proxy := start(proxyTo(origin.Listener.Addr().String()))
		t.Cleanup(proxy.Close)
		for _, c := range []struct {
			url, password string
			want          request.Outcome
		}{
			{"http://plain.test/v1", "open", request.OK},
			{origin.URL, "open", request.OK},
			{origin.URL, "wrong", request.Connection},
		} {
			address, _ := url.Parse(proxy.URL)
			address.User = url.UserPassword("me", c.password)
			client := connected(t, Config{URL: c.url, TLS: trust}, http.ProxyURL(address))
			if r := ask(t, client); r.Outcome != c.want || client.Proxy() != proxy.URL {
				t.Errorf("%s through %s: %s (%s), want %s", c.url, client.Proxy(), r.Outcome, r.Error, c.want)
			}
		}
	}
}

func TestOtherProxiesAreRefused(t *testing.T) {
	socks := http.ProxyURL(&url.URL{Scheme: "socks5", Host: "proxy.test"})
	if _, err := newClient(Config{URL: "http://server.test"}, socks); err == nil || !strings.Contains(err.Error(), "NO_PROXY") {
		t.Errorf("got %v", err)
	}
}

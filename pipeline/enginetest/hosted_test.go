package enginetest

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"assay/pipeline"
)

// hostedServer returns a TLS server, and a PEM file of its certificate and key. The certificate is also good for example.com.
func hostedServer(t *testing.T, clients tls.ClientAuthType, handler http.HandlerFunc) (url, file string) {
	t.Helper()
	server := httptest.NewUnstartedServer(handler)
	server.TLS, server.Config.ErrorLog = &tls.Config{ClientAuth: clients}, log.New(io.Discard, "", 0)
	server.StartTLS()
	t.Cleanup(server.Close)
	key, err := x509.MarshalPKCS8PrivateKey(server.TLS.Certificates[0].PrivateKey)
	if err != nil {
		t.Fatal(err)
	}
	file = filepath.Join(t.TempDir(), "both.pem")
	text := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	if err := os.WriteFile(file, append(text, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})...), 0o600); err != nil {
		t.Fatal(err)
	}
	return server.URL, file
}

func TestCertificateChecks(t *testing.T) {
	url, file := hostedServer(t, tls.NoClientCert, func(w http.ResponseWriter, r *http.Request) { complete(w, r, "max_tokens", nil) })
	r := measure(t, fmt.Sprintf(`
matrix: precision: bf16: {}
matrix: serving: [_]: {engine: "openai", url: %[1]q}
matrix: serving: {
	a_unknown: {}
	b_trusted: tls: caFile: %[2]q
	c_named: tls: {caFile: %[2]q, serverName: "example.com"}
	d_misnamed: tls: {caFile: %[2]q, serverName: "other.test"}
	e_skipped: tls: skipVerify: true
}`, url, file), "warm")
	r.want("select serving, status, contains(coalesce(error, ''), 'tls.caFile') from cells order by 1",
		"a_unknown error true", "b_trusted ok false", "c_named ok false", "d_misnamed error true", "e_skipped ok false")
	r.want("select cell from caveats where kind = 'tls_unverified'", "m/bf16/e_skipped/h/w")
}

func TestHostedEndpoint(t *testing.T) {
	const value = "tenantword"
	t.Setenv("TENANT", "Team "+value)
	var received, refused atomic.Int64
	url, file := hostedServer(t, tls.RequireAnyClientCert, func(w http.ResponseWriter, r *http.Request) {
		var body strings.Builder
		_, _ = io.Copy(&body, r.Body)
		r.Body = io.NopCloser(strings.NewReader(body.String()))
		switch {
		case r.Header.Get("X-Tenant") != "Team "+value:
			http.Error(w, "who is this?", http.StatusUnauthorized)
		case r.Method == http.MethodGet:
			fmt.Fprintf(w, `{"data":[{"id":"for-%s"}]}`, value)
		// Probes ask for one token. Of the trials' requests, every other one is over the limit.
		case strings.Contains(body.String(), `"max_completion_tokens":4`) && received.Add(1)%2 == 0:
			refused.Add(1)
			w.Header().Set("Retry-After", "0")
			http.Error(w, value+" is over its quota", http.StatusTooManyRequests)
		default:
			complete(w, r, "max_completion_tokens", nil)
		}
	})
	r := measure(t, fmt.Sprintf(`
trial: requests: 6
matrix: precision: bf16: {}
matrix: serving: s: {
	engine: "openai", url: %[1]q, capField: "max_completion_tokens"
	headersEnv: "X-Tenant": "TENANT"
	tls: {caFile: %[2]q, certFile: %[2]q}
}`, url, file), "warm")
	// A retry would be a request that the server saw and no row has.
	r.want("select outcome, http_status, count(*) from requests group by all order by 1",
		fmt.Sprint("ok 200 ", received.Load()-refused.Load()), fmt.Sprint("rejected 429 ", refused.Load()))
	r.want("select count(*) from requests where stage = 'warm' and phase = 'measured' and outcome = 'rejected'", "3")
	r.hides(value)

	_, err := pipeline.Rerun(t.Context(), r.store, r.run, pipeline.Options{})
	for _, power := range []string{"send the value of $TENANT", "with the certificate"} {
		if err == nil || !strings.Contains(err.Error(), power) {
			t.Errorf("got %v, want %q", err, power)
		}
	}
}

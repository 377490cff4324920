package sim

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"io"
	"log"
	"maps"
	"net/http"
	"net/http/httputil"
	"net/url"
	"slices"
)

// replicaHeader gives the URL of the server that answered, under the name that Shepherd Model Gateway uses.
const replicaHeader = "X-Smg-Routed-Worker-Id"

// capFields are where each generating route reads its cap on the output.
var capFields = map[string]string{
	"/v1/chat/completions": "max_completion_tokens", "/v1/completions": "max_completion_tokens",
	"/v1/responses": "max_output_tokens", messagesPath: "max_tokens",
}

// ServeRouter is Serve for a router in front of simulators.
func ServeRouter(ctx context.Context, cfg RouterConfig, stdout io.Writer) error {
	if err := cfg.Validate(); err != nil {
		return err
	}
	// Each stream keeps its connection for its next request.
	transport := &http.Transport{MaxIdleConnsPerHost: 1 << 16, DisableCompression: true}
	defer transport.CloseIdleConnections()
	return serve(ctx, loopback, cfg.Port, newRouter(cfg, transport).handler(), stdout)
}

// A router passes each request on once, and adds no time of its own.
type router struct {
	sessionHeader string
	transport     http.RoundTripper
	answering     *pool // the replicas, or the decode servers
	prefill       *pool // nil for replicas
}

func newRouter(cfg RouterConfig, transport http.RoundTripper) *router {
	ro := &router{sessionHeader: cfg.SessionHeader, transport: transport, answering: newPool(cfg.Policy, slices.Concat(cfg.Replicas, cfg.Decode))}
	if len(cfg.Prefill) > 0 {
		ro.prefill = newPool(cfg.Policy, cfg.Prefill)
	}
	return ro
}

// handler has no /metrics: one server's would pass for those of all.
func (ro *router) handler() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /health", func(w http.ResponseWriter, _ *http.Request) {
		writeJSON(w, http.StatusOK, object{"status": "ok"})
	})
	for _, route := range []string{"GET /info", "GET /v1/models", "POST /tokenize"} {
		mux.HandleFunc(route, func(w http.ResponseWriter, r *http.Request) { ro.forward(w, r, ro.answering.servers[0]) })
	}
	for path := range capFields {
		mux.HandleFunc("POST "+path, func(w http.ResponseWriter, r *http.Request) {
			if ro.prefill == nil || ro.prefillFirst(w, r) {
				ro.route(w, r, ro.answering)
			}
		})
	}
	// An embedding is all prefill.
	mux.HandleFunc("POST /v1/embeddings", func(w http.ResponseWriter, r *http.Request) { ro.route(w, r, cmp.Or(ro.prefill, ro.answering)) })
	return mux
}

func (ro *router) route(w http.ResponseWriter, r *http.Request, among *pool) {
	server, done := among.take(r.Header.Get(ro.sessionHeader))
	defer done()
	w.Header().Set(replicaHeader, server.String())
	ro.forward(w, r, server)
}

var unlogged = log.New(io.Discard, "", 0)

func (ro *router) forward(w http.ResponseWriter, r *http.Request, server *url.URL) {
	// A reply may begin while the transport is still looking for the end of the request's body.
	_ = http.NewResponseController(w).EnableFullDuplex()
	proxy := httputil.ReverseProxy{
		Rewrite:   func(p *httputil.ProxyRequest) { p.SetURL(server) },
		Transport: ro.transport,
		// A client that hangs up is nothing to report.
		ErrorLog:     unlogged,
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, err error) { unreachable(server, err).write(w, r) },
	}
	proxy.ServeHTTP(w, r)
}

func unreachable(server *url.URL, err error) *refusal {
	return &refusal{http.StatusBadGateway, "bad_gateway", server.String() + ": " + err.Error()}
}

// prefillFirst has a prefill server compute the prompt, and adds its word to the request. If it reports false, it has answered.
func (ro *router) prefillFirst(w http.ResponseWriter, r *http.Request) bool {
	var whole map[string]json.RawMessage
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxBodyBytes))
	if err = cmp.Or(err, json.Unmarshal(body, &whole)); err != nil || whole == nil {
		invalid("the body must be a JSON object of at most 32 MiB").write(w, r)
		return false
	}
	half := maps.Clone(whole)
	delete(half, "grammar") // it spells out the whole reply
	half[capFields[r.URL.Path]], half["stream"], half[handoffField] = encode(1), encode(false), encode(object{"do_remote_decode": true})

	server, done := ro.prefill.take(r.Header.Get(ro.sessionHeader))
	defer done()
	status, reply, err := ro.post(r.Context(), server.JoinPath(r.URL.Path), encode(half))
	if err != nil {
		unreachable(server, err).write(w, r)
		return false
	}
	var said map[string]json.RawMessage
	if status != http.StatusOK || json.Unmarshal(reply, &said) != nil {
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(status)
		_, _ = w.Write(reply) // nobody is left to tell
		return false
	}
	whole[handoffField] = said[handoffField]
	body = encode(whole)
	r.Body, r.ContentLength = io.NopCloser(bytes.NewReader(body)), int64(len(body))
	return true
}

func (ro *router) post(ctx context.Context, to *url.URL, body []byte) (status int, reply []byte, err error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, to.String(), bytes.NewReader(body))
	if err != nil {
		return 0, nil, err
	}
	req.Header.Set("Content-Type", "application/json")
	response, err := ro.transport.RoundTrip(req)
	if err != nil {
		return 0, nil, err
	}
	defer response.Body.Close()
	reply, err = io.ReadAll(response.Body)
	return response.StatusCode, reply, err
}

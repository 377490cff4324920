package sim

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"strconv"
	"sync"
	"sync/atomic"
	"time"
)

// Serve runs the simulator until ctx ends, and then returns nil.
// Once it listens, it prints its URL on a line of its own.
func Serve(ctx context.Context, cfg Config, stdout io.Writer) error {
	if err := cfg.Validate(); err != nil {
		return err
	}
	s := newServer(cfg)
	var stepping sync.WaitGroup
	defer stepping.Wait()
	running, stop := context.WithCancel(ctx)
	defer stop()
	stepping.Go(func() { s.engine.run(running) })
	return serve(ctx, cfg.Host, cfg.Port, s.handler(), stdout)
}

func serve(ctx context.Context, host string, port int, handler http.Handler, stdout io.Writer) error {
	listener, err := net.Listen("tcp", net.JoinHostPort(host, strconv.Itoa(port)))
	if err != nil {
		return fmt.Errorf("%w; choose another --port, or 0 for a free one, on an address of this machine", err)
	}
	defer listener.Close()
	if _, err := fmt.Fprintf(stdout, "http://%s\n", listener.Addr()); err != nil {
		return err
	}
	web := &http.Server{Handler: handler, ReadHeaderTimeout: time.Minute}
	defer web.Close()
	defer context.AfterFunc(ctx, func() { listener.Close() })()
	if err := web.Serve(listener); ctx.Err() == nil {
		return err
	}
	return nil
}

// Handler returns the simulator without a socket. It works until ctx ends, and
// can do so on the fake clock of testing/synctest. A streamed reply needs a
// ResponseWriter that can flush. If a request's context ends before its reply
// does, the handler panics with http.ErrAbortHandler, as net/http expects.
func Handler(ctx context.Context, cfg Config) (http.Handler, error) {
	if err := cfg.Validate(); err != nil {
		return nil, err
	}
	s := newServer(cfg)
	go s.engine.run(ctx)
	return s.handler(), nil
}

type server struct {
	cfg         Config
	engine      *engine
	completions atomic.Int64
}

func newServer(cfg Config) *server { return &server{cfg: cfg, engine: newEngine(cfg)} }

func (s *server) handler() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /health", func(w http.ResponseWriter, _ *http.Request) {
		writeJSON(w, http.StatusOK, object{"status": "ok"})
	})
	mux.HandleFunc("GET /info", s.info)
	mux.HandleFunc("GET /metrics", s.metrics)
	mux.HandleFunc("GET /v1/models", s.models)
	mux.HandleFunc("POST /v1/chat/completions", s.complete(readChat, newChatForm))
	mux.HandleFunc("POST /v1/completions", s.complete(readText, newTextForm))
	mux.HandleFunc("POST /v1/responses", s.complete(readResponses, newResponsesForm))
	mux.HandleFunc("POST "+messagesPath, s.complete(readMessages, newMessagesForm))
	mux.HandleFunc("POST /v1/embeddings", s.embed)
	mux.HandleFunc("POST /tokenize", s.tokenize)
	mux.HandleFunc("POST /reset_prefix_cache", func(w http.ResponseWriter, _ *http.Request) {
		s.engine.resetPrefixCache()
		writeJSON(w, http.StatusOK, object{"status": "ok"})
	})
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if time.Since(s.engine.epoch) < s.cfg.Startup {
			(&refusal{http.StatusServiceUnavailable, "loading", "the model is still loading"}).write(w, r)
			return
		}
		mux.ServeHTTP(w, r)
	})
}

func (s *server) info(w http.ResponseWriter, _ *http.Request) {
	writeJSON(w, http.StatusOK, object{
		"simulated":      true,
		"version":        cmp.Or(s.cfg.Version, "devel"),
		"model":          s.cfg.Model,
		"revision":       s.cfg.Revision,
		"precision":      s.cfg.Precision,
		"context_length": s.cfg.contextLength(),
	})
}

func (s *server) models(w http.ResponseWriter, _ *http.Request) {
	models := []object{{
		"id":            s.cfg.Model,
		"object":        "model",
		"created":       s.engine.epoch.Unix(),
		"owned_by":      "assay-sim", // how a client that merely attached knows the results are simulated
		"max_model_len": s.cfg.contextLength(),
	}}
	for _, name := range s.cfg.Adapters {
		adapter := maps.Clone(models[0])
		adapter["id"], adapter["root"], adapter["parent"], adapter["max_model_len"] = name, name, s.cfg.Model, nil
		models = append(models, adapter)
	}
	writeJSON(w, http.StatusOK, object{"object": "list", "data": models})
}

func (s *server) metrics(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Content-Type", "text/plain; version=0.0.4; charset=utf-8")
	metric := func(name, kind, help string, value any) {
		fmt.Fprintf(w, "# HELP %[1]s %[3]s\n# TYPE %[1]s %[2]s\n%[1]s %[4]v\n", name, kind, help, value)
	}
	g := s.engine.gauges()
	metric("sim_requests_waiting", "gauge", "Requests in the queue.", g.waiting)
	metric("sim_requests_running", "gauge", "Requests in the batch.", g.running)
	metric("sim_kv_usage", "gauge", "Share of the KV cache that running requests hold.", g.kvUsage)
	metric("sim_preemptions_total", "counter", "Requests sent back to the queue for lack of KV cache.", g.preemptions)
	metric("sim_requests_total", "counter", "Requests, or inputs to embed, that were served to their end.", g.served)
	metric("sim_input_tokens_total", "counter", "Prompt tokens of the requests that were admitted.", g.input)
	metric("sim_cached_tokens_total", "counter", "Those found in this server's prefix cache.", g.inputCached)
	metric("sim_output_tokens_total", "counter", "Tokens generated.", g.generated)
	if s.cfg.Speculate > 0 {
		metric("sim_drafted_tokens_total", "counter", "Draft tokens proposed.", g.drafted)
		metric("sim_accepted_tokens_total", "counter", "Draft tokens accepted.", g.accepted)
	}
}

func (s *server) tokenize(w http.ResponseWriter, r *http.Request) {
	req, refused := readRequest(w, r, func(body members) *request {
		if body.get("messages").given() {
			return readChat(body)
		}
		return readText(body)
	})
	if refused != nil {
		refused.write(w, r)
		return
	}
	writeJSON(w, http.StatusOK, object{"count": req.tokenize(s.cfg, "").tokens})
}

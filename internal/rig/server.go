package rig

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"strconv"
	"strings"
	"time"

	"assay/internal/deploy/endpoint"
	"assay/internal/deploy/process"
	"assay/internal/deploy/telemetry/gpu"
	"assay/internal/lib/secret"
)

// An attached server should be up already, so it gets this long to answer at all.
const attachPatience = 3 * time.Second

// server is a cell's server while it is in use. Only the endpoint is set for an attached one.
type server struct {
	*endpoint.Endpoint
	process *process.Process
	command []string
	ready   time.Duration
	log     *secret.Log
	logFile io.Closer
	// heard is what the engine's patterns have found in the log.
	heard *listener
	wrap  process.Wrap
	cards *gpu.Grant
	// strained means that it has failed a request or would not drain, and so may not be as good as new.
	strained bool
	// owner is the cell that started it, and whose log it writes.
	owner string
}

// start attaches to the cell's server or launches it, and returns once it is ready. It generates nothing.
func (b *Bench) start(ctx context.Context) (err error) {
	b.hold()
	s, address, port := &server{owner: b.Cell.Name}, b.Cell.Serving.URL, 0
	b.server = s
	if !b.Cell.Attached() {
		b.Doing("starting the server")
		if port, err = process.FreePort(); err != nil {
			return err
		}
		address = "http://127.0.0.1:" + strconv.Itoa(port)
	}
	security, err := endpoint.TLSConfig(b.Cell.Serving.TLS, b.Experiment.Path)
	if err != nil {
		return err
	}
	if s.Endpoint, err = endpoint.New(address, b.header(), security); err != nil {
		return err
	}
	if !b.Cell.Attached() {
		if err := b.launch(ctx, s, port); err != nil {
			return err
		}
	}
	if err := b.awaitReady(ctx, s); err != nil {
		return err
	}
	return b.setUp(ctx)
}

func (b *Bench) header() http.Header {
	header := http.Header{}
	if name := b.Cell.Serving.APIKeyEnv; name != "" {
		header.Set("Authorization", "Bearer "+strings.TrimSpace(os.Getenv(name)))
	}
	for field, name := range b.Cell.Serving.HeadersEnv {
		header.Set(field, strings.TrimSpace(os.Getenv(name)))
	}
	return header
}

func (b *Bench) awaitReady(ctx context.Context, s *server) error {
	limit, began := b.Cell.Serving.StartTimeout.Duration, time.Now()
	waiting, cancel := context.WithTimeoutCause(ctx, limit, fmt.Errorf("startTimeout (%s) ran out", limit))
	defer cancel()
	var hopeless error
	at, err := process.WaitReady(waiting, s.process, func(ctx context.Context) error {
		_, err := s.Get(ctx, b.Cell.Engine.Routes.Ready())
		switch status := endpoint.Status(err); {
		case status == http.StatusUnauthorized || status == http.StatusForbidden && len(s.Header) == 0:
			hopeless = fmt.Errorf("%w; apiKeyEnv must name a variable that holds the server's key", err)
			if len(b.Cell.Serving.HeadersEnv) > 0 {
				hopeless = fmt.Errorf("%w; check the variables that headersEnv and apiKeyEnv name", err)
			}
		case endpoint.Untrusted(err):
			hopeless = fmt.Errorf("%w; give its authority in tls.caFile, or its name in tls.serverName", err)
		case status == 0 && err != nil && s.process == nil && time.Since(began) > attachPatience:
			hopeless = fmt.Errorf("the server does not answer (%w); start it, or correct the url", err)
		case err == nil || status > 0 && status < 500:
			// A server that lacks the route is up all the same; the probe will tell whether it works.
			return nil
		case s.process == nil:
			// Somebody else's server is not ours to hammer.
			_ = Sleep(ctx, 250*time.Millisecond)
		}
		if hopeless != nil {
			cancel()
		}
		return err
	})
	if err == nil && s.process != nil {
		s.ready = at.Sub(s.process.Started())
	}
	return cmp.Or(context.Cause(ctx), hopeless, err)
}

// EnsureUp brings back a server that was released, and takes it past its first request.
func (b *Bench) EnsureUp(ctx context.Context) error {
	if b.server != nil {
		return nil
	}
	if err := b.start(ctx); err != nil || b.Cell.Attached() {
		return err
	}
	_, err := b.probe(ctx, "hello")
	return err
}

// Relaunch starts the server afresh, and returns how long it took to become ready. It generates nothing.
func (b *Bench) Relaunch(ctx context.Context) (time.Duration, error) {
	b.stopServer()
	err := b.start(ctx)
	return b.server.ready, err
}

// ResetCache empties a launched server's prefix cache, where its engine can.
func (b *Bench) ResetCache(ctx context.Context) error {
	if b.Cell.Engine.Cache.Reset == "" || b.Cell.Attached() {
		return nil
	}
	if err := b.EnsureUp(ctx); err != nil {
		return err
	}
	// Servers may have the route turned off; the salt then keeps the passes apart.
	_, _ = b.server.Post(ctx, b.Cell.Engine.Cache.Reset, map[string]any{})
	return nil
}

// stopServer returns the end of the server's log.
func (b *Bench) stopServer() (tail string) {
	s := b.server
	if b.server = nil; s == nil {
		return ""
	}
	if s.process != nil {
		s.process.Stop()
	}
	if s.log != nil {
		tail = s.log.Flush()
		_ = s.logFile.Close()
	}
	return tail
}

// watch returns a context that ends when a launched server does, or says that it has cut a prompt.
func (s *server) watch(ctx context.Context) (context.Context, context.CancelCauseFunc) {
	ctx, cancel := context.WithCancelCause(ctx)
	if s.process != nil {
		go func() {
			select {
			case <-s.process.Done():
				cancel(s.died())
			case <-s.heard.cut:
				cancel(errCutPrompt)
			case <-ctx.Done():
			}
		}()
	}
	return ctx, cancel
}

func (s *server) died() error { return fmt.Errorf("the server %w during a trial", s.process.Err()) }

// gone tells a server that has died from one that only dropped connections.
func (b *Bench) gone(ctx context.Context) error {
	s := b.server
	var err error
	for range 3 {
		if _, err = s.Get(ctx, b.Cell.Engine.Routes.Ready()); err == nil || endpoint.Status(err) != 0 || errors.Is(err, context.DeadlineExceeded) {
			return nil
		}
		if err := Sleep(ctx, 300*time.Millisecond); err != nil {
			return err
		}
		if s.process != nil && s.process.Err() != nil {
			return s.died()
		}
	}
	return fmt.Errorf("the server stopped answering during a trial: %w", err)
}

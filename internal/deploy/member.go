package deploy

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"assay/internal/deploy/endpoint"
	"assay/internal/deploy/process"
	"assay/internal/deploy/telemetry/gpu"
	"assay/internal/lib/sleep"
	"assay/internal/spec"
)

// Role is what a member does for its deployment.
type Role string

// The roles.
const (
	Server Role = "server" // generates; its facts are checked, and it is left to drain
	Router Role = "router" // passes requests on
)

// Member is one part of a deployment, with an address of its own.
type Member struct {
	// Name tells it from the others in errors and telemetry. It is empty for the only one.
	Name string
	Role Role
	*endpoint.Endpoint
	Metrics *spec.Metrics // nil if it shows none

	// The rest is set only if we launched it.
	Process *process.Process
	Command []string
	Wrap    process.Wrap
	Cards   *gpu.Grant
	Log     *Log

	readyAt time.Time
}

func (s *Site) newServer(c *spec.Cell, name, address string) (*Member, error) {
	security, err := endpoint.TLSConfig(c.Serving.TLS, s.Experiment.Path)
	if err != nil {
		return nil, err
	}
	at, err := endpoint.New(address, credentials(c.Serving), security)
	return &Member{Name: name, Role: Server, Endpoint: at, Metrics: c.Engine.Metrics}, err
}

func credentials(s spec.Serving) http.Header {
	header := http.Header{}
	if name := s.APIKeyEnv; name != "" {
		header.Set("Authorization", "Bearer "+strings.TrimSpace(os.Getenv(name)))
	}
	for field, name := range s.HeadersEnv {
		header.Set(field, strings.TrimSpace(os.Getenv(name)))
	}
	return header
}

// An attached server should be up already, so it gets this long to answer at all.
const attachPatience = 3 * time.Second

func (m *Member) awaitReady(ctx context.Context, c *spec.Cell) error {
	limit, began := c.Serving.StartTimeout.Duration, time.Now()
	waiting, cancel := context.WithTimeoutCause(ctx, limit, fmt.Errorf("startTimeout (%s) ran out", limit))
	defer cancel()
	var hopeless error
	at, err := process.WaitReady(waiting, m.Process, func(ctx context.Context) error {
		_, err := m.Get(ctx, c.Engine.Routes.Ready())
		switch status := endpoint.Status(err); {
		case status == http.StatusUnauthorized || status == http.StatusForbidden && len(m.Header) == 0:
			hopeless = fmt.Errorf("%w; apiKeyEnv must name a variable that holds the server's key", err)
			if len(c.Serving.HeadersEnv) > 0 {
				hopeless = fmt.Errorf("%w; check the variables that headersEnv and apiKeyEnv name", err)
			}
		case endpoint.Untrusted(err):
			hopeless = fmt.Errorf("%w; give its authority in tls.caFile, or its name in tls.serverName", err)
		case status == 0 && err != nil && m.Process == nil && time.Since(began) > attachPatience:
			hopeless = fmt.Errorf("the server does not answer (%w); start it, or correct the url", err)
		case err == nil || status > 0 && status < 500:
			// A server that lacks the route is up all the same; the probe will tell whether it works.
			return nil
		case m.Process == nil:
			// Somebody else's server is not ours to hammer.
			_ = sleep.For(ctx, 250*time.Millisecond)
		}
		if hopeless != nil {
			cancel()
		}
		return err
	})
	m.readyAt = at
	return cmp.Or(context.Cause(ctx), hopeless, err)
}

// InContainer reports whether what we launched is only a client, whose processes and environment are not the server's.
func (m *Member) InContainer() bool {
	i := slices.IndexFunc(m.Command, func(arg string) bool {
		return slices.Contains([]string{"docker", "podman", "nerdctl"}, filepath.Base(arg))
	})
	return i >= 0 && slices.Contains(m.Command[i:], "run")
}

// DrainWithoutMetrics is how long a server that does not show its queue is left to empty it.
const DrainWithoutMetrics = time.Second

func (m *Member) drain(ctx context.Context, patience time.Duration) (busy bool, err error) {
	if m.Metrics == nil {
		return false, sleep.For(ctx, DrainWithoutMetrics)
	}
	for deadline := time.Now().Add(patience); time.Now().Before(deadline); {
		// A page that cannot be read has no gauges.
		page, _ := m.Endpoint.Metrics(ctx, m.Metrics.Route, m.Metrics.Queue, m.Metrics.Batch)
		queue, batch := page[m.Metrics.Queue], page[m.Metrics.Batch]
		if !slices.ContainsFunc(slices.Concat(queue, batch), func(x float64) bool { return x > 0 }) {
			if queue == nil || batch == nil {
				// One gauge at zero does not show that the server is idle.
				return false, sleep.For(ctx, DrainWithoutMetrics)
			}
			return false, nil
		}
		if err := sleep.For(ctx, 20*time.Millisecond); err != nil {
			return false, err
		}
	}
	return true, nil
}

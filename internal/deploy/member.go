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
	live    bool // it has the route of Metrics.Live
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
	return s.WithAPIHeaders(header)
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
	if err = cmp.Or(context.Cause(ctx), hopeless, err); err == nil {
		m.live = m.hasLiveGauges(ctx)
	}
	return err
}

// InContainer reports whether what we launched is only a client, whose processes and environment are not the server's.
func (m *Member) InContainer() bool {
	i := slices.IndexFunc(m.Command, func(arg string) bool {
		return slices.Contains([]string{"docker", "podman", "nerdctl"}, filepath.Base(arg))
	})
	return i >= 0 && slices.Contains(m.Command[i:], "run")
}

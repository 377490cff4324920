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

	"github.com/tidwall/gjson"

	"assay/internal/deploy/endpoint"
	"assay/internal/deploy/node"
	"assay/internal/deploy/process"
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

const routerName = "router"

// Member is one part of a deployment, with an address of its own.
type Member struct {
	// Name tells it from the others in errors and telemetry. It is empty for the only one.
	Name string
	Role Role
	*endpoint.Endpoint
	Metrics *spec.Metrics // nil if it shows none

	// These are set only if we launched it. On a node of its own, Process is the srun that leads to it.
	Process *process.Process
	Command []string
	Wrap    process.Wrap
	Cards   *Share
	Log     *Log
	plan    spec.Server
	host    string
	ports   process.Ports
	agent   *node.Agent
	// takesOn is how many servers a router must list to be ready, and where.
	takesOn struct {
		count int
		path  string
	}

	readyRoute string
	readyAt    time.Time
	live       bool   // it has the route of Metrics.Live
	routerSign string // what has shown a supposed server to be a router
}

func (m *Member) title() string { return cmp.Or(m.Name, "the server") }

// Prefills reports whether that is all it does.
func (m *Member) Prefills() bool { return m.plan.Role == spec.Prefill }

// CardsDue is how many cards it should be using.
func (m *Member) CardsDue() int { return m.plan.Cards }

// Node is the one that it runs on, in a job that has several. Otherwise it is "".
func (m *Member) Node() string {
	if m.agent == nil {
		return ""
	}
	return m.agent.Name
}

// Look is the machine of a launched member.
func (m *Member) Look(ctx context.Context, readCards bool) (node.View, error) {
	if m.agent == nil {
		return node.Here(readCards), nil
	}
	return m.agent.Look(ctx, readCards)
}

// blame names the member in an error, and picks its log as the one to quote.
func (m *Member) blame(err error) error {
	if err == nil || m.Name == "" {
		return err
	}
	m.Log.blame()
	return fmt.Errorf("%s: %w", m.Name, err)
}

func (m *Member) stop() {
	if m.agent != nil {
		m.agent.Stop()
	} else if m.Process != nil {
		m.Process.Stop()
	}
	m.ports.Release()
}

func (s *Site) endpoint(c *spec.Cell, address string) (*endpoint.Endpoint, error) {
	security, err := endpoint.TLSConfig(c.Serving.TLS, s.Experiment.Path)
	if err != nil {
		return nil, err
	}
	return endpoint.New(address, credentials(c.Serving), security)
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
	m.readyRoute = c.Engine.Routes.Ready()
	at, err := process.WaitReady(waiting, m.Process, func(ctx context.Context) error {
		reply, err := m.Get(ctx, m.readyRoute)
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
		case m.takesOn.path != "":
			if n := int(gjson.GetBytes(reply, m.takesOn.path).Int()); err == nil && n < m.takesOn.count {
				return fmt.Errorf("it has taken on %d of its %d servers", n, m.takesOn.count)
			}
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

package deploy

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"assay/internal/deploy/node"
	"assay/internal/deploy/process"
	"assay/internal/lib/words"
	"assay/internal/spec"
)

// processes starts the cell's servers side by side, and then their router.
type processes struct{}

const loopback = "127.0.0.1"

func (processes) Launch(ctx context.Context, c *spec.Cell, site *Site, logs *Logs) (*Deployment, error) {
	l := &launch{Site: site, cell: c, logs: logs}
	// A member that dies once it is ready need not wait for the others to load.
	ctx, l.fail = context.WithCancelCause(ctx)
	defer l.fail(nil)
	err := l.startServers(ctx)
	if err == nil && c.Router != nil {
		err = l.startRouter(ctx)
	}
	if err != nil {
		stop(l.members)
		return nil, err
	}
	return New(c, l.members...), nil
}

// launch is a deployment on its way up.
type launch struct {
	*Site
	cell    *spec.Cell
	logs    *Logs
	fail    context.CancelCauseFunc
	members []*Member
}

func (l *launch) startServers(ctx context.Context) error {
	servers, err := l.cell.Servers()
	if err != nil {
		return err
	}
	nodes, err := l.nodes(ctx)
	if err != nil {
		return err
	}
	if l.Doing("starting the server"); len(servers) > 1 {
		l.Doing("starting " + words.Plural(len(servers), "server"))
	}
	for _, s := range servers {
		m := &Member{Name: s.Name, Role: Server, Metrics: l.metrics(l.cell, s.Name), plan: s}
		if err := l.add(m, nodes[s.Node]); err != nil {
			return err
		}
	}
	if err := l.each(ctx, l.members, l.prepare); err != nil {
		return err
	}
	if err := l.shareCards(ctx, l.cell, l.members); err != nil {
		return err
	}
	if err := l.each(ctx, l.members, l.start); err != nil {
		return err
	}
	// In turn, since the servers may keep one store.
	for _, m := range l.members {
		if err := l.importCheckpoint(ctx, l.cell, m); err != nil {
			return cmp.Or(context.Cause(ctx), m.blame(err))
		}
	}
	return nil
}

// startRouter runs it on this machine, wherever the servers are.
func (l *launch) startRouter(ctx context.Context) error {
	l.Doing("starting the router")
	var backends []spec.Backend
	for _, m := range l.members {
		backends = append(backends, spec.Backend{Role: m.plan.Role, URL: m.address(), SidePort: m.ports.Side})
	}
	m := &Member{Name: routerName, Role: Router, Cards: &Share{}, plan: spec.Server{Cell: l.cell.RouterFor(backends)}}
	pastProxy(m.plan.Cell.Serving.Env, l.members)
	m.takesOn.count, m.takesOn.path = len(backends), l.cell.Router.Ready.Servers
	if err := l.add(m, nil); err != nil {
		return err
	}
	return l.each(ctx, []*Member{m}, func(ctx context.Context, m *Member) error {
		if err := l.prepare(ctx, m); err != nil {
			return err
		}
		return l.start(ctx, m)
	})
}

// pastProxy adds the servers to those that a router reaches directly. The known routers send even to loopback through http_proxy.
func pastProxy(env map[string]string, servers []*Member) {
	direct := strings.FieldsFunc(cmp.Or(env["no_proxy"], env["NO_PROXY"], os.Getenv("no_proxy"), os.Getenv("NO_PROXY")), func(r rune) bool { return r == ',' })
	for _, m := range servers {
		if !slices.Contains(direct, m.host) {
			direct = append(direct, m.host)
		}
	}
	env["no_proxy"] = strings.Join(direct, ",")
	env["NO_PROXY"] = env["no_proxy"]
}

// nodes has one nil entry for a cell that stays on this machine.
func (l *launch) nodes(ctx context.Context) (nodes []*node.Node, _ error) {
	want := l.cell.Hardware.Nodes()
	if want == 1 {
		return []*node.Node{nil}, nil
	}
	allocation, err := node.Allocation(ctx)
	if err == nil && len(allocation) != want {
		err = fmt.Errorf("the hardware has %d nodes, but the job was given %d", want, len(allocation))
	}
	for i := range allocation {
		nodes = append(nodes, &allocation[i])
	}
	return nodes, err
}

// add makes a member one of those that a failure stops.
func (l *launch) add(m *Member, on *node.Node) (err error) {
	l.members, m.host = append(l.members, m), loopback
	if m.Log, err = l.logs.open(m.Name, m.plan.Cell.Engine); err != nil || on == nil {
		return err
	}
	if m.agent, err = on.Open(m.Name, l.Program, m.Log); err != nil {
		return m.blame(err)
	}
	m.host, m.Process = on.Address, m.agent.Step
	return nil
}

// each acts on the members side by side. Of their errors it keeps the first, which the others only follow from.
func (l *launch) each(ctx context.Context, members []*Member, act func(context.Context, *Member) error) error {
	together(members, func(m *Member) {
		if err := act(ctx, m); err != nil && ctx.Err() == nil {
			l.fail(m.blame(err))
		}
	})
	return context.Cause(ctx)
}

// prepare gives the member its ports.
func (l *launch) prepare(ctx context.Context, m *Member) (err error) {
	if m.agent != nil {
		limit := l.cell.Serving.StartTimeout.Duration
		ctx, cancel := context.WithTimeoutCause(ctx, limit, fmt.Errorf("startTimeout (%s) ran out", limit))
		defer cancel()
		m.ports, err = m.agent.Reserve(ctx)
	} else {
		m.ports, err = process.ReservePorts(m.host)
	}
	if err != nil {
		return err
	}
	m.Endpoint, err = l.endpoint(l.cell, m.address())
	return err
}

func (m *Member) address() string {
	return "http://" + net.JoinHostPort(m.host, strconv.Itoa(m.ports.Main))
}

// start returns once the member is ready.
func (l *launch) start(ctx context.Context, m *Member) (err error) {
	var command, env []string
	m.Wrap, command, env = l.commandLine(m)
	wrapped := m.Wrap.Around(process.Spec{Args: command, Env: append(env, m.Cards.Env...), Dir: l.Experiment.Dir})
	if m.Command = wrapped.Args; m.agent != nil {
		err = m.agent.Start(ctx, wrapped)
	} else {
		wrapped.Log = m.Log
		m.Process, err = process.Start(wrapped)
	}
	if err != nil {
		return err
	}
	if err := m.awaitReady(ctx, m.plan.Cell); err != nil {
		return err
	}
	go func() {
		select {
		case <-m.Process.Done():
			l.fail(fmt.Errorf("%s %w while the deployment was starting", m.title(), m.Process.Err()))
		case <-ctx.Done():
		}
	}()
	return nil
}

// commandLine fills in the placeholders.
func (s *Site) commandLine(m *Member) (wrap process.Wrap, command, env []string) {
	c := m.plan.Cell
	command, env = c.Launch()
	wrap = process.Wrap{Args: slices.Clone(c.Serving.Wrap), Whole: c.Serving.Command == nil}
	files := map[string]string{"{assay}": s.Program, "{path}": c.Checkpoint.Path}
	for _, placeholder := range []string{"{assay}", "{path}"} {
		if wrap.Container() && files[placeholder] != "" && strings.Contains(strings.Join(slices.Concat(command, env), " "), placeholder) {
			// A container has a working directory of its own.
			files[placeholder], _ = filepath.Abs(s.Experiment.Path(files[placeholder]))
			wrap.Files = append(wrap.Files, files[placeholder])
		}
	}
	fill := strings.NewReplacer("{host}", m.host, "{port}", strconv.Itoa(m.ports.Main), "{port2}", strconv.Itoa(m.ports.Side), "{member}", m.Name,
		"{assay}", files["{assay}"], "{path}", files["{path}"], "{repo}", c.Repo(), "{revision}", c.Revision(), "{format}", cmp.Or(c.Precision.Format, c.Precision.Name))
	for _, words := range [][]string{wrap.Args, command, env} {
		for i := range words {
			words[i] = fill.Replace(words[i])
		}
	}
	return wrap, command, env
}

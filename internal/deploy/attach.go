package deploy

import (
	"cmp"
	"context"

	"assay/internal/spec"
)

// attach uses what is already running: a server at the cell's URL, or a router there and the replicas behind it.
type attach struct{}

func (attach) Launch(ctx context.Context, c *spec.Cell, site *Site, _ *Logs) (*Deployment, error) {
	members := []*Member{{Role: Server, Metrics: site.metrics(c, "")}}
	if c.Serving.ReplicaURLs != nil {
		members[0] = &Member{Name: routerName, Role: Router}
	}
	addresses := map[*Member]string{members[0]: c.Serving.URL}
	for i, address := range c.Serving.ReplicaURLs {
		name := spec.MemberName(spec.Replica, i+1)
		m := &Member{Name: name, Role: Server, Metrics: site.metrics(c, name)}
		members, addresses[m] = append(members, m), address
	}
	if err := cmp.Or(Gather(members, func(m *Member) error { return m.blame(m.attach(ctx, c, site, addresses[m])) })...); err != nil {
		return nil, err
	}
	return New(c, members...), nil
}

func (m *Member) attach(ctx context.Context, c *spec.Cell, site *Site, address string) (err error) {
	if m.Endpoint, err = site.endpoint(c, address); err != nil {
		return err
	}
	// A gateway may answer a wrong path as it does a wrong key, while a server that is still loading shows no path at all.
	routes := c.Engine.Routes
	found := m.FindAPI(ctx, routes.Models(), routes[c.Serving.API])
	if err := m.awaitReady(ctx, c); err != nil {
		return err
	}
	if !found {
		m.FindAPI(ctx, routes.Models(), routes[c.Serving.API])
	}
	return nil
}

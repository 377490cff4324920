package deploy

import (
	"context"

	"assay/internal/spec"
)

// attach uses a server that is already running, at the cell's URL.
type attach struct{}

func (attach) Launch(ctx context.Context, c *spec.Cell, site *Site, _ *Logs) (*Deployment, error) {
	m, err := site.newServer(c, "", c.Serving.URL)
	if err != nil {
		return nil, err
	}
	// A gateway may answer a wrong path as it does a wrong key, while a server that is still loading shows no path at all.
	routes := c.Engine.Routes
	found := m.FindAPI(ctx, routes.Models(), routes[c.Serving.API])
	if err := m.awaitReady(ctx, c); err != nil {
		return nil, err
	}
	if !found {
		m.FindAPI(ctx, routes.Models(), routes[c.Serving.API])
	}
	return New(c, m), nil
}

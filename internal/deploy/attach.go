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
	if err := m.awaitReady(ctx, c); err != nil {
		return nil, err
	}
	return New(c, m), nil
}

package rig

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"time"

	"assay/internal/deploy"
	"assay/internal/lib/words"
	"assay/internal/traffic/workload"
)

// WarmReplicas takes every server of a launched deployment past its first request, so that none has that in a trial.
func (b *Bench) WarmReplicas(ctx context.Context) error {
	switch servers := b.server.deployment.Servers(); {
	case b.Cell.Attached() || len(servers) == 1:
		return nil
	case b.Cell.Serving.Roles == nil:
		return b.probeEach(ctx, servers...)
	default:
		// Half a request goes only through the router. Prompts that differ make it spread them.
		for range 2 * len(servers) {
			if _, err := b.client().Probe(ctx, workload.Text(rand.Uint64(), 0, 8)); err != nil {
				return err
			}
		}
		return nil
	}
}

// checkReplicas asks each server itself after a trial with faults, or with requests that it did not wait for.
// The others' answers would hide one that has hung, and what it lost would pass for overload.
func (b *Bench) checkReplicas(ctx context.Context, r ran) error {
	servers := b.server.deployment.Servers()
	if r.tally.measuredFaults+r.tally.overdue == 0 || len(servers) == 1 || b.Cell.Attached() {
		return nil
	}
	b.Doing(r.Stage + "  waiting for the servers to recover")
	return cmp.Or(deploy.Gather(servers, func(m *deploy.Member) error {
		fault, err := b.awaitServer(ctx, m, r.patience())
		if fault == "" {
			return err
		}
		return brokenError{fmt.Errorf("%s is broken (%s)\nrequests failed in %s at %s, and with the load off it could not answer a probe for %s",
			m.Name, fault, r.Stage, r.load(), words.Millis(float64(r.patience().Milliseconds())))}
	})...)
}

// awaitServer returns what is still wrong with it when patience has run out, or "".
func (b *Bench) awaitServer(ctx context.Context, m *deploy.Member, patience time.Duration) (fault string, _ error) {
	// A server with a role may refuse a whole request.
	if b.Cell.Serving.Roles != nil {
		if err := m.AwaitHealth(ctx, patience); err != nil && ctx.Err() == nil {
			return err.Error(), nil
		}
		return "", context.Cause(ctx)
	}
	failure, err := b.clientOf(b.Cell.Serving.API, m).AwaitProbe(ctx, patience)
	if failure == nil {
		return "", err
	}
	return describe(*failure), nil
}

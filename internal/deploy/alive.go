package deploy

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"assay/internal/deploy/endpoint"
	"assay/internal/lib/sleep"
)

// ErrExited matches the error about a member that is gone.
var ErrExited = errors.New("a member has exited")

type exitError struct{ error }

func (e exitError) Unwrap() []error { return []error{e.error, ErrExited} }

// Err says which launched member has exited and how, or is nil.
func (d *Deployment) Err() error {
	select {
	case <-d.done:
		return exitError{fmt.Errorf("%s %w", d.exited.title(), d.exited.Process.Err())}
	default:
	}
	for _, m := range d.Launched() {
		if err := m.Process.Err(); err != nil {
			return exitError{fmt.Errorf("%s %w", m.title(), err)}
		}
	}
	return nil
}

// watchInterval is how often a replica that is not ours is looked for during a trial.
const watchInterval = time.Second

// Watch returns once a member is gone, and says which. It returns nil when ctx ends.
// A router hides the loss of a replica, so those that we did not launch are asked.
func (d *Deployment) Watch(ctx context.Context) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	behind := slices.DeleteFunc(d.Servers(), func(m *Member) bool { return !m.attachedReplica() })
	gone := make(chan error, len(behind))
	for _, m := range behind {
		go func() {
			for sleep.For(ctx, watchInterval) == nil {
				// A health route may generate, and a server under load may be slow, or turn us away.
				if err := m.insist(ctx, d.engine.Routes.Models(), unreachable); err != nil && ctx.Err() == nil {
					gone <- exitError{err}
					return
				}
			}
		}()
	}
	select {
	case <-d.done:
		return fmt.Errorf("%w during a trial", d.Err())
	case err := <-gone:
		return err
	case <-ctx.Done():
		return nil
	}
}

// Alive tells a deployment that only dropped connections from one in which a member has died, which the error names. The load must be off.
func (d *Deployment) Alive(ctx context.Context) error {
	silent := cmp.Or(Gather(d.Members, func(m *Member) error {
		if m.attachedReplica() {
			// No request of ours may show that it has hung, or lost its engine.
			return m.insist(ctx, m.readyRoute, unhealthy)
		}
		return m.insist(ctx, m.readyRoute, unreachable)
	})...)
	if err := d.Err(); err != nil {
		return fmt.Errorf("%w during a trial", err)
	}
	return silent
}

// AwaitHealth asks the member until it says that it is well, and returns its last failure if patience runs out.
func (m *Member) AwaitHealth(ctx context.Context, patience time.Duration) error {
	for deadline := time.Now().Add(patience); ; {
		_, err := m.Get(ctx, m.readyRoute)
		if err == nil || !unhealthy(err) {
			return nil
		}
		if time.Now().After(deadline) || sleep.For(ctx, retryPause) != nil {
			return err
		}
	}
}

func unhealthy(err error) bool { return endpoint.Status(err) == 0 || endpoint.Status(err) >= 500 }

func (m *Member) attachedReplica() bool { return m.Role == Server && m.Name != "" && m.Process == nil }

func unreachable(err error) bool {
	return endpoint.Status(err) == 0 && !errors.Is(err, context.DeadlineExceeded)
}

const retryPause = 300 * time.Millisecond

// insist fails if a route does so three times, in a way that shows the member to be dead.
func (m *Member) insist(ctx context.Context, route string, dead func(error) bool) (err error) {
	for range 3 {
		if _, err = m.Get(ctx, route); err == nil || !dead(err) {
			return nil
		}
		if err := sleep.For(ctx, retryPause); err != nil {
			return err
		}
	}
	return fmt.Errorf("%s stopped answering during a trial: %w", m.title(), err)
}

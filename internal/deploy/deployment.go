package deploy

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/tidwall/gjson"

	"assay/internal/deploy/endpoint"
	"assay/internal/lib/sleep"
	"assay/internal/spec"
)

// Deployment is all that serves one cell, while it is up.
type Deployment struct {
	// Endpoint is where requests go.
	*endpoint.Endpoint
	Members []*Member

	engine *spec.Engine
	done   chan struct{}
}

// New joins members that are ready. Requests go to the first, and at least one has the role Server.
func New(c *spec.Cell, members ...*Member) *Deployment {
	d := &Deployment{Endpoint: members[0].Endpoint, Members: members, engine: c.Engine, done: make(chan struct{})}
	end := sync.OnceFunc(func() { close(d.done) })
	for _, m := range d.Launched() {
		go func() {
			<-m.Process.Done()
			end()
		}()
	}
	return d
}

// Servers are the members that generate.
func (d *Deployment) Servers() []*Member {
	return slices.DeleteFunc(slices.Clone(d.Members), func(m *Member) bool { return m.Role != Server })
}

// Launched are the members that are processes of ours.
func (d *Deployment) Launched() []*Member {
	return slices.DeleteFunc(slices.Clone(d.Members), func(m *Member) bool { return m.Process == nil })
}

// Startup is the time from the first launch until every member was ready, and 0 if we launched none.
func (d *Deployment) Startup() (longest time.Duration) {
	launched := d.Launched()
	for _, first := range launched {
		for _, last := range launched {
			longest = max(longest, last.readyAt.Sub(first.Process.Started()))
		}
	}
	return longest
}

// Done is closed when a launched member has exited.
func (d *Deployment) Done() <-chan struct{} { return d.done }

// ErrExited matches what Err returns.
var ErrExited = errors.New("a launched member has exited")

type exitError struct{ error }

func (e exitError) Unwrap() []error { return []error{e.error, ErrExited} }

// Err says which member has exited and how, or is nil.
func (d *Deployment) Err() error {
	for _, m := range d.Launched() {
		if err := m.Process.Err(); err != nil {
			return exitError{fmt.Errorf("%s %w", cmp.Or(m.Name, "the server"), err)}
		}
	}
	return nil
}

// Stop returns once every launched member is gone and its log is written.
func (d *Deployment) Stop() {
	var stopping sync.WaitGroup
	for _, m := range d.Launched() {
		stopping.Go(m.Process.Stop)
	}
	stopping.Wait()
}

// Alive tells a deployment that only dropped connections from one that has died, for which it returns an error.
func (d *Deployment) Alive(ctx context.Context) error {
	var err error
	for range 3 {
		if _, err = d.Get(ctx, d.engine.Routes.Ready()); err == nil || endpoint.Status(err) != 0 || errors.Is(err, context.DeadlineExceeded) {
			return nil
		}
		if err := sleep.For(ctx, 300*time.Millisecond); err != nil {
			return err
		}
		if err := d.Err(); err != nil {
			return fmt.Errorf("%w during a trial", err)
		}
	}
	return fmt.Errorf("the server stopped answering during a trial: %w", err)
}

// Drain waits until the servers have dropped the requests that we abandoned, so that they do
// not load the next trial. It reports whether one is still busy when its patience has run out.
func (d *Deployment) Drain(ctx context.Context, patience time.Duration) (busy bool, err error) {
	for _, m := range d.Servers() {
		if busy, err = m.drain(ctx, patience); busy || err != nil {
			break
		}
	}
	return busy, err
}

// ResetCache empties the servers' prefix caches. Their engine must have a route for it.
func (d *Deployment) ResetCache(ctx context.Context) {
	for _, m := range d.Servers() {
		// Servers may have the route turned off; the salt then keeps the passes apart.
		_, _ = m.Post(ctx, d.engine.Cache.Reset, map[string]any{})
	}
}

var errNoCount = errors.New("the server reports no token counts and has no tokenize route")

// Tokenize has a server count the tokens of a text.
func (d *Deployment) Tokenize(ctx context.Context, model, text string) (int, error) {
	t := d.engine.Tokenize
	if t == nil {
		return 0, errNoCount
	}
	body := map[string]any{"model": model, t.Field: text}
	maps.Copy(body, t.Body)
	reply, err := d.Servers()[0].Post(ctx, t.Route, body)
	if count := gjson.GetBytes(reply, t.Path); err == nil && count.Int() > 0 {
		return int(count.Int()), nil
	}
	return 0, errNoCount
}

// Model is the name that requests carry, and the names that it was chosen among.
type Model struct {
	Name   string
	Listed []string
}

// ChooseModel finds the name under which the deployment serves the cell's model.
func (d *Deployment) ChooseModel(ctx context.Context, c *spec.Cell, site *Site) (Model, error) {
	m := Model{Name: cmp.Or(c.Model.ServedAs, site.importedAs(c), c.Engine.Model), Listed: d.Models(ctx, c.Engine.Routes.Models())}
	switch repo := c.Repo(); {
	case m.Name != "":
	case len(m.Listed) == 0 || slices.Contains(m.Listed, repo):
		m.Name = repo
	case len(m.Listed) == 1:
		m.Name = m.Listed[0]
	default:
		return m, fmt.Errorf("the server lists %d models and %s is not among them (%s); name the one to measure with servedAs",
			len(m.Listed), repo, strings.Join(m.Listed[:min(len(m.Listed), 5)], ", "))
	}
	return m, nil
}

// Doubt adds to a failed request's error that the name was our guess, if it was. A router may list any name, even "unknown".
func (m Model) Doubt(c *spec.Cell, failure error) error {
	if failure == nil || !c.Attached() || cmp.Or(c.Model.ServedAs, c.Engine.Model) != "" || slices.Contains(m.Listed, c.Repo()) {
		return failure
	}
	return fmt.Errorf("%w (requests named the model %q; if the server knows it by another name, give that in servedAs)", failure, m.Name)
}

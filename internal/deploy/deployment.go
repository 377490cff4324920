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

	"assay/internal/spec"
)

// Deployment is all that serves one cell, while it is up.
type Deployment struct {
	Members []*Member

	engine *spec.Engine
	done   chan struct{}
	exited *Member // the first to do so; set before done is closed
}

// New joins members that are ready. At least one has the role Server, and at most one is a Router.
func New(c *spec.Cell, members ...*Member) *Deployment {
	d := &Deployment{Members: members, engine: c.Engine, done: make(chan struct{})}
	var first sync.Once
	for _, m := range d.Launched() {
		go func() {
			<-m.Process.Done()
			first.Do(func() {
				d.exited = m
				close(d.done)
			})
		}()
	}
	return d
}

// Entrances are the members that requests go to: the router alone, or with none every server.
func (d *Deployment) Entrances() []*Member {
	if i := slices.IndexFunc(d.Members, func(m *Member) bool { return m.Role == Router }); i >= 0 {
		return []*Member{d.Members[i]}
	}
	return d.Servers()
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

// Stop returns once every launched member is gone and its log is written.
func (d *Deployment) Stop() { stop(d.Members) }

func stop(members []*Member) {
	for _, m := range members {
		if m.Process != nil && m.Process.Err() != nil {
			m.Log.blame()
		}
	}
	together(members, (*Member).stop)
}

// Drain waits until the servers have dropped the requests that we abandoned, so that they do
// not load the next trial. It reports whether one is still busy when its patience has run out.
func (d *Deployment) Drain(ctx context.Context, patience time.Duration) (busy bool, err error) {
	// What a prefill server finishes goes on to a decode server.
	for _, prefill := range []bool{true, false} {
		servers := slices.DeleteFunc(d.Servers(), func(m *Member) bool { return m.Prefills() != prefill })
		busy = busy || slices.Contains(Gather(servers, func(m *Member) bool {
			stillBusy, _ := m.drain(ctx, patience) // it fails only with ctx
			return stillBusy
		}), true)
	}
	return busy, context.Cause(ctx)
}

// ResetCache empties the servers' prefix caches. Their engine must have a route for it.
func (d *Deployment) ResetCache(ctx context.Context) {
	together(d.Servers(), func(m *Member) {
		// Servers may have the route turned off; the salt then keeps the passes apart.
		_, _ = m.Post(ctx, d.engine.Cache.Reset, map[string]any{})
	})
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

// ChooseModel finds the name under which the deployment serves the cell's model. A server is asked, since a router may not know it.
func (d *Deployment) ChooseModel(ctx context.Context, c *spec.Cell, site *Site) (Model, error) {
	m := Model{Name: cmp.Or(c.Model.ServedAs, site.importedAs(c), c.Engine.Model), Listed: d.Servers()[0].Models(ctx, c.Engine.Routes.Models())}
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

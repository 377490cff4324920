package deploy

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/tidwall/gjson"

	"assay/internal/spec"
)

// A router that passes /metrics on has it answered by one server after another, and no reading means anything.

// metrics is what may be read of a member.
func (s *Site) metrics(c *spec.Cell, member string) *spec.Metrics {
	if s.routers[member] != "" {
		return nil
	}
	return c.Engine.Metrics
}

// FindRouters looks for supposed servers that are routers, and from then on takes no reading of theirs.
// It returns what gave each away, by its name. Ask once they have generated, so that their counters differ.
func (s *Site) FindRouters(ctx context.Context, c *spec.Cell, d *Deployment) map[string]string {
	// An engine's own command starts one server.
	if c.Engine.Metrics == nil || !c.Attached() && c.Serving.Command == nil {
		return nil
	}
	servers := d.Servers()
	signs := Gather(servers, func(m *Member) string {
		switch {
		case m.routerSign != "" || s.routers[m.Name] != "":
			return cmp.Or(m.routerSign, s.routers[m.Name])
		case m.Name == "" && c.Router != nil:
			return "the experiment names it as " + c.Serving.Router.Name
		default:
			return cmp.Or(m.listsServers(ctx, s.Experiment.Routers), m.SeveralServers(ctx, c.Engine.Metrics.Route))
		}
	})
	s.routers = map[string]string{}
	for i, m := range servers {
		if signs[i] != "" {
			m.Metrics, m.routerSign, s.routers[m.Name] = nil, signs[i], signs[i]
		}
	}
	return s.routers
}

// listsServers tries the routes at which the known routers list theirs.
func (m *Member) listsServers(ctx context.Context, routers map[string]*spec.Router) string {
	replies := map[string][]byte{}
	for _, name := range slices.Sorted(maps.Keys(routers)) {
		ready := routers[name].Ready
		if _, asked := replies[ready.Route]; !asked && ready.Servers != "" {
			replies[ready.Route], _ = m.Get(ctx, ready.Route)
		}
		if n := gjson.GetBytes(replies[ready.Route], ready.Servers).Int(); n > 0 {
			return fmt.Sprintf("%s lists its servers, %d in all", ready.Route, n)
		}
	}
	return ""
}

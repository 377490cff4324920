package spec

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"assay/internal/lib/words"
)

// What a server does in its deployment. Each word also starts its name.
const (
	Replica = "replica"
	Prefill = "prefill"
	Decode  = "decode"
)

// Settings are added to a server's command and variables.
type Settings struct {
	Flags Flags             `json:"flags"`
	Env   map[string]string `json:"env"`
}

// Role is the servers of a deployment that do one thing.
type Role struct {
	Replicas int `json:"replicas"`
	// Cards is what each of them gets, or 0 for an even share.
	Cards int `json:"cards"`
	Settings
}

// EngineRoles is how an engine is made to only prefill, or only decode.
type EngineRoles struct {
	Handoff string   `json:"handoff"`
	Prefill Settings `json:"prefill"`
	Decode  Settings `json:"decode"`
}

// Server is one of the servers that a cell launches.
type Server struct {
	// Name is empty for a lone one.
	Name, Role string
	// Cell launches this server alone.
	Cell *Cell
	// Node counts from 0. Cards is its share of that node's, or 0 if the hardware names none, and the servers have them in common.
	Node, Cards int
}

// MemberName is that of a role's nth server, from 1.
func MemberName(role string, n int) string { return role + "-" + strconv.Itoa(n) }

// ServerCount is how many servers the cell is known to have.
func (c *Cell) ServerCount() int {
	s := c.Serving
	return max(1, s.Replicas, len(s.ReplicaURLs), s.Roles[Prefill].Replicas+s.Roles[Decode].Replicas)
}

// Lone reports whether the cell is one server, with nothing in front of it.
func (c *Cell) Lone() bool { return c.ServerCount() == 1 && c.Router == nil }

// Nodes is how many machines the hardware spans.
func (h Hardware) Nodes() int {
	n, _ := strconv.Atoi(fmt.Sprint(h.Slurm["nodes"]))
	return max(1, n)
}

// NamesCards reports whether the hardware says that it has cards. A count of 1 is the default, so it says nothing.
func (h Hardware) NamesCards() bool { return h.Accelerator != "" || h.Count > 1 }

// Launches has a cell for each different command that c launches: its servers', and then its router's.
func (c *Cell) Launches() (cells []*Cell) {
	if c.Attached() {
		return nil
	}
	for _, role := range c.roles() {
		cells = append(cells, c.inRole(role))
	}
	if c.Router != nil {
		cells = append(cells, c.RouterFor(nil))
	}
	return cells
}

func (c *Cell) roles() []string {
	if c.Serving.Roles != nil {
		return []string{Prefill, Decode}
	}
	return []string{Replica}
}

// inRole puts the engine's settings for a role below all of the experiment's, and the role's own above the serving entry's.
func (c *Cell) inRole(role string) *Cell {
	own, engine := *c, *c.Engine
	if c.Hardware.Nodes() > 1 {
		engine.Command, engine.Env = rewrite(engine.Command, engine.Env, strings.NewReplacer("127.0.0.1", "{host}").Replace)
	}
	if usual := engine.Roles; usual != nil && role != Replica {
		settings := map[string]Settings{Prefill: usual.Prefill, Decode: usual.Decode}[role]
		own.Precision.Flags, engine.Env = overlaid(settings.Flags, c.Precision.Flags), overlaid(engine.Env, settings.Env)
	}
	settings := c.Serving.Roles[role]
	own.Serving.Flags, own.Serving.Env = overlaid(c.Serving.Flags, settings.Flags), overlaid(c.Serving.Env, settings.Env)
	own.Engine = &engine
	return &own
}

func overlaid[M ~map[string]V, V any](below, above M) M {
	both := M{}
	maps.Copy(both, below)
	maps.Copy(both, above)
	return both
}

func rewrite(command []string, env map[string]string, change func(string) string) ([]string, map[string]string) {
	command, env = slices.Clone(command), maps.Clone(env)
	for i := range command {
		command[i] = change(command[i])
	}
	for name := range env {
		env[name] = change(env[name])
	}
	return command, env
}

// Servers shares the hardware out among the servers that the cell launches. The error says why it cannot be.
func (c *Cell) Servers() ([]Server, error) {
	var servers []Server
	for _, role := range c.roles() {
		settings, own := c.Serving.Roles[role], c.inRole(role)
		for n := range cmp.Or(settings.Replicas, c.ServerCount()) {
			servers = append(servers, Server{Name: MemberName(role, n+1), Role: role, Cell: own, Cards: settings.Cards})
		}
	}
	if c.Lone() {
		servers[0].Name = ""
	}
	if err := shareCards(servers, c.Hardware); err != nil {
		return nil, err
	}
	return servers, place(servers, c.Hardware)
}

func shareCards(servers []Server, h Hardware) error {
	left, unsized := int(h.Count), 0
	for _, s := range servers {
		if left -= s.Cards; s.Cards == 0 {
			unsized++
		}
	}
	switch taken := int(h.Count) - left; {
	case taken == 0 && !h.NamesCards():
		return nil
	case left < 0 || unsized == 0 && left > 0:
		return fmt.Errorf("the roles take %s, but hardware %q has count: %d; correct one", words.Plural(taken, "card"), h.Name, h.Count)
	case unsized > 0 && (left < unsized || left%unsized != 0):
		return fmt.Errorf("%s cannot share %s of hardware %q evenly; change the replicas, a role's cards, or the hardware's count",
			words.Plural(unsized, "server"), words.Plural(left, "card"), h.Name)
	}
	for i := range servers {
		if servers[i].Cards == 0 {
			servers[i].Cards = left / unsized
		}
	}
	return nil
}

// place fills the nodes in turn, with the largest servers first.
func place(servers []Server, h Hardware) error {
	nodes := h.Nodes()
	switch {
	case len(servers) < nodes:
		return fmt.Errorf("%s cannot use the %d nodes of hardware %q, since each server runs on one; add replicas", words.Plural(len(servers), "server"), nodes, h.Name)
	case servers[0].Cards == 0:
		for i := range servers {
			servers[i].Node = i * nodes / len(servers)
		}
		return nil
	case int(h.Count)%nodes != 0:
		return fmt.Errorf("the %d cards of hardware %q cannot be on %d like nodes; its count is that of all nodes together", h.Count, h.Name, nodes)
	}
	each, largestFirst := int(h.Count)/nodes, make([]*Server, len(servers))
	for i := range servers {
		largestFirst[i] = &servers[i]
	}
	slices.SortStableFunc(largestFirst, func(a, b *Server) int { return b.Cards - a.Cards })
	free := slices.Repeat([]int{each}, nodes)
	for _, s := range largestFirst {
		if s.Node = slices.IndexFunc(free, func(n int) bool { return n >= s.Cards }); s.Node < 0 {
			return fmt.Errorf("%s takes %s, which no node of hardware %q has left of its %d; each server runs on one node", s.Name, words.Plural(s.Cards, "card"), h.Name, each)
		}
		free[s.Node] -= s.Cards
	}
	return nil
}

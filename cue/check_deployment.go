package cue

import (
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"assay/internal/deploy/process"
	"assay/internal/deploy/telemetry/gpu"
	"assay/internal/lib/words"
	"assay/internal/spec"
)

// maxServers keeps a deployment within the ports, and the readings, that one client can handle.
const maxServers = 64

func (c *checker) deployment(cell *spec.Cell) {
	s, field := cell.Serving, func(name ...string) []string { return cell.Path("serving", name...) }
	size := field("replicas")
	if s.Roles != nil {
		size = field("roles")
	}
	if s.Router != nil {
		c.router(cell)
	}
	switch {
	case cell.Attached():
		c.attachedDeployment(cell)
	case s.ReplicaURLs != nil:
		c.refuse(field("replicaUrls"), "names the servers behind a running router; give that router's url too")
	case s.Roles != nil && s.Replicas > 0:
		c.refuse(field("replicas"), "does not go with roles; give each role its own replicas")
	case s.Roles != nil && s.Router == nil:
		c.refuse(size, "need a router, which passes each request from prefill to decode; add one, as in router: name: %q", "sglang-router")
	case cell.ServerCount() > maxServers:
		c.refuse(size, "makes %d servers, and the limit is %d; measure a part of the deployment", cell.ServerCount(), maxServers)
	case !cell.Lone() || cell.Hardware.Nodes() > 1:
		servers, err := cell.Servers()
		if err != nil {
			c.refuse(size, "%w", err)
		}
		for _, server := range servers {
			c.share(cell, server)
		}
		c.roles(cell)
		c.nodes(cell)
	}
}

func (c *checker) attachedDeployment(cell *spec.Cell) {
	s, field := cell.Serving, func(name ...string) []string { return cell.Path("serving", name...) }
	const running = "cannot apply to what is already running; "
	switch r := s.Router; {
	case s.Replicas > 0:
		c.refuse(field("replicas"), running+"list the servers in replicaUrls, or remove the url")
	case s.Roles != nil:
		c.refuse(field("roles"), running+"list the servers in replicaUrls, or remove the url")
	case r != nil && (r.Command != nil || r.Wrap != nil || len(r.Flags)+len(r.Env) > 0):
		c.refuse(field("router"), running+"give only its name and affinity, or remove the url")
	case len(s.ReplicaURLs) > maxServers:
		c.refuse(field("replicaUrls"), "has %d servers, and the limit is %d", len(s.ReplicaURLs), maxServers)
	case cell.Hardware.Nodes() > 1:
		c.refuse(cell.Path("hardware", "slurm", "nodes"), "would stand idle, since serving %q is already running; remove it", s.Name)
	}
	var seen []string
	for i, address := range append([]string{s.URL}, s.ReplicaURLs...) {
		// The value is left out of the messages, since it may hold a password.
		u, isHTTP := httpAddress(address)
		switch {
		case i == 0 && !isHTTP:
			return
		case !isHTTP:
			c.refuse(field("replicaUrls"), `number %d is not an HTTP address; write one such as "http://10.0.0.1:8000"`, i)
			return
		case slices.Contains(seen, canonical(u)):
			c.refuse(field("replicaUrls"), "number %d repeats the url or an earlier one, so one server's readings would count twice; list each server once", i)
		}
		seen = append(seen, canonical(u))
	}
}

func httpAddress(address string) (*url.URL, bool) {
	u, err := url.Parse(address)
	return u, err == nil && u.Hostname() != "" && (u.Scheme == "http" || u.Scheme == "https")
}

func (c *checker) router(cell *spec.Cell) {
	s, r := cell.Serving, cell.Router
	choice, field := s.Router, func(name ...string) []string { return append(cell.Path("serving", "router"), name...) }
	switch {
	case (choice.Name == "") == (choice.Command == nil):
		c.refuse(field(), "needs exactly one of name and command")
		return
	case choice.Name != "" && r.Unknown:
		c.refuse(field("name"), "%q is not one of %s", choice.Name, strings.Join(slices.Sorted(maps.Keys(c.Routers)), ", "))
		return
	case slices.Contains(r.Lacks, s.API):
		c.refuse(cell.Path("serving", "api"), "router %q has no route for %q; choose another api, or another router", choice.Name, s.API)
	case !choice.Affinity:
	case r.Affinity == nil:
		c.refuse(field("affinity"), "needs a router whose entry says how; for this one, set its policy yourself, and name its header in sessionHeader")
	case !strings.EqualFold(s.SessionHeader, r.Affinity.Header):
		c.refuse(cell.Path("serving", "sessionHeader"), "is not the %s that router %q reads; remove it", r.Affinity.Header, choice.Name)
	default:
		for _, flag := range slices.Sorted(maps.Keys(r.Affinity.Flags)) {
			if choice.Flags[flag] != nil {
				c.refuse(field("flags", flag), "is set by affinity; remove it, or write sessionHeader: %q in place of affinity", r.Affinity.Header)
			}
		}
	}
	if !cell.Attached() {
		c.routerCommand(cell)
	}
}

func (c *checker) routerCommand(cell *spec.Cell) {
	own, choice := cell.RouterFor(nil), cell.Serving.Router
	path, needed := cell.Path("serving", "router", "command"), []string{"{port}"}
	switch {
	case choice.Command == nil:
		path = at("routers", choice.Name, "command")
	case cell.Serving.Roles != nil:
		needed = append(needed, "{prefill}", "{decode}")
	default:
		needed = append(needed, "{replicas}")
	}
	for _, placeholder := range needed {
		if !launchUses(own, placeholder) {
			c.refuse(path, "lacks %q; the router must be given %s", placeholder, strings.Join(needed, ", "))
		}
	}
	if err := (process.Wrap{Args: choice.Wrap, Whole: choice.Command == nil}).Check(); err != nil {
		c.refuse(cell.Path("serving", "router", "wrap"), "%v", err)
	}
}

func (c *checker) roles(cell *spec.Cell) {
	s, engine, router := cell.Serving, cell.Engine.Roles, cell.Router
	if s.Roles == nil {
		return
	}
	prefill, decode := s.Roles[spec.Prefill], s.Roles[spec.Decode]
	switch {
	case cell.Embeds():
		c.refuse(cell.Path("serving", "roles"), "do not go with embeddings, which have nothing to decode; use replicas")
	case engine == nil && len(prefill.Flags)+len(prefill.Env)+len(decode.Flags)+len(decode.Env) == 0:
		c.refuse(cell.Path("serving", "roles"), "engine %q has no settings for roles, so its servers would all be alike; give each role its flags", s.Engine)
	case router.Unknown:
	case router.Roles == nil:
		c.refuse(cell.Path("serving", "router", "name"), "router %q cannot keep prefill apart from decode; choose another", s.Router.Name)
	case engine != nil && engine.Handoff != router.Roles.Handoff:
		c.refuse(cell.Path("serving", "router", "name"), "router %q hands requests from prefill to decode as %s does, and engine %q takes them as %s does; choose another",
			s.Router.Name, router.Roles.Handoff, s.Engine, engine.Handoff)
	}
}

// share refuses a server that would not keep to its own cards, or needs more of them.
func (c *checker) share(cell *spec.Cell, server spec.Server) {
	if server.Cards == 0 {
		return
	}
	s, flags := cell.Serving, cell.Path("serving", "flags")
	if _, pinned := s.Roles[server.Role].Env[gpu.VisibleVariable]; pinned {
		c.refuse(cell.Path("serving", "roles", server.Role, "env", gpu.VisibleVariable), "cannot be set for a role; give it cards, and set the variable for the whole serving entry if need be")
	}
	for field, args := range map[string][]string{"wrap": s.Wrap, "command": s.Command} {
		if _, picks := gpu.Named(args); cell.ServerCount() > 1 && picks {
			c.refuse(cell.Path("serving", field), "picks cards, so every server would get the same ones; let it take them all, and each is given its share")
		}
	}
	if cell.ServerCount() > 1 && (process.Wrap{Args: s.Command}).Detached() {
		c.refuse(cell.Path("serving", "command"), "starts a container, which could not be given its own share of the cards; move that part to wrap")
	}
	if len(s.Roles[server.Role].Flags) > 0 {
		flags = cell.Path("serving", "roles", server.Role, "flags")
	}
	if needed, because := cardsByFlags(server.Cell); needed > server.Cards {
		c.refuse(flags, "%s takes %s, but each %s server's share of hardware %q is %d; change one of them",
			because, words.Plural(needed, "card"), server.Role, cell.Hardware.Name, server.Cards)
	}
}

// cardsByFlags is the fewest cards that a server can start on, and the flags that say so.
func cardsByFlags(cell *spec.Cell) (cards int, because string) {
	command, _ := cell.Launch()
	var said []string
	cards = 1
	for i, arg := range command {
		flag, value, joined := strings.Cut(arg, "=")
		if !joined && i+1 < len(command) {
			value = command[i+1]
		}
		if n, err := strconv.Atoi(value); err == nil && slices.Contains(cell.Engine.CardFlags, flag) {
			cards, said = cards*n, append(said, fmt.Sprint(flag, " ", n))
		}
	}
	return cards, strings.Join(said, " with ")
}

// nodes sees that the servers of a job of several nodes can be reached, and given their cards.
func (c *checker) nodes(cell *spec.Cell) {
	if cell.Hardware.Nodes() == 1 {
		return
	}
	if own := cell.Launches()[0]; !launchUses(own, "{host}") && !launchUses(own, "0.0.0.0") {
		c.refuse(cell.Path("serving"), `needs "{host}" in its command, flags or env, where the server takes its address, since hardware %q has several nodes`, cell.Hardware.Name)
	}
	if _, pinned := cell.Serving.Env[gpu.VisibleVariable]; pinned && cell.Hardware.NamesCards() {
		c.refuse(cell.Path("serving", "env", gpu.VisibleVariable), "cannot name the cards of several nodes; remove it, and Slurm's are shared out")
	}
	if cell.Hardware.Slurm["gpus"] != nil {
		c.refuse(cell.Path("hardware", "slurm", "gpus"), `lets Slurm spread the cards unevenly over the nodes; use "gpus-per-node" or gres`)
	}
}

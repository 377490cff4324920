package spec

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
)

// RouterChoice is the router that a serving entry asks for.
type RouterChoice struct {
	Name     string   `json:"name"`
	Command  []string `json:"command"`
	Wrap     []string `json:"wrap"`
	Affinity bool     `json:"affinity"`
	Settings
}

// Router says how to launch one kind of router, and what it does to requests; routers.cue documents each field.
type Router struct {
	Command []string `json:"command"`
	Settings
	Replicas []string `json:"replicas"`
	Roles    *struct {
		Handoff string   `json:"handoff"`
		Args    []string `json:"args"`
		Prefill []string `json:"prefill"`
		Decode  []string `json:"decode"`
	} `json:"roles"`
	Ready struct {
		Route   string `json:"route"`
		Servers string `json:"servers"`
	} `json:"ready"`
	Affinity *struct {
		Header string `json:"header"`
		Flags  Flags  `json:"flags"`
	} `json:"affinity"`
	ReplicaHeader string              `json:"replicaHeader"`
	Lacks         []string            `json:"lacks"`
	Keeps         map[string][]string `json:"keeps"`

	// Unknown marks one that has no entry, so that nothing is known of what it passes on.
	Unknown bool `json:"-"`
}

// Drops reports whether the router is known to leave a field out of an API's requests. A nil router drops none.
func (r *Router) Drops(api, field string) bool {
	if r == nil {
		return false
	}
	kept, filters := r.Keeps[api]
	return filters && !slices.Contains(kept, field)
}

// MayDrop is for a field whose loss would not show.
func (r *Router) MayDrop(api, field string) bool { return r != nil && r.Unknown || r.Drops(api, field) }

// ChooseRouter sets the cell's Router, and what follows from it.
func (c *Cell) ChooseRouter(library map[string]*Router) {
	choice := cmp.Or(c.Serving.Router, &RouterChoice{})
	if c.Serving.Router == nil && c.Serving.ReplicaURLs == nil {
		return
	}
	c.Router = cmp.Or(library[choice.Name], &Router{Unknown: true})
	if choice.Affinity && c.Router.Affinity != nil {
		c.Serving.SessionHeader = cmp.Or(c.Serving.SessionHeader, c.Router.Affinity.Header)
	}
	// Forcing an answer takes fields and prompts that only the engine knows.
	if _, filters := c.Router.Keeps["chat"]; filters || c.Router.Unknown {
		engine := *c.Engine
		engine.Forces, c.Engine = "", &engine
	}
}

// Backend is a running server, as its router is told of it.
type Backend struct {
	Role, URL string
	SidePort  int
}

// RouterFor is a cell that launches c's router in front of the backends. With none, the placeholders for them stay.
func (c *Cell) RouterFor(backends []Backend) *Cell {
	r, choice := c.Router, c.Serving.Router
	own := *c
	own.Serving = Serving{Engine: choice.Name, Command: choice.Command, Wrap: choice.Wrap, Flags: choice.Flags, StartTimeout: c.Serving.StartTimeout}
	own.Precision.Flags, own.Flags = r.Flags, nil
	if choice.Affinity && r.Affinity != nil {
		own.Precision.Flags = overlaid(r.Flags, r.Affinity.Flags)
	}
	own.Engine = &Engine{Command: slices.Concat(r.Command, c.backendArgs(backends)), Routes: Routes{"ready": cmp.Or(r.Ready.Route, "/health")}}
	command, _ := own.Launch()
	command, own.Serving.Env = withURLs(command, overlaid(r.Env, choice.Env), backends)
	own.Precision.Flags, own.Serving.Flags = nil, nil
	if choice.Command != nil {
		own.Serving.Command = command
	} else {
		own.Engine.Command = command
	}
	return &own
}

func (c *Cell) backendArgs(backends []Backend) []string {
	form := c.Router.Roles
	if c.Serving.Roles == nil || form == nil {
		return c.Router.Replicas
	}
	if backends == nil {
		return slices.Concat(form.Args, form.Prefill, form.Decode)
	}
	args := slices.Clone(form.Args)
	for _, b := range backends {
		each := map[string][]string{Prefill: form.Prefill, Decode: form.Decode}[b.Role]
		each, _ = rewrite(each, nil, strings.NewReplacer("{url}", b.URL, "{sidePort}", strconv.Itoa(b.SidePort)).Replace)
		args = append(args, each...)
	}
	return args
}

// withURLs turns a placeholder that is a whole argument into one argument for each URL. Anywhere else, commas join them.
func withURLs(command []string, env map[string]string, backends []Backend) ([]string, map[string]string) {
	urls := map[string][]string{}
	for _, b := range backends {
		if urls["{replicas}"] = append(urls["{replicas}"], b.URL); b.Role != Replica {
			urls["{"+b.Role+"}"] = append(urls["{"+b.Role+"}"], b.URL)
		}
	}
	var joined, args []string
	for placeholder, list := range urls {
		joined = append(joined, placeholder, strings.Join(list, ","))
	}
	for _, arg := range command {
		if list := urls[arg]; list != nil {
			args = append(args, list...)
		} else {
			args = append(args, arg)
		}
	}
	return rewrite(args, env, strings.NewReplacer(joined...).Replace)
}

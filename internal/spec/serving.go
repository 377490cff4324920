package spec

import (
	"maps"
	"net/http"
	"slices"
	"strings"
)

// Serving says how a cell's server is reached or launched, and what requests carry.
type Serving struct {
	Name          string            `json:"name"`
	Engine        string            `json:"engine"`
	URL           string            `json:"url"`
	Command       []string          `json:"command"`
	Wrap          []string          `json:"wrap"`
	Flags         Flags             `json:"flags"`
	Env           map[string]string `json:"env"`
	StartTimeout  Duration          `json:"startTimeout"`
	API           string            `json:"api"`
	APIKeyEnv     string            `json:"apiKeyEnv"`
	HeadersEnv    map[string]string `json:"headersEnv"`
	TLS           *TLS              `json:"tls"`
	CapField      string            `json:"capField"`
	ForceLength   *bool             `json:"forceLength"`
	NormalFinish  []string          `json:"normalFinish,omitempty"`
	Body          map[string]any    `json:"body"`
	SessionHeader string            `json:"sessionHeader,omitempty"`
	Replicas      int               `json:"replicas,omitempty"`
	Roles         map[string]Role   `json:"roles,omitempty"`
	Router        *RouterChoice     `json:"router,omitempty"`
	ReplicaURLs   []string          `json:"replicaUrls,omitempty"`
}

// WithAPIHeaders returns the headers with those that the API asks of every request, unless they are set already.
// Anthropic takes the key as x-api-key, and other servers of its API want the bearer token too.
func (s Serving) WithAPIHeaders(given http.Header) http.Header {
	if s.API != "messages" {
		return given
	}
	header := http.Header{"Anthropic-Version": {"2023-06-01"}}
	if key, isBearer := strings.CutPrefix(given.Get("Authorization"), "Bearer "); isBearer && s.APIKeyEnv != "" {
		header.Set("X-Api-Key", key)
	}
	maps.Copy(header, given)
	return header
}

// Completes reports whether the API is chat or completions, for which an engine's request fields are written.
func (s Serving) Completes() bool { return s.API == "" || s.API == "chat" || s.API == "completions" }

// Attached reports whether the cell's server is already running, at Serving.URL.
func (c *Cell) Attached() bool { return c.Serving.URL != "" }

// Forced reports whether the server is told to generate up to the cap.
func (c *Cell) Forced() bool {
	if c.Serving.ForceLength != nil {
		return *c.Serving.ForceLength
	}
	return c.CanForce() && c.Engine.ForceLength.Default
}

// CanForce reports whether the engine can be made to generate up to the cap, over the cell's API.
func (c *Cell) CanForce() bool {
	force := c.Engine.ForceLength
	return force != nil && c.worksOver(force.AlsoOver) && c.DroppedOf(force.Body) == nil
}

// DroppedOf lists the request fields that the cell's router is known to drop.
func (c *Cell) DroppedOf(fields map[string]any) (dropped []string) {
	for _, field := range slices.Sorted(maps.Keys(fields)) {
		if c.Router.Drops(c.Serving.API, field) {
			dropped = append(dropped, field)
		}
	}
	return dropped
}

// CacheFields are the engine's request fields that keep prefix caches apart and turn them off, if they reach a route that acts on them.
func (c *Cell) CacheFields() (salt string, off map[string]any) {
	cache, lost := c.Engine.Cache, func(field string) bool { return c.Router.MayDrop(c.Serving.API, field) }
	if !c.worksOver(cache.AlsoOver) {
		return "", nil
	}
	if !lost(cache.SaltField) {
		salt = cache.SaltField
	}
	if !slices.ContainsFunc(slices.Collect(maps.Keys(cache.Off)), lost) {
		off = cache.Off
	}
	return salt, off
}

// CapField is the request field that caps the output, or "" for the API's own.
func (c *Cell) CapField() string {
	if c.Serving.CapField == "" && c.Serving.Completes() {
		return c.Engine.CapField
	}
	return c.Serving.CapField
}

// worksOver reports whether a request field of the engine's applies to the cell.
func (c *Cell) worksOver(also []string) bool {
	return c.Serving.Completes() || slices.Contains(also, c.Serving.API)
}

// Embeds reports whether the cell asks for embeddings, and so has no output.
func (c *Cell) Embeds() bool { return c.Serving.API == Embeddings }

// Launch is what a launched server is started with, before the wrap and before placeholders
// are filled in: its command with the flags, and its variables as NAME=value, sorted.
func (c *Cell) Launch() (command, env []string) {
	if command = c.Serving.Command; command == nil {
		command = c.Engine.Command
	}
	variables := map[string]string{}
	maps.Copy(variables, c.Engine.Env)
	maps.Copy(variables, c.Serving.Env)
	for _, name := range slices.Sorted(maps.Keys(variables)) {
		env = append(env, name+"="+variables[name])
	}
	return slices.Concat(command, c.Args()), env
}

package cue

import (
	"cmp"
	"net"
	"net/url"
	"reflect"
	"slices"
	"strings"

	"assay/internal/deploy/endpoint"
	"assay/internal/deploy/process"
	"assay/internal/spec"
	"assay/internal/traffic/protocol"
)

func (c *checker) serving(cell *spec.Cell) {
	s := cell.Serving
	c.positive(&s.StartTimeout, cell.Path("serving", "startTimeout")...)
	c.engine(s.Engine, cell.Engine)
	c.credentials(cell)
	c.api(cell)
	c.requestFields(cell)
	if cell.Attached() {
		c.attached(cell)
		return
	}
	switch {
	case s.Command == nil && cell.Engine.Command == nil:
		c.refuse(cell.Path("serving"), "engine %q has no launch command; give url or command", s.Engine)
	case !launchUses(cell, "{port}") && s.Command == nil:
		c.refuse(at("engines", s.Engine, "command"), `needs "{port}" where the server takes its port`)
	case !launchUses(cell, "{port}"):
		c.refuse(cell.Path("serving", "command"), `needs "{port}" where the server takes its port`)
	}
	if err := (process.Wrap{Args: s.Wrap, Whole: s.Command == nil}).Check(); err != nil {
		c.refuse(cell.Path("serving", "wrap"), "%v", err)
	}
}

// api holds the cell's protocol against its engine.
func (c *checker) api(cell *spec.Cell) {
	switch s := cell.Serving; {
	case cell.Engine.Routes[s.API] == "":
		c.refuse(cell.Path("serving", "api"), `engine %q has no route for %q; choose another api, or if your server has one, write engines: %q: routes: %s: "/v1/%[2]s"`,
			s.Engine, s.API, s.Engine, s.API)
	case !cell.Forced() || cell.CanForce() || cell.Embeds():
	case cell.Engine.ForceLength == nil:
		c.refuse(cell.Path("serving", "forceLength"), "engine %q cannot force the output length", s.Engine)
	case cell.DroppedOf(cell.Engine.ForceLength.Body) != nil:
		c.refuse(cell.Path("serving", "forceLength"), `router %q drops the field that forces the output length over api %q; remove forceLength, or use api: "chat"`, s.Router.Name, s.API)
	default:
		c.refuse(cell.Path("serving", "forceLength"), `engine %q cannot force the output length over api %q; remove forceLength, or use api: "chat"`, s.Engine, s.API)
	}
}

func (c *checker) requestFields(cell *spec.Cell) {
	s := cell.Serving
	api, err := protocol.Lookup(s.API)
	if err != nil {
		c.refuse(cell.Path("serving", "api"), "%v", err)
	}
	if slices.Contains(api.Fields, s.CapField) {
		c.refuse(cell.Path("serving", "capField"), `is a field with another meaning; write one such as "max_completion_tokens"`)
	}
	for _, field := range slices.Concat(api.Fields, api.CapFields, []string{cell.CapField()}) {
		if _, set := s.Body[field]; set {
			c.refuse(cell.Path("serving", "body", field), "would change what is measured; the workload and the model entry decide it")
		}
	}
}

func launchUses(cell *spec.Cell, placeholder string) bool {
	command, env := cell.Launch()
	return strings.Contains(strings.Join(slices.Concat(cell.Serving.Wrap, command, env), " "), placeholder)
}

func (c *checker) attached(cell *spec.Cell) {
	s := cell.Serving
	// The value is left out of the message, since it may hold a password.
	if _, isHTTP := httpAddress(s.URL); !isHTTP {
		c.refuse(cell.Path("serving", "url"), `is not an HTTP address; write one such as "http://127.0.0.1:8000"`)
	}
	for field, set := range map[string]bool{
		"command": s.Command != nil, "wrap": s.Wrap != nil, "env": len(s.Env) > 0, "flags": len(cell.Args()) > 0,
	} {
		if set {
			c.refuse(cell.Path("serving", field), "cannot apply to a server that is already running; remove the %s, or the url", field)
		}
	}
}

func (c *checker) checkpoint(cell *spec.Cell) {
	k, path := cell.Checkpoint, at("cells", cell.Name, "checkpoint")
	if (k.Repo == "") != (k.Revision == "") || k.Repo != "" && k.Path != "" {
		c.refuse(path, "needs either repo and revision, or path")
	}
	if cell.Attached() {
		return
	}
	engine, own := cell.Serving.Engine, cell.Serving.Command == nil
	switch imported := k.Path != "" && cell.Engine.Setup != nil; {
	case imported && cell.Model.ServedAs != "":
		c.refuse(cell.Path("model", "servedAs"), "would measure another model than the checkpoint, which engine %q names itself; remove one of them", engine)
	case own && k.Path == "" && strings.Contains(strings.Join(cell.Engine.Command, " "), "{path}"):
		c.refuse(cell.Path("serving"), `engine %q loads a local file; name it with cells: [_]: checkpoint: path: "model.gguf"`, engine)
	case own && k.Path != "" && !imported && !cell.Engine.Simulated && !launchUses(cell, "{path}"):
		c.refuse(cell.Path("serving"), `engine %q loads a repo, and would ignore the checkpoint's path; give a command that has "{path}"`, engine)
	}
}

// distinctServers refuses one attached server under two labels.
func (c *checker) distinctServers() {
	at := map[string][]*spec.Cell{}
	for _, cell := range c.Cells {
		for _, given := range append([]string{cell.Serving.URL}, cell.Serving.ReplicaURLs...) {
			u, err := url.Parse(given)
			if !cell.Attached() || err != nil {
				continue
			}
			address, field := canonical(u), "url"
			if given != cell.Serving.URL {
				field = "replicaUrls"
			}
			for _, other := range at[address] {
				if differs := difference(other, cell); differs != "" {
					c.refuse(cell.Path("serving", field), "cells %s and %s differ in %s but share this URL, so one server would be measured under two labels; give each its own URL, or skip one",
						other.Name, cell.Name, differs)
				}
			}
			if !slices.ContainsFunc(at[address], func(other *spec.Cell) bool { return other.Model == cell.Model }) {
				at[address] = append(at[address], cell)
			}
		}
	}
}

func canonical(u *url.URL) string {
	host := strings.ToLower(u.Hostname())
	if host == "localhost" || host == "::1" || host == "0.0.0.0" {
		host = "127.0.0.1"
	}
	port := cmp.Or(u.Port(), map[string]string{"http": "80", "https": "443"}[u.Scheme])
	return net.JoinHostPort(host, port) + endpoint.BasePath(u.Path)
}

func difference(a, b *spec.Cell) string {
	switch {
	case a.Precision.Name != b.Precision.Name:
		return "precision"
	case a.Hardware.Name != b.Hardware.Name && !reflect.DeepEqual(a.Hardware.Unpriced(), b.Hardware.Unpriced()):
		return "hardware"
	case a.Checkpoint != b.Checkpoint:
		return "checkpoint"
	case a.Model.Name != b.Model.Name && (a.Model.ServedAs == "" || b.Model.ServedAs == "" || a.Model.ServedAs == b.Model.ServedAs):
		return "model (with no servedAs to tell them apart)"
	}
	return ""
}

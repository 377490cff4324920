package cue

import (
	"cmp"
	"math"
	"net"
	"net/url"
	"reflect"
	"regexp"
	"slices"
	"strings"
)

func (c *checker) workload(cell *Cell) {
	w := cell.Workload
	sources := 0
	for _, given := range []bool{w.Trace != "", w.Prompts != "", w.Synthetic != nil} {
		if given {
			sources++
		}
	}
	if sources != 1 {
		c.refuse(cell.Path("workload"), "needs exactly one of trace, prompts and synthetic")
	}
	if w.Columns != nil && w.Synthetic != nil {
		c.refuse(cell.Path("workload", "columns"), "names the columns of a file, and a synthetic workload has none")
	}
	if w.TimeUnit != "" && w.Trace == "" {
		c.refuse(cell.Path("workload", "timeUnit"), "only goes with trace")
	}
	if w.Scenario != "server" {
		fractional := func(load float64) bool { return load != math.Trunc(load) }
		for field, loads := range map[string][]float64{"load": {w.Load}, "sweep": w.Sweep} {
			if slices.ContainsFunc(loads, fractional) {
				c.refuse(cell.Path("workload", field), `counts streams, so it must be whole; for a rate use scenario: "server"`)
			}
		}
		if limit := c.Stages.Sweep.MaxLoad; limit > 0 && limit < 1 {
			c.refuse(at("stages", "sweep", "maxLoad"), "is below one stream")
		}
		if w.Arrivals != "poisson" {
			c.refuse(cell.Path("workload", "arrivals"), `only applies to scenario: "server"`)
		}
	}
	if limit := c.Stages.Sweep.MaxLoad; limit > 0 && len(w.Sweep) > 0 && slices.Max(w.Sweep) > limit {
		c.refuse(cell.Path("workload", "sweep"), "goes past stages.sweep.maxLoad (%g); change one of them", limit)
	}
	if w.SLO != nil {
		c.limits(w.SLO, cell.Path("workload", "slo"))
	}
}

var variableName = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)

func (c *checker) serving(cell *Cell) {
	s := cell.Serving
	c.positive(&s.StartTimeout, cell.Path("serving", "startTimeout")...)
	if s.APIKeyEnv != "" && !variableName.MatchString(s.APIKeyEnv) {
		c.refuse(cell.Path("serving", "apiKeyEnv"), "must be the name of an environment variable, not the key")
	}
	if cell.Engine.Supported && cell.Forced() && cell.Engine.ForceLength == nil {
		c.refuse(cell.Path("serving", "forceLength"), "engine %q cannot force the output length", s.Engine)
	}
	for _, field := range []string{"messages", "prompt", "stream", "model", "n", "max_tokens", "max_completion_tokens"} {
		if _, set := s.Body[field]; set {
			c.refuse(cell.Path("serving", "body", field), "would change what is measured; the workload and the model entry decide it")
		}
	}
	if cell.Attached() {
		c.attached(cell)
		return
	}
	switch {
	case s.Command != nil && !strings.Contains(strings.Join(slices.Concat(s.Wrap, s.Command, cell.Args()), " "), "{port}"):
		c.refuse(cell.Path("serving", "command"), `needs "{port}" where the server takes its port`)
	case s.Command == nil && cell.Engine.Command == nil && cell.Engine.Supported:
		c.refuse(cell.Path("serving"), "engine %q has no launch command; give url or command", s.Engine)
	}
}

func (c *checker) attached(cell *Cell) {
	s := cell.Serving
	// The value is left out of the message, since it may hold a password.
	if u, err := url.Parse(s.URL); err != nil || u.Hostname() == "" || u.Scheme != "http" && u.Scheme != "https" {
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

func (c *checker) checkpoint(cell *Cell) {
	k, path := cell.Checkpoint, at("cells", cell.Name, "checkpoint")
	if (k.Repo == "") != (k.Revision == "") || k.Repo != "" && k.Path != "" {
		c.refuse(path, "needs either repo and revision, or path")
	}
	launched := !cell.Attached() && cell.Serving.Command == nil
	if launched && k.Path == "" && strings.Contains(strings.Join(cell.Engine.Command, " "), "{path}") {
		c.refuse(cell.Path("serving"), `engine %q loads a local file; name it with cells: [_]: checkpoint: path: "model.gguf"`, cell.Serving.Engine)
	}
}

func (c *checker) price(cell *Cell) {
	p := cell.Hardware.Price
	if p == nil {
		return
	}
	path, perToken := cell.Path("hardware", "price"), p.PerMillionInput != nil || p.PerMillionOutput != nil
	switch bases := slices.DeleteFunc([]bool{p.PerHour != nil, p.Owned != nil, perToken}, func(set bool) bool { return !set }); {
	case len(bases) != 1:
		c.refuse(path, "needs exactly one basis: perHour, owned, or perMillionInput with perMillionOutput")
	case perToken && (p.PerMillionInput == nil || p.PerMillionOutput == nil):
		c.refuse(path, "needs both perMillionInput and perMillionOutput; write 0 for one that is free")
	case p.Owned != nil && (p.Owned.PowerKW == nil) != (p.Owned.PerKWh == nil):
		c.refuse(append(path, "owned"), "needs both powerKW and perKWh, or neither")
	}
}

func (c *checker) oneCurrency() {
	currency := ""
	for _, cell := range c.Cells {
		p := cell.Hardware.Price
		if p == nil {
			if c.Budget.Money != nil {
				c.refuse(at("budget", "money"), "cannot be kept: hardware %q has no price", cell.Hardware.Name)
			}
			continue
		}
		if currency = cmp.Or(currency, p.Currency); p.Currency != currency {
			c.refuse(cell.Path("hardware", "price", "currency"), "is %s, but another price is in %s; convert them to one currency", p.Currency, currency)
		}
	}
}

// likeWorkloads holds that the cells ranked against each other do the same work under the same SLO.
func (c *checker) likeWorkloads() {
	first := map[string]Workload{}
	for _, cell := range c.Cells {
		w := cell.Workload
		w.Load, w.Sweep = 0, nil
		if other, seen := first[w.Name]; !seen {
			first[w.Name] = w
		} else if !reflect.DeepEqual(w, other) {
			c.refuse(cell.Path("workload"), "differs from cell to cell (see %s); only load and sweep may, so make the variant a workload of its own", cell.Name)
		}
	}
}

// distinctServers refuses one attached server under two labels.
func (c *checker) distinctServers() {
	at := map[string][]*Cell{}
	for _, cell := range c.Cells {
		u, err := url.Parse(cell.Serving.URL)
		if !cell.Attached() || err != nil {
			continue
		}
		address := canonical(u)
		for _, other := range at[address] {
			if differs := difference(other, cell); differs != "" {
				c.refuse(cell.Path("serving", "url"), "cells %s and %s differ in %s but share this URL, so one server would be measured under two labels; give each its own URL, or skip one",
					other.Name, cell.Name, differs)
			}
		}
		if !slices.ContainsFunc(at[address], func(other *Cell) bool { return other.Model == cell.Model }) {
			at[address] = append(at[address], cell)
		}
	}
}

func canonical(u *url.URL) string {
	host := strings.ToLower(u.Hostname())
	if host == "localhost" || host == "::1" || host == "0.0.0.0" {
		host = "127.0.0.1"
	}
	port := cmp.Or(u.Port(), map[string]string{"http": "80", "https": "443"}[u.Scheme])
	return net.JoinHostPort(host, port) + strings.TrimSuffix(strings.TrimRight(u.Path, "/"), "/v1")
}

func difference(a, b *Cell) string {
	switch {
	case a.Precision.Name != b.Precision.Name:
		return "precision"
	case a.Hardware.Name != b.Hardware.Name:
		return "hardware"
	case a.Checkpoint != b.Checkpoint:
		return "checkpoint"
	case a.Model.Name != b.Model.Name && (a.Model.ServedAs == "" || b.Model.ServedAs == "" || a.Model.ServedAs == b.Model.ServedAs):
		return "model (with no servedAs to tell them apart)"
	}
	return ""
}

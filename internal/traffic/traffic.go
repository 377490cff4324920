// Package traffic puts load on a server. A Client says what one cell sends, as an Offer for each
// trial, and a Generator carries the offer out. Below it, workload says what to send, load when,
// protocol in which bytes, and wire has the sockets and the clock.
package traffic

import (
	"context"
	"net/http"

	"assay/internal/request"
	"assay/internal/spec"
	"assay/internal/traffic/load"
	"assay/internal/traffic/protocol"
	"assay/internal/traffic/wire"
	"assay/internal/traffic/workload"
)

// Generator is something that can make a trial's load.
type Generator interface {
	// Run returns once it has emitted a row for every attempt, which it may do from many goroutines at once.
	// When ctx ends it stops, and the window says so; an error means that the generator itself failed.
	Run(ctx context.Context, o Offer, emit func(load.Row)) (load.Window, error)
}

// Offer is all that decides a trial's load. It is plain data, so it can be sent to another host,
// but it holds the server's credentials and must never be stored.
type Offer struct {
	Plan     load.Plan
	Workload *workload.Workload
	Trial    workload.Trial
	// Prompts, if there are any, are sent as they are, in place of the workload's requests.
	Prompts []request.Request
	Target  Target
}

// Server is where requests go, and what lets them in.
type Server struct {
	URL    string // the whole route; with replicas and no router, the first replica's
	Header http.Header
	TLS    *spec.TLSConfig
	// Replicas are those that answer, if there are several.
	Replicas []Replica
	// Balanced means that they have no router, so that a trial's requests are shared among them here.
	Balanced bool
	// ReplicaHeader is where their router's replies give the URL of the one that answered, if not in the usual place.
	ReplicaHeader string
}

// Replica is one server of several, with its whole route.
type Replica = wire.Replica

// entrances are the ways in, each by itself and with its name, which is "" if it is the only one.
func (t Target) entrances(yield func(string, Target) bool) {
	if !t.Balanced {
		yield("", t)
		return
	}
	for _, replica := range t.Replicas {
		one := t
		one.URL, one.Replicas, one.Balanced = replica.URL, nil, false
		if !yield(replica.Name, one) {
			return
		}
	}
}

// Target is a server and how it is asked.
type Target struct {
	Server
	API           string
	Options       protocol.Options
	Forced        bool // the options make the server reach the cap, so that a shorter answer is a failure
	KeepText      bool
	SessionHeader string
}

// newWireClient sends to the URL alone.
func (t Target) newWireClient() (*wire.Client, error) {
	cfg, err := t.wireConfig()
	if err != nil {
		return nil, err
	}
	return wire.NewClient(cfg)
}

func (t Target) wireConfig() (cfg wire.Config, _ error) {
	api, err := protocol.Lookup(t.API)
	if err != nil {
		return cfg, err
	}
	spoken, err := api.New(t.Options)
	if err != nil {
		return cfg, err
	}
	security, err := t.TLS.Build()
	if err != nil {
		return cfg, err
	}
	return wire.Config{
		URL: t.URL, Header: t.Header, TLS: security, Protocol: spoken, Forced: t.Forced, KeepText: t.KeepText, SessionHeader: t.SessionHeader,
		Routed: t.Replicas, ReplicaHeader: t.ReplicaHeader,
	}, nil
}

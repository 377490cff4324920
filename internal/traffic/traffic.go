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
	URL    string // the whole route
	Header http.Header
	TLS    *spec.TLSConfig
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

func (t Target) newWireClient() (*wire.Client, error) {
	api, err := protocol.Lookup(t.API)
	if err != nil {
		return nil, err
	}
	spoken, err := api.New(t.Options)
	if err != nil {
		return nil, err
	}
	security, err := t.TLS.Build()
	if err != nil {
		return nil, err
	}
	return wire.NewClient(wire.Config{URL: t.URL, Header: t.Header, TLS: security, Protocol: spoken, Forced: t.Forced, KeepText: t.KeepText, SessionHeader: t.SessionHeader})
}

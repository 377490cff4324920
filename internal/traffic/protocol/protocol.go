// Package protocol is what the bytes of each API mean: how a request's body is written, and what
// each event of its reply says. It has no socket and no clock; package wire has those.
package protocol

import (
	"fmt"

	"assay/internal/request"
)

// apis has each API under the name that serving.api gives it. An engine's route for it has the same name.
var apis = map[string]API{
	"chat":        chat,
	"completions": completions,
	"responses":   responses,
	"messages":    messages,
	"embeddings":  embeddings,
}

// Scored goes before the name of an API for its form that gives log-probabilities.
const Scored = "scored "

var scoredAPIs = map[string]API{Scored + "chat": scoredChat, Scored + "completions": scoredCompletions}

// Lookup finds an API by its name.
func Lookup(name string) (API, error) {
	api, known := apis[name]
	if !known {
		api, known = scoredAPIs[name]
	}
	if !known {
		return API{}, fmt.Errorf("api %q is not supported", name)
	}
	return api, nil
}

// API is one way of asking a server.
type API struct {
	// New refuses options that would change what is measured.
	New func(Options) (Protocol, error)
	// Fields are the request fields that the workload and the model decide, and CapFields
	// those that may cap the output. An experiment's body may set none of them.
	Fields, CapFields []string

	carries func(*request.Request) error
}

// Options are what all of a trial's requests share.
type Options struct {
	Model string
	// Adapters are the names that requests may carry in place of Model, so that a reply may too.
	Adapters []string
	// CapField carries a request's MaxTokens. When it is empty, the API's usual field does.
	CapField string
	// SaltField is a string in Body, before whose text a request's Salt is put.
	SaltField string
	// Greedy asks for the likeliest token every time, unless Body says how to sample.
	Greedy bool
	// NoUsageOption leaves out the field that asks for usage.
	NoUsageOption bool
	// NormalFinish has further finish reasons that mean a complete answer.
	NormalFinish []string
	// Body holds extra fields, deep-merged over the API's own. A nil value removes one of those.
	Body map[string]any
}

// Protocol is an API with its options. It is safe for concurrent use.
type Protocol interface {
	// Encode appends the request's body to dst. It runs before the request is sent, and where it can before it is due.
	Encode(dst []byte, r *request.Request) ([]byte, error)
	// Streams reports whether a reply is server-sent events. If not, its whole body is the one event.
	Streams() bool
	// NewDecoder makes the decoder of one reply.
	NewDecoder() Decoder
}

// Decoder reads the events of one reply, in order.
type Decoder interface {
	// Decode replaces what into holds with what the event says. It runs for every token of every
	// stream, so it must not allocate; to that end each call gets the same into, as the last call left it.
	//
	// An error that the server reports is a *request.Failure. Any other means that the event is not of this protocol.
	Decode(event []byte, into *request.Delta) error
}

// NamedDecoder is the Decoder of an API whose events have names. Of any other API, an event that has a name and cannot be read is passed over.
type NamedDecoder interface {
	// DecodeNamed is Decode for an event with a name. It passes over those that are not the API's, so each of its errors counts.
	DecodeNamed(name, event []byte, into *request.Delta) error
}

// Package request is a request and what became of it, in no protocol's terms.
package request

// Outcome is how a request ended. Only OK is valid.
type Outcome string

// Every request has exactly one of these outcomes.
const (
	OK              Outcome = "ok"               // some text, a normal finish reason, no error
	Timeout         Outcome = "timeout"          // no finish reason by the deadline
	Rejected        Outcome = "rejected"         // 429, 503, or an in-stream error that says overloaded
	ContextOverflow Outcome = "context_overflow" // the server says that the request does not fit
	BadRequest      Outcome = "bad_request"      // any other 4xx
	ServerError     Outcome = "server_error"     // any other 5xx or in-stream error, or an aborted generation
	Truncated       Outcome = "truncated"        // the stream began, and ended before a finish reason
	Malformed       Outcome = "malformed"        // not the protocol
	Short           Outcome = "short"            // fewer tokens than the forced length
	Connection      Outcome = "connection"       // no response
	ClientFault     Outcome = "client"           // our own fault, such as no file descriptor
	Cancelled       Outcome = "cancelled"        // we stopped it; says nothing about the server
)

// Where a count of output tokens came from.
const (
	FromUsage  = "usage"
	FromChunks = "chunks"
)

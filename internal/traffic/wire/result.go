// Package wire sends one streaming request to an OpenAI-compatible route and
// reports what happened to it.
//
// It speaks HTTP/1.1 in the calling goroutine, over its own connections.
// net/http's transport may retry, decompress or multiplex, and hands bytes
// between goroutines; each of those bends a measurement.
package wire

import (
	"time"

	"assay/internal/request"
)

// Message is one turn of a conversation.
type Message struct {
	Role    string `json:"role"`
	Content string `json:"content"`
}

// Request is the part of a request that varies from one to the next.
type Request struct {
	Prompt    string
	Messages  []Message // wins over Prompt; on completions the contents are joined by blank lines
	MaxTokens int       // 0 sends no cap
	Fresh     bool      // dial a new connection, as the resend after a Stale result must
	// Salt is put before the text that the client's Body gives SaltField, so that
	// requests with different salts share no prefix cache.
	SaltField, Salt string

	encoded []byte
}

// Size is how many bytes a request that has been through Client.Encode will send.
func (r Request) Size() int { return len(r.encoded) }

// Count is a number of tokens that a server may not have reported.
type Count struct {
	N     int
	Known bool
}

// Result is what happened to one attempt. A time that never came is zero.
type Result struct {
	Outcome      request.Outcome
	Error        string // one short line of valid UTF-8, free of credentials; empty when OK
	Status       int    // 0 when no response came
	FinishReason string

	Sent        time.Time // before any dial
	FirstToken  time.Time // first text of any kind: content, reasoning or tool call
	FirstAnswer time.Time // first content
	LastToken   time.Time
	End         time.Time // the finish reason or the failure; never before LastToken

	InputTokens     Count
	OutputTokens    Count
	CachedTokens    Count
	ReasoningTokens Count
	// UnstreamedTokens is the part of OutputTokens that was reasoning and was never streamed.
	UnstreamedTokens int
	// TokenSource says where OutputTokens came from. It is empty when that is unknown.
	TokenSource string

	Chunks int     // events that carried text
	GapsUS []int32 // microseconds between them

	Text   string // all streamed text: with KeepText, or when TokenSource is FromChunks
	Answer string // content only: with KeepText

	// Stale means that a reused connection closed before any response byte. The
	// outcome is Cancelled, and the caller resends once with Request.Fresh set.
	Stale bool

	// The server's own account, from a top-level "timings" object. All three
	// are meaningful only when ServerTokens is known.
	ServerPromptMS float64
	ServerDecodeMS float64
	ServerTokens   Count
}

// failure is an outcome other than OK, with its reason as yet unredacted.
type failure struct {
	outcome request.Outcome
	reason  string
}

func (r *Result) fail(f *failure, at time.Time) {
	r.Outcome, r.Error, r.End = f.outcome, f.reason, at
}

package request

import "time"

// Result is what happened to one attempt. A time that never came is zero.
type Result struct {
	Outcome      Outcome
	Error        string        // one short line of valid UTF-8, free of credentials; empty when OK
	Status       int           // 0 when no response came
	RetryAfter   time.Duration // that a refusal asked for, or 0
	FinishReason string
	Model        string // what the reply called its model, unless that is the very name that was asked for
	Replica      string // the name of the one that answered, where there are several and it is known

	Sent        time.Time // before any dial
	FirstToken  time.Time // first text of any kind: content, reasoning or tool call; with no text, the first sign of a token
	FirstAnswer time.Time // first content
	LastToken   time.Time
	End         time.Time // the finish reason or the failure; never before LastToken

	InputTokens     Count
	OutputTokens    Count
	CachedTokens    Count
	ReasoningTokens Count
	// UnstreamedTokens is the part of OutputTokens whose making the stream did not show, as with hidden reasoning.
	UnstreamedTokens int
	// TimedFromAnswer means that the other tokens span FirstAnswer to LastToken, and not FirstToken to LastToken.
	TimedFromAnswer bool
	// TokenSource says where OutputTokens came from. It is empty when that is unknown.
	TokenSource string

	Vectors int // of a reply with embeddings

	Chunks int     // events that carried text
	GapsUS []int32 // microseconds between them

	Text   string // all streamed text: with KeepText, or when TokenSource is FromChunks
	Answer string // content only: with KeepText
	Calls  []Call // with KeepText

	Logprobs *Logprobs // nil unless they were asked for

	// Stale means that a reused connection closed before any response byte. The
	// outcome is Cancelled, and the caller resends once with Request.Fresh set.
	Stale bool

	// The server's own account, where it gives one. All three
	// are meaningful only when ServerTokens is known.
	ServerPromptMS float64
	ServerDecodeMS float64
	ServerTokens   Count
}

// Overran reports whether the reply went far past a cap, of which 0 is none. A gateway may split a token into several chunks.
func (r *Result) Overran(limit int) bool { return limit > 0 && r.Chunks > 2*limit }

// Outcome is how a request ended. Only OK is valid.
type Outcome string

// Every request has exactly one of these outcomes.
const (
	OK              Outcome = "ok"               // some text or a spent cap, a normal finish reason, no error
	Timeout         Outcome = "timeout"          // no finish reason by the deadline
	Rejected        Outcome = "rejected"         // 429, 503, 529, or an in-stream error that says overloaded
	ContextOverflow Outcome = "context_overflow" // the server says that the request does not fit
	BadRequest      Outcome = "bad_request"      // any other 4xx
	ServerError     Outcome = "server_error"     // any other 5xx or in-stream error, or an aborted generation
	Truncated       Outcome = "truncated"        // the stream began, and ended with no finish reason, a filter's, or an unknown one
	Malformed       Outcome = "malformed"        // not the protocol
	Short           Outcome = "short"            // fewer tokens than the forced length, or no text and an unspent cap
	Connection      Outcome = "connection"       // no response
	ClientFault     Outcome = "client"           // our own fault, such as no file descriptor
	Cancelled       Outcome = "cancelled"        // we stopped it; says nothing about the server
	Overdue         Outcome = "overdue"          // already past a limit when its trial ended early; late, and no failure
)

// Where a count of output tokens came from.
const (
	FromUsage    = "usage"
	FromChunks   = "chunks"
	FromTokenize = "tokenize"
)

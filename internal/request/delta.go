package request

// Delta is what one event of a reply says. Its buffers are reused from event to event.
type Delta struct {
	Answer    []byte
	Reasoning []byte
	Other     []byte // tool calls and refusals

	// Step means that the event has a place for output, so that with no text it may still be a token.
	// Role means that it names the speaker, as the event that opens a reply does.
	Step, Role bool
	// Model is the name that the event gives, unless that is the very name that was asked for.
	Model []byte

	// Thinks means that a block of reasoning opens, whether or not any of its text will come.
	Thinks bool

	// FinishReason is the server's own word for why it stopped, and Finish what that word means.
	FinishReason []byte
	Finish       Finish
	// MayWithhold means that the finish reason may have come in place of the last token's text, as in vLLM's Messages.
	MayWithhold bool

	// Usage is all that the server has counted so far, not what this event adds.
	Usage   Usage
	Timings Timings
	// Vectors is how many embeddings the event has.
	Vectors int
	// Logprobs is set only by the scored APIs.
	Logprobs *Logprobs
	// Last means that the server has no more to say.
	Last bool
}

// Reset empties the delta and keeps its buffers.
func (d *Delta) Reset() {
	*d = Delta{Answer: d.Answer[:0], Reasoning: d.Reasoning[:0], Other: d.Other[:0], Model: d.Model[:0], FinishReason: d.FinishReason[:0]}
}

// Finish is why a server stopped generating.
type Finish uint8

// What a finish reason can mean.
const (
	Complete Finish = iota // the model ended its answer
	AtCap                  // the answer reached MaxTokens
	Aborted                // the server gave up
	Cut                    // a filter or a guard ended the answer
	Unknown                // the word is not one that we know
)

// Count is a number of tokens that a server may not have reported.
type Count struct {
	N     int
	Known bool
}

// Usage is the server's own count of a request's tokens. Input includes Cached, and Output includes Reasoning.
type Usage struct {
	Input, Output, Cached, Reasoning Count
}

// Timings is the server's own account of where the time went.
type Timings struct {
	PromptMS, DecodeMS float64
	Tokens             Count // unknown unless both times came too
}

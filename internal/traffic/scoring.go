package traffic

import (
	"maps"

	"assay/internal/spec"
	"assay/internal/traffic/protocol"
)

// Scoring asks for the likeliest tokens at each position of the replies to a trial's prompts.
type Scoring struct {
	// Top is how many. With 0 the prompts are sent as any others are.
	Top int
	// OfPrompt asks about the prompts' own tokens instead, which are then given by their ids.
	OfPrompt bool
}

// API is the one whose route is asked. Only OpenAI's two older routes give log-probabilities on most servers.
func (s Scoring) API(serving spec.Serving) string {
	switch {
	case s.Top == 0:
		return serving.API
	case s.OfPrompt || serving.API == "completions":
		return "completions"
	}
	return "chat"
}

// Score makes the offer's prompts ask for log-probabilities, and for the likeliest token whatever the serving entry says.
// The client must be that of the scoring's API.
func (c Client) Score(o *Offer, s Scoring) {
	options := &o.Target.Options
	if delete(options.Body, "temperature"); s.Top == 0 {
		return
	}
	if !c.Cell.Serving.Completes() {
		// The body was written for another API.
		maps.DeleteFunc(options.Body, func(name string, _ any) bool { _, own := c.Cell.Serving.Body[name]; return own })
		options.CapField = c.Cell.Engine.CapField
	}
	delete(options.Body, "stream_options")
	switch o.Target.API = protocol.Scored + s.API(c.Cell.Serving); {
	case s.OfPrompt && c.Cell.Engine.Forces == spec.ByEcho:
		options.Body["echo"], options.Body["logprobs"], options.CapField = true, s.Top, ""
	case s.OfPrompt:
		options.Body["prompt_logprobs"], options.CapField = s.Top, ""
	case s.API(c.Cell.Serving) == "completions":
		options.Body["logprobs"] = s.Top
	default:
		options.Body["logprobs"], options.Body["top_logprobs"] = true, s.Top
	}
	if c.Cell.Engine.ScoresPrompts() {
		options.Body["return_token_ids"] = true
	}
}

package request

// Logprobs is what a server believed at each position of a reply, or of a prompt that it was asked to score.
type Logprobs struct {
	Positions []Position
	// PromptIDs are the prompt's tokens, if the server named them.
	PromptIDs []int32
}

// Position is one token, and the likeliest in its place.
type Position struct {
	Token string
	ID    int32 // or NoID
	// TopTokens differ from one another, and come in falling order of TopLogprobs.
	TopTokens   []string
	TopLogprobs []float64
	// Cutoff is the most that the log-probability of any other token can be.
	Cutoff float64
}

// NoID is that of a token whose id is not known.
const NoID = -1

package row

// Fidelity is one set of prompts on which a workload's cells are held against the baseline.
type Fidelity struct {
	Workload     string   `col:"workload"`
	Name         string   `col:"name"`
	Content      string   `col:"content"`
	Tokens       int64    `col:"tokens"`
	MaxKL        *float64 `col:"max_kl"`
	MinAgreement *float64 `col:"min_agreement"`
	Notes        []string `col:"notes"`
}

// FidelityPrompt is one prompt of such a set.
type FidelityPrompt struct {
	Name      string `col:"name"`
	Item      int64  `col:"item"`
	Prompt    string `col:"prompt"`
	Messages  string `col:"messages"`
	Settings  string `col:"settings,omitzero"`
	MaxOutput int64  `col:"max_output_tokens"`
}

// Logprob is what a server believed at one position of an answer.
type Logprob struct {
	Cell        string    `col:"cell"`
	Trial       int64     `col:"trial"`
	Request     int64     `col:"request"`
	Position    int64     `col:"position"`
	Token       string    `col:"token"`
	TokenID     *int64    `col:"token_id"`
	TopTokens   []string  `col:"top_tokens"`
	TopLogprobs []float64 `col:"top_logprobs"`
	Cutoff      float64   `col:"cutoff"`
}

package spec

import "slices"

// Fidelity is a set of prompts on which each cell is held against the baseline.
type Fidelity struct {
	Prompts      string            `json:"prompts"`
	Columns      map[string]string `json:"columns"`
	Encoding     string            `json:"encoding,omitempty"`
	Workloads    []string          `json:"workloads"`
	Tokens       int               `json:"tokens"`
	MaxOutput    int               `json:"maxOutput"`
	MaxKL        *float64          `json:"maxKL"`
	MinAgreement *float64          `json:"minAgreement"`
}

// AppliesTo reports whether the cell is asked the set's prompts.
func (f Fidelity) AppliesTo(c *Cell) bool {
	return !c.Embeds() && (f.Workloads == nil || slices.Contains(f.Workloads, c.Workload.Name))
}

// These are the Engine.Forces of servers that score the tokens of a prompt.
const (
	ByPromptLogprobs = "promptLogprobs"
	ByEcho           = "echo"
)

// ScoresPrompts reports whether an answer is forced as the end of a prompt of token ids.
func (e *Engine) ScoresPrompts() bool { return e.Forces == ByPromptLogprobs || e.Forces == ByEcho }

// ForcesLike reports whether both can be put through an answer, and then work on it alike: both read it, or both decode it.
func (e *Engine) ForcesLike(other *Engine) bool {
	return e.Forces != "" && other.Forces != "" && e.ScoresPrompts() == other.ScoresPrompts()
}

// BaselineOf is the baseline's cell for the same workload, or nil.
func (e *Experiment) BaselineOf(c *Cell) *Cell {
	if e.IsBaseline(c) {
		return c
	}
	for _, other := range e.Cells {
		if other.Workload.Name == c.Workload.Name && e.IsBaseline(other) {
			return other
		}
	}
	return nil
}

package result

import (
	"context"

	"assay/internal/row"
)

// Fidelity is how far a cell's beliefs are from the baseline's, on one set of prompts.
type Fidelity struct {
	OfCell
	Name          string   `col:"name"`
	Method        string   `col:"method"`
	Prompts       int64    `col:"prompts"`
	Tokens        int64    `col:"tokens"`
	KL            *float64 `col:"kl"`
	KLLow         *float64 `col:"kl_low"`
	KLHigh        *float64 `col:"kl_high"`
	NoiseKL       *float64 `col:"noise_kl"`
	MaxKL         *float64 `col:"max_kl"`
	Agreement     *float64 `col:"agreement"`
	AgreementLow  *float64 `col:"agreement_low"`
	AgreementHigh *float64 `col:"agreement_high"`
	MinAgreement  *float64 `col:"min_agreement"`
	Covered       *float64 `col:"covered"`
	Verdict       string   `col:"verdict"`
	Passed        *bool    `col:"passed"`
	Settled       bool     `col:"settled"`
	Reason        string   `col:"reason"`
}

// Moved is one of the prompts on which a cell is furthest from the baseline.
type Moved struct {
	OfCell
	Name   string   `col:"name"`
	Item   int64    `col:"item"`
	Prompt string   `col:"prompt"`
	KL     *float64 `col:"kl"`
	// Both answers open with Common.
	Common   string `col:"common"`
	Baseline string `col:"baseline_rest"`
	Own      string `col:"rest"`
}

// Reference is the baseline's answer to one prompt.
type Reference struct {
	Item   int64 `col:"item"`
	Tokens int64 `col:"tokens"`
	// PromptIDs and TokenIDs go as far as the server named them.
	PromptIDs []int64 `col:"prompt_ids"`
	TokenIDs  []int64 `col:"token_ids"`
	// EndsSilently means that the last of TokenIDs has no text, as the end of a reply has none.
	EndsSilently bool `col:"ends_silently"`
	// WasForced means that the baseline has scored its own answers.
	WasForced bool `col:"was_forced"`
}

// ReadReference gives the valid answers to a set, in order.
func ReadReference(ctx context.Context, q row.Query, name string) ([]Reference, error) {
	return read[Reference](ctx, q, "from reference_answers where name in (select unnest("+sqlTexts([]string{name})+")) order by item")
}

// ReadAnyAnswered reports whether any prompt got a valid reply.
func ReadAnyAnswered(ctx context.Context, q row.Query) (bool, error) {
	valid, err := readTexts(ctx, q, "select outcome as text from outputs where outcome = 'ok' limit 1")
	return valid != nil, err
}

// ReadFidelity gives one cell's row for one set.
func ReadFidelity(ctx context.Context, q row.Query, cell, name string) (Fidelity, error) {
	return readOne[Fidelity](ctx, q, "from fidelity where [cell, name] = "+sqlTexts([]string{cell, name}))
}

// ReadMoved gives one cell's rows for one set, the furthest first.
func ReadMoved(ctx context.Context, q row.Query, cell, name string) ([]Moved, error) {
	return read[Moved](ctx, q, "from moved_prompts where [cell, name] = "+sqlTexts([]string{cell, name})+" order by rank")
}

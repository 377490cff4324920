package rig

import (
	"slices"
	"strings"
	"unicode"

	"assay/internal/request"
	"assay/internal/row"
)

// keepLogprobs adds the rows of a reply's positions. Of a prompt that was scored, those are the tokens of the answer at its end.
func (r *recorder) keepLogprobs(a *attempt, p Prompt, output *row.Output) {
	if a.Logprobs == nil || a.Outcome != request.OK {
		return
	}
	positions, idsHold := a.Logprobs.Positions, true
	if p.Scored > 0 {
		// An echo goes on into the reply, and names no ids.
		end := len(p.TokenIDs)
		if len(positions) < end {
			return
		}
		positions = positions[end-p.Scored : end]
		for i, id := range p.TokenIDs[end-p.Scored:] {
			positions[i].ID = id
		}
	}
	var text strings.Builder
	for _, position := range positions {
		text.WriteString(position.Token)
	}
	// The tokens would spell out a secret that the output is stored without.
	if r.secrets.Echoes(text.String()) != text.String() || slices.ContainsFunc(positions, func(p request.Position) bool { return p.TopTokens == nil }) {
		return
	}
	if r.trial.KeepsPromptIDs {
		output.PromptIDs = a.Logprobs.PromptIDs
	}
	for i, position := range positions {
		// llama.cpp leaves out a token that ends inside a character. The ids that follow would spell another text.
		if p.Scored == 0 && len(positions) < a.OutputTokens.N && slices.ContainsFunc([]rune(position.Token), func(c rune) bool { return c > unicode.MaxASCII }) {
			idsHold = false
		}
		stored := row.Logprob{
			Request: int64(a.Index), Position: int64(i + 1), Token: position.Token,
			TopTokens: position.TopTokens, TopLogprobs: position.TopLogprobs, Cutoff: position.Cutoff,
		}
		if idsHold && position.ID != request.NoID {
			stored.TokenID = new(int64(position.ID))
		}
		r.logprobs = append(r.logprobs, stored)
	}
}

package result

import (
	"context"

	"assay/internal/row"
)

// These are what an audit asks of a run that it replays.

// Asked is what one measured request asked for.
type Asked struct {
	Trial   int64 `col:"trial"`
	Request int64 `col:"request"`
	// Input is 0 for a real prompt.
	Input  int64 `col:"asked_input_tokens"`
	Output int64 `col:"requested_tokens"`
}

// ReadAsked has each measured request once, in order.
func ReadAsked(ctx context.Context, q row.Query) ([]Asked, error) {
	return read[Asked](ctx, q, "select distinct trial, request, asked_input_tokens, requested_tokens from requests where phase = 'measured' order by all")
}

// ReadUnbeatenSkips names the cells that were left unconfirmed, though nothing beats them.
func ReadUnbeatenSkips(ctx context.Context, q row.Query) ([]string, error) {
	return readTexts(ctx, q, "select cell as text from decision where skipped and not beaten order by all")
}

// ReadQuotesDue names the winners that lack their quote.
func ReadQuotesDue(ctx context.Context, q row.Query) ([]string, error) {
	return readTexts(ctx, q, "select cell as text from decision where quote_due order by all")
}

// ReadUnmeasured names the declared cells whose measuring did not end well.
func ReadUnmeasured(ctx context.Context, q row.Query) ([]string, error) {
	return readTexts(ctx, q, "select cell as text from cells where status != 'ok' order by position")
}

// ReadTrialStages names the stages that have a trial.
func ReadTrialStages(ctx context.Context, q row.Query) ([]string, error) {
	return readTexts(ctx, q, "select distinct stage as text from trials order by all")
}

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

// ReadMeasured has the timings of one trial's measured requests, in order. Of their gaps between chunks it has only the longest.
func ReadMeasured(ctx context.Context, q row.Query) ([]row.Request, error) {
	rows, err := read[struct {
		Outcome    string `col:"outcome"`
		Scheduled  int64  `col:"scheduled_ns"`
		Sent       *int64 `col:"sent_ns"`
		FirstToken *int64 `col:"first_token_ns"`
		TimedFrom  *int64 `col:"timed_from_ns"`
		LastToken  *int64 `col:"last_token_ns"`
		End        *int64 `col:"end_ns"`
		Tokens     *int64 `col:"output_tokens"`
		Unstreamed int64  `col:"unstreamed_tokens"`
		Longest    *int32 `col:"longest_us"`
		TTFTDelay  int64  `col:"client_ttft_delay_ns"`
		Delay      int64  `col:"client_delay_ns"`
	}](ctx, q, "select * exclude (chunk_gaps_us), list_max(chunk_gaps_us) as longest_us from requests where phase = 'measured' and outcome != 'cancelled' order by request")
	requests := make([]row.Request, len(rows))
	for i, r := range rows {
		requests[i] = row.Request{
			Outcome: r.Outcome, ScheduledNS: r.Scheduled, SentNS: r.Sent, FirstTokenNS: r.FirstToken, TimedFromNS: r.TimedFrom, LastTokenNS: r.LastToken,
			EndNS: r.End, OutputTokens: r.Tokens, UnstreamedTokens: r.Unstreamed, ClientTTFTDelayNS: r.TTFTDelay, ClientDelayNS: r.Delay,
		}
		if r.Longest != nil {
			requests[i].ChunkGapsUS = []int32{*r.Longest}
		}
	}
	return requests, err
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

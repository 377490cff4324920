package result

import (
	"context"

	"assay/internal/row"
)

// Refusal is the failure that stopped a trial of a timed search.
type Refusal struct {
	Outcome string `col:"outcome"`
	Error   string `col:"error"`
	// Beside is how many requests that were served were in flight at some time during it.
	Beside int64 `col:"beside"`
}

// ReadRefusal reads that of the only trial. It is zero if no request failed.
func ReadRefusal(ctx context.Context, q row.Query) (Refusal, error) {
	return readOne[Refusal](ctx, q, `
		select outcome, error,
			(select count(*) from requests o where o.outcome = 'ok' and o.sent_ns <= r.end_ns and o.end_ns >= r.sent_ns) as beside
		from requests r where outcome not in ('ok', 'cancelled')
		order by outcome in ('rejected', 'timeout') desc, scheduled_ns, phase, request limit 1`)
}

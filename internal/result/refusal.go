package result

import (
	"context"

	"assay/internal/row"
)

// Refusal is the failure that stopped a trial of a timed search.
type Refusal struct {
	Outcome string `col:"outcome"`
	Error   string `col:"error"`
}

// ReadRefusal reads that of the only trial. It is zero if no request failed.
func ReadRefusal(ctx context.Context, q row.Query) (Refusal, error) {
	return readOne[Refusal](ctx, q, `
		select outcome, error from requests where outcome not in ('ok', 'cancelled')
		order by outcome in ('rejected', 'timeout') desc, scheduled_ns, phase, request limit 1`)
}

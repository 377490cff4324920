package load

import (
	"time"

	"assay/internal/request"
)

const (
	firstSpacing = 10 * time.Millisecond
	// The spacing doubles up to a millisecond for each stream, so that together they
	// fail about a thousand times a second. A few streams stop at leastLimit instead.
	limitPerStream = time.Millisecond
	leastLimit     = 50 * time.Millisecond
)

// failureBackoff keeps a closed loop's stream from spinning on a server that fails at once.
type failureBackoff struct {
	spacing, limit time.Duration
}

func newFailureBackoff(streams float64) failureBackoff {
	return failureBackoff{limit: max(leastLimit, time.Duration(streams)*limitPerStream)}
}

// pause is how long the stream rests after this row. A request that kept the
// server busy has paced itself, whatever its outcome.
func (b *failureBackoff) pause(row Row) time.Duration {
	took := row.End - row.Sent
	served := row.FirstToken != Absent && took >= firstSpacing
	if served || row.Outcome == request.OK || row.Outcome == request.Timeout {
		b.spacing = 0
		return 0
	}
	b.spacing = min(max(2*b.spacing, firstSpacing), b.limit)
	return max(0, b.spacing-max(took, 0))
}

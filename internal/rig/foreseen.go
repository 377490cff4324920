package rig

import (
	"math"
	"time"

	"assay/internal/traffic"
	"assay/internal/traffic/load"
	"assay/internal/traffic/workload"
)

// Foreseen is what the seed decides of a trial's measured requests, whatever the server does.
type Foreseen struct {
	// Count holds only if Counted. A timed closed loop's pace is the server's, and so is the length of a conversation.
	Count   int
	Counted bool
	// Request, unless it is nil, gives the k-th with its lengths, but not its text.
	Request func(k int) load.Request
}

// mostForeseen is far more arrivals than a window can be sent.
const mostForeseen = 1 << 28

// Foresee needs no server. closedAfter is the length of a window that was closed early, and otherwise 0.
func (b *Bench) Foresee(t Trial, closedAfter time.Duration) (f Foreseen) {
	// At this many tokens a word, every prompt is one word long.
	terse := workload.Calibration{PerWord: math.MaxInt32}
	client := traffic.Client{Experiment: b.Experiment, Cell: b.Cell, Workload: b.Workload, Calibration: terse}
	offer := client.Offer(t.Plan, b.Plans().Seed(t.Repeat), t.requests())
	f.Count, f.Counted = t.Plan.Foreseen(b.Workload.Gaps(offer.Trial.Seed), mostForeseen, closedAfter)
	if t.Prompts == nil && b.Workload.MeanTurns() <= 1 && b.Workload.Sessions == nil {
		offer.Trial.Keep = false
		source := b.Workload.Source(offer.Trial)
		f.Request = func(k int) load.Request { return source(load.Measured, k) }
	}
	return f
}

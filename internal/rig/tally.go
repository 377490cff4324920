package rig

import (
	"slices"
	"time"

	"assay/internal/request"
	"assay/internal/traffic/load"
)

// tally is what a trial's requests show of the server's health.
type tally struct {
	valid int
	// measured and measuredFailed are the window's requests, and those of them that the server failed.
	measured, measuredFailed int

	lastValidSent time.Duration
	// timeouts have come since the last valid reply, and the first of them was sent at timingOutSince.
	timeouts       int
	timingOutSince time.Duration
	// lastFailed are the ends of the server's two latest failures, in order.
	lastFailed []time.Duration
}

func (t *tally) add(r *load.Row) {
	if r.Phase == load.Measured && r.Outcome != request.Cancelled {
		t.measured++
	}
	switch r.Outcome {
	case request.Cancelled, request.ClientFault:
	case request.OK:
		t.valid, t.lastValidSent, t.timeouts = t.valid+1, max(t.lastValidSent, r.Sent), 0
	default:
		if r.Outcome == request.Timeout {
			if t.timeouts++; t.timeouts == 1 {
				t.timingOutSince = r.Sent
			}
		}
		if r.Phase == load.Measured {
			t.measuredFailed++
		}
		t.lastFailed = append(t.lastFailed, r.End)
		slices.Sort(t.lastFailed)
		t.lastFailed = slices.Delete(t.lastFailed, 0, max(0, len(t.lastFailed)-2))
	}
}

// trailing counts, up to two, the failures after which the server was not seen to serve a new request.
func (t *tally) trailing() (n int) {
	for _, end := range t.lastFailed {
		if t.valid == 0 || end >= t.lastValidSent {
			n++
		}
	}
	return n
}

package rig

import (
	"slices"
	"time"

	"assay/internal/request"
	"assay/internal/traffic"
	"assay/internal/traffic/load"
)

// tally is what a trial's requests show of the server's health.
type tally struct {
	valid int
	// measured and measuredFailed are the window's requests, and those of them that the server failed.
	measured, measuredFailed int
	// measuredFaults are those of them that did not arrive whole, though the server had not declined them.
	measuredFaults int
	// givenUp are the requests that the client stopped waiting for.
	givenUp int
	// overdue are those of them that were too late for a trial that ended early.
	overdue int

	lastValidSent, lastValidEnd time.Duration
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
	if r.Phase == load.Measured && traffic.IsFault(r.Result) {
		t.measuredFaults++
	}
	if r.Outcome == request.Timeout || r.Outcome == request.Cancelled || r.Outcome == request.Overdue {
		t.givenUp++
	}
	if r.Outcome == request.Overdue {
		t.overdue++
	}
	switch r.Outcome {
	case request.Cancelled, request.ClientFault:
	case request.OK:
		t.valid, t.timeouts = t.valid+1, 0
		t.lastValidSent, t.lastValidEnd = max(t.lastValidSent, r.Sent), max(t.lastValidEnd, r.End)
	default:
		if r.Outcome == request.Timeout {
			if t.timeouts++; t.timeouts == 1 {
				t.timingOutSince = r.Sent
			}
		}
		// An overdue request is no failure, but it may be the only sign that the server hangs.
		if r.Phase == load.Measured && r.Outcome != request.Overdue {
			t.measuredFailed++
		}
		t.lastFailed = append(t.lastFailed, r.End)
		slices.Sort(t.lastFailed)
		t.lastFailed = slices.Delete(t.lastFailed, 0, max(0, len(t.lastFailed)-2))
	}
}

// backlog is how long the requests that were given up would take, at the pace of the valid ones.
func (t *tally) backlog() time.Duration {
	return t.lastValidEnd / time.Duration(max(1, t.valid)) * time.Duration(t.givenUp)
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

// Package earlytest plays a modelled trial through the rule for ending early, as the load generator would.
package earlytest

import (
	"cmp"
	"slices"
	"time"

	"assay/internal/request"
	"assay/internal/traffic/early"
)

// Served is a request that succeeded, from a client that is never late. Its times are offsets from the trial's start.
type Served struct {
	Scheduled, FirstToken, End time.Duration
	Tokens                     int
}

// Ending is how a trial ends early. It is zero if the trial runs in full.
type Ending struct {
	Reason early.Verdict
	// End is when the window closes, and Stop when the load does.
	End, Stop time.Duration
}

// Play takes the requests of all phases of a whole trial, in any order, and the start of its window.
func Play(rule early.Rule, served []Served, start time.Duration) Ending {
	served = slices.Clone(served)
	for i := range served {
		s := &served[i]
		s.Scheduled, s.FirstToken, s.End = s.Scheduled-start, s.FirstToken-start, s.End-start
	}
	slices.SortStableFunc(served, func(a, b Served) int { return cmp.Compare(a.Scheduled, b.Scheduled) })
	scheduledBefore := func(at time.Duration) int {
		n, _ := slices.BinarySearchFunc(served, at, func(s Served, at time.Duration) int { return cmp.Compare(s.Scheduled, at) })
		return n
	}
	var now time.Duration
	for _, length := range rule.Looks() {
		n := scheduledBefore(length)
		if n == len(served) {
			break
		}
		now = max(now, served[n].Scheduled)
		for _, s := range served[:n] {
			for now < s.End && !rule.MayAbandon(s.at(now), length) {
				now += rule.Poll()
			}
		}
		var requests []early.Request
		for _, s := range served[scheduledBefore(0):n] {
			requests = append(requests, s.at(now))
		}
		if verdict := rule.Judge(requests, length); verdict != early.Undecided {
			return Ending{verdict, start + length, start + now}
		}
	}
	return Ending{}
}

// at is what is known of the request at that time.
func (s Served) at(now time.Duration) early.Request {
	q := early.Request{
		Outcome: request.OK, Scheduled: s.Scheduled, Sent: s.Scheduled, FirstToken: s.FirstToken, End: s.End,
		Streaming: s.End - s.FirstToken, Tokens: s.Tokens, Stall: early.Absent,
	}
	if now < s.End {
		q.Outcome, q.End = request.Overdue, now
	}
	if now < s.FirstToken {
		q.FirstToken = early.Absent
	}
	return q
}

package early

import (
	"math"
	"time"

	"assay/internal/request"
)

// Absent stands for a time that never came, and for a latency that a request does not have.
const Absent time.Duration = math.MinInt64

// Request is what the rule needs of one. Its instants are offsets from the window's start.
type Request struct {
	// Outcome is Overdue for one that is still in flight, and End is then the latest time at which it was.
	Outcome                          request.Outcome
	Scheduled, Sent, FirstToken, End time.Duration
	// Streaming is the span that TPOT shares among the streamed Tokens, less one.
	Streaming time.Duration
	Tokens    int
	// Stall is the longest gap between chunks.
	Stall time.Duration
	// Delay is the most that the client may have added by reading late, and TTFTDelay that up to the first token.
	Delay, TTFTDelay time.Duration
	// Uncounted means that the server gave no usage. Counting its tokens after the trial may change its TPOT and its outcome.
	Uncounted bool
}

func (q Request) failed() bool { return q.Outcome != request.OK && q.Outcome != request.Overdue }

func (q Request) lag() time.Duration { return q.Sent - q.Scheduled }

// inDoubt picks out a request that says too little of the server. One is enough to keep a trial going.
func (q Request) inDoubt() bool {
	return q.Uncounted || q.Outcome == request.ClientFault || q.Outcome == request.Cancelled ||
		q.Outcome == request.Timeout && 2*(q.lag()+q.Delay) > q.End-q.Scheduled
}

// A latency gives a request's, and the part of it that may be the client's. Of an overdue request it gives the least that it can be.
type latency func(Request) (took, ours time.Duration)

var latencies = map[string]latency{
	"e2e": func(q Request) (_, _ time.Duration) { return q.End - q.Scheduled, q.lag() + q.Delay },
	"ttft": func(q Request) (_, _ time.Duration) {
		switch {
		case q.FirstToken != Absent:
			return q.FirstToken - q.Scheduled, q.lag() + q.TTFTDelay
		case q.Outcome == request.Overdue:
			return q.End - q.Scheduled, q.lag() + q.Delay
		}
		return Absent, 0
	},
	"tpot": func(q Request) (_, _ time.Duration) {
		if q.Outcome != request.OK || q.Tokens < 2 {
			return Absent, 0
		}
		gaps := time.Duration(q.Tokens - 1)
		return (q.Streaming + gaps/2) / gaps, (q.Delay + gaps - 1) / gaps
	},
	"stall": func(q Request) (_, _ time.Duration) {
		if q.Outcome != request.OK {
			return Absent, 0
		}
		return q.Stall, q.Delay
	},
}

// limit is one of the SLO's. A failed request is beyond them all.
type limit struct {
	of   latency
	most time.Duration
}

func (r Rule) limits() (limits []limit) {
	for metric, most := range r.SLO.Limits() {
		limits = append(limits, limit{latencies[metric], most.Duration})
	}
	return limits
}

func (l limit) appliesTo(q Request) bool {
	took, _ := l.of(q)
	return q.failed() || took != Absent
}

func (l limit) missedBy(q Request) bool {
	took, _ := l.of(q)
	return q.failed() || took > l.most
}

// surelyMissedBy gives the server the benefit of all that may be the client's.
func (l limit) surelyMissedBy(q Request) bool {
	took, ours := l.of(q)
	return q.failed() || took != Absent && took-ours > l.most
}

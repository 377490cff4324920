// Package early says when a trial's verdict is so sure that its window may close. It has no clock and does no I/O,
// so the load generator, the audit and the studies all ask the same rule.
//
// Any trial ends when arithmetic shows that its whole window would miss. A closed loop's memory is about one request's
// time, so there the rule also bets on blocks of time, either way. An open loop's queue remembers for longer the nearer
// it is to its capacity, so no block is long enough, and it never passes early.
package early

import (
	"cmp"
	"slices"
	"time"

	"assay/internal/request"
	"assay/internal/spec"
)

// Verdict is the one that the SQL will give the shortened window, in the SQL's word.
type Verdict string

// The verdicts that can end a trial.
const (
	Undecided Verdict = ""
	Pass      Verdict = "pass"
	Slow      Verdict = "slow"
	Failed    Verdict = "failed"
)

// Rule is that of one trial.
type Rule struct {
	SLO spec.SLO
	// Length is that of the whole window.
	Length time.Duration
	// Streams is a closed loop's load, and 0 in an open loop, whose whole window has so many Arrivals.
	Streams, Arrivals int
	// Fewest is the number of requests that the SLO's percentile needs.
	Fewest int
}

// A window may close at the end of any of its parts but the first, which is too short to give a throughput, and the last.
const parts = 20

func (r Rule) part() time.Duration { return max(1, r.Length/parts) }

// Looks are the lengths at which the window may close, in rising order.
func (r Rule) Looks() (lengths []time.Duration) {
	for k := time.Duration(2); k < parts; k++ {
		lengths = append(lengths, k*r.part())
	}
	return lengths
}

// Poll is how often to see whether the requests that a look waits for have ended.
func (r Rule) Poll() time.Duration { return max(time.Millisecond, r.part()/parts) }

// MayAbandon reports whether a window of that length has no need to wait for a request that is still in flight.
// That takes a request that earns no share of the window's throughput, and that is late already, unless it is of the warm-up.
// So only an open loop's queue can be abandoned.
func (r Rule) MayAbandon(q Request, length time.Duration) bool {
	if r.Streams > 0 || q.End < length || q.FirstToken != Absent && q.FirstToken < length {
		return false
	}
	for _, l := range r.limits() {
		if l.surelyMissedBy(q) {
			return true
		}
	}
	return q.Scheduled < 0
}

// Judge takes every request of a window of that length, in the order in which they were scheduled.
func (r Rule) Judge(requests []Request, length time.Duration) Verdict {
	failures := 0
	for _, q := range requests {
		if q.inDoubt() || q.Outcome == request.Overdue && !r.MayAbandon(q, length) {
			return Undecided
		}
		if q.failed() {
			failures++
		}
	}
	switch {
	case len(requests) < r.Fewest:
		return Undecided
	case r.Streams == 0 && r.failsWith(failures, r.Arrivals):
		return Failed
	case r.failsWith(failures, len(requests)):
		// The short window would be called failed, and the whole one may not be.
		return Undecided
	case slices.ContainsFunc(r.limits(), func(l limit) bool { return r.wholeWouldMiss(l, requests, length) }):
		return Slow
	case r.Streams > 0:
		return r.bet(requests, length)
	}
	return Undecided
}

// mostSpeedUp is how many times as fast a closed loop is taken to go, at most, for the rest of its window.
const mostSpeedUp = 4

// wholeWouldMiss reports whether so many are late that the whole window would miss, if no other request were.
func (r Rule) wholeWouldMiss(l limit, requests []Request, length time.Duration) bool {
	late, n := count(requests, l.surelyMissedBy), len(requests)
	if r.Streams == 0 {
		return late > r.allowed(r.Arrivals)
	}
	// A stall or a slow start that is over says nothing of the pace to come, so the later half must miss by itself.
	half, _ := slices.BinarySearchFunc(requests, length/2, func(q Request, at time.Duration) int { return cmp.Compare(q.Scheduled, at) })
	later := requests[half:]
	toCome := mostSpeedUp * float64(max(n, 2*len(later))) * float64(r.Length-length) / float64(length)
	return late > r.allowed(n+int(toCome)) && count(later, l.surelyMissedBy) > r.allowed(len(later))
}

func (r Rule) failsWith(failures, n int) bool {
	var rate float64
	if r.SLO.MaxFailureRate != nil {
		rate = *r.SLO.MaxFailureRate
	}
	return failures >= 2 && float64(failures) > rate*float64(n)+1e-9
}

// allowed is how many of n requests lie beyond the percentile's nearest rank, in the same integers as the SQL's.
func (r Rule) allowed(n int) int {
	millionths := int64(r.SLO.Percentile*1e6 + 0.5)
	return n - int((int64(n)*millionths+99_999_999)/100_000_000)
}

func count(requests []Request, is func(Request) bool) (n int) {
	for _, q := range requests {
		if is(q) {
			n++
		}
	}
	return n
}

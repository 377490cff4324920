package early

import (
	"math/rand/v2"
	"testing"
	"time"

	"pgregory.net/rapid"

	"assay/internal/request"
	"assay/internal/spec"
)

const (
	ms  = time.Millisecond
	sec = time.Second
)

func p95(e2e time.Duration) spec.SLO {
	return spec.SLO{Percentile: 95, MaxFailureRate: new(0.01), E2E: &spec.Duration{Duration: e2e}}
}

var (
	// Of its 600 requests 30 may be late, and 6 may fail.
	openLoop = Rule{SLO: p95(sec), Length: 60 * sec, Arrivals: 600, Fewest: 20}
	// A part is 3 s, which at 20 requests a second is a block of 60.
	closedLoop = Rule{SLO: p95(sec), Length: 60 * sec, Streams: 8, Fewest: 20}
)

// window has so many requests a second, which take 100 ms unless change says otherwise.
func window(length time.Duration, perS int, change func(k int, q *Request)) ([]Request, time.Duration) {
	requests := make([]Request, int(length/sec)*perS)
	for k := range requests {
		at := time.Duration(k) * sec / time.Duration(perS)
		requests[k] = Request{Outcome: request.OK, Scheduled: at, Sent: at, FirstToken: at + 10*ms, End: at + 100*ms, Streaming: 90 * ms, Tokens: 10, Stall: 10 * ms}
		change(k, &requests[k])
	}
	return requests, length
}

func first(n int, change func(*Request)) func(int, *Request) {
	return func(k int, q *Request) {
		if k < n {
			change(q)
		}
	}
}

func all(change func(*Request)) func(int, *Request) { return first(1<<30, change) }

func slow(q *Request)     { q.End += 2 * sec }
func rejected(q *Request) { q.Outcome = request.Rejected }
func asItIs(*Request)     {}

func overdue(first, end time.Duration) func(*Request) {
	return func(q *Request) { q.Outcome, q.FirstToken, q.End = request.Overdue, first, end }
}

func TestAnOpenLoopEndsOnlyWhenItsWholeWindowWouldMiss(t *testing.T) {
	for name, c := range map[string]struct {
		change func(int, *Request)
		want   Verdict
	}{
		"none late":                    {all(asItIs), Undecided},
		"as many late as are allowed":  {first(30, slow), Undecided},
		"one more":                     {first(31, slow), Slow},
		"sent late":                    {all(func(q *Request) { slow(q); q.Sent += 1100 * ms }), Undecided},
		"read late":                    {all(func(q *Request) { slow(q); q.Delay = 1100 * ms }), Undecided},
		"late beyond the client's lag": {all(func(q *Request) { slow(q); q.Delay = 1099 * ms }), Slow},
		"too many failures for all":    {first(7, rejected), Failed},
		"too many only for this part":  {func(k int, q *Request) { slow(q); first(6, rejected)(k, q) }, Undecided},
		"one failure and 30 late":      {func(k int, q *Request) { first(31, slow)(k, q); first(1, rejected)(k, q) }, Slow},
		"a fault of the client's":      {func(k int, q *Request) { slow(q); first(1, func(q *Request) { q.Outcome = request.ClientFault })(k, q) }, Undecided},
		"timeouts of the client's":     {all(func(q *Request) { q.Outcome, q.Delay = request.Timeout, 51*ms }), Undecided},
		"no usage":                     {all(func(q *Request) { slow(q); q.Uncounted = true }), Undecided},
		"queued past the limit":        {all(overdue(Absent, 7*sec)), Slow},
		"the last is not late yet":     {all(overdue(Absent, 6800*ms)), Undecided},
		"begun inside the window":      {all(overdue(6*sec-1, 7*sec)), Undecided},
	} {
		if got := openLoop.Judge(window(6*sec, 10, c.change)); got != c.want {
			t.Errorf("%s: %q, want %q", name, got, c.want)
		}
	}
	if got := (Rule{SLO: p95(sec), Length: 60 * sec, Arrivals: 60, Fewest: 20}).Judge(window(18*sec, 1, all(slow))); got != Undecided {
		t.Errorf("18 requests have no p95, and got %q", got)
	}
}

func TestEachLimitIsCountedByItself(t *testing.T) {
	rule, limit := openLoop, &spec.Duration{Duration: 50 * ms}
	rule.SLO.TTFT, rule.SLO.TPOT, rule.SLO.Stall = limit, limit, limit
	misses := []func(*Request){slow, func(q *Request) { q.FirstToken += 41 * ms }, func(q *Request) { q.Streaming = 9 * 51 * ms }, func(q *Request) { q.Stall = 51 * ms }}
	if got := rule.Judge(window(12*sec, 10, func(k int, q *Request) { misses[k%4](q) })); got != Undecided {
		t.Errorf("30 late for each limit: %q", got)
	}
	for i, miss := range misses {
		if got := rule.Judge(window(12*sec, 10, first(31, miss))); got != Slow {
			t.Errorf("31 late for limit %d: %q", i, got)
		}
	}
}

func TestAClosedLoopBetsOnBlocks(t *testing.T) {
	everyFifth := func(k int, q *Request) { first(1, slow)(k%5, q) }
	for name, c := range map[string]struct {
		length time.Duration
		change func(int, *Request)
		want   Verdict
	}{
		// A block that is all late multiplies the wealth by 0.2 + 0.8 / 0.05, and one with a fifth late by 3.4. The first is not bet on.
		"16.2":                {6 * sec, all(slow), Undecided},
		"16.2² is over 100":   {9 * sec, all(slow), Slow},
		"3.4³":                {12 * sec, everyFifth, Undecided},
		"3.4⁴ is over 100":    {15 * sec, everyFifth, Slow},
		"a slow start":        {9 * sec, first(120, slow), Undecided},
		"a late client":       {30 * sec, all(func(q *Request) { slow(q); q.Delay = 2 * sec }), Undecided},
		"failing":             {30 * sec, all(rejected), Undecided},
		"4.8²":                {6 * sec, all(asItIs), Undecided},
		"4.8³ is over 100":    {9 * sec, all(asItIs), Pass},
		"one late in a block": {9 * sec, first(1, slow), Undecided},
		"near the limit":      {57 * sec, all(func(q *Request) { q.End += 701 * ms }), Undecided},
	} {
		if got := closedLoop.Judge(window(c.length, 20, c.change)); got != c.want {
			t.Errorf("%s: %q, want %q", name, got, c.want)
		}
	}
	stalls := closedLoop
	stalls.SLO.Stall = &spec.Duration{Duration: sec}
	if got := stalls.Judge(window(57*sec, 20, all(func(q *Request) { q.Stall = Absent }))); got != Undecided {
		t.Errorf("replies in one chunk never meet a stall limit, and got %q", got)
	}
}

// With 300 streams there is no block to bet on. At four times the pace, the window would hold 4,260 requests
// by the look at 9 s, of which 213 may be late, and 4,080 by that at 12 s, of which 204 may.
func TestAClosedLoopEndsWhenItsWholeWindowWouldMiss(t *testing.T) {
	many := closedLoop
	many.Streams = 300
	for name, c := range map[string]struct {
		length time.Duration
		change func(int, *Request)
		want   Verdict
	}{
		"180 late":                  {9 * sec, all(slow), Undecided},
		"204 late":                  {12 * sec, first(204, slow), Undecided},
		"205 late":                  {12 * sec, first(205, slow), Slow},
		"a slow start that is over": {30 * sec, first(300, slow), Undecided},
		"one stall":                 {12 * sec, all(func(q *Request) { slow(q); q.Scheduled, q.Sent = 0, 0 }), Undecided},
		"one clear block":           {57 * sec, all(asItIs), Undecided},
	} {
		if got := many.Judge(window(c.length, 20, c.change)); got != c.want {
			t.Errorf("%s: %q, want %q", name, got, c.want)
		}
	}
}

// Requests could depend on one another no more than this: a block is all late, one time in twenty, or not at all.
func TestLookingOftenKeepsTheRiskOfAFalseMiss(t *testing.T) {
	const trials = 600
	random, misses := rand.New(rand.NewPCG(1, 1)), 0
	for range trials {
		var late bool
		requests, _ := window(60*sec, 6, func(k int, q *Request) {
			if k%18 == 0 {
				late = random.IntN(20) == 0
			}
			if late {
				slow(q)
			}
		})
		for _, length := range closedLoop.Looks() {
			if closedLoop.bet(requests[:length/sec*6], length) == Slow {
				misses++
				break
			}
		}
	}
	if misses > trials*risk {
		t.Errorf("%d false misses in %d trials", misses, trials)
	}
}

func TestAllowedIsWhatTheNearestRankLeaves(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		n, tenths := rapid.IntRange(1, 1e7).Draw(t, "n"), rapid.IntRange(1, 999).Draw(t, "tenths")
		if got, want := (Rule{SLO: spec.SLO{Percentile: float64(tenths) / 10}}).allowed(n), n*(1000-tenths)/1000; got != want {
			t.Fatalf("%d, want %d", got, want)
		}
	})
}

package load

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strconv"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"pgregory.net/rapid"

	"assay/internal/request"
)

// talk plays conversations whose numbers of turns go round the given ones, and returns the measured rows.
// Turn j takes j × 10 ms, as a growing context does. The turn that is failing, if any, fails.
func talk(t *testing.T, plan Plan, failing int, lengths ...int) (w Window, measured []Row) {
	var from func(turn, turns int) Request
	from = func(turn, turns int) Request {
		r := Request{Request: request.Request{Prompt: strconv.Itoa(turn), MaxTokens: turn}, Turn: turn}
		if turn < turns {
			r.Next = chained(plan.Think, func(string) Request { return from(turn+1, turns) })
		}
		return r
	}
	send := func(ctx context.Context, req request.Request, deadline time.Time) request.Result {
		r := taking(time.Duration(req.MaxTokens)*10*ms, nil)(ctx, req, deadline)
		if req.MaxTokens == failing {
			r.Outcome = request.ServerError
		}
		return r
	}
	sum := 0
	for _, n := range lengths {
		sum += n
	}
	plan.Turns, plan.Timeout = float64(sum)/float64(len(lengths)), time.Hour
	synctest.Test(t, func(t *testing.T) {
		var mu sync.Mutex
		w = Run(t.Context(), plan, Supply{Requests: func(_ Phase, k int) Request { return from(1, lengths[k%len(lengths)]) }}, send, func(row Row) {
			mu.Lock()
			defer mu.Unlock()
			if row.Phase == Measured {
				measured = append(measured, row)
			}
		})
	})
	return w, measured
}

// chained is the Next of a conversation's turn.
func chained(think time.Duration, next func(reply string) Request) func(string, bool) []Step {
	return func(reply string, ok bool) []Step {
		if !ok {
			return nil
		}
		return []Step{{think, func() Request { return next(reply) }}}
	}
}

func byTurn(rows []Row, turns int) []int {
	counts := make([]int, turns)
	for _, r := range rows {
		counts[r.Turn-1]++
	}
	return counts
}

func TestCountedStreamsFinishWholeWavesOfConversations(t *testing.T) {
	// A conversation takes 10 + 20 + ... + 100 = 550 ms, and a wave of eight holds 80 requests.
	for requests, waves := range map[int]int{8: 1, 32: 1, 80: 1, 81: 2, 160: 2} {
		w, rows := talk(t, Plan{Scenario: Offline, Load: 8, Requests: requests, Warmup: 100 * ms}, 0, 10)
		if got := byTurn(rows, 10); !slices.Equal(got, slices.Repeat([]int{8 * waves}, 10)) || w.End-w.Start != time.Duration(waves)*550*ms {
			t.Errorf("%d requests: %v by turn in %v, want %d waves", requests, got, w.End-w.Start, waves)
		}
	}
}

func TestConversationsThatEndEarlyStillFillTheCount(t *testing.T) {
	for _, scenario := range []string{Offline, Concurrent, MultiStream, Server} {
		plan := Plan{Scenario: scenario, Load: 2, Requests: 40, Think: 5 * ms}
		_, failed := talk(t, plan, 2, 10)
		_, short := talk(t, plan, 0, 1, 1, 1, 1, 1, 1, 1, 1, 1, 91)
		if len(failed) < 40 || len(short) < 40 {
			t.Errorf("%s: %d requests with failures and %d with short conversations, want 40", scenario, len(failed), len(short))
		}
	}
}

func TestClosedWindowsHoldEveryTurnAlike(t *testing.T) {
	rapid.Check(t, func(rt *rapid.T) {
		plan := Plan{
			Scenario: rapid.SampledFrom([]string{Concurrent, MultiStream}).Draw(rt, "scenario"),
			Load:     float64(rapid.IntRange(1, 12).Draw(rt, "load")),
			// The odd nanoseconds keep one stream's turns off the instants of another's.
			Warmup:   time.Duration(rapid.IntRange(0, 9).Draw(rt, "warmup"))*100*ms + 1009,
			Duration: time.Duration(rapid.IntRange(1, 9).Draw(rt, "duration")) * 100 * ms,
			Think:    time.Duration(rapid.IntRange(0, 1).Draw(rt, "think")) * 70 * ms,
			Requests: rapid.SampledFrom([]int{0, 0, 12}).Draw(rt, "requests"),
		}
		turns := rapid.IntRange(2, 10).Draw(rt, "turns")
		w, rows := talk(t, plan, 0, turns)
		if got := byTurn(rows, turns); slices.Min(got) != slices.Max(got) || got[0] == 0 || plan.Requests == 0 && w.End-w.Start < plan.Duration {
			rt.Fatalf("%v by turn in %v", got, w.End-w.Start)
		}
	})
}

func TestAQueryHoldsDifferentTurns(t *testing.T) {
	_, rows := talk(t, Plan{Scenario: MultiStream, Load: 8, Requests: 8}, 0, 4)
	queries := map[int][]Row{}
	for _, r := range rows {
		queries[r.Query] = append(queries[r.Query], r)
	}
	for _, query := range queries {
		if got := byTurn(query, 4); len(queries) != 4 || !slices.Equal(got, []int{2, 2, 2, 2}) {
			t.Errorf("%v by turn in one of %d queries, want two of each in four", got, len(queries))
		}
	}
}

func TestConversationsOfferTheRateHoweverShortTheWarmup(t *testing.T) {
	for _, requests := range []int{0, 120} {
		for _, warmup := range []time.Duration{0, 200 * ms} {
			t.Run(fmt.Sprint(requests, " ", warmup), func(t *testing.T) {
				// Ten conversations arrive a second, so 1.2 s hold twelve of each turn, give or take the window's edge.
				plan := Plan{Scenario: Server, Load: 100, Arrivals: "constant", Think: 500 * ms, Warmup: warmup, Duration: 1200 * ms, Requests: requests}
				w, rows := talk(t, plan, 0, 10)
				rate := float64(len(rows)) / (w.End - w.Start).Seconds()
				if got := byTurn(rows, 10); slices.Min(got) < 11 || slices.Max(got) > 14 || math.Abs(rate-100) > 8 {
					t.Errorf("%v by turn, %.1f a second", got, rate)
				}
			})
		}
	}
}

func TestWarmupOutlastsALongConversationThoughTheFirstIsShort(t *testing.T) {
	plan := Plan{Scenario: Server, Load: 100, Arrivals: "constant", Think: sec, Duration: 2 * sec, LongTurns: 9}
	w, rows := talk(t, plan, 0, 1, 9)
	if rate := float64(len(rows)) / (w.End - w.Start).Seconds(); math.Abs(rate-100) > 5 {
		t.Errorf("%.1f a second from %v on", rate, w.Start)
	}
}

func TestCountedArrivalsNeverExceedTheirRate(t *testing.T) {
	rapid.Check(t, func(rt *rapid.T) {
		plan := Plan{
			Scenario: Server, Load: 20, Requests: rapid.IntRange(1, 30).Draw(rt, "requests"), Seed: rapid.Uint64().Draw(rt, "seed"),
			Arrivals: rapid.SampledFrom([]string{"poisson", "constant", "gamma", "trace"}).Draw(rt, "arrivals"),
			GapCV:    3,
		}
		r := runTrace(t, plan, func(_ Phase, k int) float64 { return float64(k * k * k) }, taking(ms, nil))
		if n := len(r.rows[Measured]); n != plan.Requests || r.End-r.Start < time.Duration(n)*50*ms {
			rt.Fatalf("%d requests in %v", n, r.End-r.Start)
		}
	})
}

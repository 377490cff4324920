package load

import (
	"context"
	"fmt"
	"math"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"pgregory.net/rapid"

	"assay/internal/request"
)

func wantTimes(t *testing.T, got []time.Duration, want ...time.Duration) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Errorf("scheduled at %v, want %v", got, want)
	}
}

func TestOfflineFillsEachSlotAsItFrees(t *testing.T) {
	r := run(t, Plan{Scenario: Offline, Load: 2, Requests: 5}, taking(2*sec, map[string]time.Duration{"measured 0": 3 * sec}))
	r.wantRows(t, 0, 5, 0)
	wantTimes(t, r.schedule(Measured, 0), 0, 0, 2*sec, 3*sec, 4*sec)
	r.wantWindow(t, 0, 6*sec, 6*sec)
}

func TestSingleStreamSendsOneAtATime(t *testing.T) {
	r := run(t, Plan{Scenario: SingleStream, Load: 1, Duration: 5 * sec}, taking(2*sec, map[string]time.Duration{"measured 1": sec}))
	wantTimes(t, r.schedule(Measured, 0), 0, 2*sec, 3*sec)
	if (Plan{Scenario: SingleStream, Load: 2, Duration: sec, Timeout: sec}).Validate() == nil {
		t.Error("two streams were accepted")
	}
}

func TestMultiStreamWaitsForTheSlowestSample(t *testing.T) {
	r := run(t, Plan{Scenario: MultiStream, Load: 2, Warmup: 1500 * ms, Duration: 5 * sec}, taking(sec, map[string]time.Duration{"measured 1": 3 * sec}))
	r.wantRows(t, 4, 6, 0)
	wantTimes(t, r.schedule(Measured, 0), 2*sec, 2*sec, 5*sec, 5*sec, 6*sec, 6*sec)
	r.wantWindow(t, 2*sec, 7*sec, 7*sec)
	for i, row := range slices.Concat(r.rows[Warmup], r.rows[Measured]) {
		if row.Query != i/2+1 {
			t.Errorf("sample %d is in query %d", i, row.Query)
		}
	}
}

func TestMultiStreamEndsOnARefusingServerOrAnInterrupt(t *testing.T) {
	r := run(t, Plan{Scenario: MultiStream, Load: 3, Duration: sec}, refusing)
	if n := len(r.rows[Measured]); n == 0 || n > 3*int(sec/firstSpacing) {
		t.Errorf("%d attempts in a second", n)
	}
	if r = runUntil(t, 1500*ms, Plan{Scenario: MultiStream, Load: 3, Duration: time.Hour}, taking(sec, nil)); !r.Interrupted {
		t.Error("the trial went on")
	}
	r.wantRows(t, 0, 6, 0)
}

func TestConstantAndTraceArrivals(t *testing.T) {
	plan := Plan{Scenario: Server, Load: 2, Duration: 2 * sec, Arrivals: "constant"}
	wantTimes(t, run(t, plan, taking(ms, nil)).schedule(Measured, 0), 0, 500*ms, sec, 1500*ms)
	plan.Arrivals = "trace"
	gaps := func(_ Phase, k int) float64 { return []float64{0, 10, 60, 30}[k%4] }
	wantTimes(t, runTrace(t, plan, gaps, taking(ms, nil)).schedule(Measured, 0), 0, 0, 200*ms, 1400*ms)
}

func TestGammaArrivalsHaveTheirSpread(t *testing.T) {
	const n = 200_000
	for _, cv := range []float64{0.25, 1, 3} {
		times := offsets(schedule{Plan: Plan{Scenario: Server, Load: 1, Duration: n * sec, Arrivals: "gamma", GapCV: cv}}.measuredArrivals())
		squares := 0.0
		for i := 1; i < len(times); i++ {
			off := (times[i] - times[i-1]).Seconds() - 1
			squares += off * off
		}
		if got := math.Sqrt(squares / n); len(times) != n || math.Abs(got/cv-1) > 0.03 {
			t.Errorf("%d arrivals with a spread of %v, want %v", len(times), got, cv)
		}
	}
}

// converse plays conversations of three turns, each prompt of which is the reply before it.
// The server takes a second, and answers with its prompt and a "+". Rows come in order of schedule.
func converse(t *testing.T, plan Plan, failing string) (w Window, rows []Row) {
	var from func(turn int, prompt string) Request
	from = func(turn int, prompt string) Request {
		r := Request{Request: request.Request{Prompt: prompt}, Turn: turn}
		if turn < 3 {
			r.Next = chained(plan.Think, func(reply string) Request { return from(turn+1, reply) })
		}
		return r
	}
	send := func(ctx context.Context, req request.Request, deadline time.Time) request.Result {
		r := taking(sec, nil)(ctx, req, deadline)
		if r.Answer = req.Prompt + "+"; req.Prompt == failing {
			r.Outcome = request.ServerError
		}
		return r
	}
	plan.Turns, plan.Timeout = 3, time.Hour
	synctest.Test(t, func(t *testing.T) {
		var mu sync.Mutex
		w = Run(t.Context(), plan, Supply{Requests: func(phase Phase, k int) Request { return from(1, fmt.Sprint(phase, " ", k)) }}, send, func(row Row) {
			mu.Lock()
			defer mu.Unlock()
			rows = append(rows, row)
		})
	})
	slices.SortStableFunc(rows, func(a, b Row) int { return int(a.Scheduled - b.Scheduled) })
	return w, rows
}

func TestAStreamCarriesAConversationToItsEndOrFailure(t *testing.T) {
	_, rows := converse(t, Plan{Scenario: Concurrent, Load: 1, Requests: 6, Think: 2 * sec}, "measured 1+")
	var got []string
	for _, r := range rows {
		got = append(got, fmt.Sprint(r.Scheduled, " #", r.Index, " turn ", r.Turn, " ", r.Answer))
	}
	want := []string{
		"0s #0 turn 1 measured 0+", "3s #1 turn 2 measured 0++", "6s #2 turn 3 measured 0+++",
		"7s #3 turn 1 measured 1+", "10s #4 turn 2 measured 1++", "11s #5 turn 1 measured 2+",
		"14s #6 turn 2 measured 2++", "17s #7 turn 3 measured 2+++",
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %q\nwant %q", got, want)
	}
}

func TestArrivingConversationsOfferTheRateInRequests(t *testing.T) {
	plan := Plan{Scenario: Server, Load: 1.5, Warmup: 10 * sec, Duration: 20 * sec, Arrivals: "constant", Think: 700 * ms}
	_, rows := converse(t, plan, "")
	byTurn := map[int]int{}
	for _, r := range rows {
		if r.Phase == Measured {
			byTurn[r.Turn]++
		}
	}
	// The window's own arrivals start afresh, which can move one later turn across its edge.
	for turn := 1; turn <= 3; turn++ {
		if n := byTurn[turn]; n < 10 || n > 11 {
			t.Errorf("measured by turn: %v, want 10 of each", byTurn)
		}
	}
}

func TestTurnsKeepTheRulesOfPhases(t *testing.T) {
	rapid.Check(t, func(rt *rapid.T) {
		plan := Plan{
			Scenario: rapid.SampledFrom([]string{Concurrent, Server, MultiStream}).Draw(rt, "scenario"),
			Load:     float64(rapid.IntRange(1, 5).Draw(rt, "load")), Duration: 6 * sec, Seed: rapid.Uint64().Draw(rt, "seed"),
			Warmup:   time.Duration(rapid.IntRange(0, 3).Draw(rt, "warmup")) * sec,
			Think:    time.Duration(rapid.IntRange(0, 9).Draw(rt, "think")) * 300 * ms,
			Requests: rapid.SampledFrom([]int{0, 1, 7}).Draw(rt, "requests"),
		}
		w, rows := converse(t, plan, "")
		seen, measured := map[string]bool{}, 0
		for _, r := range rows {
			id := fmt.Sprint(r.Phase, r.Index)
			inPhase := map[Phase]bool{Warmup: r.Scheduled <= w.Start, Measured: w.Start <= r.Scheduled && r.Scheduled <= w.End, Cooldown: w.End <= r.Scheduled}
			if seen[id] || !inPhase[r.Phase] || r.Phase == Measured && r.Outcome != request.OK {
				rt.Fatalf("%s, %s at %v in a window of %v to %v; seen before: %v", id, r.Outcome, r.Scheduled, w.Start, w.End, seen[id])
			}
			if seen[id] = true; r.Phase == Measured {
				measured++
			}
		}
		if measured < plan.Requests {
			rt.Fatalf("%d were measured", measured)
		}
	})
}

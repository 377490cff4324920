package load

import (
	"context"
	"reflect"
	"sync"
	"testing"
	"time"

	"assay/internal/request"
	"assay/internal/spec"
	"assay/internal/traffic/early"
)

func mayEndEarly(t *testing.T, plan Plan, slo spec.SLO) Plan {
	t.Helper()
	slo.Percentile, slo.MaxFailureRate = 95, new(0.01)
	rule, ok := plan.EarlyRule(slo, 20)
	if !ok {
		t.Fatal("the plan has no rule")
	}
	plan.Early = &rule
	return plan
}

var aSecond = &spec.Duration{Duration: sec}

// queueing begins one reply every 200 ms, in the order of arrival, and streams it for a time.
func queueing(streaming time.Duration) Sender {
	var mu sync.Mutex
	var free time.Time
	return func(ctx context.Context, req request.Request, _ time.Time) request.Result {
		r := request.Result{Outcome: request.Cancelled, Sent: time.Now()}
		mu.Lock()
		if free.Before(r.Sent) {
			free = r.Sent
		}
		free = free.Add(200 * ms)
		wait := time.Until(free)
		mu.Unlock()
		slept := func(d time.Duration) bool {
			select {
			case <-time.After(d):
				return true
			case <-ctx.Done():
				return false
			}
		}
		if slept(wait) {
			r.FirstToken = time.Now()
			if req.Progress.NoteFirstToken(r.FirstToken); slept(streaming) {
				r.Outcome, r.LastToken = request.OK, time.Now()
			}
		}
		r.End = time.Now()
		return r
	}
}

func (r record) count(phase Phase, outcome request.Outcome) (n int) {
	for _, row := range r.rows[phase] {
		if row.Outcome == outcome {
			n++
		}
	}
	return n
}

// runShortened checks the invariants that hold of relabelled rows, whose caps are those of the requests that they were sent as.
func runShortened(t *testing.T, plan Plan, send Sender, delay Delay) record {
	t.Helper()
	r := runSupplied(t, 1000*time.Hour, plan, Supply{Requests: named, Delay: delay}, send)
	for k := range r.rows[Cooldown] {
		r.rows[Cooldown][k].Requested = k + 1
	}
	r.checkInvariants(t)
	return r
}

var overloaded = Plan{Scenario: Server, Load: 10, Arrivals: "constant", Duration: 60 * sec}

// Request k arrives at k/10 s and begins at (k+1)/5 s, so from k = 9 on its TTFT is over a second. The first look, at 6 s,
// has 51 such requests where 30 are allowed. The last to begin in that window does so at 5.8 s, and ends 2 s later.
func TestAnOpenLoopAbandonsItsQueue(t *testing.T) {
	r := runShortened(t, mayEndEarly(t, overloaded, spec.SLO{TTFT: aSecond}), queueing(2*sec), nil)
	if r.Early != early.Slow || r.Interrupted || r.Start != 0 || r.End != 6*sec || r.Total < 7800*ms || r.Total >= 8*sec {
		t.Errorf("%+v", r.Window)
	}
	if ok, overdue := r.count(Measured, request.OK), r.count(Measured, request.Overdue); ok < 29 || ok+overdue != 60 || len(r.rows[Measured]) != 60 || r.Abandoned < overdue {
		t.Errorf("%d valid and %d overdue of %d, and %d abandoned", ok, overdue, len(r.rows[Measured]), r.Abandoned)
	}
	if n, _ := overloaded.Foreseen(nil, 1000, r.End); n != 60 {
		t.Errorf("%d are foreseen", n)
	}
	if sent := len(r.rows[Measured]) + len(r.rows[Cooldown]); sent < 78 || r.count(Cooldown, request.Overdue) > 0 {
		t.Errorf("%d rows of 7.8 s at 10 a second", sent)
	}
	// In full, the last of 600 begins at 120 s.
	if whole := run(t, overloaded, queueing(2*sec)); whole.Total != 122*sec || whole.Early != early.Undecided {
		t.Errorf("%+v", whole.Window)
	}
}

func TestATrialThatIsNeverSureIsAsItWouldHaveBeen(t *testing.T) {
	late := func(from, to time.Time) time.Duration { return to.Sub(from) }
	for name, c := range map[string]struct {
		plan  Plan
		takes time.Duration
		delay Delay
	}{
		"an open loop that passes":   {Plan{Scenario: Server, Load: 10, Warmup: sec, Duration: 60 * sec}, 100 * ms, nil},
		"a stream near its limit":    {Plan{Scenario: SingleStream, Load: 1, Warmup: sec, Duration: 60 * sec}, 900 * ms, nil},
		"a client that may be late":  {Plan{Scenario: Server, Load: 10, Duration: 60 * sec}, 2 * sec, late},
		"a stream of the same":       {Plan{Scenario: SingleStream, Load: 1, Duration: 60 * sec}, 2 * sec, late},
		"too few for the percentile": {Plan{Scenario: Server, Load: 0.25, Duration: 60 * sec}, 2 * sec, nil},
	} {
		got := runShortened(t, mayEndEarly(t, c.plan, spec.SLO{E2E: aSecond}), taking(c.takes, nil), c.delay)
		for _, rows := range got.rows {
			for i := range rows {
				rows[i].Delays = nil
			}
		}
		want := run(t, c.plan, taking(c.takes, nil))
		if got.End != want.End || got.Total != want.Total || got.Early != "" || !reflect.DeepEqual(got.rows[Measured], want.rows[Measured]) {
			t.Errorf("%s: %+v, want %+v", name, got.Window, want.Window)
		}
	}
}

func TestAClosedLoopEndsEitherWay(t *testing.T) {
	plan := mayEndEarly(t, Plan{Scenario: Concurrent, Load: 4, Duration: 60 * sec}, spec.SLO{E2E: aSecond})
	// Three blocks of 3 s are clear.
	r := runShortened(t, plan, taking(200*ms, nil), nil)
	if r.Early != early.Pass || r.End != 9*sec || r.Total > 9200*ms || r.count(Measured, request.OK) != 180 || len(r.rows[Measured]) != 180 {
		t.Errorf("%+v with %d", r.Window, len(r.rows[Measured]))
	}
	// Here a block is two turnovers, which is 3 s too.
	r = runShortened(t, plan, taking(1500*ms, nil), nil)
	if r.Early != early.Slow || r.End != 9*sec || r.count(Measured, request.OK) != 24 || len(r.rows[Measured]) != 24 {
		t.Errorf("%+v with %d", r.Window, len(r.rows[Measured]))
	}
}

// The one slow request spoils the first block, and is still in flight when the fast ones would have shown a pass.
// It then takes five clear blocks to win back: 0.05 × 4.8⁵ is 127. Each needs the 61 requests of the first, and so just over 3 s.
func TestFastRequestsDoNotSpeakForASlowOne(t *testing.T) {
	plan := mayEndEarly(t, Plan{Scenario: Concurrent, Load: 5, Duration: 60 * sec}, spec.SLO{E2E: aSecond})
	r := runShortened(t, plan, taking(200*ms, map[string]time.Duration{"measured 2": 30 * sec}), nil)
	if r.Early != early.Pass || r.End != 21*sec || r.Total < 30*sec || r.count(Measured, request.OK) != len(r.rows[Measured]) {
		t.Errorf("%+v", r.Window)
	}
}

func TestAVerdictThatTheLastRowsPutInDoubtDoesNotCount(t *testing.T) {
	queue := queueing(0)
	send := func(ctx context.Context, req request.Request, deadline time.Time) request.Result {
		r := queue(ctx, req, deadline)
		if req.Prompt == "measured 59" {
			r.Outcome = request.ClientFault
		}
		return r
	}
	r := runShortened(t, mayEndEarly(t, overloaded, spec.SLO{TTFT: aSecond}), send, nil)
	if !r.Interrupted || r.Early != early.Undecided || r.count(Measured, request.Overdue) > 0 {
		t.Errorf("%+v", r.Window)
	}
}

func TestAReplyThatIsNotClearIsWaitedFor(t *testing.T) {
	queue := queueing(0)
	send := func(ctx context.Context, req request.Request, deadline time.Time) request.Result {
		req.Progress.NoteUnclear()
		return queue(ctx, req, deadline)
	}
	if r := runShortened(t, mayEndEarly(t, overloaded, spec.SLO{TTFT: aSecond}), send, nil); r.Early != early.Slow || r.count(Measured, request.OK) != 60 {
		t.Errorf("%+v", r.Window)
	}
}

func TestAnInterruptedWatchLosesNoRow(t *testing.T) {
	r := runUntil(t, 5050*ms, mayEndEarly(t, overloaded, spec.SLO{TTFT: aSecond}), queueing(0))
	if r.wantRows(t, 0, 51, 0); !r.Interrupted || r.Early != early.Undecided {
		t.Errorf("%+v", r.Window)
	}
}

func TestPlansThatRunInFull(t *testing.T) {
	for name, plan := range map[string]Plan{
		"counted":       {Scenario: Server, Requests: 100},
		"offline":       {Scenario: Offline, Requests: 100},
		"conversations": {Scenario: Concurrent, Turns: 3},
		"sessions":      {Scenario: Server, Sessions: true},
		"queries":       {Scenario: MultiStream},
		"an excerpt":    {Scenario: Server, Arrivals: "trace", Live: &Live{MeanGap: 1}},
	} {
		if _, ok := plan.EarlyRule(spec.SLO{}, 20); ok {
			t.Errorf("%s has a rule", name)
		}
	}
}

package load

import (
	"context"
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"pgregory.net/rapid"

	"assay/internal/request"
)

func TestBuildingARequestIsNoPartOfItsLatency(t *testing.T) {
	for _, plan := range []Plan{
		{Scenario: Concurrent, Load: 4, Warmup: time.Second, Duration: 10 * time.Second},
		{Scenario: Server, Load: 4, Arrivals: "constant", Requests: 40},
	} {
		synctest.Test(t, func(t *testing.T) {
			plan.Timeout = time.Minute
			source, stop := Prebuild(plan, func(Phase, int) Request { time.Sleep(50 * time.Millisecond); return Request{} })
			defer stop()
			rows := make(chan Row, 1000)
			Run(t.Context(), plan, Supply{Requests: source}, answerIn(time.Second), func(r Row) { rows <- r })
			if close(rows); len(rows) < 40 {
				t.Errorf("%s: %d requests, want at least 40", plan.Scenario, len(rows))
			}
			for r := range rows {
				if r.Sent != r.Scheduled {
					t.Errorf("%s: %s %d was sent %v late", plan.Scenario, r.Phase, r.Index, r.Sent-r.Scheduled)
				}
			}
		})
	}
}

func answerIn(d time.Duration) Sender {
	return func(context.Context, request.Request, time.Time) request.Result {
		sent := time.Now()
		time.Sleep(d)
		return request.Result{Sent: sent, End: time.Now(), Outcome: request.OK}
	}
}

func TestPrebuildHandsOutTheRequestAskedForAndNoneBeyondTheCount(t *testing.T) {
	rapid.Check(t, func(rt *rapid.T) {
		n := rapid.IntRange(1, 30).Draw(rt, "requests")
		plan := Plan{Load: float64(rapid.IntRange(1, 40).Draw(rt, "load")), Requests: n}
		order := make([]int, n)
		for k := range order {
			order[k] = k
		}
		source, stop := Prebuild(plan, func(phase Phase, k int) Request {
			if phase != Measured || k >= n {
				t.Errorf("%s %d was built, of %d", phase, k, n)
			}
			return Request{Request: request.Request{Prompt: fmt.Sprint(k)}}
		})
		defer stop()
		for _, k := range rapid.Permutation(order).Draw(rt, "order") {
			if got := source(Measured, k).Prompt; got != fmt.Sprint(k) {
				rt.Fatalf("got %s, want %d", got, k)
			}
		}
	})
}

package load

import (
	"context"
	"math"
	"testing"
	"time"

	"assay/internal/request"
)

func TestLength(t *testing.T) {
	for _, c := range []struct {
		plan Plan
		want time.Duration
	}{
		{Plan{Scenario: Server, Load: 2, Duration: 10 * sec, MinRequests: 20}, 10 * sec},
		{Plan{Scenario: Server, Load: 0.5, Duration: 10 * sec, MinRequests: 20}, 40 * sec},
		{Plan{Scenario: Server, Load: 0.1, Duration: 10 * sec, MinRequests: 20}, 50 * sec},
		{Plan{Scenario: Server, Load: 4, Duration: 10 * sec, Requests: 10}, 2500 * ms},
		{Plan{Scenario: Concurrent, Load: 1, Duration: 10 * sec, MinRequests: 20}, 10 * sec},
		{Plan{Scenario: Concurrent, Load: 1, Duration: 10 * sec, Requests: 10}, 0},
	} {
		if got := c.plan.Length(); got != c.want {
			t.Errorf("%+v: %v, want %v", c.plan, got, c.want)
		}
	}
}

func TestValidate(t *testing.T) {
	for name, spoil := range map[string]func(*Plan){
		"scenario":         func(p *Plan) { p.Scenario = "other" },
		"no load":          func(p *Plan) { p.Load = 0 },
		"NaN":              func(p *Plan) { p.Load = math.NaN() },
		"half a stream":    func(p *Plan) { p.Scenario = Concurrent },
		"arrivals":         func(p *Plan) { p.Arrivals = "other" },
		"negative warm-up": func(p *Plan) { p.Warmup = -1 },
		"no duration":      func(p *Plan) { p.Duration = 0 },
		"no timeout":       func(p *Plan) { p.Timeout = 0 },
	} {
		plan := Plan{Scenario: Server, Load: 1.5, Duration: sec, Timeout: sec}
		if err := plan.Validate(); err != nil {
			t.Fatal(err)
		}
		if spoil(&plan); plan.Validate() == nil {
			t.Errorf("%s: accepted", name)
		}
	}
}

func TestStaleAttemptIsResentOnceOnTheSameClock(t *testing.T) {
	hanging := taking(time.Minute, nil)
	send := func(ctx context.Context, req request.Request, deadline time.Time) request.Result {
		if req.Fresh {
			return hanging(ctx, req, deadline)
		}
		sent := time.Now()
		time.Sleep(20 * ms)
		return request.Result{Outcome: request.Cancelled, Stale: true, Sent: sent, End: time.Now()}
	}
	for _, scenario := range []string{Concurrent, Server} {
		r := run(t, Plan{Scenario: scenario, Load: 1, Requests: 1, Timeout: sec}, send)
		r.wantRows(t, 0, 2, 0)
		stale, resent := r.rows[Measured][0], r.rows[Measured][1]
		at := stale.Scheduled
		if resent.Scheduled != at || resent.Sent != at+20*ms || resent.End != at+sec || resent.Outcome != request.Timeout || r.Abandoned != 1 {
			t.Errorf("%s: after an attempt at %v came %+v; %d abandoned", scenario, at, resent, r.Abandoned)
		}
	}
}

func TestInterrupt(t *testing.T) {
	for _, scenario := range []string{Concurrent, Server} {
		for _, requests := range []int{0, 1000} {
			for _, at := range []time.Duration{0, 550 * ms, 5050 * ms} {
				plan := Plan{Scenario: scenario, Load: 4, Warmup: sec, Duration: time.Minute, Requests: requests}
				r := runUntil(t, at, plan, taking(2*sec, nil))
				if !r.Interrupted || r.Total != at || r.Start > r.End || r.End != at || (r.Abandoned == 0) != (at == 0) {
					t.Errorf("%s with %d requests, stopped at %v: %+v", scenario, requests, at, r.Window)
				}
			}
		}
	}
}

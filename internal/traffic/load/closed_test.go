package load

import (
	"slices"
	"testing"
	"time"

	"assay/internal/request"
)

func TestClosedPhases(t *testing.T) {
	// Streams start at 0 and 500 and take 300 a request, so they are free at
	// 0 300 600 900 1200 ... and 500 800 1100 1400 ...
	// The request of 900 is the last of the warm-up period, and ends at 1200.
	r := run(t, Plan{Scenario: Concurrent, Load: 2, Warmup: sec, Duration: sec}, taking(300*ms, nil))
	r.wantWindow(t, 1200*ms, 2200*ms, 2400*ms)
	for phase, want := range map[Phase][]time.Duration{
		Warmup:   {0, 500 * ms, 300 * ms, 600 * ms, 800 * ms, 900 * ms, 1100 * ms},
		Measured: {1200 * ms, 1400 * ms, 1500 * ms, 1700 * ms, 1800 * ms, 2000 * ms, 2100 * ms},
		Cooldown: {2300 * ms},
	} {
		if got := r.schedule(phase, 0); !slices.Equal(got, want) {
			t.Errorf("%s at %v, want %v", phase, got, want)
		}
	}
	if last := r.rows[Cooldown][0]; last.Outcome != request.Cancelled || last.FirstToken != Absent || r.Abandoned != 1 || r.Interrupted {
		t.Errorf("cool-down row %+v in %+v", last, r.Window)
	}
}

func TestClosedWindowLength(t *testing.T) {
	for name, c := range map[string]struct {
		latency, end, total time.Duration
		measured            int
	}{
		"enough in the duration":  {40 * ms, sec, sec, 25},
		"until the 20th is in it": {100 * ms, 1900*ms + 1, 2 * sec, 20},
		"five times at most":      {700 * ms, 5 * sec, 5600 * ms, 8},
		"exactly five times":      {sec, 5 * sec, 5 * sec, 5},
	} {
		t.Run(name, func(t *testing.T) {
			r := run(t, Plan{Scenario: Concurrent, Load: 1, Duration: sec, MinRequests: 20}, taking(c.latency, nil))
			r.wantWindow(t, 0, c.end, c.total)
			r.wantRows(t, 0, c.measured, 0)
		})
	}
}

func TestClosedLoadGoesOnUntilTheLastMeasuredEnds(t *testing.T) {
	slow := map[string]time.Duration{"measured 0": 2050 * ms}
	r := run(t, Plan{Scenario: Concurrent, Load: 2, Duration: sec}, taking(100*ms, slow))
	r.wantWindow(t, 0, sec, 2050*ms)
	r.wantRows(t, 0, 1+10, 11)
}

func TestClosedWarmupRequestThatSpansTheWindowIsAwaited(t *testing.T) {
	// As in TestClosedPhases, but the request of 1100 takes 5 s.
	slow := map[string]time.Duration{"warmup 6": 5 * sec}
	r := run(t, Plan{Scenario: Concurrent, Load: 2, Warmup: sec, Duration: sec}, taking(300*ms, slow))
	r.wantWindow(t, 1200*ms, 2200*ms, 6100*ms)
}

func TestClosedCounted(t *testing.T) {
	// The warm-up period holds six requests and drains at 1200. Seven more take four rounds.
	r := run(t, Plan{Scenario: Concurrent, Load: 2, Warmup: sec, Requests: 7}, taking(300*ms, nil))
	r.wantWindow(t, 1200*ms, 2400*ms, 2400*ms)
	r.wantRows(t, 6, 7, 0)

	r = run(t, Plan{Scenario: Concurrent, Load: 8, Requests: 3}, taking(300*ms, nil))
	r.wantWindow(t, 0, 300*ms, 300*ms)
	r.wantRows(t, 0, 3, 0)
}

func TestInstantFailuresArePaced(t *testing.T) {
	// Attempts at 0, 10, 30 and 70 ms, and then every 50: 18 more before 1 s.
	r := run(t, Plan{Scenario: Concurrent, Load: 1, Duration: sec}, refusing)
	r.wantRows(t, 0, 22, 0)

	counted := run(t, Plan{Scenario: Concurrent, Load: 1, Requests: 5}, refusing)
	if counted.End != 120*ms {
		t.Errorf("five attempts ended at %v", counted.End)
	}
	for _, row := range append(r.rows[Measured], counted.rows[Measured]...) {
		if row.Sent != row.Scheduled {
			t.Fatalf("request %d was charged %v of pause", row.Index, row.Sent-row.Scheduled)
		}
	}

	// Each of 500 streams tries at 0, 10, 30, 70, 150, 310 and 630 ms, and then every 500: 8 more before 5 s.
	r = run(t, Plan{Scenario: Concurrent, Load: 500, Duration: 5 * sec}, refusing)
	r.wantRows(t, 0, 500*15, 0)
}

func TestSlowFailuresAreNotPaced(t *testing.T) {
	p := newFailureBackoff(1000)
	for _, row := range []Row{
		{Result: request.Result{Outcome: request.Short}, FirstToken: ms, End: 15 * ms},
		{Result: request.Result{Outcome: request.Timeout}, FirstToken: Absent, End: 5 * ms},
		{Result: request.Result{Outcome: request.ServerError}, FirstToken: Absent, End: 2 * sec},
	} {
		for range 10 {
			if pause := p.pause(row); pause != 0 {
				t.Fatalf("a pause of %v after %s", pause, row.Outcome)
			}
		}
	}
}

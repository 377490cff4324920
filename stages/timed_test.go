package stages

import (
	"maps"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"assay/internal/result"
	"assay/internal/traffic/load"
)

// queueing is a server whose slots each take the same time over a request. At n streams it thus serves
// min(n, slots) requests in that time, and by Little's law each takes max(1, n / slots) times as long.
type queueing struct {
	slots          float64
	service, limit time.Duration
	// refusesAbove is the most streams that it takes, or 0.
	refusesAbove float64
}

func (q queueing) latency(at float64) time.Duration { return scale(q.service, max(1, at/q.slots)) }

// timedPlay is a timed search that has run on such a server, on a clock that only its trials move.
type timedPlay struct {
	*timedSearch
	plans []load.Plan
	// points are by stage and load.
	points map[string]map[float64]*tallied
}

type tallied struct{ trials, requests int }

func (q queueing) verdict(at float64, p *tallied) string {
	switch {
	case p.requests < 20:
		return "too_few"
	case q.latency(at) > q.limit:
		return "slow"
	}
	return "pass"
}

func (q queueing) play(t rapid.TB, within time.Duration, maxLoad float64) timedPlay {
	usual := load.Plan{Scenario: load.Concurrent, Duration: 10 * time.Second, Timeout: 2 * time.Minute, MinRequests: 20}
	p := timedPlay{
		timedSearch: &timedSearch{pace: pace{within: within, usual: usual, limit: q.limit, unevenness: 1}, maxLoad: maxLoad, repeats: 3},
		points:      map[string]map[float64]*tallied{"sweep": {}, "confirm": {}},
	}
	p.measure = func(stage string, _ int, plan load.Plan, _ bool) (sighting, error) {
		if err := plan.Validate(); err != nil || !plan.Gentle || len(p.plans) > 200 {
			t.Fatalf("trial %d has the plan %+v: %v", len(p.plans), plan, err)
		}
		at, cycle := plan.Load, q.latency(plan.Load)
		if p.plans = append(p.plans, plan); q.refusesAbove > 0 && at > q.refusesAbove {
			p.spent += plan.Warmup + time.Second
			return sighting{load: at, verdict: refused, strain: math.Inf(1), worst: "rejected: HTTP 429"}, nil
		}
		requests, took := plan.Requests, scale(cycle, float64(plan.Requests)/at)
		if requests == 0 {
			window := min(max(plan.Duration, scale(cycle, float64(plan.MinRequests)/at)), 5*plan.Duration)
			requests, took = int(math.Round(at*window.Seconds()/cycle.Seconds())), plan.Warmup+window+3*cycle
		}
		if p.overhead = 300 * time.Millisecond; p.spent+took > within {
			return sighting{}, errOutOfTime
		}
		p.spent += took + p.overhead
		point := p.points[stage][at]
		if point == nil {
			point = &tallied{}
			p.points[stage][at] = point
		}
		point.trials, point.requests = point.trials+1, point.requests+requests
		return sighting{load: at, verdict: q.verdict(at, point), requests: point.requests, perS: at / cycle.Seconds(),
			strain: cycle.Seconds() / q.limit.Seconds(), worst: "e2e " + cycle.String()}, nil
	}
	p.rungs = func() (rungs []result.Rung, _ error) {
		best := -1
		for _, stage := range []string{"sweep", "confirm"} {
			for _, at := range slices.Sorted(maps.Keys(p.points[stage])) {
				verdict := q.verdict(at, p.points[stage][at])
				if stage == "sweep" && verdict == "pass" && (best < 0 || rungs[best].Load < 0.98*min(at, q.slots)) {
					best = len(rungs)
				}
				rungs = append(rungs, result.Rung{Stage: stage, Load: at, Trials: int64(p.points[stage][at].trials), Verdict: verdict, Holds: stage == "confirm" && verdict == "pass"})
			}
		}
		rungs[best].Best = true
		return rungs, nil
	}
	if err := p.run(); err != nil {
		t.Fatalf("%v", err)
	}
	return p
}

// held is the highest rung that has all its repeats, and is inside the limit.
func (q queueing) held(p timedPlay) (at float64) {
	for rung, point := range p.points["confirm"] {
		if point.trials == 3 && q.verdict(rung, point) == "pass" {
			at = max(at, rung)
		}
	}
	return at
}

func TestTheEndingsOfATimedSearch(t *testing.T) {
	const ms, s = time.Millisecond, time.Second
	for name, c := range map[string]struct {
		queueing
		within        time.Duration
		maxLoad       float64
		passing, held float64
		says          string
	}{
		// 6 × 145 / 120 is 7.25, and 40 × 5 / 4.5 is 44.4.
		"a slow edge": {queueing{40, 4500 * ms, 5 * s, 0}, 115 * s, 256, 44, 44, "in waves"},
		"an edge":     {queueing{6, 120 * ms, 145 * ms, 0}, 115 * s, 256, 7, 7, ""},
		// Judging either load takes 40 s or more, and 4 streams are too near the limit to stake that on.
		"one verdict":  {queueing{1, 2500 * ms, 10500 * ms, 0}, 100 * s, 256, 4, 0, "in only 4 requests"},
		"a plateau":    {queueing{6, 120 * ms, time.Hour, 0}, 115 * s, 1024, 64, 6, "throughput had stopped growing"},
		"the most":     {queueing{1000, 5 * ms, s, 0}, 115 * s, 100, 100, 100, "100 streams, the most allowed, still passed"},
		"refusals":     {queueing{1000, 100 * ms, s, 10}, 115 * s, 256, 10, 10, "taken off at 11 streams, where a request failed as rejected: HTTP 429"},
		"nothing":      {queueing{4, 20 * s, 5 * s, 0}, 115 * s, 256, 0, 0, "one stream alone had e2e 20s"},
		"slow replies": {queueing{1000, 20 * s, 30 * s, 0}, 115 * s, 256, 256, 0, "in waves"},
		"too short":    {queueing{1000, 20 * s, 30 * s, 0}, 25 * s, 256, 1, 0, "in only 1 request, and a verdict takes 20; try --for"},
		"no reply":     {queueing{1000, 20 * s, 30 * s, 0}, 10 * s, 256, 0, 0, "no reply to one request had ended"},
	} {
		t.Run(name, func(t *testing.T) {
			p := c.play(t, c.within, c.maxLoad)
			passing, _ := p.edge()
			ending := strings.Join(p.ending(), "\n")
			if passing.load != c.passing || c.queueing.held(p) != c.held || !strings.Contains(ending, c.says) || c.says == "" && ending != "" {
				t.Errorf("%v passes and %v holds, want %v and %v; it says %q, want %q\n%+v", passing.load, c.queueing.held(p), c.passing, c.held, ending, c.says, p.seen)
			}
		})
	}
}

func drawQueueing(t *rapid.T, slowest time.Duration) queueing {
	service := time.Duration(rapid.Int64Range(5, slowest.Milliseconds()).Draw(t, "service")) * time.Millisecond
	return queueing{slots: float64(rapid.IntRange(1, 300).Draw(t, "slots")), service: service, limit: scale(service, rapid.Float64Range(1.01, 3).Draw(t, "slack"))}
}

func TestATimedSearchKeepsToItsBounds(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		q := drawQueueing(t, 30*time.Second)
		q.limit = scale(q.limit, rapid.SampledFrom([]float64{0.2, 1, 1, 100}).Draw(t, "limit"))
		q.refusesAbove = float64(rapid.IntRange(0, 100).Draw(t, "refusesAbove") * rapid.IntRange(0, 1).Draw(t, "refuses"))
		maxLoad := float64(rapid.IntRange(1, 512).Draw(t, "maxLoad"))
		p := q.play(t, time.Duration(rapid.IntRange(1, 600).Draw(t, "within"))*time.Second, maxLoad)
		for _, plan := range p.plans {
			if plan.Load > maxLoad {
				t.Fatalf("%v streams were offered, with a ceiling of %v", plan.Load, maxLoad)
			}
			if q.refusesAbove > 0 && plan.Load > q.refusesAbove {
				maxLoad = plan.Load - 1
			}
		}
		if len(p.refusals) > mostRefusals+1 {
			t.Fatalf("it was refused %d times", len(p.refusals))
		}
		if q.held(p) == 0 && p.ending() == nil {
			t.Fatalf("nothing holds, and it does not say why: %+v", p.seen)
		}
	})
}

func TestTwoMinutesConfirmTheThroughputOfAQuickServer(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		q := drawQueueing(t, 500*time.Millisecond)
		p := q.play(t, 115*time.Second, 256)
		// Throughput is in proportion to the slots in use.
		if got, want := min(q.held(p), q.slots), min(q.slots, 256); got < 0.93*want {
			t.Fatalf("%v streams hold, of %v slots: %+v", q.held(p), q.slots, p.seen)
		}
	})
}

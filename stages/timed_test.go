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

// wave is when the last request of one ends, and the mean. The slots take them in batches.
func (q queueing) wave(at float64) (last, mean time.Duration) {
	batches := math.Ceil(at / q.slots)
	return scale(q.service, batches), scale(q.service, batches-q.slots*batches*(batches-1)/2/at)
}

// timedPlay is a timed search that has run on such a server, on a clock that only its trials move.
type timedPlay struct {
	*timedSearch
	plans []load.Plan
	// points are by stage and load.
	points map[string]map[float64]*tallied
}

type tallied struct {
	trials, requests int
	slowest          time.Duration
	// window is the time that was measured, and busy the sum of the latencies in it.
	window, busy float64
}

func (p *tallied) perS() float64 { return float64(p.requests) / p.window }

func (q queueing) verdict(p *tallied) string {
	switch {
	case p.requests < 20:
		return "too_few"
	case p.slowest > q.limit:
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
			return sighting{load: at, verdict: refused, strain: math.Inf(1), worst: "rejected: HTTP 429", takes: q.refusesAbove}, nil
		}
		slowest, mean := q.wave(at)
		requests, window := plan.Requests, scale(q.service, math.Ceil(float64(plan.Requests)/min(at, q.slots)))
		took := window
		if requests == 0 {
			window = min(max(plan.Duration, scale(cycle, float64(plan.MinRequests)/at)), 5*plan.Duration)
			requests, took = int(math.Round(at*window.Seconds()/cycle.Seconds())), plan.Warmup+window+3*cycle
			slowest, mean, window = cycle, cycle, scale(cycle, float64(requests)/at)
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
		// The first request of each stream is in a wave, if there is one, and the others are under steady load.
		point.busy += at*mean.Seconds() + (float64(requests)-at)*cycle.Seconds()
		point.window, point.slowest = point.window+window.Seconds(), max(point.slowest, slowest)
		return sighting{load: at, verdict: q.verdict(point), requests: point.requests, perS: point.perS(), inFlight: point.busy / point.window,
			strain: point.slowest.Seconds() / q.limit.Seconds(), worst: "e2e " + point.slowest.String()}, nil
	}
	p.rungs = func() (rungs []result.Rung, _ error) {
		best := -1
		for _, stage := range []string{"sweep", "confirm"} {
			for _, at := range slices.Sorted(maps.Keys(p.points[stage])) {
				verdict := q.verdict(p.points[stage][at])
				if stage == "sweep" && verdict == "pass" && (best < 0 || p.points[stage][rungs[best].Load].perS() < 0.98*p.points[stage][at].perS()) {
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
		if point.trials == 3 && q.verdict(point) == "pass" {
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
		// 6 × 145 / 120 is 7.25. In a wave, a 41st stream would wait for a slot as long as a reply takes.
		"a slow edge": {queueing{40, 4500 * ms, 5 * s, 0}, 115 * s, 256, 40, 40, "in waves"},
		"an edge":     {queueing{6, 120 * ms, 145 * ms, 0}, 115 * s, 256, 7, 7, ""},
		// Judging either load takes 40 s or more, and 4 streams are too near the limit to stake that on.
		"one verdict": {queueing{1, 2500 * ms, 10500 * ms, 0}, 100 * s, 256, 4, 0, "in only 4 requests"},
		"a plateau":   {queueing{6, 120 * ms, time.Hour, 0}, 115 * s, 1024, 64, 6, "throughput had stopped growing"},
		"the most":    {queueing{1000, 5 * ms, s, 0}, 115 * s, 100, 100, 100, "100 streams, the most allowed, still passed"},
		"a last step": {queueing{1000, 5 * ms, s, 0}, 115 * s, 66, 66, 66, "66 streams, the most allowed, still passed"},
		"refusals":    {queueing{1000, 100 * ms, s, 10}, 115 * s, 256, 10, 10, "taken off at 16 streams, where a request failed as rejected: HTTP 429, while 10 were being served"},
		// 48 requests take 4 s and 16 take 8 s, so a mean of 40 of the 64 are in flight.
		"ragged waves": {queueing{48, 4 * s, 10 * s, 0}, 60 * s, 64, 64, 0, "understates throughput: at 64 streams by up to 38 %"},
		// A wave of 32 takes twice as long as one of 16, though the server has room for 24.
		"a false plateau": {queueing{24, 2 * s, 6 * s, 0}, 45 * s, 32, 32, 0, "understates throughput: at 32 streams by up to 38 %"},
		"nothing":         {queueing{4, 20 * s, 5 * s, 0}, 115 * s, 256, 0, 0, "one stream alone had e2e 20s"},
		"slow replies":    {queueing{1000, 20 * s, 30 * s, 0}, 115 * s, 256, 256, 0, "in waves"},
		"too short":       {queueing{1000, 20 * s, 30 * s, 0}, 25 * s, 256, 1, 0, "in only 1 request, and a verdict takes 20; try --for"},
		"no reply":        {queueing{1000, 20 * s, 30 * s, 0}, 10 * s, 256, 0, 0, "no reply to one request had ended"},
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

func TestRefusalsThatShowNoLimitEndTheSearch(t *testing.T) {
	var offered []float64
	s := &timedSearch{pace: pace{within: time.Hour, usual: load.Plan{Duration: time.Second, MinRequests: 20}, unevenness: 1}, maxLoad: 256, repeats: 3}
	s.measure = func(stage string, _ int, plan load.Plan, _ bool) (sighting, error) {
		if offered = append(offered, plan.Load); plan.Load > 16 || stage == "confirm" {
			return sighting{load: plan.Load, verdict: refused, strain: math.Inf(1), takes: plan.Load - 1}, nil
		}
		return sighting{load: plan.Load, verdict: "pass", perS: plan.Load, strain: 0.1}, nil
	}
	s.rungs = func() ([]result.Rung, error) {
		return []result.Rung{{Stage: "sweep", Load: 16, Verdict: "pass", Best: true}}, nil
	}
	// It halves the gap twice, and then goes back to the load that passed.
	if err := s.run(); err != nil || !slices.Equal(offered, []float64{1, 4, 16, 64, 40, 28, 16}) {
		t.Errorf("it offered %v: %v", offered, err)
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
			// One refusal shows what this server takes.
			if q.refusesAbove > 0 && plan.Load > q.refusesAbove {
				maxLoad = q.refusesAbove
			}
		}
		// Throughput is in proportion to the slots in use. A rung's waves may lose a tenth of it, and no more.
		if at := q.held(p); at > 0 && p.points["confirm"][at].perS() < 0.89*min(at, q.slots)/q.service.Seconds() {
			t.Fatalf("%v streams were confirmed at %v requests/s: %+v", at, p.points["confirm"][at].perS(), p.seen)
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

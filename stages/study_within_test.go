package stages

import (
	"fmt"
	"iter"
	"maps"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"assay/internal/result"
	"assay/internal/spec"
	"assay/internal/traffic/load"
)

// triedSystems get the 115 s that `try` gives its search by default. A server of such a size that a token takes
// no time is slowed only by its slots.
var triedSystems = []system{
	{name: "even-e2e", size: 1, maxBatch: 128, even: true, e2e: 5, everyday: 50, maxLoad: 256, within: 115},
	{name: "even-ttft", size: 1, maxBatch: 128, even: true, ttft: 1, tpot: 0.040, everyday: 24, maxLoad: 256, within: 115},
	{name: "chat", size: 1, maxBatch: 128, ttft: 1, tpot: 0.040, everyday: 24, maxLoad: 256, within: 115},
	{name: "chat-long", size: 1, maxBatch: 128, ttft: 1, tpot: 0.040, everyday: 24, maxLoad: 256, within: 595},
	{name: "slots", size: 1e3, maxBatch: 12, even: true, e2e: 5, everyday: 50, maxLoad: 256, within: 115},
	{name: "slots-short", size: 1e3, maxBatch: 12, even: true, e2e: 5, everyday: 50, maxLoad: 256, within: 35},
}

// studyOverhead is what a verdict takes.
const studyOverhead = 300 * time.Millisecond

func (s system) slo() *spec.SLO {
	limit := func(seconds float64) *spec.Duration {
		if seconds == 0 {
			return nil
		}
		return &spec.Duration{Duration: time.Duration(nanoseconds(seconds))}
	}
	return &spec.SLO{Percentile: 95, E2E: limit(s.e2e), TTFT: limit(s.ttft), TPOT: limit(s.tpot)}
}

// timedSubject is a subject with its search, which waits for the SQL's answer on the trials that it asks about.
type timedSubject struct {
	*subject
	search *timedSearch
	// asks is nil when the search waits for its rungs.
	asks    func(*modelled) bool
	verdict result.Verdict
}

func (s *timedSubject) run(t testing.TB, wait func(struct{}) bool) {
	usual := s.bench().Plans().At(1, 0)
	usual.Duration, usual.Timeout = 10*time.Second, studyTimeout*time.Second
	s.search = &timedSearch{
		pace:    pace{within: time.Duration(nanoseconds(s.within)), usual: usual, limit: time.Duration(nanoseconds(s.e2e)), unevenness: s.rows().Unevenness()},
		maxLoad: s.maxLoad, repeats: s.repeats(), limitsTTFT: s.ttft > 0,
	}
	s.search.measure = func(stage string, nth int, plan load.Plan, alone bool) (sighting, error) {
		// Each trial has a launch's luck too, as those have that find the truth.
		m := &modelled{stage: stage, load: plan.Load, repeat: 10 * nth, launch: len(s.trials), plan: &plan}
		if stage == "confirm" {
			m.repeat = repeatNumbers(s.bench(), stage)[nth]
		}
		s.play(m)
		s.search.overhead, m.played = studyOverhead, false
		if s.search.spent += time.Duration(nanoseconds(m.held)) + studyOverhead; s.search.spent > s.search.within {
			return sighting{}, errOutOfTime
		}
		s.trials = append(s.trials, m)
		s.asks = func(other *modelled) bool {
			return other == m || !alone && other.stage == stage && other.load == m.load
		}
		wait(struct{}{})
		return sightingOf(s.verdict, plan.Load, s.slo()), nil
	}
	s.search.rungs = func() ([]result.Rung, error) {
		s.asks = nil
		wait(struct{}{})
		return slices.SortedFunc(slices.Values(s.points), func(a, b result.Rung) int { return int(a.Load - b.Load) }), nil
	}
	if err := s.search.run(); err != nil {
		t.Error(err)
	}
}

// searchInTime takes every subject through the real timed search.
func (l *lab) searchInTime() map[string]*timedSubject {
	named, waiting := map[string]*timedSubject{}, map[string]func() (struct{}, bool){}
	for _, s := range l.subjects {
		named[s.cell] = &timedSubject{subject: s}
		waiting[s.cell], _ = iter.Pull(func(wait func(struct{}) bool) { named[s.cell].run(l, wait) })
	}
	for advance := slices.Collect(maps.Keys(named)); ; {
		for _, cell := range advance {
			if _, asks := waiting[cell](); !asks {
				delete(waiting, cell)
			}
		}
		if len(waiting) == 0 {
			return named
		}
		// Those that wait for rungs wait for one another, so that they share a pass.
		if advance = slices.DeleteFunc(slices.Collect(maps.Keys(waiting)), func(cell string) bool { return named[cell].asks == nil }); len(advance) == 0 {
			advance = slices.Collect(maps.Keys(waiting))
			l.note(func(s *subject, _ *modelled) bool { return waiting[s.cell] != nil })
			continue
		}
		asked := func(s *subject, m *modelled) bool { return slices.Contains(advance, s.cell) && named[s.cell].asks(m) }
		for _, r := range l.ask(asked, "from samples where trial is null") {
			named[r.Text("cell")].verdict = result.Verdict{
				Verdict: r.Text("verdict"), Requests: int64(r.Number("requests")), RequestsPerS: new(r.Number("requests_per_s")), MeanE2E: new(r.Number("e2e_mean_ms")),
				TTFTAtSLO: new(r.Number("ttft_at_slo_ms")), TPOTAtSLO: new(r.Number("tpot_at_slo_ms")), E2EAtSLO: new(r.Number("e2e_at_slo_ms")),
			}
		}
	}
}

func TestStudyTimedSearch(t *testing.T) {
	studied, replicates := triedSystems, *studySize
	if replicates == 0 {
		studied, replicates = triedSystems[:1], 3
	}
	for _, s := range studied {
		t.Run(s.name, func(t *testing.T) {
			s.scenario = load.Concurrent
			var subjects []*subject
			for i := range replicates {
				subjects = append(subjects, &subject{system: s, cell: fmt.Sprint("c", i), workload: fmt.Sprint(s.name, i), slowness: 1})
			}
			l := newLab(t, subjects)
			defer l.close()
			named := l.searchInTime()
			at, perS := s.trueCapacity(2000)
			found, shares := rates{}, []float64{}
			for _, r := range l.ask(func(*subject, *modelled) bool { return true }, "from capacity where requests_per_s is not null") {
				share, ending := r.Number("requests_per_s")/perS, strings.Join(named[r.Text("cell")].search.ending(), "\n")
				shares = append(shares, share)
				found.add("it has a range", r.Is("confirmed"))
				found.add("the load to run at is above the true capacity", r.Number("load") > at)
				found.add("it is over 10 % out", math.Abs(share-1) > 0.1)
				found.add("it is over 10 % out, with no caveat", math.Abs(share-1) > 0.1 && ending == "")
				if r.Is("confirmed") {
					found.add("the range covers the true throughput", r.Number("requests_per_s_low") <= perS && perS <= r.Number("requests_per_s_high"))
					found.add("a confirmed load is above the true capacity", r.Number("load") > at)
				}
			}
			if len(shares) == 0 {
				t.Fatal("no search found a capacity")
			}
			t.Logf("true capacity %.4g, %.4g requests/s; %d of %d found one, from %.2f to %.2f of the true throughput, with a median of %.2f",
				at, perS, len(shares), replicates, slices.Min(shares), slices.Max(shares), median(shares))
			found.log(t)
			found.within(t, "it is over 10 % out, with no caveat", 0, 0.05)
		})
	}
}

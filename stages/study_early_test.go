package stages

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"gonum.org/v1/gonum/stat/distuv"

	"assay/internal/spec"
	"assay/internal/traffic/early"
	"assay/internal/traffic/early/earlytest"
	"assay/internal/traffic/load"
)

func inSeconds(s float64) time.Duration { return time.Duration(nanoseconds(s)) }

// judgeWindow gives the method's verdict, the requests and their throughput, with none of the SQL.
func (s system) judgeWindow(done []served, start, end float64) (passes bool, n, perS float64) {
	var lateTTFT, lateTPOT, credit float64
	for _, r := range done {
		from := r.scheduled
		if s.scenario == load.Server {
			from = r.first
		}
		credit += max(0, min(r.end, end)-max(from, start)) / (r.end - from)
		if start <= r.scheduled && r.scheduled < end {
			ttft, tpot := s.late(r)
			n, lateTTFT, lateTPOT = n+1, lateTTFT+float64(ttft), lateTPOT+float64(tpot)
		}
	}
	backlog := s.scenario == load.Server && n-credit > max(0.05*n, math.Sqrt(n))
	return !backlog && max(lateTTFT, lateTPOT) <= math.Floor(n/20), n, credit / (end - start)
}

func (s system) late(r served) (ttft, tpot int) {
	return oneIf(r.first-r.scheduled > s.ttft), oneIf((r.end-r.first)/float64(r.output-1) > s.tpot)
}

// naively takes the requests for independent, and after each reply tries a binomial test at 1 % each way.
func (s system) naively(done []served) (passes, decided bool) {
	var n, ttfts, tpots int
	for _, r := range done {
		if r.phase != load.Measured {
			continue
		}
		ttft, tpot := s.late(r)
		n, ttfts, tpots = n+1, ttfts+ttft, tpots+tpot
		law, late := distuv.Binomial{N: float64(n), P: 0.05}, float64(max(ttfts, tpots))
		if passes = law.CDF(late) <= 0.01; passes || n >= 20 && law.Survival(late-1) <= 0.01 {
			return passes, true
		}
	}
	return false, false
}

// endings sums up trials. A verdict is wrong if it is not the long run's, and unlike if it is not the whole window's.
type endings struct {
	trials, passes, misses, wrong, unlike float64
	fullWrong, naiveWrong, naiveUnlike    float64
	seconds, fullSeconds                  float64
	// Of the trials that ended early: their throughputs, and those of a closed loop whose bound is under the whole window's throughput.
	perS, fullPerS, underBound float64
}

func (e *endings) add(s system, at float64, holds bool, replicate int) {
	b := s.bench(fmt.Sprint(s.name, at, replicate), studyWindow, studyRepeats)
	slo := b.Cell.Workload.SLO
	slo.TTFT, slo.TPOT = &spec.Duration{Duration: inSeconds(s.ttft)}, &spec.Duration{Duration: inSeconds(s.tpot)}
	luck := rand.New(rand.NewPCG(seedOf("early", s.name, at, replicate), 2))
	done, start, end := s.serve(b.Plans(), at, 0, math.Exp(math.Hypot(launchSpread, driftSpread)*luck.NormFloat64()), luck)
	full, _, fullPerS := s.judgeWindow(done, start, end)
	one := func(condition bool) float64 { return float64(oneIf(condition)) }
	e.trials, e.fullWrong = e.trials+1, e.fullWrong+one(full != holds)
	naive, decided := s.naively(done)
	e.naiveWrong, e.naiveUnlike = e.naiveWrong+one(decided && naive != holds), e.naiveUnlike+one(decided && naive != full)

	var all []earlytest.Served
	for _, r := range done {
		all = append(all, earlytest.Served{Scheduled: inSeconds(r.scheduled), FirstToken: inSeconds(r.first), End: inSeconds(r.end), Tokens: int(r.output)})
	}
	rule, _ := b.Plans().Early(b.Plans().At(at, 0))
	ending, whole := earlytest.Play(rule, all, inSeconds(start)), min(max(end, done[len(done)-1].end), end+studyTimeout)
	e.seconds, e.fullSeconds = e.seconds+min(whole, cmp.Or(ending.Stop.Seconds(), whole)), e.fullSeconds+whole
	if ending.Reason == early.Undecided {
		return
	}
	passes := ending.Reason == early.Pass
	_, n, perS := s.judgeWindow(done, start, ending.End.Seconds())
	e.passes, e.misses = e.passes+one(passes), e.misses+one(!passes)
	e.wrong, e.unlike = e.wrong+one(passes != holds), e.unlike+one(passes != full)
	e.perS, e.fullPerS = e.perS+perS, e.fullPerS+fullPerS
	e.underBound += one(s.scenario != load.Server && perS*(1+1/math.Sqrt(n)) < fullPerS)
}

func (e *endings) String() string {
	share := func(n float64) float64 { return 100 * n / e.trials }
	return fmt.Sprintf("early pass %5.1f miss %5.1f | wrong %4.1f unlike %4.1f | full wrong %4.1f | naive wrong %4.1f unlike %4.1f | time %.2f of %3.0f s | throughput %.3f, under its bound %.1f",
		share(e.passes), share(e.misses), share(e.wrong), share(e.unlike), share(e.fullWrong), share(e.naiveWrong), share(e.naiveUnlike),
		e.seconds/e.fullSeconds, e.fullSeconds/e.trials, e.perS/e.fullPerS, 100*e.underBound/max(1, e.passes+e.misses))
}

// docs/racing.md has the results.
func TestStudyEarlyEndings(t *testing.T) {
	studied, replicates, requests := slices.DeleteFunc(slices.Clone(systems), func(s system) bool { return strings.HasPrefix(s.name, "trace") }), *studySize, 3000.0
	if replicates == 0 {
		studied, replicates, requests = []system{closed, queue}, 10, 300
	}
	for _, s := range studied {
		t.Run(s.name, func(t *testing.T) {
			capacity, _ := s.trueCapacity(requests)
			var all endings
			for _, share := range []float64{0.5, 0.7, 0.85, 0.95, 1.05, 1.2, 1.5, 2} {
				at := share * capacity
				if s.scenario != load.Server {
					at = math.Round(at)
				}
				var e endings
				for replicate := range replicates {
					e.add(s, at, at <= capacity, replicate)
				}
				t.Logf("%4.2f: %v", share, &e)
				if share == 0.5 && e.misses > e.fullWrong || share == 2 && e.misses < 0.9*e.trials {
					t.Errorf("far from the capacity, at %v of it, the rule errs or is slow to end a trial", share)
				}
				all.pool(e)
			}
			t.Logf(" all: %v", &all)
			if s.scenario == load.Server && all.unlike+all.passes > 0 {
				t.Error("an open loop may end early only with its whole window's miss")
			}
		})
	}
}

func (e *endings) pool(o endings) {
	*e = endings{
		e.trials + o.trials, e.passes + o.passes, e.misses + o.misses, e.wrong + o.wrong, e.unlike + o.unlike,
		e.fullWrong + o.fullWrong, e.naiveWrong + o.naiveWrong, e.naiveUnlike + o.naiveUnlike, e.seconds + o.seconds, e.fullSeconds + o.fullSeconds,
		e.perS + o.perS, e.fullPerS + o.fullPerS, e.underBound + o.underBound,
	}
}

package stages

import (
	"maps"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"assay/internal/result"
)

// climb measures what the ladder asks for until it is done, and returns the loads of each launch and the rungs.
func climb(l ladder, judge func(at float64, trials int64) (passes, holds bool)) (launches [][]float64, rungs map[float64]result.Rung) {
	rungs = map[float64]result.Rung{}
	for loads := l.next(nil); loads != nil; loads = l.next(slices.Collect(maps.Values(rungs))) {
		launches = append(launches, loads)
		for _, at := range loads {
			r := result.Rung{Load: at, Trials: rungs[at].Trials + 1, Verdict: "slow"}
			if passes, holds := judge(at, r.Trials); passes {
				r.Verdict, r.Holds = "pass", holds && r.Trials > 1
			}
			rungs[at] = r
		}
	}
	return launches, rungs
}

func TestLadder(t *testing.T) {
	for name, c := range map[string]struct {
		ladder          ladder
		passTo, holdsTo float64
		want            [][]float64
	}{
		"the search was right":  {newLadder(10, 0.07, 64, false, 3), 10, 10, [][]float64{{10, 11}, {10, 11}, {10, 11}}},
		"too near the limit":    {newLadder(10, 0.07, 64, false, 3), 10, 9, [][]float64{{10, 11}, {10, 11}, {9, 10, 11}, {9}, {9}}},
		"the search ended low":  {newLadder(10, 0.07, 64, false, 3), 11, 11, [][]float64{{10, 11}, {11, 12}, {11, 12}, {12}}},
		"never past the top":    {newLadder(10, 0.07, 10, false, 2), 99, 99, [][]float64{{10}, {10}}},
		"never to no stream":    {newLadder(1, 0.07, 64, false, 2), 0, 0, [][]float64{{1, 2}, {1}}},
		"rates start one lower": {newLadder(11, 0.1, 64, true, 2), 10.5, 10.5, [][]float64{{10, 11}, {10, 11}}},
	} {
		got, _ := climb(c.ladder, func(at float64, _ int64) (bool, bool) { return at <= c.passTo, at <= c.holdsTo })
		if diff := cmp.Diff(c.want, got); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}

func TestLadderIsPlacedOnTheSweep(t *testing.T) {
	pass := func(at float64, best bool) result.Rung { return result.Rung{Load: at, Verdict: "pass", Best: best} }
	for name, c := range map[string]struct {
		swept      []result.Rung
		start, top float64
	}{
		"above the highest that passed": {[]result.Rung{pass(9, true), pass(10, false), {Load: 11, Verdict: "slow"}}, 11, 18},
		"at the start of a plateau":     {[]result.Rung{pass(8, true), pass(16, false), {Load: 17, Verdict: "slow"}}, 8, 8},
		"under a load that failed":      {[]result.Rung{pass(10, true), {Load: 12, Verdict: "slow"}, {Load: 16, Verdict: "failed"}}, 11, 12},
	} {
		if l, ok := ladderOver(c.swept, 64, nil, 5); !ok || l.loads[l.start] != c.start || slices.Max(l.loads) != c.top {
			t.Errorf("%s: %+v, want to start at %g and end at %g", name, l, c.start, c.top)
		}
	}
	if _, ok := ladderOver([]result.Rung{{Load: 1, Verdict: "slow"}}, 64, nil, 5); ok {
		t.Error("a sweep in which nothing passed has a ladder")
	}
}

func TestLadderEndsOnCompleteRungsWhateverItIsTold(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		passed, repeats := float64(rapid.IntRange(1, 300).Draw(t, "passed")), rapid.IntRange(2, 6).Draw(t, "repeats")
		ceiling := passed + float64(rapid.IntRange(0, 300).Draw(t, "room"))
		l := newLadder(passed, 0.1, ceiling, rapid.Bool().Draw(t, "rates"), repeats)
		launches, rungs := climb(l, func(float64, int64) (bool, bool) {
			return rapid.Bool().Draw(t, "passes"), rapid.Bool().Draw(t, "holds")
		})
		if !slices.IsSorted(l.loads) || slices.Max(l.loads) > ceiling || len(launches) > repeats*len(l.loads) {
			t.Fatalf("%d launches on %v", len(launches), l.loads)
		}
		placed := l.place(slices.Collect(maps.Values(rungs)))
		for i := l.top(placed); i >= 0; i-- {
			if placed[i].Trials != int64(repeats) {
				t.Fatalf("the rung at %g has %d trials of %d: %v", l.loads[i], placed[i].Trials, repeats, rungs)
			} else if placed[i].Holds {
				break
			}
		}
	})
}

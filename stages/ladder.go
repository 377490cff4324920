package stages

import (
	"math"
	"slices"

	"assay/internal/race"
	"assay/internal/result"
)

// ladder chooses the loads that are repeated around the edge of the SLO. It knows no server and no SQL.
type ladder struct {
	// loads are the rungs that it may use, lowest first.
	loads []float64
	// start is the place of the rung that is expected to be the first to miss, or else of the highest.
	start int
	// repeats is how many trials make a rung complete.
	repeats int
}

// rungSteps are how many steps from the middle the rungs lie. They spread out, so that a poor start costs few of them.
var rungSteps = []float64{-12, -8, -5, -3, -2, -1, 0, 1, 2, 3, 5, 8}

// ladderOver places a ladder on the points of a sweep, if any passed. At a rate, arrivals is how many a window holds; it is nil for whole loads.
func ladderOver(swept []result.Rung, ceiling float64, arrivals func(rate float64) float64, repeats int) (l ladder, ok bool) {
	var best, highest float64
	for _, r := range swept {
		if r.Best {
			best = r.Load
		}
		if r.Verdict == "pass" {
			highest = max(highest, r.Load)
		}
	}
	for _, r := range swept {
		// A load that made the server fail is not offered again.
		if r.Load > highest && r.Verdict == "failed" {
			ceiling = min(ceiling, lastBelow(swept, r.Load))
		}
	}
	if highest >= plateau*best {
		highest, ceiling = best, best
	}
	step := 0.07
	if arrivals != nil && best > 0 {
		step = min(max(0.1, 1/math.Sqrt(arrivals(highest))), 0.25)
	}
	return newLadder(highest, step, ceiling, arrivals != nil, repeats), best > 0
}

// plateau is how many times the best load a higher one must be to show that throughput has stopped growing inside the SLO.
const plateau = 1.25

func lastBelow(swept []result.Rung, load float64) (last float64) {
	for _, r := range swept {
		if r.Load < load {
			last = max(last, r.Load)
		}
	}
	return last
}

// newLadder is around a load that passed, with no rung above the ceiling. Unless they are rates, loads are whole.
func newLadder(passed, step, ceiling float64, rates bool, repeats int) ladder {
	l := ladder{repeats: repeats}
	for _, steps := range rungSteps {
		at := race.Tidy(passed * math.Pow(1+step, steps))
		switch {
		case steps == 0:
			at = passed
		case !rates && steps < 0:
			at = min(math.Round(at), passed+steps)
		case !rates:
			at = max(math.Round(at), passed+steps)
		}
		if at = min(at, ceiling); at > 0 && !slices.Contains(l.loads, at) {
			l.loads = append(l.loads, at)
		}
	}
	// A search's trials have no busy minutes, so the rate that it ends at is most often a little too high.
	if l.start = slices.Index(l.loads, passed); !rates {
		l.start = min(l.start+1, len(l.loads)-1)
	}
	return l
}

// after starts at the first rung that missed in an earlier climb.
func (l ladder) after(earlier []result.Rung) ladder {
	l.start = l.top(l.place(earlier))
	return l
}

// upTo leaves out the rungs above a load.
func (l ladder) upTo(most float64) ladder {
	l.loads = slices.DeleteFunc(slices.Clone(l.loads), func(at float64) bool { return at > most })
	l.start = min(l.start, len(l.loads)-1)
	return l
}

// place has a rung for each load, which is zero if it has no trial.
func (l ladder) place(measured []result.Rung) []result.Rung {
	rungs := make([]result.Rung, len(l.loads))
	for _, r := range measured {
		if i := slices.Index(l.loads, r.Load); i >= 0 {
			rungs[i] = r
		}
	}
	return rungs
}

// top is the lowest rung that misses so far, or else the one above the highest that passes.
func (l ladder) top(rungs []result.Rung) int {
	top := l.start
	for i, r := range rungs {
		if r.Verdict == "pass" {
			top = min(i+1, len(rungs)-1)
		} else if r.Trials > 0 {
			return i
		}
	}
	return top
}

// next lists the loads that the next launch is to measure, lowest first: those that lack trials,
// from the first rung that misses down to one that holds. It lists none when the ladder is done.
func (l ladder) next(measured []result.Rung) (loads []float64) {
	rungs := l.place(measured)
	top := l.top(rungs)
	for i := top; i >= 0; i-- {
		r := rungs[i]
		if r.Trials < int64(l.repeats) {
			loads = append(loads, l.loads[i])
		}
		// One trial has no spread, so it cannot tell that a lower rung is needed.
		undecided := r.Trials == 0 || r.Trials == 1 && r.Verdict == "pass"
		expectedToMiss := i == top && r.Trials == 0 && (measured != nil || top < len(rungs)-1)
		if r.Holds || r.Verdict == "too_few" || undecided && !expectedToMiss {
			break
		}
	}
	slices.Reverse(loads)
	return loads
}

package race

import (
	"cmp"
	"math"
	"slices"
)

// Edge is the load at which a cell only just meets the SLO, by a guess.
type Edge struct {
	Load float64 `json:"load"`
	PerS float64 `json:"perS"`
	// Sample is how many requests a trial holds there.
	Sample float64 `json:"sample"`
	// Spread is how far out the guess may be, as a standard deviation of its logarithm.
	Spread float64 `json:"spread"`
}

// steepness is the power of the load by which latency is taken to grow. By Little's law a closed loop's throughput has the rest.
func (l Loads) steepness() (latency, throughput float64) {
	if l.Rates {
		return 2, 1
	}
	return 0.55, 0.45
}

// strainOf stands in for a strain that was not measured.
func strainOf(p Point) float64 {
	if p.misses() || p.swamped() {
		// Once a queue forms, latency says little of how far the edge is.
		return min(max(cmp.Or(p.Strain, 2), 1.02), mostStrain)
	}
	return cmp.Or(p.Strain, 0.5)
}

// farthest is how many times higher or lower than any load before it the next one may be.
const farthest = 4

// edge reads it off the points on either side, or carries it on from the one nearest. It is zero if there are none.
func (l Loads) edge(points []Point) Edge {
	low, high := bracket(points)
	latency, throughput := l.steepness()
	from := cmp.Or(low, high)
	load := from.Load * min(max(math.Pow(strainOf(from), -1/latency), 1.0/farthest), farthest)
	if low.Load > 0 && high.Load > 0 {
		share := 0.5
		if low.Strain > 0 && high.Strain > max(1, low.Strain) {
			share = math.Log(low.Strain) / math.Log(low.Strain/high.Strain)
		}
		load = low.Load * math.Pow(high.Load/low.Load, share)
	}
	if from.Load == 0 || from.PerS == 0 {
		return Edge{Load: load}
	}
	growth := math.Pow(load/from.Load, throughput)
	if !l.Rates && from.Strain > mostStrain {
		growth = 1
	}
	return Edge{Load: load, PerS: from.PerS * growth, Sample: from.Sample / from.Launches * growth}
}

// bracket is the highest point that does not speak against its load, and the one above it. Either may be zero.
func bracket(points []Point) (low, high Point) {
	for _, p := range slices.Backward(points) {
		if p.passes() || p.Verdict == "too_few" && !p.swamped() {
			return p, high
		}
		high = p
	}
	return low, high
}

// resolution is how near the two sides of an edge must be. A ladder's rungs are further apart.
const resolution = 1.05

// narrow is the next load of a search for the edge, if it is not over.
func (l Loads) narrow(points []Point, guess Edge) (float64, bool) {
	if len(points) == 0 {
		return l.between(0, unbounded, cmp.Or(guess.Load, l.First))
	}
	low, high := bracket(points)
	// Steps grow, so that a poor guess costs few of them.
	step, expected := min(1+0.06*math.Exp2(float64(len(points)-1)), 2), l.edge(points).Load
	var load float64
	var more bool
	switch {
	case high.Load == 0 && (l.Offline || !low.passes()):
		load, more = l.between(low.Load, unbounded, 2*low.Load)
	case high.Load == 0:
		load, more = l.between(low.Load, unbounded, max(expected, step*low.Load))
	case low.Load == 0:
		load, more = l.between(0, high.Load, min(expected, high.Load/step))
	case l.Only != nil || !l.Offline && high.Load > resolution*low.Load:
		span := high.Load / low.Load
		load, more = l.between(low.Load, high.Load, min(max(expected, low.Load*math.Pow(span, 0.3)), low.Load*math.Pow(span, 0.7)))
	}
	if !more && high.Load > 0 {
		load, more = l.pastDoubt(points, high)
	}
	// Given loads are far apart and each is dear, so there it takes a sign that throughput falls.
	if !more && !l.Rates && (l.Only == nil || l.Offline || high.PerS > 0 && high.PerS < low.PerS) {
		return l.belowBest(points)
	}
	return load, more
}

// pastDoubt tries a higher load while no miss is firm: one may be shaky, or the client's. It gives up on a client that stays the limit.
func (l Loads) pastDoubt(points []Point, high Point) (float64, bool) {
	usable, last := slices.DeleteFunc(slices.Clone(points), saysNothing), points[len(points)-1]
	if _, firm := firmMiss(usable); firm || last.swamped() || last.Load >= 2*high.Load {
		return 0, false
	}
	return l.between(last.Load, unbounded, 1.01*wellAbove*last.Load)
}

// belowBest tries half the load that served the most, unless a lower one has been seen to serve less: that load may be past the peak.
func (l Loads) belowBest(points []Point) (float64, bool) {
	most := mostPassed(points)
	i := slices.IndexFunc(points, func(p Point) bool { return p.passes() && p.PerS >= 0.98*most })
	if i < 0 || i > 0 && points[i-1].Load >= points[i].Load/2.5 {
		return 0, false
	}
	var above float64
	if i > 0 {
		above = points[i-1].Load
	}
	return l.between(above, points[i].Load, points[i].Load/2)
}

// deviations part a normal distribution into sevenths.
var deviations = []float64{-1.47, -0.79, -0.37, 0, 0.37, 0.79, 1.47}

// settle is the load at which one more trial is likeliest to drop the cell, if that is at all likely. It imagines each
// load's trial on a cell that is faster or slower than expected. Room to spare counts too, since the leader may yet prove dearer.
func (l Loads) settle(points []Point, guess Edge, need float64) (load float64, ok bool) {
	anchors := slices.DeleteFunc(slices.Clone(points), func(p Point) bool { return p.PerS == 0 || saysNothing(p) })
	spread := 0.05
	if len(points) == 0 && guess.PerS > 0 {
		anchors, spread = []Point{{Load: guess.Load, Verdict: "pass", PerS: guess.PerS, Strain: 1, Sample: guess.Sample, Launches: 1}}, guess.Spread
		// A rate that misses says little of where the edge is, and most guesses rest on such trials.
		if l.Rates {
			spread *= 2
		}
	}
	if len(anchors) == 0 || need == 0 || len(points) >= 5 {
		return 0, false
	}
	bestScore := 1.0
	imagined := make([]Point, 0, len(points)+1)
	for _, at := range l.around(cmp.Or(l.edge(points).Load, guess.Load)) {
		i, tried := place(points, at)
		if tried {
			continue
		}
		from := slices.MinFunc(anchors, func(a, b Point) int { return cmp.Compare(apart(a.Load, at), apart(b.Load, at)) })
		imagined = append(append(append(imagined[:0], points[:i]...), Point{}), points[i:]...)
		var score float64
		for k, z := range deviations {
			imagined[i] = l.imagine(from, at, math.Exp(z*(spread+0.15*apart(from.Load, at))), k%2 == 1)
			if bound := l.bound(imagined, allowance); bound < need {
				score += 0.8 + 0.2*min(1, math.Log(need/bound)/math.Log(1.3))
			}
		}
		if score > bestScore {
			load, ok, bestScore = at, true, score
		}
	}
	return load, ok
}

// around lists loads to either side of one, lowest first.
func (l Loads) around(middle float64) (loads []float64) {
	for k := -16.0; k <= 16 && l.Only == nil; k++ {
		at, _ := l.between(0, unbounded, middle*math.Pow(farthest, k/16))
		loads = append(loads, at)
	}
	return append(slices.Compact(loads), l.Only...)
}

// imagine is the point that a load would give, from another point, if every request took so many times as long.
func (l Loads) imagine(from Point, at, slowness float64, byTTFT bool) Point {
	latency, throughput := l.steepness()
	growth := math.Pow(at/from.Load, throughput)
	p := Point{Load: at, Verdict: "pass", Cached: from.Cached, PerS: from.PerS * growth, Sample: max(1, from.Sample/from.Launches*growth), Launches: 1}
	if p.Strain = strainOf(from) * math.Pow(at/from.Load, latency) * slowness; l.Rates {
		p.Strain *= slowness
	} else {
		p.PerS /= slowness
	}
	if p.Strain > 1 && !l.Offline {
		p.Verdict, p.Shaky = "slow", !l.Rates && (byTTFT || from.Shaky) && p.Strain <= 1.5
	}
	return p
}

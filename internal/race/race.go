// Package race decides which cell of a workload is tried next, at which load, and when it can be dropped.
// It knows no server and no SQL: it is told what has been measured.
//
// Only bound.go drops a cell, and it reads nothing but measured points. The rest chooses, and a wrong guess costs time alone.
package race

import (
	"cmp"
	"math"
	"slices"
	"strconv"
)

// Point is a row of the table race_points: the trials of one cell at one load, pooled.
type Point struct {
	Load    float64
	Verdict string
	// PerS is the requests a second that were served, or in an open loop offered. It is 0 if that is unknown.
	PerS float64
	// Strain is the worst ratio of a latency to its limit, or 0 if there is none.
	Strain float64
	// Shaky marks a narrow miss of a closed loop's TTFT alone, which a higher load sometimes mends.
	Shaky bool
	// Cached says that its requests are turns of conversations, whose cache more load can evict.
	Cached bool
	// Sample is how many independent requests it rests on.
	Sample, Launches float64
}

func (p Point) passes() bool { return p.Verdict == "pass" }
func (p Point) misses() bool { return p.Verdict == "slow" || p.Verdict == "failed" }

// swamped means that it had too few requests to prove anything, but that those were so slow that more load is no remedy.
func (p Point) swamped() bool { return p.Verdict == "too_few" && p.Strain > mostStrain }

// Record is what a cell has shown. Each list is in order of load.
type Record struct {
	Points []Point
	// Rechecks are from launches that came after the cell's search.
	Rechecks []Point
}

// Best is the most requests a second that the search saw inside the SLO.
func (r Record) Best() float64 { return mostPassed(r.Points) }

func mostPassed(points []Point) (perS float64) {
	for _, p := range points {
		if p.passes() {
			perS = max(perS, p.PerS)
		}
	}
	return perS
}

// Loads are those at which a cell may be run.
type Loads struct {
	Least, Most float64
	// Safe, if set, is the highest that may be tried, where that is under the highest that a bound must allow for.
	Safe float64
	// Only, if set, has them all, lowest first.
	Only []float64
	// First is where to begin if nothing is known.
	First float64
	// Rates says that they are arrivals a second, and so need not be whole. Offline says that no latency is limited.
	Rates, Offline bool
}

// between is the load nearest to a target, strictly between two others, if there is one.
func (l Loads) between(above, below, target float64) (at float64, ok bool) {
	for _, load := range l.Only {
		if above < load && load < below && (!ok || apart(load, target) < apart(at, target)) {
			at, ok = load, true
		}
	}
	if l.Only != nil {
		return at, ok
	}
	if at = Tidy(target); !l.Rates {
		at = min(max(math.Round(target), math.Floor(above)+1), math.Ceil(below)-1)
	}
	at = min(max(at, l.Least), cmp.Or(l.Safe, l.Most))
	return at, above < at && at < below
}

// WellBelow is the load to go back to when one has broken the server, unless that is the lowest.
func (l Loads) WellBelow(load float64) (float64, bool) { return l.between(0, load, load/farthest) }

// apart is the distance between two loads or throughputs, in logarithms.
func apart(a, b float64) float64 { return math.Abs(math.Log(a / b)) }

// Tidy keeps four digits of a rate, which is far finer than a search resolves.
func Tidy(rate float64) float64 {
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(rate, 'g', 4, 64), 64)
	return rounded
}

// place is where a load is, or would be, among the points.
func place(points []Point, load float64) (i int, found bool) {
	i = slices.IndexFunc(points, func(p Point) bool { return p.Load >= load })
	if i < 0 {
		return len(points), false
	}
	return i, points[i].Load == load
}

var unbounded = math.Inf(1)

package race

import (
	"math"
	"slices"
)

// The table `bounds`, in the run's SQL, is what a reader and an audit go by. This is the same rule, for choosing loads,
// and a test holds the two equal.

const (
	// launchAllowance is how much better than one launch the long run may be.
	launchAllowance = 0.1
	// A server whose latency is over mostStrain times its limit may be thrashing, and so serve more at a lower load:
	// thrashing times as much, or the root of its strain if that is more.
	mostStrain, thrashing = 3, 2
	// sag is the fall in throughput, from one load to the next, that shows that it is. Then the point says nothing of lower loads.
	sag = 1.1
	// wellAbove is how many times as high another load must be to bear a point out, such as a shaky miss.
	wellAbove = 1.5
)

// allowance is how much higher than a point's throughput the truth may be, by chance in its requests and in its launches.
func allowance(p Point) float64 {
	return (1 + 1/math.Sqrt(p.Sample)) * (1 + launchAllowance/math.Sqrt(p.Launches))
}

func noAllowance(Point) float64 { return 1 }

// Bound is the most requests a second that the cell could serve inside the SLO. It is infinite if the record does not say.
func (l Loads) Bound(r Record) float64 {
	if l.Overturned(r) {
		return unbounded
	}
	return min(l.bound(r.Points, allowance), l.bound(r.Rechecks, allowance))
}

// Overturned reports whether a later launch has done what the search showed to be impossible.
func (l Loads) Overturned(r Record) bool {
	return mostPassed(r.Rechecks) > l.bound(r.Points, allowance)
}

// bound takes the most over the loads that passed and the gaps between the points, up to the first firm miss.
// More load makes no request faster, so across a gap throughput grows at most in proportion.
// And short of thrashing, less load gives no more throughput.
func (l Loads) bound(points []Point, allow func(Point) float64) float64 {
	if slices.ContainsFunc(points, saysNothing) {
		points = slices.DeleteFunc(slices.Clone(points), saysNothing)
	}
	wall, walled := firmMiss(points)
	var most float64
	var below Point
	for i, p := range points[:min(wall+1, len(points))] {
		if p.passes() {
			most = max(most, scaled(p, p.Load, allow))
		}
		if top, open := l.topOfGap(below.Load, p.Load); open {
			fromAbove := scaled(p, top, allow)
			if !l.Rates {
				fromAbove = scaled(p, p.Load, allow) * l.gainBelow(points, i)
			}
			most = max(most, min(scaled(below, top, allow), fromAbove))
		}
		below = p
	}
	if !walled && below.Load < l.Most {
		most = max(most, scaled(below, l.Most, allow))
	}
	// A cell that misses at its lowest load has no capacity, which is another matter than being dear.
	if most == 0 {
		return unbounded
	}
	return most
}

func saysNothing(p Point) bool { return !p.passes() && !p.misses() }

// scaled is a point's throughput, in proportion at another load.
func scaled(p Point, load float64, allow func(Point) float64) float64 {
	if p.PerS == 0 {
		return unbounded
	}
	return p.PerS * allow(p) * load / p.Load
}

// firmMiss finds the lowest point from which every load misses. Without one it gives the number of points.
func firmMiss(points []Point) (i int, found bool) {
	first := len(points)
	for first > 0 && points[first-1].misses() {
		first--
	}
	for i = first; i < len(points); i++ {
		if !points[i].Shaky || points[i].Load >= wellAbove*points[first].Load {
			return i, true
		}
	}
	return i, false
}

// topOfGap is the highest load that is left open between two points. A search can end as near to the upper one as it likes.
func (l Loads) topOfGap(lower, upper float64) (top float64, open bool) {
	if l.Only == nil {
		return upper, l.Rates || upper > l.Least
	}
	for _, load := range l.Only {
		if lower < load && load < upper {
			top, open = load, true
		}
	}
	return top, open
}

// gainBelow is how many times a point's throughput a closed loop may have at a lower load.
func (l Loads) gainBelow(points []Point, i int) float64 {
	switch p := points[i]; {
	case i > 0 && points[i-1].PerS > sag*p.PerS:
	case p.Cached && p.passes():
		return thrashing
	case p.Cached:
		// Conversations that outgrow their cache can lose most of their throughput within a few streams.
	case l.Offline:
		// No latency shows an overload there, so another point must show that this one is not on the way down.
		if i > 0 || len(points) > 1 && points[1].Load >= wellAbove*p.Load && sag*points[1].PerS >= p.PerS {
			return 1
		}
	case p.passes() || 0 < p.Strain && p.Strain <= mostStrain:
		return 1
	case p.Strain > 0:
		return max(thrashing, math.Sqrt(p.Strain))
	}
	return unbounded
}

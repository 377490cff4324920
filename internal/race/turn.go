package race

import (
	"math"
	"slices"
)

// Turn is one visit to a cell. It holds all that the cell's trials depend on, so a batch job needs to know no other cell.
type Turn struct {
	Kind Kind `json:"kind"`
	// Need is the requests a second under which the cell is dropped, and Lead those at which it would take the lead. Both are 0 with no leader.
	Need float64 `json:"need"`
	Lead float64 `json:"lead"`
	// Guess is where the cell is expected to meet the SLO's edge. It is zero while no cell has been measured.
	Guess Edge `json:"guess"`
}

// Kind is what a turn is for.
type Kind string

// The kinds of turn.
const (
	// Search tries loads until the cell is dropped, or its edge is found.
	Search Kind = "search"
	// Retry repeats one load on fresh launches, which narrows the allowance, for a cell that is nearly dropped.
	Retry Kind = "retry"
	// Recheck tries to overturn an elimination.
	Recheck Kind = "recheck"
)

// Drops reports whether a bound is under the throughput that is needed. The hair is so that SQL, which rounds otherwise, agrees.
func Drops(bound, need float64) bool { return bound*(1+1e-9) < need }

// Next is the load to try next, if the turn is not over.
func (t Turn) Next(l Loads, r Record) (load float64, more bool) {
	switch {
	case l.Overturned(r):
		return 0, false
	case t.Kind == Recheck:
		return l.recheck(r)
	case Drops(l.Bound(r), t.Need):
		return 0, false
	case t.Kind == Retry:
		return l.retry(r, t.Need)
	case l.Searched(r):
		return 0, false
	}
	if load, ok := l.settle(r.Points, t.Guess, t.Need); ok {
		return load, true
	}
	return l.narrow(r.Points, t.Guess)
}

// Searched reports whether the cell's edge has been found.
func (l Loads) Searched(r Record) bool {
	_, more := l.narrow(r.Points, Edge{})
	return !more
}

// mostRechecks is how many loads a recheck tries, and retries how many launches a retry takes at most.
const mostRechecks, retries = 4, 5

// recheck begins where a pass would say the most: at a rate just over the bound, or else at the load that the bound leans on.
// If that does not bear the bound out, it looks for the edge.
func (l Loads) recheck(r Record) (float64, bool) {
	claimed := l.bound(r.Points, allowance)
	switch {
	case math.IsInf(claimed, 1) || len(r.Rechecks) >= mostRechecks:
		return 0, false
	case r.Rechecks != nil && (l.Rates || l.bound(r.Rechecks, noAllowance) <= claimed):
		return 0, false
	case r.Rechecks != nil:
		return l.narrow(r.Rechecks, Edge{})
	}
	points := slices.DeleteFunc(slices.Clone(r.Points), saysNothing)
	wall, _ := firmMiss(points)
	p := points[min(wall, len(points)-1)]
	if !l.Rates {
		return p.Load, true
	}
	over := claimed * p.Load / p.PerS
	return l.between(over, unbounded, 1.01*over)
}

// retry picks a load over the edge at which a miss on every launch would drop the cell, and keeps to it while that can still come true.
func (l Loads) retry(r Record, need float64) (float64, bool) {
	var p Point
	switch best := slices.IndexFunc(r.Points, func(p Point) bool { return p.passes() && p.PerS == r.Best() }); {
	case l.Only != nil || best < 0 || len(r.Rechecks) > 1:
		return 0, false
	case r.Rechecks != nil:
		p = r.Rechecks[0]
	default:
		wall, _ := firmMiss(r.Points)
		p = r.Points[min(wall, len(r.Points)-1)]
		p.Sample, p.Launches = retries*r.Points[best].Sample/r.Points[best].Launches, retries
		room := need / scaled(p, p.Load, allowance) / 1.01
		if !(room >= 1) {
			return 0, false
		}
		load, _ := l.between(0, unbounded, p.Load*min(room, 1.25))
		return load, !saysNothing(p) && l.bound([]Point{p}, allowance) < need
	}
	if p.Launches >= retries {
		return 0, false
	}
	p.Sample, p.Launches = p.Sample*retries/p.Launches, retries
	return p.Load, l.bound([]Point{p}, allowance) < need
}

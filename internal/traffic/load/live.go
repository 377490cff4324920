package load

import (
	"math"
	"sort"

	"gonum.org/v1/gonum/mathext"
)

// Live is one window of live traffic, which has its quiet and its busy minutes. A plan without one offers exactly its rate.
type Live struct {
	Arrivals int
	// Stretch is the window's length over that of a window at exactly the rate.
	Stretch float64
	// A window of a trace begins at its FirstRow. MeanGap is the whole trace's, in the unit of its Gaps.
	FirstRow int
	MeanGap  float64
	// Rank is the share of windows that are quieter, or 0 if that is not known.
	Rank float64
}

// MeanArrivals is how many arrivals the window has at exactly the rate.
func (p Plan) MeanArrivals() float64 {
	if p.Requests > 0 && !p.converses() {
		return float64(p.Requests)
	}
	return p.exactLength().Seconds() * p.arrivalRate()
}

// AtRank is the window that is busier than a share of all windows, under Poisson or gamma arrivals.
func (p Plan) AtRank(share float64) *Live {
	// The time that k arrivals take has a gamma distribution, of k times a gap's shape.
	shape := 1 / p.gapVariance()
	mean := p.MeanArrivals()
	if p.Requests > 0 && !p.converses() {
		return &Live{Arrivals: p.Requests, Stretch: mathext.GammaIncRegInv(mean*shape, 1-share) / (mean * shape)}
	}
	// Counted from just after an arrival, a window would hold this many more than one that opens at any moment.
	surplus := (1/shape - 1) / 2
	most := int(mean + 10*math.Sqrt(mean/shape) + 50/shape + 1)
	return &Live{Stretch: 1, Rank: share, Arrivals: sort.Search(most, func(k int) bool {
		return mathext.GammaIncRegComp((float64(k)+1+surplus)*shape, mean*shape) >= share
	})}
}

// gapVariance is that of gaps whose mean is 1.
func (p Plan) gapVariance() float64 {
	if p.Arrivals == "gamma" {
		return p.GapCV * p.GapCV
	}
	return 1
}

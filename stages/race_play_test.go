package stages

import (
	"math"
	"slices"

	"assay/internal/race"
)

// The benchmarks of a race play the real field and the real choice of loads on modelled cells. What the SQL would
// say of a trial or a ladder is worked out here, since a hundred seeds of a thousand cells would take it days.

const studyMargin = 0.02

// observed is one modelled trial.
type observed struct {
	perS, requests float64
	// ttft and other are ratios of a latency to its limit.
	ttft, other float64
	failed      bool
}

func (o observed) strain() float64 { return max(o.ttft, o.other) }

func (o observed) verdict() string {
	if o.failed {
		return "failed"
	} else if o.strain() > 1 {
		return "slow"
	}
	return "pass"
}

// pooled has the geometric means of some trials' figures.
func pooled(trials []observed) observed {
	all, share := observed{perS: 1, ttft: 1, other: 1}, 1/float64(len(trials))
	for _, o := range trials {
		all.perS, all.ttft, all.other = all.perS*math.Pow(o.perS, share), all.ttft*math.Pow(o.ttft, share), all.other*math.Pow(o.other, share)
		all.requests, all.failed = all.requests+o.requests, all.failed || o.failed
	}
	return all
}

// contestant is a modelled cell.
type contestant interface {
	entry() race.Entry
	launch()
	try(load float64, mayEndEarly bool) observed
	// inFull takes it through every stage, with the search that the race made, if any. It returns how it then stands.
	inFull(race.Standing) race.Standing
	// provisional is what stands for a range until then.
	provisional() float64
}

// played is a race that has come to its end.
type played struct {
	field     *race.Field
	cells     []contestant
	entries   []race.Entry
	standings []race.Standing
	progress  []race.Progress
	rechecks  map[int][]observed
}

func newPlayed(cells []contestant, seed int) *played {
	p := &played{cells: cells, standings: make([]race.Standing, len(cells)), progress: make([]race.Progress, len(cells)), rechecks: map[int][]observed{}}
	for _, c := range cells {
		p.entries = append(p.entries, c.entry())
	}
	p.field = race.NewField(p.entries, int64(seed), false)
	return p
}

// run takes the field's moves one at a time, until it has none.
func (p *played) run() *played {
	for {
		moves := p.field.Next(func(cell int) race.Progress { return p.progress[cell] }, 1)
		if moves == nil {
			return p
		}
		if moves[0].Turn != nil {
			p.turn(moves[0].Cell, *moves[0].Turn)
			continue
		}
		// Cells that are admitted together share their blocks of rounds, so none is judged by another's outcome.
		for _, m := range moves {
			if m.Turn == nil {
				p.progress[m.Cell] = race.Over
				p.note(m.Cell, p.cells[m.Cell].inFull(p.standings[m.Cell]))
			}
		}
	}
}

func (p *played) note(cell int, s race.Standing) {
	p.standings[cell] = s
	p.field.Note(cell, s)
}

func (p *played) turn(cell int, turn race.Turn) {
	c, e, s := p.cells[cell], p.entries[cell], p.standings[cell]
	for n := 0; ; n++ {
		at, more := turn.Next(e.Loads, s.Record)
		if n == 0 || more && turn.Kind == race.Retry {
			c.launch()
		}
		if !more {
			break
		}
		switch o := c.try(at, turn.Kind == race.Search); turn.Kind {
		case race.Search:
			s.Points = withPoint(s.Points, e.Loads, at, o)
		case race.Retry:
			p.rechecks[cell] = append(p.rechecks[cell], o)
			s.Rechecks = withPoint(s.Rechecks, e.Loads, at, p.rechecks[cell]...)
		case race.Recheck:
			p.rechecks[cell] = []observed{o}
			s.Rechecks = withPoint(s.Rechecks, e.Loads, at, o)
		}
	}
	s.Rested, s.Searched, s.Vetted = true, e.Loads.Searched(s.Record), true
	if s.Leads = s.Searched && s.Best() > 0 && s.Rechecks == nil; s.Leads {
		s.Cost = e.Price / s.Best()
		s.Bar = max(1+studyMargin, c.provisional()) * s.Cost
	}
	p.note(cell, s)
}

// withPoint is the points with the one that these trials make, as the table race_points would have it.
func withPoint(points []race.Point, l race.Loads, at float64, trials ...observed) []race.Point {
	o := pooled(trials)
	point := race.Point{Load: at, Verdict: o.verdict(), PerS: o.perS, Strain: o.strain(), Sample: max(1, o.requests), Launches: float64(len(trials))}
	point.Shaky = !l.Rates && point.Verdict == "slow" && o.ttft <= 1.5 && o.other <= 1
	if l.Rates {
		point.PerS = at
	} else if o.failed {
		point.PerS = 0
	}
	points = append(slices.DeleteFunc(slices.Clone(points), func(p race.Point) bool { return p.Load == at }), point)
	slices.SortFunc(points, func(a, b race.Point) int { return int(math.Copysign(1, a.Load-b.Load)) })
	return points
}

// entrant is an eligible cell, as the decision sees it.
type entrant struct {
	cell                      int
	cost, low, high, headroom float64
}

// winner is the cheapest, or of those within the margin of that the one with most headroom. Its cell is -1 if there is none.
func winner(entrants []entrant) entrant {
	best, cheapest := entrant{cell: -1, headroom: math.Inf(-1)}, math.Inf(1)
	for _, e := range entrants {
		cheapest = min(cheapest, e.cost)
	}
	for _, e := range entrants {
		if e.cost <= (1+studyMargin)*cheapest && e.headroom > best.headroom {
			best = e
		}
	}
	return best
}

func percentOf(part, whole float64) float64 { return 100 * part / whole }

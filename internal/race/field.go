package race

import (
	"cmp"
	"hash/fnv"
	"math"
	"math/rand/v2"
	"slices"
)

// Entry is a cell as it was declared.
type Entry struct {
	Name string
	// Traits are what it may share with other cells, such as its precision.
	Traits []string
	Loads  Loads
	// Price is what its hardware costs for a second of use, so a request costs that over its throughput.
	Price float64
	// Whole means that it is not raced, but measured in full: it is the baseline, or has no price by the hour.
	Whole bool
}

// Standing is what is recorded of a cell.
type Standing struct {
	Record
	// Searched says that its edge was found, and Vetted that it then went through the checks of its quality.
	Searched, Vetted bool
	// Rested means that its last turn came to an end.
	Rested bool
	// Moved means that it has had to start again on another machine. That may happen on every turn, so it gets none that builds on the last.
	Moved bool
	// Final means that it is being measured in full, or has been, and Confirming that its rounds have begun.
	Final, Confirming bool
	// Leads says that it is eligible. Then Cost is that of a request, and a cell is dropped that cannot cost less than Bar.
	Leads     bool
	Cost, Bar float64
}

// Progress is how far a cell has come through the stages in full.
type Progress int

// The kinds of progress.
const (
	Open    Progress = iota // it has stages to go through, if it is to have them
	Running                 // it is being measured now
	Waiting                 // it has only its rounds left
	Over                    // it is through, or in error
)

// Field is the cells of one workload. Its methods take time in proportion to their number at most, and read no rows.
type Field struct {
	cells   []runner
	guesser *guesser
	// checked means that the run checks quality, which other cells are judged against the baseline by.
	checked bool
}

type runner struct {
	Entry
	Standing
	place      int
	bound      float64
	overturned bool
	// lot decides whose eliminations are tried again.
	lot uint64
}

// NewField has nothing recorded yet.
func NewField(entries []Entry, seed int64, checked bool) *Field {
	f := &Field{guesser: newGuesser(entries), checked: checked}
	for _, e := range entries {
		h := fnv.New64a()
		h.Write([]byte(e.Name))
		f.cells = append(f.cells, runner{Entry: e, place: len(f.cells), bound: unbounded, lot: rand.NewPCG(uint64(seed), h.Sum64()).Uint64()})
	}
	return f
}

// Note replaces what is known of a cell, by its place among the entries.
func (f *Field) Note(cell int, s Standing) {
	c := &f.cells[cell]
	if !slices.Equal(c.Points, s.Points) {
		f.guesser.learn(cell, c.Loads.edge(s.Points))
	}
	c.Standing, c.bound, c.overturned = s, c.Loads.Bound(s.Record), c.Loads.Overturned(s.Record)
	// Under a new SLO, an edge that was found may be no edge.
	c.Searched = s.Searched && c.Loads.Searched(s.Record)
}

// NoteRounds says that a cell's rounds have begun. What it stood for before them holds until they are over.
func (f *Field) NoteRounds(cell int) { f.cells[cell].Confirming = true }

// lead is the cell with the lowest bar, and the one that costs the least. Both are nil if no cell is eligible yet.
type lead struct{ strictest, cheapest *runner }

func (f *Field) lead() (l lead) {
	for i := range f.cells {
		if c := &f.cells[i]; c.Leads && l.cheapest == nil {
			l = lead{c, c}
		} else if c.Leads {
			if c.Bar < l.strictest.Bar {
				l.strictest = c
			}
			if c.Cost < l.cheapest.Cost {
				l.cheapest = c
			}
		}
	}
	return l
}

// need is the requests a second at which a cell breaks even.
func (l lead) need(c *runner) float64 {
	if l.strictest == nil {
		return 0
	}
	return ratio(c.Price, l.strictest.Bar)
}

// ratio stays finite for hardware that is free.
func ratio(price, cost float64) float64 { return min(price/max(cost, 1e-300), 1e300) }

func (c *runner) isFinal() bool { return c.Whole || c.Final }

func (l lead) drops(c *runner) bool { return !c.isFinal() && Drops(c.bound, l.need(c)) }

// isOut means that a cell was searched and checked, and is not eligible.
func (c *runner) isOut() bool { return c.Searched && c.Vetted && !c.Leads && c.Rechecks == nil }

// Move is a turn for a cell, or else with no turn the stages in full.
type Move struct {
	Cell int
	Turn *Turn
}

// Next lists what may begin now, the most wanted first, with at most so many turns. A move with no turn for a cell
// that is Waiting stands for its rounds. The race is over when there is no move, and no cell is Running.
func (f *Field) Next(progress func(cell int) Progress, width int) []Move {
	l := f.lead()
	var opening, going, searching, near []int
	var searches, finals, confirming, unchecked bool
	for i := range f.cells {
		switch c, p := &f.cells[i], progress(i); {
		case p == Over:
		case c.isFinal():
			if p == Open && c.Whole {
				opening = append(opening, i)
			} else if p != Running {
				going = append(going, i)
			}
			finals, confirming = finals || !c.Whole, confirming || c.Confirming
			unchecked = unchecked || f.checked && c.Whole && p != Waiting && !c.Confirming
		case p == Running:
			searches = true
		case !c.Rested || !c.Searched && !c.overturned && !l.drops(c):
			searching = append(searching, i)
		case !l.drops(c) && !c.isOut():
			near = append(near, i)
		}
	}
	moves := inFull(opening)
	switch {
	case confirming:
		// A cell that is part of the way through says too little of itself to judge others by.
		return append(moves, inFull(going)...)
	case unchecked:
		return moves
	case !finals && searching != nil:
		return append(moves, f.searches(l, searching, width)...)
	case searches:
		return moves
	}
	settled := l.strictest == nil || l.strictest.isFinal() && progress(l.strictest.place) == Over
	if moves = append(moves, f.final(l, near, settled, finals)...); len(moves) > 0 && moves[len(moves)-1].Turn != nil {
		return moves
	}
	if moves = append(moves, inFull(going)...); len(moves) > 0 || finals {
		return moves
	}
	return f.rechecks(l, progress)
}

func inFull(cells []int) (moves []Move) {
	for _, i := range cells {
		moves = append(moves, Move{Cell: i})
	}
	return moves
}

func (f *Field) move(l lead, cell int, kind Kind) Move {
	c := &f.cells[cell]
	t := &Turn{Kind: kind, Need: l.need(c), Guess: f.guesser.guess(cell)}
	if l.cheapest != nil {
		t.Lead = ratio(c.Price, l.cheapest.Cost)
	}
	return Move{cell, t}
}

// searches puts first the cells that look cheapest, giving each the benefit of the doubt.
func (f *Field) searches(l lead, cells []int, width int) (moves []Move) {
	type hope struct {
		cell int
		cost float64
	}
	var best []hope
	for _, i := range cells {
		c, g := &f.cells[i], f.guesser.guess(i)
		h := hope{i, c.Price}
		if g.PerS > 0 {
			_, throughput := c.Loads.steepness()
			if h.cost /= g.PerS * (1 + g.Spread); g.Load > c.Loads.Most {
				h.cost *= math.Pow(g.Load/c.Loads.Most, throughput)
			}
		}
		at := len(best)
		for at > 0 && best[at-1].cost > h.cost {
			at--
		}
		if at < width {
			best = slices.Insert(best[:min(len(best), width-1)], at, h)
		}
	}
	for _, h := range best {
		moves = append(moves, f.move(l, h.cell, Search))
	}
	return moves
}

// front is how much dearer than the cheapest a cell may look, and still be confirmed side by side with it.
const front = 1.05

// final deals with the cells that are searched and not dropped. The cheapest are confirmed first, which settles the bar.
// The others are then retried, if that may drop them, and only those that remain are confirmed. Quality is checked before either.
func (f *Field) final(l lead, near []int, settled, begun bool) (moves []Move) {
	cost := func(i int) float64 { return ratio(f.cells[i].Price, f.cells[i].Best()) }
	slices.SortStableFunc(near, func(a, b int) int { return cmp.Compare(cost(a), cost(b)) })
	var turns []Move
	for _, i := range near {
		c := &f.cells[i]
		_, hopeful := c.Loads.retry(c.Record, l.need(c))
		switch {
		case c.overturned:
			moves = append(moves, Move{Cell: i})
		case !settled && c != l.strictest && cost(i) > front*l.cheapest.Cost:
		case settled && hopeful && !c.Moved:
			turns = append(turns, f.move(l, i, Retry))
		case !c.Vetted && !c.Leads:
			vet := f.move(l, i, Search)
			vet.Turn.Lead, turns = 0, append(turns, vet)
		default:
			moves = append(moves, Move{Cell: i})
		}
	}
	if turns != nil && !begun {
		return turns
	}
	return moves
}

// rechecks draws a third of the root of the number of eliminations, and at least one.
func (f *Field) rechecks(l lead, progress func(int) Progress) (moves []Move) {
	var dropped []int
	for i := range f.cells {
		if p := progress(i); p == Running || p == Waiting {
			return nil
		} else if p == Open && l.drops(&f.cells[i]) {
			dropped = append(dropped, i)
		}
	}
	slices.SortFunc(dropped, func(a, b int) int { return cmp.Compare(f.cells[a].lot, f.cells[b].lot) })
	for _, i := range dropped[:min(len(dropped), max(1, int(math.Round(math.Sqrt(float64(len(dropped)))/3))))] {
		if _, more := f.cells[i].Loads.recheck(f.cells[i].Record); more && !f.cells[i].Moved {
			moves = append(moves, f.move(l, i, Recheck))
		}
	}
	return moves
}

// Dropped gives the least that a request could cost on a cell, if the leader beats that.
func (f *Field) Dropped(cell int) (bestCost float64, dropped bool) {
	c := &f.cells[cell]
	return c.Price / c.bound, f.lead().drops(c)
}

// Tally is how a race stands.
type Tally struct {
	// Leader is the cheapest eligible cell so far, or -1, and Cost that of a request on it.
	Leader int
	Cost   float64
	// Remaining counts the cells that can still win.
	Remaining int
	Dropped   []int
	// Unreached have had no trial.
	Unreached []int
}

// Tally counts.
func (f *Field) Tally() Tally {
	l, t := f.lead(), Tally{Leader: -1}
	if l.cheapest != nil {
		t.Leader, t.Cost = l.cheapest.place, l.cheapest.Cost
	}
	for i := range f.cells {
		switch c := &f.cells[i]; {
		case l.drops(c):
			t.Dropped = append(t.Dropped, i)
		case c.Points == nil:
			t.Unreached = append(t.Unreached, i)
			fallthrough
		case !c.isOut():
			t.Remaining++
		}
	}
	return t
}

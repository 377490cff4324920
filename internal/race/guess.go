package race

import "math"

// guesser expects a cell to be like those that it shares traits with. The logarithms of the edge's load and throughput
// are each a sum of one effect for each trait, fitted by ridge regression.
type guesser struct {
	traits []trait
	cells  []guessed
	// window is how many seconds of requests a trial holds. It is 0 until a cell has been measured.
	window float64
}

// pair is the logarithms of a load and a throughput.
type pair [2]float64

type trait struct {
	effect pair
	// measured are the cells that have it, and have been measured.
	measured []int
}

type guessed struct {
	traits []int
	// size is what its price alone suggests: dearer hardware serves more, though less than in proportion.
	size     float64
	measured bool
	// residual is what was measured, less what is expected.
	residual pair
}

func newGuesser(entries []Entry) *guesser {
	// Every cell has the first trait.
	g, numbers := &guesser{traits: make([]trait, 1)}, map[string]int{}
	for _, e := range entries {
		c := guessed{traits: []int{0}}
		if e.Price > 0 {
			c.size = 0.6 * math.Log(e.Price)
		}
		for _, name := range e.Traits {
			if numbers[name] == 0 {
				numbers[name], g.traits = len(g.traits), append(g.traits, trait{})
			}
			c.traits = append(c.traits, numbers[name])
		}
		g.cells = append(g.cells, c)
	}
	return g
}

// expected also gives a variance, which is less for each of the cell's traits that others have shown.
func (g *guesser) expected(cell int) (p pair, variance float64) {
	c := &g.cells[cell]
	p, variance = pair{c.size, c.size}, 0.01
	for _, t := range c.traits {
		t := &g.traits[t]
		p[0], p[1], variance = p[0]+t.effect[0], p[1]+t.effect[1], variance+0.06/float64(1+2*len(t.measured))
	}
	return p, variance
}

func (g *guesser) guess(cell int) Edge {
	if g.window == 0 {
		return Edge{}
	}
	p, variance := g.expected(cell)
	return Edge{Load: math.Exp(p[0]), PerS: math.Exp(p[1]), Sample: g.window * math.Exp(p[1]), Spread: min(math.Sqrt(variance), 0.4)}
}

// learn takes in a cell's edge. The fit goes on from the last one, so a few passes keep it close.
func (g *guesser) learn(cell int, e Edge) {
	if e.PerS == 0 {
		return
	}
	c := &g.cells[cell]
	p, _ := g.expected(cell)
	c.residual, g.window = pair{math.Log(e.Load) - p[0], math.Log(e.PerS) - p[1]}, e.Sample/e.PerS
	if !c.measured {
		c.measured = true
		for _, t := range c.traits {
			g.traits[t].measured = append(g.traits[t].measured, cell)
		}
	}
	for range 1 + 40/len(g.traits[0].measured) {
		for t := range g.traits {
			g.refit(&g.traits[t], min(float64(t), 1)*ridge)
		}
	}
}

// ridge is how many cells' worth of belief there is that a trait makes no difference.
const ridge = 0.3

func (g *guesser) refit(t *trait, ridge float64) {
	for k := range t.effect {
		sum := -ridge * t.effect[k]
		for _, cell := range t.measured {
			sum += g.cells[cell].residual[k]
		}
		change := sum / (float64(len(t.measured)) + ridge)
		t.effect[k] += change
		for _, cell := range t.measured {
			g.cells[cell].residual[k] -= change
		}
	}
}

package view

import (
	"math"
	"slices"
	"strconv"

	"assay/internal/lib/words"
)

// Chart is one plot.
type Chart struct {
	// Kind names the chart for a program.
	Kind        string
	Title, Note string
	X, Y        Axis
	// Rows turns Y into a list of names, read from the top: a mark's Y is its row's index.
	Rows   []string
	Series []Series
	Rules  []Rule
}

// Axis says how one direction is scaled and labelled.
type Axis struct {
	Label string
	Unit  Unit
	// Log asks for a logarithmic scale, if the values span enough for one.
	Log bool
	// Tight lets a linear scale start away from zero.
	Tight bool
	// Reach lists values that the axis holds whatever the data.
	Reach []float64
	// Ticks, if set, replaces the round values that would be labelled.
	Ticks []Tick
}

// Tick is a labelled place on an axis.
type Tick struct {
	At    float64
	Label string
}

// Series is marks that share a style.
type Series struct {
	// Name is the entry in the legend. A series without one is left out of it.
	Name  string
	Style Style
	// Line joins the marks. Bare draws only a few of them, and none if it is dashed or muted.
	Line, Dashed, Bare bool
	// Band shades the ranges along the line, in place of the marks and their whiskers.
	Band bool
	// BarWidth, in units of X, draws each mark as a bar from zero.
	BarWidth float64
	Marks    []Mark
}

// Style is a colour together with a shape, so that neither has to be told apart alone.
type Style int

const (
	// Styles is how many there are, counted from 0.
	Styles = 8
	// Muted is for what is only context.
	Muted Style = -1
)

// Mark is one place in a chart. One that its axes cannot show, such as a NaN, is left out and breaks the line.
type Mark struct {
	X, Y float64
	// Range, if set, is a low and a high end: along X in a chart of rows, else along Y.
	Range []float64
	// Across, if set, is a low and a high end along X, in a chart that is not of rows.
	Across     []float64
	Hollow     bool
	Tip, Label string
}

// Rule is a labelled line across the plot.
type Rule struct {
	At       float64
	Vertical bool
	Label    string
	// Good shades the side that is acceptable: -1 for below, 1 for above.
	Good int
}

// Shows reports whether a value has a place on the axis.
func (a Axis) Shows(x float64) bool { return !math.IsNaN(x) && !math.IsInf(x, 0) && (!a.Log || x >= 0) }

// Tick labels a round value.
func (a Axis) Tick(at float64) Tick {
	switch {
	case a.Unit == Milliseconds && at >= 1000:
		return Tick{at, roundNumber(at/1000) + " s"}
	case a.Unit == Milliseconds:
		return Tick{at, roundNumber(at) + " ms"}
	case a.Unit == Share:
		return Tick{at, roundNumber(100*at) + " %"}
	}
	return Tick{at, roundNumber(at)}
}

// roundNumber has no trailing zeros.
func roundNumber(x float64) string {
	x, _ = strconv.ParseFloat(strconv.FormatFloat(x, 'g', 6, 64), 64)
	if x == math.Trunc(x) && math.Abs(x) < 1e15 {
		return words.Count(int64(x))
	}
	return strconv.FormatFloat(x, pick[byte](math.Abs(x) >= 1e-5 && math.Abs(x) < 1, 'f', 'g'), -1, 64)
}

// Shows reports whether a mark has a place in the chart.
func (c Chart) Shows(m Mark) bool { return c.X.Shows(m.X) && c.Y.Shows(m.Y) }

// Empty reports whether there is no mark to draw.
func (c Chart) Empty() bool {
	return !slices.ContainsFunc(c.Series, func(s Series) bool { return slices.ContainsFunc(s.Marks, c.Shows) })
}

// Legend is the named series, each name once.
func (c Chart) Legend() []Series {
	var named []Series
	for _, s := range c.Series {
		if s.Name != "" && len(s.Marks) > 0 && !slices.ContainsFunc(named, func(o Series) bool { return o.Name == s.Name }) {
			named = append(named, s)
		}
	}
	return named
}

func nonEmpty(charts ...Chart) []Chart { return slices.DeleteFunc(charts, Chart.Empty) }

func timeAxis(label string) Axis { return Axis{Label: label, Unit: Milliseconds, Log: true} }

// orNaN gives NaN for a null, which no chart draws.
func orNaN(x *float64) float64 {
	if x == nil {
		return math.NaN()
	}
	return *x
}

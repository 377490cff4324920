// Package chart draws plots with gonum/plot, as SVG that a page can hold inline.
// A mark's hover text is an SVG title, so the page needs no script.
package chart

import (
	"image/color"
	"math"
	"slices"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/text"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

// Chart is one plot.
type Chart struct {
	X, Y Axis
	// Rows turns Y into a list of names, read from the top: a point's Y is its row's index.
	Rows   []string
	Series []Series
	Rules  []Rule
}

// Series is points that share a colour and a shape.
type Series struct {
	// Name is the entry in the legend. A series without one is left out of it.
	Name  string
	Style Style
	// Line joins the points. Bare marks only a few of them, and none if it is dashed or muted.
	Line, Dashed, Bare bool
	// BarWidth, in units of X, draws each point as a bar from zero.
	BarWidth float64
	Points   []Point
}

// Point is one mark. One that its axes cannot show, such as a NaN, is left out and breaks the line.
type Point struct {
	X, Y float64
	// Range, if set, is a low and a high end: along X in a chart of rows, else along Y.
	Range      []float64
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

// A plot is as wide as a phone can show without its text becoming too small.
const (
	width     = 460
	height    = 290
	rowHeight = 24
	longestID = 26
)

var (
	ink   = color.Gray{0x22}
	faint = color.Gray{0x5f}
)

func lettering(size vg.Length, c color.Color) text.Style {
	return text.Style{Color: c, Handler: plot.DefaultTextHandler, Font: font.Font{Typeface: "Liberation", Variant: "Sans", Size: size}}
}

// Empty reports whether there is no point to draw.
func (c *Chart) Empty() bool {
	return !slices.ContainsFunc(c.Series, func(s Series) bool { return slices.ContainsFunc(s.Points, c.shows) })
}

func (c *Chart) shows(p Point) bool { return c.X.shows(p.X) && c.Y.shows(p.Y) }

// SVG draws the chart. The description is what a screen reader says of it.
func (c *Chart) SVG(description string) string {
	p := plot.New()
	p.BackgroundColor = nil
	xs, ys := c.extent()
	placeX, placeY := c.X.apply(&p.X, xs), c.Y.apply(&p.Y, ys)
	tall := vg.Length(height)
	grid := plotter.NewGrid()
	grid.Horizontal.Color, grid.Vertical.Color = color.Gray{0xdd}, color.Gray{0xdd}
	grid.Horizontal.Width, grid.Vertical.Width = 0.6, 0.6
	if c.Rows != nil {
		tall = vg.Length(max(rowHeight*len(c.Rows)+76, min(height, 2*rowHeight*len(c.Rows)+98)))
		listRows(&p.Y, c.Rows)
	}
	out := newCanvas(width, tall, description)
	p.Add(grid, &marks{Chart: c, out: out, placeX: placeX, placeY: placeY})
	p.Draw(draw.Crop(draw.NewCanvas(out, width, tall), 2, -10, 2, -6))
	return out.finish()
}

// extent lists the values that each axis must hold.
func (c *Chart) extent() (xs, ys []float64) {
	for _, s := range c.Series {
		for _, p := range s.Points {
			if !c.shows(p) {
				continue
			}
			xs, ys = append(xs, p.X-s.BarWidth, p.X+s.BarWidth), append(ys, p.Y)
			if c.Rows != nil {
				xs = append(xs, p.Range...)
			} else {
				ys = append(ys, p.Range...)
			}
		}
	}
	for _, r := range c.Rules {
		if r.Vertical {
			xs = append(xs, r.At)
		} else {
			ys = append(ys, r.At)
		}
	}
	return xs, ys
}

func listRows(axis *plot.Axis, names []string) {
	var ticks plot.ConstantTicks
	for i, name := range names {
		ticks = append(ticks, plot.Tick{Value: float64(i), Label: shorten(name)})
	}
	axis.Min, axis.Max = -0.9, float64(len(names))-0.4
	axis.Scale, axis.Tick.Marker = plot.InvertedScale{Normalizer: plot.LinearScale{}}, ticks
	axis.Tick.Label.Color = ink
}

// shorten cuts a name in the middle, since names tend to differ at either end.
func shorten(name string) string {
	runes := []rune(name)
	if len(runes) <= longestID {
		return name
	}
	return string(runes[:longestID/2-1]) + "…" + string(runes[len(runes)-longestID/2:])
}

func finite(x float64) bool { return !math.IsNaN(x) && !math.IsInf(x, 0) }

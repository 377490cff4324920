// Package chart draws plots with gonum/plot, as SVG that a page can hold inline.
// A mark's hover text is an SVG title, so the page needs no script.
package chart

import (
	"image/color"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/text"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"assay/internal/view"
)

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

// SVG draws the chart. Its title is what a screen reader says of it.
func SVG(c view.Chart) string {
	p := plot.New()
	p.BackgroundColor = nil
	xs, ys := extent(c)
	placeX, placeY := scale(c.X, &p.X, xs), scale(c.Y, &p.Y, ys)
	tall := vg.Length(height)
	grid := plotter.NewGrid()
	grid.Horizontal.Color, grid.Vertical.Color = color.Gray{0xdd}, color.Gray{0xdd}
	grid.Horizontal.Width, grid.Vertical.Width = 0.6, 0.6
	if c.Rows != nil {
		tall = vg.Length(max(rowHeight*len(c.Rows)+76, min(height, 2*rowHeight*len(c.Rows)+98)))
		listRows(&p.Y, c.Rows)
	}
	out := newCanvas(width, tall, c.Title)
	p.Add(grid, &marks{Chart: c, out: out, placeX: placeX, placeY: placeY})
	p.Draw(draw.Crop(draw.NewCanvas(out, width, tall), 2, -10, 2, -6))
	return out.finish()
}

// extent lists the values that each axis must hold.
func extent(c view.Chart) (xs, ys []float64) {
	for _, s := range c.Series {
		for _, p := range s.Marks {
			if !c.Shows(p) {
				continue
			}
			xs, ys = append(xs, p.X-s.BarWidth, p.X+s.BarWidth), append(ys, p.Y)
			if c.Rows != nil {
				xs = append(xs, p.Range...)
			} else {
				xs, ys = append(xs, p.Across...), append(ys, p.Range...)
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

package chart

import (
	"image/color"
	"math"

	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"assay/internal/view"
)

// The colours are Okabe and Ito's, which stay apart under the common kinds of colour blindness.
// A dark olive stands in for their yellow, which is lost on white.
var looks = [view.Styles]struct {
	color color.RGBA
	// A shape's corners lie evenly round a circle, every second one at the inner share of the radius.
	corners             int
	turn, radius, inner float64
}{
	{color.RGBA{0x00, 0x72, 0xb2, 0xff}, 0, 0, 1, 1},
	{color.RGBA{0xd5, 0x5e, 0x00, 0xff}, 4, 45, 1.25, 1},
	{color.RGBA{0x00, 0x9e, 0x73, 0xff}, 3, 90, 1.35, 1},
	{color.RGBA{0xcc, 0x79, 0xa7, 0xff}, 4, 0, 1.3, 1},
	{color.RGBA{0xe6, 0x9f, 0x00, 0xff}, 3, -90, 1.35, 1},
	{color.RGBA{0x22, 0x22, 0x22, 0xff}, 10, 90, 1.5, 0.5},
	{color.RGBA{0x56, 0xb4, 0xe9, 0xff}, 3, 0, 1.35, 1},
	{color.RGBA{0x7a, 0x6f, 0x1a, 0xff}, 8, 45, 1.5, 0.45},
}

func colorOf(s view.Style) color.Color {
	if s == view.Muted {
		return color.Gray{0xa4}
	}
	return looks[s].color
}

func lineOf(s view.Style, dashed bool) draw.LineStyle {
	style := draw.LineStyle{Color: colorOf(s), Width: 1.7}
	if s == view.Muted {
		style.Color, style.Width = color.Gray{0xc4}, 0.8
	}
	if dashed {
		style.Dashes = []vg.Length{5, 3}
	}
	return style
}

func outlineOf(s view.Style, at vg.Point, radius float64) vg.Path {
	var path vg.Path
	if s == view.Muted {
		s, radius = 0, 0.75*radius
	}
	look := looks[s]
	if look.corners == 0 {
		path.Move(at.Add(vg.Point{X: vg.Length(radius)}))
		path.Arc(at, vg.Length(radius), 0, 2*math.Pi)
	}
	for i := range look.corners {
		sin, cos := math.Sincos((look.turn + 360*float64(i)/float64(look.corners)) * math.Pi / 180)
		r := radius * look.radius * []float64{1, look.inner}[i%2]
		if corner := at.Add(vg.Point{X: vg.Length(r * cos), Y: vg.Length(r * sin)}); i == 0 {
			path.Move(corner)
		} else {
			path.Line(corner)
		}
	}
	path.Close()
	return path
}

func drawGlyph(s view.Style, c vg.Canvas, at vg.Point, hollow bool) {
	path := outlineOf(s, at, 3.8)
	if c.SetColor(colorOf(s)); hollow {
		c.SetColor(color.White)
	}
	c.Fill(path)
	if hollow {
		c.SetColor(colorOf(s))
		c.SetLineWidth(1.3)
		c.SetLineDash(nil, 0)
		c.Stroke(path)
	}
}

// Swatch is the series' entry in a legend, as SVG.
func Swatch(s view.Series) string {
	out := newCanvas(24, 14, "")
	c := draw.NewCanvas(out, 24, 14)
	if s.Line {
		c.StrokeLine2(lineOf(s.Style, s.Dashed), 0, 7, 24, 7)
	}
	if s.BarWidth > 0 {
		c.FillPolygon(colorOf(s.Style), corners(6, 1, 18, 13))
	} else if !s.Bare || !s.Dashed {
		drawGlyph(s.Style, c, vg.Point{X: 12, Y: 7}, false)
	}
	return out.finish()
}

func corners(x0, y0, x1, y1 vg.Length) []vg.Point {
	return []vg.Point{{X: x0, Y: y0}, {X: x1, Y: y0}, {X: x1, Y: y1}, {X: x0, Y: y1}}
}

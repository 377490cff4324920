package chart

import (
	"image/color"
	"slices"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"assay/internal/view"
)

// marks is the plot.Plotter of a chart's rules, series and labels.
type marks struct {
	view.Chart
	out  *canvas
	area draw.Canvas
	// placeX and placeY put a value on its axis, and x and y put it on the canvas.
	placeX, placeY func(float64) float64
	x, y           func(float64) vg.Length
	// taken is where a label would cover something.
	taken []vg.Rectangle
}

func (m *marks) Plot(area draw.Canvas, p *plot.Plot) {
	m.area = area
	x, y := p.Transforms(&area)
	m.x = func(value float64) vg.Length { return x(m.placeX(value)) }
	m.y = func(value float64) vg.Length { return y(m.placeY(value)) }
	for _, r := range m.Rules {
		m.rule(r)
	}
	// The first series matters most, so it is drawn on top.
	for _, s := range slices.Backward(m.Series) {
		m.out.group("series", "", func() { m.series(s) })
	}
	for _, r := range m.Rules {
		if from, to, ok := m.ends(r); ok && r.Vertical {
			m.label(r.Label, faint, to.Sub(vg.Point{Y: 1}), from)
		} else if ok {
			m.label(r.Label, faint, from, to)
		}
	}
	for _, s := range m.Series {
		for _, point := range s.Marks {
			if point.Label != "" && m.Shows(point) {
				m.label(point.Label, colorOf(s.Style), m.at(point))
			}
		}
	}
}

func (m *marks) at(p view.Mark) vg.Point { return vg.Point{X: m.x(p.X), Y: m.y(p.Y)} }

func (m *marks) ends(r view.Rule) (from, to vg.Point, ok bool) {
	from, to = m.area.Min, m.area.Max
	if r.Vertical && m.X.Shows(r.At) {
		from.X, to.X, ok = m.x(r.At), m.x(r.At), true
	} else if !r.Vertical && m.Y.Shows(r.At) {
		from.Y, to.Y, ok = m.y(r.At), m.y(r.At), true
	}
	return from, to, ok
}

func (m *marks) rule(r view.Rule) {
	from, to, ok := m.ends(r)
	if !ok {
		return
	}
	good := color.NRGBA{0x00, 0x9e, 0x73, 0x17}
	if r.Good < 0 {
		m.area.FillPolygon(good, corners(m.area.Min.X, m.area.Min.Y, to.X, to.Y))
	} else if r.Good > 0 {
		m.area.FillPolygon(good, corners(from.X, from.Y, m.area.Max.X, m.area.Max.Y))
	}
	m.out.group("rule", r.Label, func() {
		m.area.StrokeLines(draw.LineStyle{Color: ink, Width: 1, Dashes: []vg.Length{4, 3}}, []vg.Point{from, to})
	})
}

func (m *marks) series(s view.Series) {
	lines := [][]vg.Point{nil}
	for _, p := range s.Marks {
		if last := len(lines) - 1; m.Shows(p) {
			lines[last] = append(lines[last], m.at(p))
		} else {
			lines = append(lines, nil)
		}
	}
	if s.Band {
		m.band(s)
	}
	if s.Line {
		m.area.StrokeLines(lineOf(s.Style, s.Dashed), lines...)
	}
	every := len(s.Marks)/4 + 1
	for i, p := range s.Marks {
		// Each style marks other points, so that lines which coincide can still be told apart.
		marked := !s.Bare || !s.Dashed && s.Style != view.Muted && (i+int(s.Style))%every == 0
		if m.Shows(p) && !s.Band && (p.Tip != "" || marked) {
			m.out.group("mark", p.Tip, func() { m.point(s, p, marked) })
		}
	}
}

// band shades each stretch of marks that have both ends of a range.
func (m *marks) band(s view.Series) {
	tint := color.NRGBAModel.Convert(colorOf(s.Style)).(color.NRGBA)
	tint.A = 0x38
	var lows, highs []vg.Point
	for _, p := range append(slices.Clip(s.Marks), view.Mark{}) {
		if m.Shows(p) && len(p.Range) == 2 && m.Y.Shows(p.Range[0]) && m.Y.Shows(p.Range[1]) {
			lows, highs = append(lows, m.at(view.Mark{X: p.X, Y: p.Range[0]})), append(highs, m.at(view.Mark{X: p.X, Y: p.Range[1]}))
			continue
		}
		slices.Reverse(highs)
		m.area.FillPolygon(tint, append(lows, highs...))
		lows, highs = nil, nil
	}
}

func (m *marks) point(s view.Series, p view.Mark, marked bool) {
	at := m.at(p)
	if s.BarWidth > 0 {
		m.area.FillPolygon(colorOf(s.Style), corners(m.x(p.X-s.BarWidth/2), m.y(0), m.x(p.X+s.BarWidth/2), at.Y))
		return
	}
	m.whisker(s.Style, p, p.Range, m.Rows != nil)
	m.whisker(s.Style, p, p.Across, true)
	// A target wider than the mark makes it easy to hover over.
	m.area.FillPolygon(color.NRGBA{A: 1}, corners(at.X-6, at.Y-6, at.X+6, at.Y+6))
	if marked {
		drawGlyph(s.Style, m.area, at, p.Hollow)
	}
	if marked && s.Style != view.Muted {
		m.taken = append(m.taken, vg.Rectangle{Min: at.Sub(vg.Point{X: 3, Y: 3}), Max: at.Add(vg.Point{X: 3, Y: 3})})
	}
}

func (m *marks) whisker(style view.Style, p view.Mark, span []float64, alongX bool) {
	var ends []vg.Point
	serif := vg.Point{X: 4}
	for _, end := range span {
		if alongX && m.X.Shows(end) {
			ends, serif = append(ends, m.at(view.Mark{X: end, Y: p.Y})), vg.Point{Y: 4}
		} else if !alongX && m.Y.Shows(end) {
			ends = append(ends, m.at(view.Mark{X: p.X, Y: end}))
		}
	}
	if len(ends) == 2 {
		m.area.StrokeLines(draw.LineStyle{Color: colorOf(style), Width: 1.3}, ends,
			[]vg.Point{ends[0].Sub(serif), ends[0].Add(serif)}, []vg.Point{ends[1].Sub(serif), ends[1].Add(serif)})
	}
}

// label writes beside one of the points, in the first place that is inside the plot and free.
// Failing that, hover has the words.
func (m *marks) label(words string, c color.Color, points ...vg.Point) {
	style := lettering(13, c)
	size := vg.Point{X: style.Width(words), Y: 12}
	left := -6 - size.X
	for _, at := range points {
		for _, offset := range []vg.Point{{X: 6, Y: 4}, {X: left, Y: 4}, {X: 6, Y: -16}, {X: left, Y: -16}, {X: -size.X / 2, Y: 9}, {X: -size.X / 2, Y: -21}} {
			box := vg.Rectangle{Min: at.Add(offset), Max: at.Add(offset).Add(size)}
			if m.free(box) {
				m.taken = append(m.taken, box)
				m.out.group("label", "", func() { m.area.FillText(style, box.Min, words) })
				return
			}
		}
	}
}

func (m *marks) free(box vg.Rectangle) bool {
	return m.area.Contains(box.Min) && m.area.Contains(box.Max) && !slices.ContainsFunc(m.taken, func(r vg.Rectangle) bool {
		return r.Min.X < box.Max.X && box.Min.X < r.Max.X && r.Min.Y < box.Max.Y && box.Min.Y < r.Max.Y
	})
}

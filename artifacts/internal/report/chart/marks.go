package chart

import (
	"image/color"
	"slices"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

// marks is the plot.Plotter of a chart's rules, series and labels.
type marks struct {
	*Chart
	out  *canvas
	area draw.Canvas
	x, y func(float64) vg.Length
	// taken is where a label would cover something.
	taken []vg.Rectangle
}

func (m *marks) Plot(area draw.Canvas, p *plot.Plot) {
	m.area = area
	m.x, m.y = p.Transforms(&area)
	for _, r := range m.Rules {
		m.rule(r)
	}
	// The first series matters most, so it is drawn on top.
	for _, s := range slices.Backward(m.Series) {
		m.out.group("series", "", func() { m.series(s) })
	}
	for _, s := range m.Series {
		for _, point := range s.Points {
			if point.Label != "" && m.shows(point) {
				m.label(point.Label, m.at(point), ink)
			}
		}
	}
}

func (m *marks) at(p Point) vg.Point { return vg.Point{X: m.x(p.X), Y: m.y(p.Y)} }

func (m *marks) rule(r Rule) {
	if r.Vertical && !m.X.shows(r.At) || !r.Vertical && !m.Y.shows(r.At) {
		return
	}
	from, to := m.area.Min, m.area.Max
	if r.Vertical {
		from.X, to.X = m.x(r.At), m.x(r.At)
	} else {
		from.Y, to.Y = m.y(r.At), m.y(r.At)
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
	if r.Vertical {
		m.label(r.Label, to.Sub(vg.Point{Y: 4}), faint)
	} else {
		m.label(r.Label, from, faint)
	}
}

func (m *marks) series(s Series) {
	lines := [][]vg.Point{nil}
	for _, p := range s.Points {
		if last := len(lines) - 1; m.shows(p) {
			lines[last] = append(lines[last], m.at(p))
		} else {
			lines = append(lines, nil)
		}
	}
	if s.Line {
		m.area.StrokeLines(s.Style.line(s.Dashed), lines...)
	}
	for _, p := range s.Points {
		if m.shows(p) && (p.Tip != "" || !s.Bare) {
			m.out.group("mark", p.Tip, func() { m.point(s, p) })
		}
	}
}

func (m *marks) point(s Series, p Point) {
	at := m.at(p)
	if s.BarWidth > 0 {
		m.area.FillPolygon(s.Style.color(), corners(m.x(p.X-s.BarWidth/2), m.y(0), m.x(p.X+s.BarWidth/2), at.Y))
		return
	}
	m.whisker(s.Style, p)
	// A target wider than the mark makes it easy to hover over.
	m.area.FillPolygon(color.NRGBA{A: 1}, corners(at.X-6, at.Y-6, at.X+6, at.Y+6))
	if !s.Bare {
		s.Style.glyph(m.area, at, p.Hollow)
	}
	if !s.Bare && s.Style != Muted {
		m.taken = append(m.taken, vg.Rectangle{Min: at.Sub(vg.Point{X: 3, Y: 3}), Max: at.Add(vg.Point{X: 3, Y: 3})})
	}
}

func (m *marks) whisker(style Style, p Point) {
	var ends []vg.Point
	serif := vg.Point{X: 4}
	for _, end := range p.Range {
		if m.Rows != nil && m.X.shows(end) {
			ends, serif = append(ends, m.at(Point{X: end, Y: p.Y})), vg.Point{Y: 4}
		} else if m.Rows == nil && m.Y.shows(end) {
			ends = append(ends, m.at(Point{X: p.X, Y: end}))
		}
	}
	if len(ends) == 2 {
		m.area.StrokeLines(draw.LineStyle{Color: style.color(), Width: 1.3}, ends,
			[]vg.Point{ends[0].Sub(serif), ends[0].Add(serif)}, []vg.Point{ends[1].Sub(serif), ends[1].Add(serif)})
	}
}

// label writes beside a point, in the first place that is inside the plot and free. Failing that, hover has the words.
func (m *marks) label(words string, at vg.Point, c color.Color) {
	style := lettering(12, c)
	size := vg.Point{X: style.Width(words), Y: 12}
	for _, offset := range []vg.Point{
		{X: 6, Y: 4}, {X: -6 - size.X, Y: 4}, {X: 6, Y: -16}, {X: -6 - size.X, Y: -16}, {X: -size.X / 2, Y: 9}, {X: -size.X / 2, Y: -21},
	} {
		box := vg.Rectangle{Min: at.Add(offset), Max: at.Add(offset).Add(size)}
		covers := func(r vg.Rectangle) bool {
			return r.Min.X < box.Max.X && box.Min.X < r.Max.X && r.Min.Y < box.Max.Y && box.Min.Y < r.Max.Y
		}
		if m.area.Contains(box.Min) && m.area.Contains(box.Max) && !slices.ContainsFunc(m.taken, covers) {
			m.taken = append(m.taken, box)
			m.out.group("label", "", func() { m.area.FillText(style, box.Min, words) })
			return
		}
	}
}

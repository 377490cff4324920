package chart

import (
	"fmt"
	"html"
	"image"
	"image/color"
	"math"
	"math/cmplx"
	"strings"

	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/vg"

	"assay/internal/lib/words"
)

// canvas is a vg.Canvas that writes SVG. Gonum's own cannot give a mark a title, and writes
// style attributes, which the page's content security policy forbids.
type canvas struct {
	svg    strings.Builder
	height float64
	pen
	saved []pen
}

// pen is what Push saves. A point p is drawn at origin + p × turn, in the complex plane.
type pen struct {
	color        color.NRGBA
	width        vg.Length
	dashes       []vg.Length
	origin, turn complex128
}

// escape is the only way that words get into the SVG.
func escape(text string) string { return html.EscapeString(words.Printable(text, '\n')) }

func newCanvas(width, height vg.Length, description string) *canvas {
	c := &canvas{height: float64(height), pen: pen{turn: 1}}
	role := `aria-hidden="true"`
	if description != "" {
		role = `role="img" aria-label="` + escape(description) + `"`
	}
	fmt.Fprintf(&c.svg, `<svg viewBox="0 0 %.0f %.0f" %s>`, width, height, role)
	return c
}

func (c *canvas) finish() string { return c.svg.String() + "</svg>" }

func (c *canvas) group(class, title string, draw func()) {
	fmt.Fprintf(&c.svg, `<g class="%s">`, class)
	if title != "" {
		fmt.Fprintf(&c.svg, "<title>%s</title>", escape(title))
	}
	draw()
	c.svg.WriteString("</g>")
}

func (c *canvas) SetLineWidth(width vg.Length)                { c.width = width }
func (c *canvas) SetLineDash(dashes []vg.Length, _ vg.Length) { c.dashes = dashes }
func (c *canvas) SetColor(to color.Color)                     { c.color = color.NRGBAModel.Convert(to).(color.NRGBA) }
func (c *canvas) Rotate(radians float64)                      { c.turn *= cmplx.Rect(1, radians) }
func (c *canvas) Translate(by vg.Point)                       { c.origin = c.place(by) }
func (c *canvas) Push()                                       { c.saved = append(c.saved, c.pen) }
func (c *canvas) Pop()                                        { c.pen, c.saved = c.saved[len(c.saved)-1], c.saved[:len(c.saved)-1] }
func (c *canvas) Scale(float64, float64)                      { panic("chart: no plot scales its canvas") }
func (c *canvas) DrawImage(vg.Rectangle, image.Image)         { panic("chart: no plot holds an image") }

func (c *canvas) place(p vg.Point) complex128 {
	return c.origin + complex(float64(p.X), float64(p.Y))*c.turn
}

// xy turns the plot's upward Y into SVG's downward one.
func (c *canvas) xy(p vg.Point) string {
	at := c.place(p)
	return fmt.Sprintf("%.1f %.1f", real(at), c.height-imag(at))
}

func (c *canvas) paint() string {
	return fmt.Sprintf("#%02x%02x%02x%02x", c.color.R, c.color.G, c.color.B, c.color.A)
}

func (c *canvas) outline(path vg.Path) string {
	var d strings.Builder
	for _, part := range path {
		switch part.Type {
		case vg.MoveComp:
			d.WriteString("M" + c.xy(part.Pos))
		case vg.LineComp:
			d.WriteString("L" + c.xy(part.Pos))
		case vg.ArcComp:
			// SVG cannot draw a whole circle as one arc.
			for _, angle := range []float64{part.Start + part.Angle/2, part.Start + part.Angle} {
				sin, cos := math.Sincos(angle)
				to := part.Pos.Add(vg.Point{X: vg.Length(cos), Y: vg.Length(sin)}.Scale(part.Radius))
				fmt.Fprintf(&d, "A%.1f %.1f 0 0 0 %s", part.Radius, part.Radius, c.xy(to))
			}
		case vg.CloseComp:
			d.WriteString("Z")
		}
	}
	return d.String()
}

func (c *canvas) Stroke(path vg.Path) {
	if c.color.A == 0 {
		return
	}
	fmt.Fprintf(&c.svg, `<path d="%s" fill="none" stroke="%s" stroke-width="%.1f"`, c.outline(path), c.paint(), c.width)
	if len(c.dashes) > 0 {
		fmt.Fprintf(&c.svg, ` stroke-dasharray="%s"`, strings.Trim(fmt.Sprintf("%.0f", c.dashes), "[]"))
	}
	c.svg.WriteString("/>")
}

func (c *canvas) Fill(path vg.Path) {
	fmt.Fprintf(&c.svg, `<path d="%s" fill="%s"/>`, c.outline(path), c.paint())
}

func (c *canvas) FillString(face font.Face, at vg.Point, text string) {
	fmt.Fprintf(&c.svg, `<text transform="translate(%s)rotate(%.0f)" font-size="%.0f" fill="%s">%s</text>`,
		c.xy(at), -cmplx.Phase(c.turn)*180/math.Pi, face.Font.Size, c.paint(), escape(text))
}

package chart

import (
	"encoding/xml"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"assay/internal/view"
)

func TestTicksAreRound(t *testing.T) {
	for _, c := range []struct{ got, want []float64 }{
		{linearTicks(0, 106), []float64{0, 20, 40, 60, 80, 100}},
		{linearTicks(-3, 23), []float64{0, 5, 10, 15, 20}},
		{logTicks(0.9, 70), []float64{1, 2, 5, 10, 20, 50}},
		{logTicks(8, 200_000), []float64{10, 100, 1000, 10_000, 100_000}},
	} {
		if !slices.Equal(c.got, c.want) {
			t.Errorf("got %v, want %v", c.got, c.want)
		}
	}
}

var corner = regexp.MustCompile(`[ML](\S+) ([^MLAZ"]+)`)

// Whatever the values and the words, the SVG is well formed and each finite point has a mark inside it.
func TestEveryPointIsDrawnInside(t *testing.T) {
	value := rapid.OneOf(rapid.Float64Range(1e-9, 1e9), rapid.SampledFrom([]float64{0, 1, math.NaN(), math.Inf(1)}))
	rapid.Check(t, func(t *rapid.T) {
		words := rapid.StringMatching(`[<>&"'/a\x00\x{202e}]{1,8}`).Draw(t, "words")
		c := view.Chart{Title: words, X: view.Axis{Label: words, Log: rapid.Bool().Draw(t, "log")}, Y: view.Axis{Tight: rapid.Bool().Draw(t, "tight")}, Series: []view.Series{{Line: true}}}
		c.Rules = []view.Rule{{At: value.Draw(t, "rule"), Label: words, Good: -1}}
		want := 0
		for range rapid.IntRange(0, 5).Draw(t, "points") {
			p := view.Mark{X: value.Draw(t, "x"), Y: value.Draw(t, "y"), Range: []float64{value.Draw(t, "low"), value.Draw(t, "high")}, Tip: words, Label: words}
			if c.Series[0].Marks = append(c.Series[0].Marks, p); p.X+p.Y < math.Inf(1) {
				want++
			}
		}
		svg := SVG(c)
		if err := xml.Unmarshal([]byte(svg), new(struct{})); err != nil {
			t.Fatalf("%v in %s", err, svg)
		}
		if got := strings.Count(svg, `class="mark"`); got != want || c.Empty() != (want == 0) {
			t.Fatalf("%d marks for %d points", got, want)
		}
		for _, match := range corner.FindAllStringSubmatch(svg, -1) {
			x, _ := strconv.ParseFloat(match[1], 64)
			y, _ := strconv.ParseFloat(match[2], 64)
			if inside := 0 <= x && x <= width && 0 <= y && y <= height; !inside {
				t.Fatalf("%s lies outside the plot", match[0])
			}
		}
	})
}

package chart

import (
	"image/color"
	"math"
	"slices"
	"strconv"

	"gonum.org/v1/plot"

	"assay/internal/lib/words"
)

// Axis says how one direction is scaled and labelled.
type Axis struct {
	Label string
	// Log asks for a logarithmic scale, which is used when the values span a factor of eight or more.
	Log bool
	// Tight lets a linear scale start away from zero.
	Tight bool
	// Reach lists values that the axis holds whatever the data.
	Reach []float64
	// Ticks, if set, replaces the round values that would be labelled.
	Ticks []float64
	// Say writes a tick. The default is Number.
	Say func(float64) string
}

// Number writes a round value with no trailing zeros.
func Number(x float64) string {
	x, _ = strconv.ParseFloat(strconv.FormatFloat(x, 'g', 6, 64), 64)
	if x == math.Trunc(x) && math.Abs(x) < 1e15 {
		return words.Count(int64(x))
	}
	return strconv.FormatFloat(x, 'g', -1, 64)
}

func (a Axis) shows(x float64) bool { return finite(x) && (!a.Log || x >= 0) }

// apply sets up the axis to hold the values, and returns where on it a value lies. Gonum's own
// logarithmic scale would misplace the axis's label, and shrink the plot to make room for it.
func (a Axis) apply(axis *plot.Axis, values []float64) (place func(float64) float64) {
	place = func(x float64) float64 { return x }
	values = slices.DeleteFunc(append(values, a.Reach...), func(x float64) bool { return !a.shows(x) })
	if len(values) == 0 {
		values = []float64{0}
	}
	low, high := slices.Min(values), slices.Max(values)
	var ticks []float64
	axis.Label.Text = a.Label
	if a.Log && low > 0 && high >= 8*low {
		pad := math.Pow(high/low, 0.05)
		place, ticks = math.Log10, logTicks(low/pad, high*pad)
		axis.Min, axis.Max = place(low/pad), place(high*pad)
		axis.Label.Text += " (log)"
	} else {
		if !a.Tight {
			low = min(low, 0)
		}
		pad := max(0.06*(high-low), 1e-3*math.Abs(high))
		if pad == 0 {
			pad = 1
		}
		if axis.Min, axis.Max = low-pad, high+pad; low == 0 && !a.Tight {
			axis.Min = 0
		}
		ticks = linearTicks(axis.Min, axis.Max)
	}
	if a.Ticks != nil {
		ticks = a.Ticks
	}
	if a.Say == nil {
		a.Say = Number
	}
	var marks plot.ConstantTicks
	for _, at := range ticks {
		marks = append(marks, plot.Tick{Value: place(at), Label: a.Say(at)})
	}
	axis.Tick.Marker, axis.Tick.Length, axis.Padding, axis.Label.Padding = marks, 3, 2, 6
	axis.Color, axis.Tick.Color = color.Transparent, color.Transparent
	axis.Label.TextStyle.Font, axis.Label.TextStyle.Color = lettering(13, ink).Font, ink
	axis.Tick.Label.Font, axis.Tick.Label.Color = lettering(13, faint).Font, faint
	return place
}

// linearTicks are at most six multiples of 1, 2 or 5 times a power of ten.
func linearTicks(low, high float64) []float64 {
	step := math.Pow(10, math.Floor(math.Log10((high-low)/6)))
	for _, factor := range []float64{2, 2.5, 2} {
		if (high-low)/step >= 6 {
			step *= factor
		}
	}
	var ticks []float64
	for i := math.Ceil(low / step); i*step <= high && len(ticks) < 6; i++ {
		ticks = append(ticks, i*step)
	}
	return ticks
}

// logTicks are the densest series of round values that needs at most seven labels.
func logTicks(low, high float64) []float64 {
	var ticks []float64
	for _, factors := range [][]float64{{1, 2, 5}, {1, 3}, {1}} {
		ticks = nil
		for exponent := math.Floor(math.Log10(low)); exponent <= math.Log10(high); exponent++ {
			for _, factor := range factors {
				if at := factor * math.Pow(10, exponent); low <= at && at <= high {
					ticks = append(ticks, at)
				}
			}
		}
		if len(ticks) <= 7 {
			break
		}
	}
	return ticks
}

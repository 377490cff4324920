package chart

import (
	"image/color"
	"math"
	"slices"

	"gonum.org/v1/plot"

	"assay/internal/view"
)

// scale sets up the axis to hold the values, and returns where on it a value lies. Gonum's own
// logarithmic scale would misplace the axis's label, and shrink the plot to make room for it.
func scale(a view.Axis, axis *plot.Axis, values []float64) (place func(float64) float64) {
	place = func(x float64) float64 { return x }
	values = slices.DeleteFunc(append(values, a.Reach...), func(x float64) bool { return !a.Shows(x) })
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
	if a.Ticks == nil {
		for _, at := range ticks {
			a.Ticks = append(a.Ticks, a.Tick(at))
		}
	}
	var marks plot.ConstantTicks
	for _, tick := range a.Ticks {
		marks = append(marks, plot.Tick{Value: place(tick.At), Label: tick.Label})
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

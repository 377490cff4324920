package main

import (
	"math"
	"slices"
	"time"
)

// A figure that could not be measured is NaN, which carries through the arithmetic.
func known(x float64) bool { return !math.IsNaN(x) }

func millis(d time.Duration) float64 { return float64(d) / float64(time.Millisecond) }

// rank is the nearest-rank quantile, in thousandths.
func rank(values []float64, thousandths int) float64 {
	if len(values) == 0 {
		return math.NaN()
	}
	return slices.Sorted(slices.Values(values))[(len(values)*thousandths+999)/1000-1]
}

// excess is how far a quantile of the reported values lies above the same quantile of the true ones.
func excess(reported, truth []float64, thousandths int) float64 {
	return rank(reported, thousandths) - rank(truth, thousandths)
}

// after leaves out the first n values.
func after(values []float64, n int) []float64 { return values[min(n, len(values)):] }

// microsPerChunk takes the difference of two runs, in which all that does not grow with a run cancels.
func microsPerChunk(shortCPU, longCPU time.Duration, shortChunks, longChunks int) float64 {
	return float64((longCPU - shortCPU).Microseconds()) / float64(longChunks-shortChunks)
}

// reading is the resident memory of a process and its descendants.
type reading struct {
	at    time.Time
	bytes float64
}

// peakMB is the most memory up to an instant, and after it, in millions of bytes.
func peakMB(readings []reading, split time.Time) (until, later float64) {
	for _, r := range readings {
		if r.at.After(split) {
			later = max(later, r.bytes/1e6)
		} else {
			until = max(until, r.bytes/1e6)
		}
	}
	return until, later
}

package importer

import (
	"math"
	"time"
)

const (
	// A timestamp past September 2001 is taken for Unix time, and a smaller one for a clock with no date.
	earliestEpochNS = int64(1e18)
	// tooLateNS bounds every time, so that the sum of three cannot overflow.
	tooLateNS = int64(3e18)
)

var units = map[string]time.Duration{"s": time.Second, "ms": time.Millisecond, "us": time.Microsecond, "ns": time.Nanosecond}

// nanoseconds converts the whole part and the fraction apart, because a float64 cannot hold Unix time in nanoseconds.
func nanoseconds(value float64, unit time.Duration) int64 {
	if scaled := value * float64(unit); math.Abs(scaled) >= float64(tooLateNS) {
		return int64(math.Copysign(float64(tooLateNS), scaled))
	}
	whole, fraction := math.Modf(value)
	return int64(whole)*int64(unit) + int64(math.Round(fraction*float64(unit)))
}

func seconds(value *float64) *int64 {
	if value == nil {
		return nil
	}
	return new(nanoseconds(*value, time.Second))
}

func gapsUS(values []float64, unit time.Duration) []int32 {
	var gaps []int32
	for _, value := range values {
		gaps = append(gaps, int32(min(max(math.Round(value*float64(unit)/1e3), -1), math.MaxInt32)))
	}
	return gaps
}

package telemetry

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// A Meter measures the whole system's power at the wall.
type Meter interface {
	// Begin is called before a trial. The function that it returns must be called after it.
	Begin(ctx context.Context) Collect
}

// Collect returns readings from at or before from to at or after to. If the meter did not cover that
// time it returns none, and the reason. An error beside readings is a warning.
type Collect func(ctx context.Context, from, to time.Time) ([]Reading, error)

// A meter may always leave this long between readings; in a long trial, a quarter of the trial.
const tolerableGap = 2500 * time.Millisecond

// Readings this close together were printed at once.
const sameInstant = time.Millisecond

const leastUnitlessWatts = 20

var errLagging = errors.New("has no reading after the trial's end")

var wattsPer = map[string]float64{"w": 1, "watt": 1, "watts": 1, "kw": 1e3, "kilowatts": 1e3, "mw": 1e-3, "milliwatts": 1e-3}

var wattsText = regexp.MustCompile(`^\+?((?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)\s*([A-Za-z]*)$`)

// parseWatts reads a number with or without a unit. A system that is running never draws nothing, so 0 is a meter's fault.
func parseWatts(text string) (watts float64, hasUnit, ok bool) {
	m := wattsText.FindStringSubmatch(strings.TrimSpace(text))
	if m == nil {
		return 0, false, false
	}
	watts, err := strconv.ParseFloat(m[1], 64)
	if m[2] != "" {
		watts *= wattsPer[strings.ToLower(m[2])]
	}
	return watts, m[2] != "", err == nil && plausible(watts)
}

// ambiguous reports whether numbers with no unit, of which this is the greatest, could as well be a
// server's kilowatts as a small board's watts. 0 stands for no such number.
func ambiguous(unitless float64) bool { return unitless > 0 && unitless < leastUnitlessWatts }

func plausible(watts float64) bool { return watts > 0 && watts < 1e9 }

func wallPower(at time.Time, watts float64) Reading {
	return Reading{At: at, Metric: "wall_power_w", Value: watts}
}

// cover keeps the readings that bracket a trial, and averages a fast meter's down to the sampler's rate.
// Its errors complete a sentence whose subject is the meter.
func cover(readings []Reading, from, to time.Time) ([]Reading, error) {
	slices.SortStableFunc(readings, func(a, b Reading) int { return a.At.Compare(b.At) })
	if err := refuseBunches(readings, from, to); err != nil {
		return nil, err
	}
	readings = average(readings, 1)
	first := slices.IndexFunc(readings, func(r Reading) bool { return r.At.After(from) }) - 1
	last := slices.IndexFunc(readings, func(r Reading) bool { return !r.At.Before(to) })
	switch {
	case last < 0:
		return nil, errLagging
	case first == -1:
		return nil, errors.New("has no reading before the trial's start")
	case first < 0 || first == last:
		return readings[last : last+1], nil
	}
	readings = readings[first : last+1]
	for i, r := range readings[1:] {
		if gap := r.At.Sub(readings[i].At); gap > max(tolerableGap, to.Sub(from)/4) {
			return nil, fmt.Errorf("went %s without a reading; read it more often, or lengthen the trials", gap.Round(100*time.Millisecond))
		}
	}
	end := len(readings) - 1
	return slices.Concat(readings[:1], average(readings[1:end], interval(to.Sub(from))), readings[end:]), nil
}

// average replaces the readings that are less than span after the first of their group with their mean.
func average(readings []Reading, span time.Duration) []Reading {
	var means []Reading
	for len(readings) > 0 {
		var offset time.Duration
		n, watts, start := 0, 0.0, readings[0].At
		for ; n < len(readings) && readings[n].At.Sub(start) < span; n++ {
			offset, watts = offset+readings[n].At.Sub(start), watts+readings[n].Value
		}
		means, readings = append(means, wallPower(start.Add(offset/time.Duration(n)), watts/float64(n))), readings[n:]
	}
	return means
}

// The mean of several outlets' readings is a fraction of the system's power. Their sum is not safe
// either: one may be a total, or feed another machine. So such a meter is refused.
const outletAdvice = "add up the system's outlets or supplies, and give that one total each time"

// refuseBunches looks at the sorted readings in and around a trial for one of each outlet in turn.
// It goes by habit, since a stalled pipe or a clock of whole seconds bunches a few of any meter's.
func refuseBunches(readings []Reading, from, to time.Time) error {
	const around = 32
	index := func(at time.Time) int {
		i, _ := slices.BinarySearchFunc(readings, at, func(r Reading, at time.Time) int { return r.At.Compare(at) })
		return i
	}
	readings = readings[max(0, index(from)-around):min(len(readings), index(to)+around)]
	if len(readings) < 2 {
		return nil
	}
	meanGap := spread(readings) / time.Duration(len(readings)-1)
	if ofSize, all := bunches(readings, min(sameInstant, meanGap/10)); 2*ofSize[1] < all {
		return fmt.Errorf("gives several readings at one time; %s, or give a fast meter's readings each its own time", outletAdvice)
	}
	ofSize, all := bunches(readings, meanGap/2)
	for size, n := range ofSize {
		if size > 1 && all > 2 && 2*n > all {
			return fmt.Errorf("gives its readings in bunches of %d; %s", size, outletAdvice)
		}
	}
	return nil
}

// bunches cuts the readings at every longer gap, and counts the pieces.
func bunches(readings []Reading, gap time.Duration) (ofSize map[int]int, all int) {
	ofSize = map[int]int{}
	start := 0
	for i, r := range readings {
		if i+1 == len(readings) || readings[i+1].At.Sub(r.At) > gap {
			ofSize[i+1-start]++
			start, all = i+1, all+1
		}
	}
	return ofSize, all
}

func spread(readings []Reading) time.Duration {
	return readings[len(readings)-1].At.Sub(readings[0].At)
}

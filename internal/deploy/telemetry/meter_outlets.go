package telemetry

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"assay/internal/lib/tabular"
)

// The mean of several outlets' readings is a fraction of the system's power. Their sum is not safe
// either: one may be a total, or feed another machine. So such a meter is refused.
const giveTheTotal = "add up the system's outlets or supplies, and give that one total each time"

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
	if ofSize, all := bunches(readings, min(together, meanGap/10)); 2*ofSize[1] < all {
		return fmt.Errorf("gives several readings at one time; %s, or give a fast meter's readings each its own time", giveTheTotal)
	}
	ofSize, all := bunches(readings, meanGap/2)
	for size, n := range ofSize {
		if size > 1 && all > 2 && 2*n > all {
			return fmt.Errorf("gives its readings in bunches of %d; %s", size, giveTheTotal)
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

// outletNames are those of columns that say what a row was measured on. They show outlets that are read at even intervals.
var outletNames = withEndings([]string{
	"outlet", "socket", "plug", "port", "psu", "supply", "power supply", "pdu", "feed", "bank", "circuit",
	"channel", "sensor", "meter", "device", "host", "node",
}, "id", "name", "number")

// outlets holds the first value of each column of outletNames.
type outlets map[int]string

func (seen outlets) refuseAnother(r *tabular.Reader) error {
	for column := firstOutletColumn; column < firstOutletColumn+len(outletNames); column++ {
		value, _ := r.Value(column)
		if value.Blank() {
			continue
		}
		name := strings.TrimSpace(value.Text)
		if first, known := seen[column]; !known {
			seen[column] = name
		} else if name != first {
			return r.Errorf(column, "follows %s, so a row is not the whole system's power; %s, or rename a column that means something else", tabular.Excerpt(first), giveTheTotal)
		}
	}
	return nil
}

package words

import (
	"strings"
	"time"
)

// Length spells out a length of time exactly, to the second: "1 hour 30 minutes". Whole days are given as days, and other lengths from hours down.
func Length(d time.Duration) string {
	const day = 24 * time.Hour
	switch d = d.Round(time.Second); {
	case d == 0:
		return "under a second"
	case d%day == 0:
		return Plural(int(d/day), "day")
	}
	var parts []string
	for _, unit := range []struct {
		count time.Duration
		name  string
	}{{d / time.Hour, "hour"}, {d / time.Minute % 60, "minute"}, {d / time.Second % 60, "second"}} {
		if unit.count > 0 {
			parts = append(parts, Plural(int(unit.count), unit.name))
		}
	}
	return strings.Join(parts, " ")
}

package tabular

import (
	"strings"
	"time"

	"golang.org/x/text/unicode/norm"
)

// Instant is the current record's date and time in a file that is being written about now, which
// settles whether 03/04 puts the day or the month first. A time without a zone is read in zone.
func (r *Reader) Instant(column int, zone *time.Location, now time.Time) (time.Time, error) {
	if _, err := r.Elapsed(column); err != nil {
		return time.Time{}, err
	}
	s := &r.styles[column].dateStyle
	text := norm.NFKC.String(strings.TrimSpace(r.value(column).Text))
	if s.layout.zoned {
		zone = time.UTC
	}
	t, _ := time.ParseInLocation(s.layout.text, text, zone)
	if s.undecided {
		swapped := time.Date(t.Year(), time.Month(t.Day()), int(t.Month()), t.Hour(), t.Minute(), t.Second(), t.Nanosecond(), t.Location())
		if swapped.Sub(now).Abs() < t.Sub(now).Abs() {
			t = swapped
		}
	}
	_, earlier := t.Add(-3 * time.Hour).Zone()
	_, later := t.Add(3 * time.Hour).Zone()
	if back := time.Duration(earlier-later) * time.Second; back > 0 {
		if clock := t.Format(time.DateTime); t.Add(back).Format(time.DateTime) == clock || t.Add(-back).Format(time.DateTime) == clock {
			return time.Time{}, r.Errorf(column, "comes twice, as the clocks go back; write times with their zone, or in UTC")
		}
	}
	return t, nil
}

package tabular

import (
	"strings"
	"sync"
	"time"

	"golang.org/x/text/unicode/norm"
)

// order says which of two leading numbers in a date is the day.
type order uint8

const (
	evident order = iota
	monthFirst
	dayFirst
)

type dateLayout struct {
	text  string
	order order
	zoned bool
}

type dateStyle struct {
	layout    dateLayout // the last that fitted
	first     time.Time
	started   bool
	undecided bool // every date so far is one day, which could be read either way
}

// dateLayouts has no two-digit years, which allow a third order, and no zone names but UTC, since
// the same name can stand for several zones. time.Parse accepts a fraction after any seconds.
var dateLayouts = sync.OnceValue(func() []dateLayout {
	var layouts []dateLayout
	for _, date := range []dateLayout{
		{text: "2006-1-2"}, {text: "2006/1/2"}, {text: "2006.1.2"}, {text: "2.1.2006"},
		{text: "2 Jan 2006"}, {text: "2 January 2006"}, {text: "2-Jan-2006"}, {text: "2/Jan/2006"},
		{text: "Jan 2, 2006"}, {text: "January 2, 2006"}, {text: "Jan 2 2006"}, {text: "Mon, 2 Jan 2006"},
		{text: "1/2/2006", order: monthFirst}, {text: "2/1/2006", order: dayFirst},
		{text: "1-2-2006", order: monthFirst}, {text: "2-1-2006", order: dayFirst},
	} {
		for _, clock := range []string{" 15:04:05", "T15:04:05", ", 15:04:05", ":15:04:05", " 3:04:05 PM", ", 3:04:05 PM", " 15:04", "T15:04", " 3:04 PM", ""} {
			for _, zone := range []string{"", "Z07:00", "Z0700", "Z07", " Z07:00", " Z0700", " UTC", " GMT", " Z0700 MST"} {
				layouts = append(layouts, dateLayout{date.text + clock + zone, date.order, zone != ""})
			}
		}
	}
	return layouts
})

// readings returns the layouts that fit text: none, one, or one for each order.
func readings(text string) []dateLayout {
	var found []dateLayout
	for _, l := range dateLayouts() {
		if len(found) == 1 && l.order != dayFirst {
			continue
		}
		if _, err := time.Parse(l.text, text); err == nil {
			if found = append(found, l); l.order != monthFirst {
				break
			}
		}
	}
	return found
}

// Elapsed is the time from the first date read in this column to the current record's. Only such
// intervals are offered, because they are certain even where the zone or the order of day and month is not.
func (r *Reader) Elapsed(column int) (time.Duration, error) {
	s := &r.styles[column].dateStyle
	text := norm.NFKC.String(strings.TrimSpace(r.value(column).Text))
	if text == "" {
		return 0, r.Errorf(column, "has no value; fill it in or delete the row")
	}
	t, err := time.Parse(s.layout.text, text)
	if err != nil {
		if err := r.chooseLayout(column, text); err != nil {
			return 0, err
		}
		t, _ = time.Parse(s.layout.text, text)
	}
	if !s.started {
		s.first, s.started = t, true
	}
	if s.undecided && (t.YearDay() != s.first.YearDay() || t.Year() != s.first.Year()) {
		return 0, r.unclearOrder(column)
	}
	const century = 100 * 365 * 24 * time.Hour
	elapsed := t.Sub(s.first)
	if elapsed.Abs() > century {
		return 0, r.Errorf(column, "is over a century from the first row's time; correct it or delete the row")
	}
	return elapsed, nil
}

func (r *Reader) chooseLayout(column int, text string) error {
	s := &r.styles[column].dateStyle
	found := readings(text)
	if len(found) == 0 {
		return r.Errorf(column, "is not a date and time; write it as 2024-01-31 18:05:00.250, or delete the row")
	}
	layout := found[0]
	switch {
	case len(found) == 2 && !s.started:
		s.undecided = true
		for _, cell := range r.evidence(column) {
			_, notMonthFirst := time.Parse(found[0].text, cell)
			_, notDayFirst := time.Parse(found[1].text, cell)
			if (notMonthFirst == nil) != (notDayFirst == nil) {
				if s.undecided = false; notDayFirst == nil {
					layout = found[1]
				}
				break
			}
		}
	case len(found) == 2 && s.layout.order == dayFirst:
		layout = found[1]
	}
	if s.started && layout.order != s.layout.order {
		return r.unclearOrder(column)
	}
	if s.started && layout.zoned != s.layout.zoned {
		return r.Errorf(column, "cannot be compared with the rows before it, as only some times have a zone; give one to all or to none")
	}
	s.layout = layout
	return nil
}

func (r *Reader) unclearOrder(column int) error {
	return r.Errorf(column, "leaves it unclear whether this file puts the day or the month first; write dates as 2024-01-31")
}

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

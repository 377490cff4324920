package tabular

import (
	"errors"
	"regexp"
	"slices"
	"sync"
	"time"

	"golang.org/x/text/unicode/norm"
)

// order says which of two leading numbers in a date is the day.
type order uint8

const (
	unambiguous order = iota
	monthFirst
	dayFirst
)

type dateLayout struct {
	text  string
	order order
	zoned bool
}

func (l dateLayout) fits(text string) bool {
	_, err := time.Parse(l.text, text)
	return err == nil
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
		for _, clock := range []string{" 15:04:05", "T15:04:05", ", 15:04:05", ":15:04:05", " 3:04:05 PM", ", 3:04:05 PM", " 15:04", "T15:04", " 3:04 PM", "T15", " 15", ""} {
			for _, zone := range []string{"", "Z07:00", "Z0700", "Z07", " Z07:00", " Z0700", " UTC", " GMT", " Z0700 MST"} {
				layouts = append(layouts, dateLayout{date.text + clock + zone, date.order, zone != ""})
			}
		}
	}
	return layouts
})

// layoutsOf returns the layouts that fit text: none, one, or one for each order.
func layoutsOf(text string) []dateLayout {
	var found []dateLayout
	for _, l := range dateLayouts() {
		if len(found) == 1 && l.order != dayFirst {
			continue
		}
		if l.fits(text) {
			if found = append(found, l); l.order != monthFirst {
				break
			}
		}
	}
	return found
}

var shortYear = regexp.MustCompile(`^\d\d?[/.-]\d\d?[/.-]\d\d( |,|$)`)

var errUnclearOrder = errors.New("leaves it unclear whether this file puts the day or the month first; write dates as 2024-01-31")

// dateStyle is what has been learned about the way one column writes dates.
// Its errors complete a sentence whose subject is the value.
type dateStyle struct {
	layout    dateLayout // the last that fitted
	first     time.Time
	started   bool
	undecided bool // every date so far is one day, which could be read either way
}

// read gives a date without a zone in UTC.
func (s *dateStyle) read(text string, samples func() []string) (time.Time, error) {
	t, err := time.Parse(s.layout.text, text)
	if err != nil {
		if err := s.chooseLayout(text, samples); err != nil {
			return t, err
		}
		t, _ = time.Parse(s.layout.text, text)
	}
	if !s.started {
		s.first, s.started = t, true
	}
	const century = 100 * 365 * 24 * time.Hour
	switch {
	case s.undecided && t.Format(time.DateOnly) != s.first.Format(time.DateOnly):
		return t, errUnclearOrder
	case t.Sub(s.first).Abs() > century:
		return t, errors.New("is over a century from the first row's time; correct it or delete the row")
	}
	return t, nil
}

func (s *dateStyle) chooseLayout(text string, samples func() []string) error {
	found := layoutsOf(text)
	if len(found) == 0 && shortYear.MatchString(text) {
		return errors.New("has a year of two digits, which could also be its day; write dates as 2024-01-31")
	} else if len(found) == 0 {
		return errors.New("is not a date and time; write it as 2024-01-31 18:05:00.250, or delete the row")
	}
	layout := found[0]
	switch {
	case len(found) == 2 && !s.started:
		cells := samples()
		i := slices.IndexFunc(cells, func(cell string) bool { return found[0].fits(cell) != found[1].fits(cell) })
		if s.undecided = i < 0; !s.undecided && found[1].fits(cells[i]) {
			layout = found[1]
		}
	case len(found) == 2 && s.layout.order == dayFirst:
		layout = found[1]
	}
	switch {
	case s.started && layout.order != s.layout.order:
		return errUnclearOrder
	case s.started && layout.zoned != s.layout.zoned:
		return errors.New("cannot be compared with the rows before it, as only some times have a zone; give one to all or to none")
	}
	s.layout = layout
	return nil
}

func (r *Reader) date(column int) (time.Time, error) {
	text, err := r.filled(column)
	if err != nil {
		return time.Time{}, err
	}
	t, err := r.dates[column].read(norm.NFKC.String(text), func() []string { return r.samples(column) })
	if err != nil {
		return time.Time{}, r.Errorf(column, "%w", err)
	}
	return t, nil
}

// Elapsed is the time from the first date read in this column to the current record's.
// Such an interval is certain even where the zone or the order of day and month is not.
func (r *Reader) Elapsed(column int) (time.Duration, error) {
	t, err := r.date(column)
	if err != nil {
		return 0, err
	}
	return t.Sub(r.dates[column].first), nil
}

// Instant is the current record's date and time in a file that is being written about now, which
// settles whether 03/04 puts the day or the month first. A time without a zone is read in zone.
func (r *Reader) Instant(column int, zone *time.Location, now time.Time) (time.Time, error) {
	written, err := r.date(column)
	if err != nil {
		return time.Time{}, err
	}
	s := r.dates[column]
	if s.layout.zoned {
		zone = time.FixedZone(written.Zone())
	}
	on := func(month time.Month, day int) time.Time {
		return time.Date(written.Year(), month, day, written.Hour(), written.Minute(), written.Second(), written.Nanosecond(), zone)
	}
	t := on(written.Month(), written.Day())
	if swapped := on(time.Month(written.Day()), int(written.Month())); s.undecided && swapped.Sub(now).Abs() < t.Sub(now).Abs() {
		t = swapped
	}
	if comesTwice(t) {
		return time.Time{}, r.Errorf(column, "comes twice, as the clocks go back; write times with their zone, or in UTC")
	}
	return t, nil
}

func comesTwice(t time.Time) bool {
	_, earlier := t.Add(-3 * time.Hour).Zone()
	_, later := t.Add(3 * time.Hour).Zone()
	back, clock := time.Duration(earlier-later)*time.Second, t.Format(time.DateTime)
	return back > 0 && (t.Add(back).Format(time.DateTime) == clock || t.Add(-back).Format(time.DateTime) == clock)
}

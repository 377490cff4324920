package demand

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"assay/internal/lib/tabular"
)

// clock reads a row's time from one column, or from several such as a date and an hour.
// The first row settles which columns those are, and how each is written.
type clock struct{ parts []part }

// part is one column of a time.
type part struct {
	column   int
	notation notation
	// unit is that of a number.
	unit time.Duration
}

type notation int

// A time's parts are in this order, and then by their units.
const (
	date notation = iota
	unixTime
	count
	timeOfDay
)

var epoch = time.Unix(0, 0).UTC()

// read gives a time without a zone in UTC, and counts one without a date from the epoch.
func (c *clock) read(r *tabular.Reader) (at time.Time, err error) {
	if c.parts == nil {
		if c.parts, err = partsOf(r); err != nil {
			return at, err
		}
	}
	at = epoch
	var since time.Duration
	for i, p := range c.parts {
		var more time.Duration
		switch p.notation {
		case date:
			// With no present to go by, day and month are never swapped. A file in which that is open covers one day.
			at, err = r.Instant(p.column, time.UTC, time.Time{})
		case timeOfDay:
			more, err = readTimeOfDay(r, p.column)
		case unixTime:
			more, err = p.readNumber(r, false)
			at, more = epoch.Add(more), 0
		case count:
			more, err = p.readNumber(r, i > 0)
		}
		if err != nil {
			return at, err
		}
		since += more
	}
	switch own := sinceMidnight(at); {
	case own == 0 || len(c.parts) == 1:
		return at.Add(since), nil
	case own.Truncate(time.Hour) != since.Truncate(time.Hour):
		return at, r.Errorf(c.parts[0].column, "has a time of its own, which is not that of the column beside it; delete or rename one")
	}
	return at, nil
}

// written is the row's time as the file has it.
func (c *clock) written(r *tabular.Reader) string {
	var texts []string
	for _, p := range c.parts {
		texts = append(texts, text(r, p.column))
	}
	return strings.TrimSpace(strings.Join(texts, " "))
}

// dated reports whether the times are those of a calendar.
func (c *clock) dated() bool { return c.parts[0].notation <= unixTime }

func partsOf(r *tabular.Reader) ([]part, error) {
	var parts []part
	for column := timeColumn; column <= minuteColumn; column++ {
		if r.Name(column) == "" {
			continue
		}
		p := partOf(r, column)
		// A whole time needs no other column, and those beside it may be anything, such as the day of the week.
		if p.notation == unixTime && column != dateColumn || p.notation == date && strings.Contains(text(r, column), ":") && !isMidnightOfDate(r, column) {
			return []part{p}, p.check(r)
		}
		parts = append(parts, p)
	}
	if parts == nil {
		return nil, r.Missing(timeColumn)
	}
	slices.SortStableFunc(parts, func(a, b part) int {
		return cmp.Or(cmp.Compare(a.notation, b.notation), cmp.Compare(b.unit, a.unit))
	})
	for i, p := range parts {
		if err := p.check(r); err != nil {
			return nil, err
		}
		if i > 0 && !p.refines(parts[i-1]) {
			return nil, r.Errorf(p.column, "and the column %q could each be the time; delete or rename one", r.Name(parts[i-1].column))
		}
	}
	return parts, nil
}

// refines reports whether the part can add to the one before it, and does not say the same again.
func (p part) refines(before part) bool {
	switch p.notation {
	case count:
		return p.unit != before.unit
	case timeOfDay:
		return before.notation <= unixTime || before.unit == day
	}
	return false
}

// isMidnightOfDate is true of a date that a spreadsheet has given the time 00:00, which an hour's column may complete.
func isMidnightOfDate(r *tabular.Reader, column int) bool {
	if column != dateColumn {
		return false
	}
	at, err := r.Instant(column, time.UTC, time.Time{})
	return err == nil && at.Hour() == 0 && at.Minute() == 0
}

func partOf(r *tabular.Reader, column int) part {
	if _, err := readTimeOfDay(r, column); err == nil {
		return part{column: column, notation: timeOfDay}
	}
	x, err := r.Float(column)
	if err != nil && !r.IsNumber(column) {
		return part{column: column, notation: date}
	}
	for unit := time.Nanosecond; unit <= time.Second; unit *= 1000 {
		if seconds := x * unit.Seconds(); seconds >= 1e9 && seconds < 4e9 { // 2001 to 2096
			return part{column, unixTime, unit}
		}
	}
	switch column {
	case dateColumn:
		return part{column, count, day}
	case hourColumn:
		return part{column, count, time.Hour}
	}
	return part{column, count, unitOf(r.Name(column))}
}

const writeDates = "write times as 2024-01-31 18:00"

// check refuses a first value that is no time, and numbers that would be taken for something that they are not.
func (p part) check(r *tabular.Reader) error {
	switch p.notation {
	case date:
		_, err := r.Elapsed(p.column)
		return err
	case timeOfDay:
		return nil
	}
	x, err := r.Float(p.column)
	switch {
	case err != nil:
		return err
	case isCompactDate(x):
		return r.Errorf(p.column, "looks like a date without separators; %s", writeDates)
	case p.unit == 0:
		return r.Errorf(p.column, "is a number in no known unit; head the column day, hour, minute or second, or %s", writeDates)
	case p.unit == day && r.Has("month"):
		return r.Errorf(p.column, "has its month in another column; put the whole date in one, as 2024-01-31")
	}
	return nil
}

func isCompactDate(x float64) bool {
	const layout = "20060102150405"
	digits := strconv.FormatFloat(x, 'f', -1, 64)
	if len(digits) < len("20060102") || len(digits) > len(layout) || len(digits)%2 == 1 {
		return false
	}
	t, err := time.Parse(layout[:len(digits)], digits)
	return err == nil && t.Year() >= 2000 && t.Year() < 2100
}

// readNumber gives the time that a number stands for. One that follows a coarser part has to lie inside it.
func (p part) readNumber(r *tabular.Reader, follows bool) (time.Duration, error) {
	const (
		mostYears                = 150 // from the epoch, well inside a Duration
		serial2014, serial2050   = 41640, 54789
		hoursADay, minutesAnHour = 24, 60
	)
	x, err := r.Float(p.column)
	switch {
	case err != nil:
		return 0, err
	case math.Abs(x*p.unit.Hours()) > mostYears*365*hoursADay:
		return 0, r.Errorf(p.column, "is over a century from any other time; correct it or delete the row")
	case follows && (x < 0 || p.unit == time.Hour && x > hoursADay || p.unit < time.Hour && x >= minutesAnHour):
		return 0, r.Errorf(p.column, "is out of range beside a column of a longer unit; delete or rename the column that is not the time")
	case p.unit == time.Hour && x >= serial2014 && x < serial2050 && x != math.Trunc(x):
		return 0, r.Errorf(p.column, "looks like a spreadsheet's serial date; %s", writeDates)
	}
	since := time.Duration(x * float64(p.unit)).Round(time.Millisecond)
	// 0.17 and 0.083 of an hour are whole minutes, cut to a few digits.
	if whole := since.Round(time.Minute); p.unit >= time.Hour && (since-whole).Abs() <= lastDigit(x, p.unit)/2 {
		return whole, nil
	}
	return since, nil
}

// lastDigit is the time that a number's last decimal stands for.
func lastDigit(x float64, unit time.Duration) time.Duration {
	_, decimals, _ := strings.Cut(strconv.FormatFloat(x, 'f', -1, 64), ".")
	return time.Duration(float64(unit) / math.Pow10(len(decimals)))
}

func readTimeOfDay(r *tabular.Reader, column int) (time.Duration, error) {
	written := strings.ToUpper(strings.Join(strings.Fields(text(r, column)), ""))
	if written == "24:00" || written == "24:00:00" {
		return day, nil
	}
	for _, layout := range []string{"15:04", "15:04:05", "3:04PM", "3:04:05PM", "3PM"} {
		if t, err := time.Parse(layout, written); err == nil {
			return t.Sub(t.Truncate(day)), nil
		}
	}
	return 0, r.Errorf(column, "is not a time of day, as the first row's is; write it as 18:00, or delete the row")
}

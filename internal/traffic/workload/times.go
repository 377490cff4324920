package workload

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"assay/internal/lib/tabular"
)

var units = map[string]time.Duration{
	"s": time.Second, "sec": time.Second, "secs": time.Second, "seconds": time.Second,
	"ms": time.Millisecond, "millis": time.Millisecond, "milliseconds": time.Millisecond,
	"us": time.Microsecond, "μs": time.Microsecond, "µs": time.Microsecond, "microseconds": time.Microsecond,
	"ns": time.Nanosecond, "nanoseconds": time.Nanosecond,
}

// timeNames returns each name alone and with each unit after it.
func timeNames(stems ...string) []string {
	var names []string
	for _, stem := range stems {
		for unit := range units {
			names = append(names, stem+"_"+unit)
		}
		names = append(names, stem, stem+"_utc")
	}
	return names
}

var lastWord = regexp.MustCompile(`(?:[^\pL](\pL+)|\p{Ll}(\p{Lu}\pL*))[^\pL]*$`)

func unitInName(name string) time.Duration {
	if m := lastWord.FindStringSubmatch(name); m != nil {
		return units[strings.ToLower(m[1]+m[2])]
	}
	return 0
}

// clock turns a column of dates, or of numbers in some unit, into times from the earliest.
type clock struct {
	started, dates   bool
	timesOfDay       bool // the dates are in a column of their own
	earliest, latest float64
	unit, precision  time.Duration
	fractions        bool // some time is not a whole number
	// like is the published format from which the unit was taken, if it was.
	like *publishedFormat
}

// publishedFormat is a public trace whose columns tell its unit.
type publishedFormat struct {
	name, unit  string
	blockTokens int
}

var (
	bailian  = &publishedFormat{"Bailian", "s", 16}
	burstGPT = &publishedFormat{"BurstGPT", "s", 0}
	mooncake = &publishedFormat{"Mooncake", "ms", 512}
)

func formatOf(r *tabular.Reader) *publishedFormat {
	switch {
	case r.Has("hash_ids") && r.Has("chat_id"):
		return bailian
	case r.Has("Request tokens") && r.Has("Log Type"):
		return burstGPT
	case r.Has("hash_ids") && r.Has("input_length"):
		return mooncake
	}
	return nil
}

func (c *clock) read(r *tabular.Reader) (at float64, err error) {
	first := !c.started
	if first {
		c.started, c.dates = true, !r.IsNumber(timeColumn)
		_, c.timesOfDay = timeOfDay(r)
	}
	var elapsed time.Duration
	switch {
	case c.timesOfDay:
		elapsed, err = dateAndTime(r)
		at = float64(elapsed)
	case c.dates:
		elapsed, err = r.Elapsed(timeColumn)
		at = float64(elapsed)
	default:
		at, err = r.Float(timeColumn)
		c.fractions = c.fractions || at != math.Trunc(at)
	}
	if err != nil && first {
		return 0, fmt.Errorf("%w%s", err, orNoTimes)
	}
	c.earliest, c.latest = min(c.earliest, at), max(c.latest, at)
	return at, err
}

// settle fixes the unit once every time has been read, and reports whether it had to be assumed.
func (c *clock) settle(r *tabular.Reader, stated string) (assumed bool, err error) {
	name := r.Name(timeColumn)
	switch {
	case c.dates:
		c.unit = time.Nanosecond
	case stated != "":
		c.unit = units[stated]
	case unitInName(name) != 0:
		c.unit = unitInName(name)
	case c.epochUnit() != 0:
		c.unit = c.epochUnit()
	case formatOf(r) != nil:
		c.like = formatOf(r)
		c.unit = units[c.like.unit]
	case disguisedDates(c.earliest, c.latest) != "":
		return false, fmt.Errorf("%s looks like %s; write them as 2024-01-31 18:05:00.250, or give timeUnit if they are not dates%s",
			name, disguisedDates(c.earliest, c.latest), orNoTimes)
	default:
		c.unit, assumed = time.Second, true
	}
	const century = 100 * 365 * 24 * time.Hour
	if (c.latest-c.earliest)*float64(c.unit) > float64(century) {
		return false, fmt.Errorf("%s runs from %v to %v, which is over a century; correct it, or give its unit with timeUnit",
			name, c.earliest, c.latest)
	}
	// A float64 holds a Unix time to a quarter of a microsecond; finer digits would be noise.
	if c.precision = time.Nanosecond; !c.dates && c.latest*float64(c.unit) > 1<<53 {
		c.precision = time.Microsecond
	}
	return assumed, nil
}

// doubts has a note if a trace has a published format's columns, but rows unlike its own. Other tools
// borrow those columns, and not always their unit.
func (c *clock) doubts(w *Workload) []string {
	const mostPerSecond = 100 // Mooncake's traces have under 10, and seconds read as milliseconds give 1,000 times the rate
	var unlike string
	switch {
	case c.like == nil || w.Duration() == 0:
		return nil
	case c.like == mooncake && c.fractions:
		unlike = "these have fractions"
	case c.like == mooncake && float64(len(w.Rows)-1) > mostPerSecond*w.Duration().Seconds():
		unlike = "these come far faster"
	case w.BlockTokens != 0 && c.like.blockTokens != 0 && w.BlockTokens != c.like.blockTokens:
		unlike = "its blocks are of another size"
	default:
		return nil
	}
	unit := map[time.Duration]string{time.Second: "seconds", time.Millisecond: "milliseconds"}[c.unit]
	return []string{fmt.Sprintf("the times have no stated unit, and were read as %s like %s's, though %s: the file then lasts %s; give the unit with timeUnit",
		unit, c.like.name, unlike, w.Duration())}
}

// epochUnit is the unit, if any, in which every time is a Unix time from 2014 to 2049.
func (c *clock) epochUnit() time.Duration {
	for unit := time.Nanosecond; unit <= time.Second; unit *= 1000 {
		if c.earliest*unit.Seconds() >= 1.4e9 && c.latest*unit.Seconds() <= 2.5e9 {
			return unit
		}
	}
	return 0
}

func (c *clock) since(at float64) time.Duration {
	return time.Duration(math.Round((at - c.earliest) * float64(c.unit))).Round(c.precision)
}

const orNoTimes = `; to leave the times unread, set columns.time: "none"`

const day = 24 * time.Hour

// timeOfDay is the time since midnight, if the record's time has no date.
func timeOfDay(r *tabular.Reader) (time.Duration, bool) {
	v, _ := r.Value(timeColumn)
	text := strings.ToUpper(strings.Join(strings.Fields(v.Text), ""))
	for _, layout := range []string{"15:04:05", "3:04:05PM", "15:04", "3:04PM"} {
		if t, err := time.Parse(layout, text); err == nil {
			return t.Sub(t.Truncate(day)), true
		}
	}
	return 0, false
}

// dateAndTime is the time since the midnight that began the first record's day.
func dateAndTime(r *tabular.Reader) (time.Duration, error) {
	since, ok := timeOfDay(r)
	switch {
	case !ok:
		return 0, r.Errorf(timeColumn, "is not a time of day, as the first row's is; write it as 18:05:00.250, or delete the row")
	case r.Name(dateColumn) == "":
		// Rows need not be in order, so nothing tells where midnight falls.
		return 0, r.Errorf(timeColumn, `is a time of day with no date; add a column headed "date"`)
	}
	days, err := r.Elapsed(dateColumn)
	if err == nil && days%day != 0 {
		return 0, r.Errorf(dateColumn, "has a time of its own; name the column to be read with columns.time")
	}
	return days + since, err
}

// disguisedDates says what numbers in this range look like, if that is dates from 2014 to 2049.
func disguisedDates(earliest, latest float64) string {
	const excel2014, excel2050 = 41640, 54789
	switch {
	case earliest >= excel2014 && latest < excel2050:
		return "a spreadsheet's serial dates"
	case isCompactDate(earliest) && isCompactDate(latest):
		return "dates without separators"
	}
	return ""
}

func isCompactDate(x float64) bool {
	const layout = "20060102150405"
	digits, _, _ := strings.Cut(strconv.FormatFloat(x, 'f', -1, 64), ".")
	// Up to the day, the minute, the second, or a fraction of it, whose last digit a float64 may have rounded.
	if !slices.Contains([]int{8, 12, 14, 17, 20}, len(digits)) {
		return false
	}
	n := min(len(digits), len(layout))
	t, err := time.Parse(layout[:n], digits[:n])
	return err == nil && t.Year() >= 2014 && t.Year() < 2050
}

package importer

import (
	"cmp"
	"fmt"
	"math"
	"strings"
	"time"
	"unicode"

	"assay/internal/row"
	"assay/internal/tabular"
)

// table is a file of requests, and what has been learnt of how it writes times.
type table struct {
	*tabular.Reader
	path  string
	units [colE2E + 1]time.Duration
	// dated marks the timestamps that are written as dates. They are read as seconds since the first start.
	dated   [colEnd + 1]bool
	numeric [colE2E + 1]bool
	// endOffset is the time from the first start to the first end that was read, when both are dates.
	endOffset *time.Duration
	err       error
}

var unitWords = map[string]string{"s": "s", "sec": "s", "seconds": "s", "ms": "ms", "millis": "ms", "milliseconds": "ms", "us": "us", "ns": "ns"}

func (t *table) time(column int) (*float64, error) {
	if column > colEnd || t.numeric[column] || !t.dated[column] && (t.IsNumber(column) || t.text(column) == "") {
		t.numeric[column] = true
		value, err := t.Float(column)
		if err == nil && value < 0 {
			err = t.Errorf(column, "is negative")
		}
		return &value, err
	}
	t.dated[column] = true
	elapsed, err := t.Elapsed(column)
	if err == nil && column == colEnd {
		if t.endOffset == nil {
			// Elapsed counts from each column's own first date, so one record has to tie the two together.
			sent, sentErr := isoDate(t.text(colSent))
			end, endErr := isoDate(t.text(colEnd))
			if sentErr != nil || endErr != nil {
				return nil, t.Errorf(colEnd, "can only be held against its start when both are like 2026-01-31 12:00:00.25; or give an e2e column and --column end=none")
			}
			started, _ := t.Elapsed(colSent)
			t.endOffset = new(started + end.Sub(sent))
		}
		elapsed += *t.endOffset
	}
	return new(elapsed.Seconds()), err
}

func isoDate(text string) (time.Time, error) {
	text = strings.Replace(text, " ", "T", 1)
	if date, err := time.Parse(time.RFC3339, text); err == nil {
		return date, nil
	}
	return time.Parse("2006-01-02T15:04:05", text)
}

// findUnits takes each column's unit from a flag, from its name, or from values that leave only one reading.
func (t *table) findUnits(records []record, o Options) error {
	if t.has(colSent) && t.has(colEnd) && t.dated[colSent] && !t.dated[colEnd] && t.firstTime(records, colEnd) != nil {
		return fmt.Errorf("%s has dates in %q but numbers in %q; write both alike", t.path, t.Name(colSent), t.Name(colEnd))
	}
	for column := range t.units {
		flag, given := "--latency-unit", o.LatencyUnit
		if column <= colEnd {
			flag, given = "--time-unit", o.TimeUnit
		}
		if given != "" && units[given] == 0 {
			return fmt.Errorf("%s is one of s, ms, us and ns", flag)
		}
		first := t.firstTime(records, column)
		if first == nil || column == colEnd && !t.has(colSent) {
			continue
		}
		words := strings.FieldsFunc(strings.ToLower(t.Name(column)), func(c rune) bool { return !unicode.IsLetter(c) })
		named := ""
		if len(words) > 1 {
			named = unitWords[words[len(words)-1]]
		}
		if given != "" && named != "" && given != named {
			return fmt.Errorf("%s: the column %q is in %s by its name, but %s says %s; correct one", t.path, t.Name(column), named, flag, given)
		}
		unit := units[cmp.Or(given, named)]
		switch {
		case column <= colEnd && t.dated[column]:
			unit = time.Second
		case unit != 0:
		case column <= colEnd:
			unit = epochUnit(*first)
		default:
			unit = t.spanUnit(records)
		}
		if t.units[column] = unit; unit == 0 {
			return fmt.Errorf("%s does not show the unit of %q; give it with %s s, ms, us or ns", t.path, t.Name(column), flag)
		}
	}
	return nil
}

func (t *table) firstTime(records []record, column int) *float64 {
	for _, r := range records {
		if r.times[column] != nil {
			return r.times[column]
		}
	}
	return nil
}

// epochUnit is the unit, if any, in which a timestamp is Unix time in this century.
func epochUnit(value float64) time.Duration {
	for _, unit := range units {
		if at := nanoseconds(value, unit); at > earliestEpochNS && at < tooLateNS {
			return unit
		}
	}
	return 0
}

// spanUnit is the unit, if any, in which the durations add up to the time between the timestamps.
func (t *table) spanUnit(records []record) time.Duration {
	var spans, durations float64
	for _, r := range records {
		if r.times[colSent] == nil || r.times[colEnd] == nil {
			continue
		}
		spans += *r.times[colEnd]*float64(t.units[colEnd]) - *r.times[colSent]*float64(t.units[colSent])
		if r.times[colTTFT] != nil && r.times[colDecode] != nil {
			durations += *r.times[colTTFT] + *r.times[colDecode]
		} else if r.times[colE2E] != nil {
			durations += *r.times[colE2E]
		}
	}
	for _, unit := range units {
		if math.Abs(durations*float64(unit)-spans) < spans/2 {
			return unit
		}
	}
	return 0
}

// datedOrigin keeps dates positive in a file whose first record is not its earliest, and short of Unix time.
const datedOrigin = earliestEpochNS / 2

func (t *table) timed(r record) row.Request {
	var at [colE2E + 1]int64
	for column, value := range r.times {
		if value != nil {
			at[column] = nanoseconds(*value, t.units[column])
		}
		if column <= colEnd && t.dated[column] {
			at[column] += datedOrigin
		}
	}
	sent := at[colSent]
	r.ScheduledNS, r.SentNS = sent, &sent
	if r.times[colTTFT] != nil {
		r.FirstTokenNS = new(sent + at[colTTFT])
		if r.times[colDecode] != nil {
			r.LastTokenNS = new(sent + at[colTTFT] + at[colDecode])
		}
	}
	// A duration is preferred, since timestamps are often rounded more coarsely.
	switch {
	case r.times[colE2E] != nil:
		r.EndNS = new(sent + at[colE2E])
	case r.times[colSent] != nil && r.times[colEnd] != nil:
		r.EndNS = &at[colEnd]
	default:
		r.EndNS = r.LastTokenNS
	}
	// Rounded parts may add up to a little more than their whole.
	if r.LastTokenNS != nil && *r.LastTokenNS > *r.EndNS && *r.LastTokenNS-*r.EndNS <= int64(2*time.Millisecond)+(*r.EndNS-sent)/100 {
		r.LastTokenNS = new(max(*r.EndNS, *r.FirstTokenNS))
	}
	return r.Request
}

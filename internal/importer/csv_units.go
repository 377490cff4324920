package importer

import (
	"cmp"
	"fmt"
	"math"
	"strings"
	"time"
	"unicode"
)

var unitWords = map[string]string{"s": "s", "sec": "s", "seconds": "s", "ms": "ms", "millis": "ms", "milliseconds": "ms", "us": "us", "ns": "ns"}

// findUnits takes each column's unit from its name, from a flag, or from values that leave only one reading.
func (t *table) findUnits(records []record, o Options) error {
	if t.has(colSent) && t.has(colEnd) && t.dated[colSent] && !t.dated[colEnd] && t.firstTime(records, colEnd) != nil {
		return fmt.Errorf("%s has dates in %q but numbers in %q; write both alike", t.path, t.Name(colSent), t.Name(colEnd))
	}
	for _, kind := range []struct {
		flag, given string
		columns     []int
	}{
		{"--time-unit", o.TimeUnit, []int{colSent, colEnd}},
		{"--latency-unit", o.LatencyUnit, []int{colTTFT, colDecode, colE2E}},
	} {
		unknown, err := t.statedUnits(records, kind.flag, kind.given, kind.columns)
		if err != nil {
			return err
		}
		// No column may take its unit from another's guess, so all are inferred before any is stored.
		found := t.units
		for _, column := range unknown {
			if found[column] = t.inferUnit(records, column); found[column] == 0 {
				return fmt.Errorf("%s does not show the unit of %q; give it with %s s, ms, us or ns", t.path, t.Name(column), kind.flag)
			}
		}
		t.units = found
	}
	return nil
}

// statedUnits stores the units that names and a flag give, and returns the columns that are left.
// The flag is for the columns whose names have no unit. Where there is none, it must agree with the names.
func (t *table) statedUnits(records []record, flag, given string, columns []int) (unknown []int, conflict error) {
	if given != "" && units[given] == 0 {
		return nil, fmt.Errorf("%s is one of s, ms, us and ns", flag)
	}
	used := false
	for _, column := range columns {
		if t.firstTime(records, column) == nil || column == colEnd && !t.has(colSent) || column == colDecode && !t.has(colTTFT) {
			continue
		}
		words := strings.FieldsFunc(strings.ToLower(t.Name(column)), func(c rune) bool { return !unicode.IsLetter(c) })
		named := ""
		if len(words) > 1 {
			named = unitWords[words[len(words)-1]]
		}
		if given != "" && named != "" && given != named {
			conflict = fmt.Errorf("%s: the column %q is in %s by its name, but %s says %s; correct one", t.path, t.Name(column), named, flag, given)
		}
		used = used || named == ""
		if t.units[column] = units[cmp.Or(named, given)]; column <= colEnd && t.dated[column] {
			t.units[column] = time.Second
		} else if t.units[column] == 0 {
			unknown = append(unknown, column)
		}
	}
	if used {
		return unknown, nil
	}
	return unknown, conflict
}

func (t *table) firstTime(records []record, column int) *float64 {
	for _, r := range records {
		if r.times[column] != nil {
			return r.times[column]
		}
	}
	return nil
}

// inferUnit is the one unit that a column's values allow, or 0.
func (t *table) inferUnit(records []record, column int) time.Duration {
	if column <= colEnd {
		first := *t.firstTime(records, column)
		return onlyUnit(func(unit time.Duration) bool {
			at := nanoseconds(first, unit)
			return at > earliestEpochNS && at < tooLateNS
		})
	}
	span, means := t.means(records)
	if span <= 0 {
		return 0
	} else if means[column] == 0 {
		// Zero is the same in every unit.
		return time.Second
	}
	return onlyUnit(func(unit time.Duration) bool {
		part := means[column] * float64(unit)
		switch {
		case column == colE2E:
			return math.Abs(part-span) < span/2
		case !t.has(colDecode):
			// No sum holds this TTFT. A model's first token takes a millisecond at least, and comes before the end.
			return part >= float64(time.Millisecond) && part < 1.05*span
		}
		// The sum vouches for a part only if it comes closer to the whole than it would without that part.
		other := colTTFT + colDecode - column
		for _, theirs := range units {
			if (t.units[other] == 0 || t.units[other] == theirs) && math.Abs(part+means[other]*float64(theirs)-span) < min(part, span)/2 {
				return true
			}
		}
		return false
	})
}

func onlyUnit(fits func(time.Duration) bool) (found time.Duration) {
	for _, unit := range units {
		if !fits(unit) {
			continue
		} else if found != 0 {
			return 0
		}
		found = unit
	}
	return found
}

// means has the mean of end − sent in nanoseconds, and that of each duration as the file writes it.
func (t *table) means(records []record) (span float64, means [colE2E + 1]float64) {
	n := 0.0
	for _, r := range records {
		if r.times[colSent] == nil || r.times[colEnd] == nil {
			continue
		}
		n++
		span += float64(nanoseconds(*r.times[colEnd], t.units[colEnd]) - nanoseconds(*r.times[colSent], t.units[colSent]))
		for column := colTTFT; column <= colE2E; column++ {
			if r.times[column] != nil {
				means[column] += *r.times[column]
			}
		}
	}
	for column := range means {
		means[column] /= max(n, 1)
	}
	return span / max(n, 1), means
}

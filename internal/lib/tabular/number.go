package tabular

import (
	"math"
	"regexp"
	"strconv"
	"strings"

	"golang.org/x/text/unicode/norm"
)

// decimalMark is a set: the marks with which a number can be read, or those that a column needs.
type decimalMark uint8

const (
	point decimalMark = 1 << iota
	comma
)

// notations holds, for each decimal mark, the numbers that can be written with it, and how to spell them for strconv.
var notations = [...]struct {
	pattern *regexp.Regexp
	plain   *strings.Replacer
}{
	point: {
		regexp.MustCompile(`^[-+]?((\d+|[1-9]\d{0,2}([, '’]\d{3})+|[1-9]\d?(,\d\d)+,\d{3})(\.\d*)?|\.\d+)([eE][-+]?\d+)?$`),
		strings.NewReplacer(",", "", " ", "", "'", "", "’", ""),
	},
	comma: {
		regexp.MustCompile(`^[-+]?((\d+|[1-9]\d{0,2}([. '’]\d{3})+)(,\d+)?|,\d+)([eE][-+]?\d+)?$`),
		strings.NewReplacer(",", ".", ".", "", " ", "", "'", "", "’", ""),
	},
}

// readNumber gives a text's value under each of the decimal marks with which it is a number.
func readNumber(text string) (values [comma + 1]float64, marks decimalMark) {
	// NFKC maps full-width digits and no-break spaces to ASCII. It would map superscripts too.
	if strings.ContainsAny(text, "⁰¹²³⁴⁵⁶⁷⁸⁹") {
		return values, 0
	}
	text = strings.ReplaceAll(norm.NFKC.String(strings.TrimSpace(text)), "−", "-")
	for _, mark := range []decimalMark{point, comma} {
		if n := notations[mark]; n.pattern.MatchString(text) {
			if x, err := strconv.ParseFloat(n.plain.Replace(text), 64); err == nil {
				values[mark], marks = x, marks|mark
			}
		}
	}
	return values, marks
}

// IsNumber reports whether the current record's value is spelled as a number.
func (r *Reader) IsNumber(column int) bool {
	_, marks := readNumber(r.value(column).Text)
	return marks != 0
}

// Float is the current record's value as a finite number. A spelling such as 1,234 or 1.234 is
// read by the decimal mark that the file's other numbers show, or else that the format implies.
func (r *Reader) Float(column int) (float64, error) {
	text, err := r.filled(column)
	if err != nil {
		return 0, err
	}
	if r.value(column).Kind == Number || isPlain(text) {
		if x, err := strconv.ParseFloat(text, 64); err == nil && !math.IsNaN(x) && !math.IsInf(x, 0) {
			return x, nil
		}
	}
	values, marks := readNumber(text)
	switch {
	case marks == 0:
		return 0, r.Errorf(column, "is not a number; correct it or delete the row")
	case marks != point|comma:
		return values[marks], nil
	case values[point] == values[comma]:
		return values[point], nil
	}
	if mark := r.markOf(column); mark == point || mark == comma {
		return values[mark], nil
	}
	return 0, r.Errorf(column, "could be %v or %v; save the file without thousands separators, or with commas between its fields",
		min(values[point], values[comma]), max(values[point], values[comma]))
}

// isPlain is a shortcut for the usual spellings, which mean the same in every locale.
func isPlain(text string) bool {
	whole, fraction, _ := strings.Cut(text, ".")
	return strings.Trim(whole, "0123456789") == "" && strings.Trim(fraction, "0123456789") == "" && (len(whole) > 3 || len(fraction) != 3)
}

func (r *Reader) markOf(column int) decimalMark {
	if marks, known := r.marks[column]; known {
		return marks
	}
	marks := r.marksNeeded(column)
	switch csv, isCSV := r.src.(*csvSource); {
	case marks != 0:
	case !isCSV || csv.separator == ',':
		marks = point
	default:
		for other := range r.columns {
			marks |= r.marksNeeded(other)
		}
	}
	r.marks[column] = marks
	return marks
}

// marksNeeded is the decimal marks that a column's first values cannot be read without.
func (r *Reader) marksNeeded(column int) (needed decimalMark) {
	for _, cell := range r.samples(column) {
		if _, marks := readNumber(cell); marks != point|comma {
			needed |= marks
		}
	}
	return needed
}

// Count is the current record's value as a whole number from 0 to math.MaxInt32.
func (r *Reader) Count(column int) (int32, error) {
	x, err := r.Float(column)
	switch {
	case err != nil:
		return 0, err
	case x < 0:
		return 0, r.Errorf(column, "is negative; correct it or delete the row")
	case x != math.Trunc(x):
		return 0, r.Errorf(column, "is not a whole number; round it, or remove the thousands separator if it is one")
	case x > math.MaxInt32:
		return 0, r.Errorf(column, "is too large for a count; check that this is the right column")
	}
	return int32(x), nil
}

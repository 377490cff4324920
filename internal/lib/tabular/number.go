package tabular

import (
	"math"
	"regexp"
	"strconv"
	"strings"

	"golang.org/x/text/unicode/norm"
)

// style is what has been learned about the way one column is written.
type style struct {
	examined bool
	decimal  byte // '.' or ',', or 0 if nothing tells
	dateStyle
}

// spellings holds, for each decimal mark, the numbers that can be written with it.
var spellings = map[byte]*regexp.Regexp{
	'.': regexp.MustCompile(`^[-+]?((\d+|[1-9]\d{0,2}([, '’]\d{3})+|[1-9]\d?(,\d\d)+,\d{3})(\.\d*)?|\.\d+)([eE][-+]?\d+)?$`),
	',': regexp.MustCompile(`^[-+]?((\d+|[1-9]\d{0,2}([. '’]\d{3})+)(,\d+)?|,\d+)([eE][-+]?\d+)?$`),
}

// Float is the current record's value as a finite number. A spelling such as 1,234 or 1.234 is
// read by the decimal mark that the file's other numbers show, or else that the format implies.
func (r *Reader) Float(column int) (float64, error) {
	v := r.value(column)
	text := strings.TrimSpace(v.Text)
	if text == "" {
		return 0, r.Errorf(column, "has no value; fill it in or delete the row")
	}
	if v.Kind == Number || isPlain(text) {
		if x, err := strconv.ParseFloat(text, 64); err == nil && !math.IsNaN(x) && !math.IsInf(x, 0) {
			return x, nil
		}
	}
	point, isPoint := readNumber(text, '.')
	comma, isComma := readNumber(text, ',')
	switch {
	case !isPoint && !isComma:
		return 0, r.Errorf(column, "is not a number; correct it or delete the row")
	case !isPoint:
		return comma, nil
	case !isComma, point == comma, r.decimalMark(column) == '.':
		return point, nil
	case r.decimalMark(column) == ',':
		return comma, nil
	}
	return 0, r.Errorf(column, "could be %v or %v; save the file without thousands separators, or with commas between its fields",
		min(point, comma), max(point, comma))
}

// isPlain is a shortcut for the usual spellings, which mean the same in every locale.
func isPlain(text string) bool {
	for i := range len(text) {
		if c := text[i]; c == '.' && len(text)-i == len(".000") && i <= 3 || c != '.' && (c < '0' || c > '9') {
			return false
		}
	}
	return true
}

func readNumber(text string, decimal byte) (float64, bool) {
	// NFKC maps full-width digits and no-break spaces to ASCII. It would map superscripts too.
	if strings.ContainsAny(text, "⁰¹²³⁴⁵⁶⁷⁸⁹") {
		return 0, false
	}
	text = strings.ReplaceAll(norm.NFKC.String(text), "−", "-")
	if !spellings[decimal].MatchString(text) {
		return 0, false
	}
	x, err := strconv.ParseFloat(strings.Map(func(c rune) rune {
		if c == rune(decimal) {
			return '.'
		} else if strings.ContainsRune(".,'’ ", c) {
			return -1
		}
		return c
	}, text), 64)
	return x, err == nil
}

func (r *Reader) decimalMark(column int) byte {
	s := &r.styles[column]
	if s.examined {
		return s.decimal
	}
	points, commas := r.marksShown(column)
	d, isDelimited := r.src.(*delimited)
	switch {
	case points || commas:
	case !isDelimited || d.separator == ',':
		points = true
	default:
		for other := range r.columns {
			p, c := r.marksShown(other)
			points, commas = points || p, commas || c
		}
	}
	if s.examined = true; points && !commas {
		s.decimal = '.'
	} else if commas && !points {
		s.decimal = ','
	}
	return s.decimal
}

// marksShown reports which decimal marks a column's first values cannot be read without.
func (r *Reader) marksShown(column int) (points, commas bool) {
	for _, cell := range r.evidence(column) {
		_, isPoint := readNumber(cell, '.')
		_, isComma := readNumber(cell, ',')
		points, commas = points || isPoint && !isComma, commas || isComma && !isPoint
	}
	return points, commas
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

// IsNumber reports whether the current record's value is spelled as a number.
func (r *Reader) IsNumber(column int) bool {
	text := strings.TrimSpace(r.value(column).Text)
	_, isPoint := readNumber(text, '.')
	_, isComma := readNumber(text, ',')
	return isPoint || isComma
}

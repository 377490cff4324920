package sim

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"regexp/syntax"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/tidwall/gjson"
)

var formats = map[string]string{
	"date": "2020-01-01", "time": "12:00:00Z", "date-time": "2020-01-01T12:00:00Z", "duration": "P1D",
	"email": "river@example.com", "hostname": "example.com", "uri": "https://example.com/",
	"ipv4": "192.0.2.1", "ipv6": "2001:db8::1", "uuid": "00000000-0000-4000-8000-000000000000",
}

// text makes up a string for a schema's keywords.
func (m *maker) text(keywords map[string]gjson.Result) (string, error) {
	least, most := max(bound(keywords["minLength"], 0), 0), bound(keywords["maxLength"], math.Inf(1))
	if err := m.spend(int(min(least, effort))); err != nil {
		return "", err
	}
	text := formats[keywords["format"].Str]
	if pattern := keywords["pattern"]; pattern.Exists() {
		var err error
		if text, err = m.matching(pattern.Str, text, int(least)); err != nil {
			return "", err
		}
	} else if text == "" {
		text = filler[m.pick(len(filler))]
		text += strings.Repeat("s", max(int(least)-len(text), 0))
		if math.IsInf(most, 1) {
			return `"` + text + stretch + `"`, nil
		}
		text = text[:int(max(min(most, float64(len(text))), 0))]
	}
	if n := float64(utf8.RuneCountInString(text)); n < least || n > most {
		return "", fmt.Errorf("no string of %v to %v characters was found", least, most)
	}
	return string(encode(text)), nil
}

// matching returns a match of pattern: the preferred text, or else the shortest that it finds of at least that length.
func (m *maker) matching(pattern, preferred string, length int) (string, error) {
	compiled, err := regexp.Compile(pattern)
	if err != nil {
		return "", fmt.Errorf("pattern: %w", err)
	}
	if preferred != "" && compiled.MatchString(preferred) {
		return preferred, nil
	}
	tree, _ := syntax.Parse(pattern, syntax.Perl) // it has just compiled
	text := m.appendMatch(nil, tree, length)
	if !compiled.MatchString(string(text)) {
		return "", fmt.Errorf("no match of the pattern %q was found", pattern)
	}
	return string(text), nil
}

func (m *maker) appendMatch(text []rune, re *syntax.Regexp, length int) []rune {
	if m.spend(len(re.Rune)) != nil {
		return text
	}
	least, most := re.Min, re.Max
	switch re.Op {
	case syntax.OpLiteral:
		return append(text, re.Rune...)
	case syntax.OpAnyChar, syntax.OpAnyCharNotNL:
		return append(text, 'a')
	case syntax.OpCharClass:
		if n := len(re.Rune); n > 0 { // its last range, since the first of a negated class is unprintable
			return append(text, min(max('a', re.Rune[n-2]), re.Rune[n-1]))
		}
	case syntax.OpAlternate:
		return m.appendMatch(text, re.Sub[m.pick(len(re.Sub))], length)
	case syntax.OpConcat, syntax.OpCapture:
		for _, sub := range re.Sub {
			text = m.appendMatch(text, sub, length)
		}
		return text
	case syntax.OpStar:
		least, most = 0, -1
	case syntax.OpPlus:
		least, most = 1, -1
	}
	if most < 0 {
		most = max(least, length)
	}
	for i := 0; i < least || i < most && len(text) < length && m.spent <= effort; i++ {
		text = m.appendMatch(text, re.Sub[0], length)
	}
	return text
}

// number makes up a number for a schema's keywords, near 0 if it may be.
func (m *maker) number(keywords map[string]gjson.Result, integer bool) (string, error) {
	const spread = 100
	low, high := bound(keywords["minimum"], math.Inf(-1)), bound(keywords["maximum"], math.Inf(1))
	above, below := bound(keywords["exclusiveMinimum"], math.Inf(-1)), bound(keywords["exclusiveMaximum"], math.Inf(1))
	step := bound(keywords["multipleOf"], 1)
	first := max(math.Ceil(low/step), math.Floor(above/step)+1)
	last := min(math.Floor(high/step), math.Ceil(below/step)-1)
	first = max(first, min(1, last-spread))

	var candidates []float64
	for i, start := 0, m.pick(spread); i < spread && first <= last; i++ {
		candidates = append(candidates, (first+math.Mod(float64(start+i), last-first+1))*step)
	}
	if !keywords["multipleOf"].Exists() {
		candidates = append(candidates, max(low, above)/2+min(high, below)/2)
	}
	for _, n := range candidates {
		n, _ = strconv.ParseFloat(strconv.FormatFloat(n, 'g', 15, 64), 64) // 3 × 0.1 is to be 0.3
		if n >= low && n <= high && n > above && n < below && (!integer || n == math.Trunc(n)) {
			return strconv.FormatFloat(n, 'f', -1, 64), nil
		}
	}
	return "", errors.New("no number within its bounds was found")
}

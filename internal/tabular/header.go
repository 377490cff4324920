package tabular

import (
	"encoding/csv"
	"errors"
	"io"
	"regexp"
	"slices"
	"strings"
)

// mostTitleLines bounds the search for a header under titles, comments and export details.
const mostTitleLines = 30

var sepLine = regexp.MustCompile(`^"?(?i:sep)=([^"\n\w])"?[,;\t]*\n`)

// layout is how a delimited file is arranged.
type layout struct {
	separator  rune
	titleLines int
	header     []string
	padded     bool // a space follows each separator
	bareQuotes bool // quotes are text, as in TSV that a program printed
}

func (l layout) reader(text io.Reader) *csv.Reader {
	r := csv.NewReader(text)
	r.Comma, r.FieldsPerRecord = l.separator, -1
	r.TrimLeadingSpace, r.LazyQuotes = l.padded, l.bareQuotes
	return r
}

// findLayout takes as the header the first line that has the wanted columns under some separator.
// Failing that it takes the likeliest line, so that the error can list what the file does have.
func findLayout(head string, columns []Column) layout {
	separators, skipped := []rune{',', '\t', ';', '|'}, 0
	if m := sepLine.FindStringSubmatch(head); m != nil {
		separators, skipped, head = []rune(m[1]), 1, head[len(m[0]):]
	}
	best, bestFound, bestEnough := layout{separator: ',', titleLines: skipped}, 0, false
	for line := skipped; line < mostTitleLines && head != "" && !bestEnough; line++ {
		first, rest, _ := strings.Cut(head, "\n")
		for _, separator := range separators {
			if strings.TrimSpace(first) == "" {
				break
			}
			l := layout{separator: separator, titleLines: line}
			l.padded = separator != '\t' && strings.Contains(first, string(separator)+" ")
			header, err := l.reader(strings.NewReader(head)).Read()
			if err != nil {
				continue
			}
			l.header = header
			found, enough := fit(columns, header)
			wider := found == bestFound && filled(header) > filled(best.header) && filled(best.header) < 2
			if enough && !bestEnough || enough == bestEnough && (found > bestFound || wider) {
				best, bestFound, bestEnough = l, found, enough
			}
		}
		head = rest
	}
	return best
}

// sample reads the rows in head, which starts at the header, and notes how they use quotes.
func (l *layout) sample(head string) [][]string {
	var rows [][]string
	for r := l.reader(strings.NewReader(head)); ; {
		row, err := r.Read()
		if errors.Is(err, csv.ErrBareQuote) && !l.bareQuotes {
			l.bareQuotes = true
			return l.sample(head)
		}
		if err != nil {
			return rows
		}
		rows = append(rows, row)
	}
}

func blank(cell string) bool { return strings.TrimSpace(cell) == "" }

func filled(row []string) int { return len(slices.DeleteFunc(slices.Clone(row), blank)) }

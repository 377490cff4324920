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
func findLayout(head, extension string, columns []Column) layout {
	separators, skipped := []rune{',', '\t', ';', '|'}, 0
	if extension == ".tsv" || extension == ".txt" {
		separators[0], separators[1] = '\t', ','
	}
	if m := sepLine.FindStringSubmatch(head); m != nil {
		separators, skipped, head = []rune(m[1]), 1, head[len(m[0]):]
	}
	best, bestRank := layout{separator: separators[0], titleLines: skipped}, []int{}
	for line, found := skipped, false; line < mostTitleLines && head != "" && !found; line++ {
		first, rest, _ := strings.Cut(head, "\n")
		for _, separator := range separators {
			l := layout{separator: separator, titleLines: line}
			l.padded = separator != '\t' && strings.Contains(first, string(separator)+" ")
			header, err := l.reader(strings.NewReader(head)).Read()
			if err != nil || blank(first) {
				continue
			}
			matches, enough := fit(columns, header)
			rank := []int{0, matches, min(filled(header), 2)}
			if enough {
				rank, found = []int{1, matches, len(header)}, true
			}
			if slices.Compare(rank, bestRank) > 0 {
				best, bestRank = l, rank
			}
		}
		if strings.Count(first, `"`)%2 == 1 {
			break // the next line is inside a quoted value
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

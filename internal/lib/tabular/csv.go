package tabular

import (
	"bufio"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
)

// csvSource reads CSV and its kin.
type csvSource struct {
	layout
	path   string
	csv    *csv.Reader
	header []string
	rows   [][]string // the first rows, which show how numbers and dates are written
	width  int        // up to the last column that has a name
	line   int
	label  string // the last record's first cell that is not blank
	record []Value
}

func openCSV(path string, text *bufio.Reader, head string, columns []Column) (*csvSource, error) {
	if len(head) == headSize {
		head = head[:strings.LastIndexByte(head, '\n')+1]
	}
	d := &csvSource{path: path, layout: findLayout(head, extension(path), columns)}
	for range d.titleLines {
		title, _ := text.ReadString('\n') // already buffered
		head = head[len(title):]
	}
	d.rows = d.sample(head)
	d.csv = d.reader(text)
	d.csv.ReuseRecord = true
	header, err := d.read()
	if errors.Is(err, io.EOF) {
		return nil, fmt.Errorf("%s is empty", path)
	} else if err != nil {
		return nil, err
	}
	d.header = slices.Clone(header)
	d.width = usedWidth(header)
	d.record = make([]Value, len(header))
	return d, nil
}

func (d *csvSource) names() []string { return d.header }

func (d *csvSource) where() string { return fmt.Sprintf(":%d", d.line) }

func (d *csvSource) next() ([]Value, error) {
	row, err := d.read()
	// Files that were joined end to end repeat their header.
	for err == nil && d.width > 1 && slices.Equal(row, d.header) {
		row, err = d.read()
	}
	if errors.Is(err, io.EOF) && slices.Contains([]string{"total", "totals", "grandtotal"}, Fold(d.label)) {
		return nil, fmt.Errorf("%s:%d: the last row is a total, not a record; delete it", d.path, d.line)
	} else if err != nil {
		return nil, err
	}
	// A row of another width has its values under the wrong names, unless it differs only by empty cells.
	if len(row) != len(d.header) && (len(row) < d.width || usedWidth(row) > d.width) {
		return nil, fmt.Errorf("%s:%d: the header has %d fields but the row %s has %d; "+
			"complete or delete the row, and quote any value that holds %q",
			d.path, d.line, len(d.header), Excerpt(strings.Join(row, string(d.separator))), len(row), d.separator)
	}
	clear(d.record)
	d.label = ""
	for i, cell := range row[:min(len(row), len(d.record))] {
		d.record[i] = Value{Text, cell}
		if blank(d.label) {
			d.label = cell
		}
	}
	return d.record, nil
}

// read returns the next row that is not empty.
func (d *csvSource) read() ([]string, error) {
	for {
		row, err := d.csv.Read()
		if errors.Is(err, io.EOF) {
			return nil, io.EOF
		} else if syntax, ok := errors.AsType[*csv.ParseError](err); ok {
			return nil, d.badQuote(syntax.StartLine + d.titleLines)
		} else if err != nil {
			return nil, unreadable(d.path, err)
		}
		if usedWidth(row) == 0 {
			continue
		}
		line, _ := d.csv.FieldPos(0)
		d.line = line + d.titleLines
		// The lenient parser lets a quote that never closes swallow the rows after it.
		if d.bareQuotes && slices.ContainsFunc(row, func(cell string) bool { return strings.Contains(cell, "\n") }) {
			return nil, d.badQuote(d.line)
		}
		return row, nil
	}
}

func (d *csvSource) badQuote(line int) error {
	return fmt.Errorf(`%s:%d: a quote (") is out of place or never closed; `+
		`put each value that holds one in quotes, and double those inside it`, d.path, line)
}

// usedWidth is a row's length without its trailing blank cells.
func usedWidth(row []string) int {
	n := len(row)
	for n > 0 && blank(row[n-1]) {
		n--
	}
	return n
}

// samples returns a column's first values where the format leaves their spelling to a locale.
func (r *Reader) samples(column int) []string {
	d, ok := r.src.(*csvSource)
	if !ok || r.Name(column) == "" {
		return nil
	}
	var cells []string
	for _, row := range d.rows {
		if i := r.bound[column].index; i < len(row) {
			cells = append(cells, strings.TrimSpace(row[i]))
		}
	}
	return cells
}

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
			rank := []int{0, matches, min(countFilled(header), 2)}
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

func countFilled(row []string) int { return len(slices.DeleteFunc(slices.Clone(row), blank)) }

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

// ErrTotal ends a file whose last row is labelled as a total, once that row has been read.
var ErrTotal = errors.New("the last row is a total, not a record; delete it")

// csvSource reads CSV and its kin.
type csvSource struct {
	layout
	path      string
	text      *bufio.Reader
	csv       *csv.Reader // nil if the file is one column of texts
	linesRead int         // counted only then
	header    []string
	rows      [][]string // the first rows, which show how numbers and dates are written
	width     int        // up to the last column that has a name
	seams     seams
	doubts    doubts

	// Of the last record.
	line     int
	label    string // its first cell that is not blank
	spanning string // a value that may have swallowed rows
	record   []Value
	cells    int
	all      []int
}

func openCSV(path string, text *bufio.Reader, head string, wanted *matcher) (*csvSource, error) {
	if len(head) == headSize {
		head = head[:strings.LastIndexByte(head, '\n')+1]
	}
	d := &csvSource{path: path, text: text, layout: findLayout(head, extension(path), wanted)}
	var titles []string
	for range d.titleLines {
		title, _ := d.readLine() // already buffered
		head, titles = head[len(title):], append(titles, title)
	}
	d.rows = d.sample(head)
	if bare := wanted.bare(); bare < 0 || len(d.rows) == 0 || len(d.rows[0]) > 1 || wanted.candidates(d.rows[0])[bare] == nil {
		d.csv = d.reader(text)
		d.csv.ReuseRecord = true
	}
	header, err := d.read()
	switch {
	case errors.Is(err, io.EOF):
		return nil, fmt.Errorf("%s is empty", path)
	case err != nil:
		return nil, err
	case isTooWide(header):
		return nil, tooWide(path)
	}
	d.header, d.width = slices.Clone(header), usedWidth(header)
	d.record, d.all = make([]Value, len(header)), positions(len(header))
	d.seams = newSeams(wanted, d.readTitles(titles), d.header)
	return d, nil
}

// isTooWide also counts the separators in a header that was too long for its layout to be found.
func isTooWide(header []string) bool {
	return len(header) > mostColumns || slices.ContainsFunc(header, func(name string) bool {
		return slices.ContainsFunc(separators[:], func(c rune) bool { return strings.Count(name, string(c)) >= mostColumns })
	})
}

// readTitles splits the lines above the header, and notes if they are more like rows than like titles.
func (d *csvSource) readTitles(lines []string) (titles [][]string) {
	var likeRows []int
	for i, line := range lines {
		title, err := layout{separator: d.separator, padded: d.padded, bareQuotes: true}.reader(strings.NewReader(line)).Read()
		if d.csv == nil && len(title) > 1 {
			title = []string{strings.TrimSuffix(line, "\n")}
		}
		if title = title[:usedWidth(title)]; err != nil || len(title) == 0 {
			continue
		}
		if titles = append(titles, title); len(title) == d.width && !strings.HasPrefix(line, "#") && !sepLine.MatchString(line) {
			likeRows = append(likeRows, i+1)
		}
	}
	// Above several columns, one line may be a title with a comma in it.
	if len(likeRows) > 1 || d.width == 1 {
		for _, line := range likeRows {
			d.doubts.add(rowsAsTitles, line)
		}
	}
	return titles
}

func (d *csvSource) names() []string { return d.header }

func (d *csvSource) present() []int { return d.all[:d.cells] }

func (d *csvSource) where() string { return fmt.Sprintf(":%d", d.line) }

// isSeam reports whether a row is the title or the header of a file that was joined on, and notes one that only may be.
func (d *csvSource) isSeam(row []string) bool {
	switch {
	case d.seams.isTitle(row):
		return true
	case d.width > 1 && slices.Equal(row, d.header):
		d.seams.order = nil
		return true
	case d.width == 1 && endsInHeader(row[0], d.header[0]):
		d.doubts.add(stuckHeader, d.line)
	case !d.seams.mayBeHeader(row):
	case d.width == 1 && strings.EqualFold(strings.TrimSpace(row[0]), strings.TrimSpace(d.header[0])):
		// A row could be that one word.
		d.doubts.add(repeatedHeader, d.line)
		return true
	case d.width > 1 && d.seams.takeHeader(row):
		if d.seams.order != nil {
			d.doubts.add(reorderedHeader, d.line)
		}
		return true
	case d.seams.isOtherHeader(row):
		d.doubts.add(otherHeader, d.line)
	}
	return false
}

func (d *csvSource) next() ([]Value, error) {
	row, err := d.read()
	for err == nil && d.isSeam(row) {
		row, err = d.read()
	}
	if errors.Is(err, io.EOF) && slices.Contains([]string{"total", "totals", "grandtotal"}, Fold(d.label)) {
		return nil, fmt.Errorf("%s:%d: %w", d.path, d.line, ErrTotal)
	} else if err != nil {
		return nil, err
	}
	// A row of another width has its values under the wrong names, unless it differs only by empty cells.
	if len(row) != len(d.header) && (len(row) < d.width || usedWidth(row) > d.width) {
		return nil, fmt.Errorf("%s:%d: the header has %d fields but the row %s has %d; "+
			"complete or delete the row, and quote any value that holds %q",
			d.path, d.line, len(d.header), Excerpt(strings.Join(row, string(d.separator))), len(row), d.separator)
	}
	d.label, d.spanning = "", ""
	for i, cell := range row {
		if d.swallowsRows(i, cell) {
			d.spanning = cell
			d.doubts.add(spanningValue, d.line)
		}
	}
	row = d.seams.inOrder(row)
	clear(d.record[:d.cells])
	d.cells = min(len(row), len(d.record))
	for i, cell := range row[:d.cells] {
		d.record[i] = Value{Text, cell}
		if blank(d.label) {
			d.label = cell
		}
	}
	return d.record, nil
}

// read returns the next row that is not empty.
func (d *csvSource) read() ([]string, error) {
	if d.csv == nil {
		return d.readText()
	}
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

var separators = [...]rune{',', '\t', ';', '|'}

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
func findLayout(head, extension string, wanted *matcher) layout {
	separators, skipped := slices.Clone(separators[:]), 0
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
			matches, enough := wanted.fit(header)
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

package tabular

import (
	"bytes"
	"io"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/parquet/file"
)

// Files that were joined end to end, as by cat, bring their headers along.

// mostNameBytes is longer than any name by which a column is found. A longer text is not worth folding.
const mostNameBytes = 128

// seams finds where one delimited file ends and the next begins.
type seams struct {
	wanted *matcher
	titles [][]string
	folded []string // the header, up to its last name
	// key is a column that is read, and asked is how many there are.
	key, asked int
	// order has, for each column of the header, its place in the rows of the current file. It is nil if they agree.
	order []int
	moved []string
}

func newSeams(wanted *matcher, titles [][]string, header []string) seams {
	s := seams{wanted: wanted, titles: titles, folded: foldAll(header)}
	s.asked, _ = wanted.fit(header)
	s.key = max(0, slices.IndexFunc(header, wanted.wants))
	return s
}

func foldAll(row []string) []string {
	folded := make([]string, usedWidth(row))
	for i := range folded {
		folded[i] = Fold(row[i])
	}
	return folded
}

// isTitle reports whether the row repeats a line from above the header.
func (s *seams) isTitle(row []string) bool {
	return slices.ContainsFunc(s.titles, func(title []string) bool { return slices.Equal(title, row[:usedWidth(row)]) })
}

// mayBeHeader is a quick test that nearly every record fails.
func (s *seams) mayBeHeader(row []string) bool {
	if s.key >= len(row) || len(row[s.key]) > mostNameBytes {
		return false
	}
	return strings.ContainsFunc(row[s.key], unicode.IsLetter) || !strings.ContainsAny(row[s.key], "0123456789")
}

// takeHeader reports whether the row has the header's names, in any order. The rows after it are then read in that order.
func (s *seams) takeHeader(row []string) bool {
	if usedWidth(row) != len(s.folded) || !slices.Contains(s.folded, Fold(row[s.key])) {
		return false
	}
	places := map[string][]int{}
	for i, name := range foldAll(row) {
		places[name] = append(places[name], i)
	}
	order := make([]int, len(s.folded))
	for i, name := range s.folded {
		if len(places[name]) == 0 {
			return false
		}
		order[i], places[name] = places[name][0], places[name][1:]
	}
	if s.order = order; slices.IsSorted(order) {
		s.order = nil
	}
	return true
}

// isOtherHeader reports whether the row would serve as a header as well as the first does.
func (s *seams) isOtherHeader(row []string) bool {
	if slices.ContainsFunc(row, func(cell string) bool { return len(cell) > mostNameBytes }) {
		return false
	}
	named := 0
	for _, cell := range row {
		// A single letter is more often an answer than the name of a choice.
		if len(cell) > 1 && s.wanted.wants(cell) {
			named++
		}
	}
	if named < min(s.asked, 2) {
		return false
	}
	found, enough := s.wanted.fit(row)
	return enough && found >= s.asked
}

// inOrder puts a row's values where the first header has them.
func (s *seams) inOrder(row []string) []string {
	if s.order == nil {
		return row
	}
	s.moved = s.moved[:0]
	for _, place := range s.order {
		s.moved = append(s.moved, row[place])
	}
	return s.moved
}

// endsInHeader finds the only column's name stuck to the end of a text, where a file had no line end before the next began.
func endsInHeader(text, name string) bool {
	before, found := strings.CutSuffix(text, name)
	last, _ := utf8.DecodeLastRuneInString(before)
	// "context" is a word.
	return found && before != "" && !unicode.IsSpace(last) && !strings.HasSuffix(strings.ToLower(text), "context")
}

// isJoinedParquet looks for a whole Parquet file that has another after it.
func isJoinedParquet(content io.ReaderAt) bool {
	const seam, mostTries = "PAR1PAR1", 16
	block := make([]byte, 1<<20)
	for offset, tries := int64(0), 0; tries < mostTries; {
		n, err := content.ReadAt(block, offset)
		if at := bytes.Index(block[:n], []byte(seam)); at >= 0 {
			offset, tries = offset+int64(at+len(seam)/2), tries+1
			if _, err := file.NewParquetReader(io.NewSectionReader(content, 0, offset)); err == nil {
				return true
			}
		} else if offset += int64(n - len(seam)); err != nil {
			break // an error recurs when the file is read
		}
	}
	return false
}

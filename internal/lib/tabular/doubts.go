package tabular

import (
	"fmt"
	"strings"

	"assay/internal/lib/words"
)

// doubt is a way in which lines that were meant as rows may not have been read as rows, or the reverse.
type doubt int

const (
	spanningValue doubt = iota
	repeatedHeader
	reorderedHeader
	otherHeader
	stuckHeader
	rowsAsTitles
)

var doubtNotes = [...]string{
	spanningValue: `a quoted value spans lines, in %s from line %d on: each such value was read as one; ` +
		`if its quotes (") are text, put each value that holds one in quotes, and double those inside it`,
	repeatedHeader:  "the header comes again in %s from line %d on, as when files are joined: it was not read as a row",
	reorderedHeader: "the header comes again in another order, in %s from line %d on, as when files are joined: the rows under it were read in that order",
	otherHeader:     "what looks like another header is in %s from line %d on: it was read as a row, under the first; give joined files the same header",
	stuckHeader: "the header is stuck to the end of a value in %s from line %d on: it was read as part of the value; " +
		"end each file with a line break before joining them",
	rowsAsTitles: "what looks like rows is above the header, in %s from line %d on: it was not read; move the header to the top",
}

// doubts has, for each doubt, the number of places and the line of the first.
type doubts [len(doubtNotes)]struct{ places, line int }

func (d *doubts) add(kind doubt, line int) {
	if d[kind].places++; d[kind].places == 1 {
		d[kind].line = line
	}
}

// Notes says where the lines that were read so far leave it in doubt what the rows are. It quotes no value.
func (r *Reader) Notes() []string {
	d, ok := r.src.(*csvSource)
	if !ok {
		return nil
	}
	var notes []string
	for kind, found := range d.doubts {
		if found.places > 0 {
			notes = append(notes, fmt.Sprintf(doubtNotes[kind], words.Plural(found.places, "place"), found.line))
		}
	}
	return notes
}

// Swallowed is the lines that a stray quote may have made part of the current record, each as its cells.
func (r *Reader) Swallowed() [][]string {
	d, ok := r.src.(*csvSource)
	if !ok || d.spanning == "" {
		return nil
	}
	var rows [][]string
	for _, line := range strings.Split(d.spanning, "\n")[1:] {
		rows = append(rows, strings.Split(line, string(d.separator)))
	}
	return rows
}

// swallowsRows reports whether the value in a column could also be the end of one row and the start of a later one.
func (d *csvSource) swallowsRows(column int, value string) bool {
	first, _, spans := strings.Cut(value, "\n")
	if !spans {
		return false
	}
	separators := func(line string) int { return strings.Count(line, string(d.separator)) }
	return separators(first) >= d.width-1-column && separators(value[strings.LastIndexByte(value, '\n')+1:]) >= column
}

package render

import (
	"fmt"
	"io"
	"strings"

	"github.com/mattn/go-runewidth"

	"assay/artifacts"
	"assay/internal/lib/words"
)

// Width is the most columns that prose takes.
const Width = 100

// grid gives every value as text, the header first, and says which columns hold only numbers.
func grid(t *artifacts.Table) (lines [][]string, numeric []bool) {
	header := make([]string, len(t.Columns))
	for i, column := range t.Columns {
		header[i], numeric = words.Printable(column), append(numeric, true)
	}
	lines = append(lines, header)
	for _, row := range t.Rows {
		line := make([]string, len(row))
		for i, value := range row {
			text, isNumber := readable(value)
			line[i], numeric[i] = text, numeric[i] && isNumber
		}
		lines = append(lines, line)
	}
	return lines, numeric
}

func writeAligned(w io.Writer, t *artifacts.Table) {
	lines, numeric := grid(t)
	widths := make([]int, len(t.Columns))
	for _, line := range lines {
		for i, text := range line {
			widths[i] = max(widths[i], runewidth.StringWidth(text))
		}
	}
	for _, line := range lines {
		for i, text := range line {
			if numeric[i] {
				line[i] = runewidth.FillLeft(text, widths[i])
			} else {
				line[i] = runewidth.FillRight(text, widths[i])
			}
		}
		fmt.Fprintln(w, strings.TrimRight(strings.Join(line, "  "), " "))
	}
}

func writeMarkdown(w io.Writer, t *artifacts.Table) {
	lines, numeric := grid(t)
	for n, line := range lines {
		for i, text := range line {
			if n == 0 || !numeric[i] {
				line[i] = words.Markdown(text)
			}
		}
		fmt.Fprintln(w, "|", strings.Join(line, " | "), "|")
		if n > 0 {
			continue
		}
		for _, right := range numeric {
			fmt.Fprint(w, map[bool]string{true: "|--:", false: "|---"}[right])
		}
		fmt.Fprintln(w, "|")
	}
}

// Wrap breaks prose at spaces so that it fits Width. Lines after the first are indented as deep as the lead.
func Wrap(lead, text string) string {
	var out strings.Builder
	line, empty := lead, true
	// A unit stays with its number.
	for _, word := range strings.FieldsFunc(strings.ReplaceAll(words.Printable(text), " %", "\x00%"), func(r rune) bool { return r == ' ' }) {
		word = strings.ReplaceAll(word, "\x00", " ")
		if !empty && runewidth.StringWidth(line)+1+runewidth.StringWidth(word) > Width {
			out.WriteString(line + "\n")
			line, empty = strings.Repeat(" ", runewidth.StringWidth(lead)), true
		}
		if !empty {
			line += " "
		}
		line, empty = line+word, false
	}
	return out.String() + line + "\n"
}

// Printer writes prose and tables for a person, as plain text or as Markdown.
type Printer struct {
	W      io.Writer
	Format string
}

// Heading starts a section.
func (p Printer) Heading(text string) {
	if p.Format == "md" {
		fmt.Fprintf(p.W, "\n### %s\n\n", words.Markdown(text))
	} else {
		fmt.Fprint(p.W, "\n", Wrap("", text))
	}
}

// Say writes a paragraph.
func (p Printer) Say(text string) {
	if p.Format == "md" {
		fmt.Fprintf(p.W, "%s\n\n", words.Markdown(text))
	} else {
		fmt.Fprint(p.W, Wrap("", text))
	}
}

// Item writes one entry of a list.
func (p Printer) Item(text string) {
	if p.Format == "md" {
		fmt.Fprintf(p.W, "- %s\n", words.Markdown(text))
	} else {
		fmt.Fprint(p.W, Wrap("- ", text))
	}
}

// Break leaves a line empty.
func (p Printer) Break() { fmt.Fprintln(p.W) }

// Table writes a table.
func (p Printer) Table(t *artifacts.Table) { _ = Write(p.W, p.Format, t) }

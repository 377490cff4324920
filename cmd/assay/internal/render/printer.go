package render

import (
	"cmp"
	"fmt"
	"io"
	"regexp"
	"strings"

	"github.com/mattn/go-runewidth"

	"assay/artifacts"
	"assay/internal/lib/words"
)

// Width is the most columns that prose takes.
const Width = 100

// Wrap breaks prose at spaces so that it fits Width. Lines after the first are indented as deep as the lead.
func Wrap(lead, text string) string { return wrap(lead, text, Width) }

var closingCommand = regexp.MustCompile("assay (show|whatif) [^`]*$")

func wrap(lead, text string, width int) string {
	var out strings.Builder
	line, empty := lead, true
	// A unit stays with its number, and a closing command on one line, to be pasted.
	text = closingCommand.ReplaceAllStringFunc(words.Printable(text), func(command string) string { return strings.ReplaceAll(command, " ", "\x00") })
	for _, word := range strings.FieldsFunc(strings.ReplaceAll(text, " %", "\x00%"), func(r rune) bool { return r == ' ' }) {
		word = strings.ReplaceAll(word, "\x00", " ")
		if !empty && runewidth.StringWidth(line)+1+runewidth.StringWidth(word) > width {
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
	// columns is the width of a terminal, or 0 where that is unknown.
	columns int
}

func (p Printer) wrap(lead, text string) string {
	return wrap(lead, text, min(Width, cmp.Or(p.columns, Width)))
}

// Heading starts a section.
func (p Printer) Heading(text string) {
	if p.Format == "md" {
		fmt.Fprintf(p.W, "\n### %s\n\n", words.Markdown(text))
	} else {
		fmt.Fprint(p.W, "\n", p.wrap("", text))
	}
}

// Say writes a paragraph.
func (p Printer) Say(text string) {
	if p.Format == "md" {
		fmt.Fprintf(p.W, "%s\n\n", words.Markdown(text))
	} else {
		fmt.Fprint(p.W, p.wrap("", text))
	}
}

// Item writes one entry of a list.
func (p Printer) Item(text string) {
	if p.Format == "md" {
		fmt.Fprintf(p.W, "- %s\n", words.Markdown(text))
	} else {
		fmt.Fprint(p.W, p.wrap("- ", text))
	}
}

// Break leaves a line empty.
func (p Printer) Break() { fmt.Fprintln(p.W) }

// Table writes a table.
func (p Printer) Table(t *artifacts.Table) { _ = Write(p.W, p.Format, t) }

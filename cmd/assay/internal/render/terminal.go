package render

import (
	"bufio"
	"cmp"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/mattn/go-runewidth"
	"golang.org/x/term"

	"assay/artifacts"
	"assay/internal/view"
)

// Terminal renders a page in brief, in the format "table" or "md".
type Terminal struct{ Format string }

// Render implements view.Renderer.
func (t Terminal) Render(to io.Writer, page view.Page) error {
	w := bufio.NewWriter(to)
	p, brief := Printer{W: w, Format: t.Format, columns: terminalColumns()}, page.Brief()
	if brief.Title != "" {
		p.Say(brief.Title)
	}
	// A paragraph or a table stands apart from what came before it, unless that is its heading. With no title, progress came before.
	apart := brief.Title == "" && t.Format != "md"
	for _, b := range brief.Sections[0].Blocks {
		if b.Heading != "" {
			p.Heading(b.Heading)
			apart = false
		}
		if apart && (b.Lead != "" || b.Table != nil || b.Text != "" || t.Format == "md") {
			p.Break()
		}
		if b.Lead != "" {
			p.Say(b.Lead)
		}
		for _, item := range b.Items {
			p.Item(item)
		}
		if b.Table != nil {
			p.Table(worded(p.fitted(b.Table)))
		}
		if b.Text != "" {
			p.Say(b.Text)
		}
		apart = b.Lead != "" || b.Items != nil || b.Table != nil || b.Text != ""
	}
	return w.Flush()
}

// terminalColumns is the width that COLUMNS or the terminal gives. It is 0 for a pipe, and for one too narrow to be meant.
func terminalColumns() int {
	columns, err := strconv.Atoi(os.Getenv("COLUMNS"))
	if err != nil {
		columns, _, _ = term.GetSize(int(os.Stdout.Fd()))
	}
	if columns < 40 {
		return 0
	}
	return columns
}

// fitted leaves out spare columns until the table fits. Only a terminal, which would break every row in two, loses the least spare.
func (p Printer) fitted(t *view.Table) *view.Table {
	leastSpare := 1
	if p.columns == 0 {
		leastSpare = 2
	}
	for p.Format != "md" && widthOf(worded(t)) > cmp.Or(p.columns, Width) {
		sparest := slices.MaxFunc(t.Columns, func(a, b view.Column) int { return cmp.Compare(a.Spare, b.Spare) })
		if sparest.Spare < leastSpare {
			break
		}
		i := slices.Index(t.Columns, sparest)
		t = &view.Table{Columns: slices.Delete(slices.Clone(t.Columns), i, i+1), Rows: slices.Clone(t.Rows)}
		for k, r := range t.Rows {
			t.Rows[k].Values = slices.Delete(slices.Clone(r.Values), i, i+1)
		}
	}
	return t
}

func widthOf(t *artifacts.Table) (width int) {
	var text strings.Builder
	writeAligned(&text, t)
	for line := range strings.SplitSeq(text.String(), "\n") {
		width = max(width, runewidth.StringWidth(line))
	}
	return width
}

func worded(t *view.Table) *artifacts.Table {
	table := &artifacts.Table{}
	for _, c := range t.Columns {
		table.Columns = append(table.Columns, c.Head)
	}
	for _, r := range t.Rows {
		values := make([]any, len(r.Values))
		for i, v := range r.Values {
			if values[i] = v.String(); t.Columns[i].Numeric {
				values[i] = Figure(v.String())
			}
		}
		table.Rows = append(table.Rows, values)
	}
	return table
}

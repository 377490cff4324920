package render

import (
	"bufio"
	"io"

	"assay/artifacts"
	"assay/internal/view"
)

// Terminal renders a page in brief, in the format "table" or "md".
type Terminal struct{ Format string }

// Render implements view.Renderer.
func (t Terminal) Render(to io.Writer, page view.Page) error {
	w := bufio.NewWriter(to)
	p, brief := Printer{W: w, Format: t.Format}, page.Brief()
	if brief.Title != "" {
		p.Say(brief.Title)
	}
	// A paragraph or a table stands apart from what came before it, unless that is its heading.
	apart := false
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
			p.Table(worded(b.Table))
		}
		if b.Text != "" {
			p.Say(b.Text)
		}
		apart = b.Lead != "" || b.Items != nil || b.Table != nil || b.Text != ""
	}
	return w.Flush()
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

// Package report makes the pages that people read and forward: of a run, of a comparison, and of one cell's
// cost across commits. It selects, arranges and words what the tables hold, and estimates nothing itself.
package report

import (
	"fmt"
	"io"
	"slices"

	"assay/artifacts/internal/report/chart"
)

// Page is a document of plain text, which its writer escapes.
type Page struct {
	Title, Byline string
	// Banners are what a reader must not miss, such as that the run was retracted.
	Banners  []banner
	Sections []section
}

type banner struct {
	Word, Text string
	Grave      bool
}

type section struct {
	Title  string
	Blocks []block
}

// block is a stretch of a section. Its parts are all optional, and appear in this order.
type block struct {
	// Fold hides the block until a reader opens it by these words. Markdown leaves such a block out.
	Fold string
	// Open unfolds it from the start, and so in print.
	Open    bool
	Heading string
	Lead    string
	Tiles   []tile
	Items   []string
	Figures []figure
	Table   *table
	Answers []answer
	Text    string
	Code    string
	Inner   []block
	Caveats []caveat
}

// tile is one figure set large.
type tile struct{ Label, Value, Note string }

type answer struct{ Question, Text string }

type figure struct {
	Kind, Title, Note string
	Chart             *chart.Chart
}

// drawn drops the figures that have no point to show.
func drawn(figures ...figure) []figure {
	return slices.DeleteFunc(figures, func(f figure) bool { return f.Chart.Empty() })
}

// Legend is the figure's named series, each name once.
func (f figure) Legend() []chart.Series {
	var named []chart.Series
	for _, s := range f.Chart.Series {
		if s.Name != "" && len(s.Points) > 0 && !slices.ContainsFunc(named, func(o chart.Series) bool { return o.Name == s.Name }) {
			named = append(named, s)
		}
	}
	return named
}

// Write writes the page as "html" or "md".
func (p *Page) Write(w io.Writer, format string) error {
	switch format {
	case "html":
		return p.writeHTML(w)
	case "md":
		return p.writeMarkdown(w)
	}
	return fmt.Errorf("a report is html or md, not %q", format)
}

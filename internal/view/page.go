// Package view is what a reader is shown of a run, of a comparison, and of one cell's cost across commits.
// It selects, arranges and words what package result has read, and estimates nothing itself.
//
// Each table and sentence is made in one place. A medium with little room shows Page.Brief.
package view

import (
	"io"
	"slices"
)

// Renderer writes a page in one medium. A page's words are plain text, which the renderer escapes.
type Renderer interface {
	Render(w io.Writer, p Page) error
}

// Page is one document.
type Page struct {
	Title, Byline string
	Banners       []Banner
	Sections      []Section

	// briefTitle stands for the title and the byline in brief.
	briefTitle string
}

// Banner is what a reader must not miss, such as that the run was retracted.
type Banner struct {
	Word, Text string
	Grave      bool

	// brief is set where nothing else in the brief page would say it first.
	brief string
}

// Section is a titled part of a page.
type Section struct {
	Title  string
	Blocks []Block
}

// Block is a stretch of a section. Its parts are all optional, and appear in this order.
type Block struct {
	// Fold hides the block until a reader opens it by these words, or, if it is Open, lets a reader hide it.
	Fold    string
	Open    bool
	Heading string
	Lead    string
	Tiles   []Tile
	Items   []string
	Charts  []Chart
	Table   *Table
	Answers []CheckItem
	Text    string
	Code    string
	Inner   []Block
	Caveats []CaveatGroup
	// Explorer takes the block's place where a script can run. A medium with no charts leaves such a block out.
	Explorer *Explorer

	// brief is nil for a detail.
	brief *briefBlock
}

// Tile is one figure set large.
type Tile struct{ Label, Value, Note string }

func (b Block) empty() bool {
	return len(b.Charts)+len(b.Caveats)+len(b.Items) == 0 && b.Table == nil && !slices.ContainsFunc(b.Inner, func(b Block) bool { return !b.empty() })
}

// folded is a table that a reader opens. It is an empty block if the table has no rows.
func folded(title string, t *Table) Block {
	if t = t.pruned(); t == nil {
		return Block{}
	}
	return Block{Fold: title, Table: t}
}

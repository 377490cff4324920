package view

import (
	"cmp"
	"slices"
)

// briefBlock marks a block as part of the brief page, which has its lead, items, table and text.
type briefBlock struct {
	heading string
	// table is the whole of a table that the block abridges.
	table *Table
	// notes follow the table as a list, in place of its small print and of the block's text.
	notes []string
}

// briefColumn marks a column as part of the brief page.
type briefColumn struct {
	head string
	// rangeHead, if set, gives the values' ranges a column of their own.
	rangeHead string
	// order moves the column to the right of those with a lower one.
	order int
	// spare is the column's Spare. That of its ranges is 1.
	spare int
}

// inBrief marks a block that has something to show. With no heading it runs on from the block before.
func (b Block) inBrief(heading string, notes ...string) Block {
	if b.Table == nil && b.Lead == "" && b.Text == "" && b.Items == nil {
		return b
	}
	b.brief = &briefBlock{heading: heading, table: b.Table, notes: notes}
	if b.Table != nil && b.Table.whole != nil {
		b.brief.table = b.Table.whole
	}
	return b
}

// Brief is the selection of the page that suits a terminal: one section, with no charts, tiles or small print, and tables
// with fewer columns under shorter heads. Of a block it uses Heading, Lead, Items, Table and Text.
func (p Page) Brief() Page {
	var blocks []Block
	for _, banner := range p.Banners {
		if banner.brief != "" {
			blocks = append(blocks, Block{Lead: banner.brief})
		}
	}
	for _, s := range p.Sections {
		blocks = append(blocks, briefOf(s.Blocks)...)
	}
	return Page{Title: p.briefTitle, Sections: []Section{{Blocks: blocks}}}
}

func briefOf(blocks []Block) []Block {
	var kept []Block
	for _, b := range blocks {
		if b.brief != nil {
			if b.brief.heading != "" || b.Lead != "" || b.Items != nil {
				kept = append(kept, Block{Heading: b.brief.heading, Lead: b.Lead, Items: b.Items})
			}
			kept = append(kept, b.brief.table.inGroups()...)
			if b.brief.notes != nil {
				kept = append(kept, Block{Items: b.brief.notes})
			} else if b.Text != "" {
				kept = append(kept, Block{Text: b.Text})
			}
		}
		kept = append(kept, briefOf(b.Inner)...)
	}
	return kept
}

// inGroups gives each group of rows a narrow table of its own, under its name.
func (t *Table) inGroups() []Block {
	if t == nil {
		return nil
	}
	var blocks []Block
	for name, rows := range groups(t.Rows, func(r Row) string { return r.group }) {
		blocks = append(blocks, Block{Heading: name, Table: t.narrow(rows)})
	}
	return blocks
}

func (t *Table) narrow(rows []Row) *Table {
	var shown []int
	for i, c := range t.Columns {
		if c.brief != nil {
			shown = append(shown, i)
		}
	}
	slices.SortStableFunc(shown, func(i, j int) int { return cmp.Compare(t.Columns[i].brief.order, t.Columns[j].brief.order) })
	narrow := &Table{Kind: t.Kind}
	for _, r := range rows {
		var fields []field
		for _, i := range shown {
			c, v := t.Columns[i], r.Values[i]
			ends := Value{Text: v.tightRange(), Unit: v.Unit}
			v.Low, v.High, v.Note = nil, nil, ""
			fields = append(fields, field{Column{Head: c.brief.head, Numeric: c.Numeric, Spare: c.brief.spare}, v})
			if c.brief.rangeHead != "" {
				fields = append(fields, field{Column{Head: c.brief.rangeHead, Numeric: true, Spare: 1}, ends})
			}
		}
		narrow.add(Row{Emphasis: r.Emphasis}, fields...)
	}
	return narrow.pruned()
}

package report

import (
	"slices"

	"assay/internal/lib/words"
)

type table struct {
	Kind string
	Head []cell
	Rows []tableRow
}

type tableRow struct {
	Class string
	Cells []cell
}

// cell has its range, or its reason, in small print.
type cell struct {
	Text, Small string
	Numeric     bool
}

// column words one value of each row. It is left out when no row has one.
type column struct {
	head    string
	numeric bool
	value   func(Row) cell
}

func worded(head string, say func(Row) string) column {
	return column{head: head, value: func(r Row) cell { return cell{Text: say(r)} }}
}

func textColumn(head, name string) column {
	return worded(head, func(r Row) string { return r.text(name) })
}

// numbers shows the named number and, if two more names follow, its range.
func numbers(head string, say func(float64) string, name string, ends ...string) column {
	return column{head: head, numeric: true, value: func(r Row) cell {
		c := cell{Text: r.say(name, say)}
		if ends != nil {
			c.Small = r.between(ends[0], ends[1], say)
		}
		return c
	}}
}

// tabulate gives nil for no rows.
func tabulate(kind string, rows []Row, columns ...column) *table {
	if len(rows) == 0 {
		return nil
	}
	t := &table{Kind: kind, Rows: make([]tableRow, len(rows))}
	for _, c := range columns {
		if !slices.ContainsFunc(rows, func(r Row) bool { return c.value(r).Text != "" }) {
			continue
		}
		t.Head = append(t.Head, cell{Text: c.head, Numeric: c.numeric})
		for i, r := range rows {
			value := c.value(r)
			if value.Numeric = c.numeric; c.numeric && value.Text == "" {
				value.Text = "–"
			}
			t.Rows[i].Cells = append(t.Rows[i].Cells, value)
		}
	}
	for i, r := range rows {
		if r.is("chosen") {
			t.Rows[i].Class = "chosen"
		} else if r["eligible"] == false {
			t.Rows[i].Class = "out"
		}
	}
	return t
}

// shownRows is how many rows a table has before the rest are folded away.
const shownRows = 16

// abridged shows the first rows and those that must be seen, with the whole table folded below them.
func abridged(kind string, rows []Row, must func(Row) bool, columns ...column) block {
	var shown []Row
	for i, r := range rows {
		if len(rows) <= shownRows || i < shownRows*2/3 || must != nil && must(r) {
			shown = append(shown, r)
		}
	}
	b := block{Table: tabulate(kind, shown, columns...)}
	if len(shown) < len(rows) {
		b.Text = "These are " + words.Count(int64(len(shown))) + " of " + words.Plural(len(rows), "row") + "."
		b.Inner = []block{{Fold: "All " + words.Plural(len(rows), "row"), Table: tabulate(kind+"-all", rows, columns...)}}
	}
	return b
}

// folded is a table that a reader opens. It is an empty block for no rows.
func folded(title, kind string, rows []Row, columns ...column) block {
	return block{Fold: pick(len(rows) > 0, title, ""), Table: tabulate(kind, rows, columns...)}
}

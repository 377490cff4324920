package view

import (
	"slices"

	"assay/internal/lib/words"
	"assay/internal/result"
)

// Table has a value for each column in each row.
type Table struct {
	// Kind names the table for a program.
	Kind    string
	Columns []Column
	Rows    []Row
	Caption string

	// whole is the table that this one abridges.
	whole *Table
}

// Column is the head of one.
type Column struct {
	Head    string
	Numeric bool
	// Spare is above zero for a column that a narrow medium may leave out, the highest first.
	Spare int

	// brief is nil for a detail.
	brief *briefColumn
}

// Row is one of a table.
type Row struct {
	Values   []Value
	Emphasis Emphasis

	// pinned keeps the row in an abridged table.
	pinned bool
	// group is the heading that the row stands under in brief.
	group string
}

// Emphasis sets a row apart.
type Emphasis string

// The rows that are set apart.
const (
	Chosen   Emphasis = "chosen"
	RuledOut Emphasis = "out"
)

// field is a value with its column, so that a table is defined by writing out one row.
type field struct {
	column Column
	value  Value
}

func text(head, text string) field { return field{Column{Head: head}, Value{Text: text}} }

func number(head string, unit Unit, x *float64) field {
	return field{Column{Head: head, Numeric: true}, Value{Number: x, Unit: unit}}
}

func count(head string, n *int64) field {
	if n == nil {
		return number(head, Count, nil)
	}
	return number(head, Count, new(float64(*n)))
}

func added(head string, unit Unit, x result.Added[*float64]) field {
	f := number(head, unit, x.Value)
	f.value.NotRecorded = !x.Recorded
	return f
}

func (f field) between(low, high *float64) field {
	f.value.Low, f.value.High = low, high
	return f
}

func (f field) noting(note string) field {
	f.value.Note = note
	return f
}

// inBrief keeps the column on the brief page, under a shorter head.
func (f field) inBrief(head string) field { return f.inBriefAs(briefColumn{head: head}) }

func (f field) inBriefAs(c briefColumn) field {
	f.column.brief = &c
	return f
}

// add takes the table's columns from its first row.
func (t *Table) add(r Row, fields ...field) {
	r.Values = make([]Value, len(fields))
	for i, f := range fields {
		if r.Values[i] = f.value; len(t.Rows) == 0 {
			t.Columns = append(t.Columns, f.column)
		}
	}
	t.Rows = append(t.Rows, r)
}

// pruned leaves out the columns in which no row has a value. It is nil if there is no row.
func (t *Table) pruned() *Table {
	if len(t.Rows) == 0 {
		return nil
	}
	p := &Table{Kind: t.Kind, Rows: slices.Clone(t.Rows)}
	for i := range p.Rows {
		p.Rows[i].Values = make([]Value, 0, len(t.Columns))
	}
	for k, c := range t.Columns {
		if slices.ContainsFunc(t.Rows, func(r Row) bool { return !r.Values[k].blank() }) {
			p.Columns = append(p.Columns, c)
			for i, r := range t.Rows {
				p.Rows[i].Values = append(p.Rows[i].Values, r.Values[k])
			}
		}
	}
	return p
}

// A list of more than maxRows is cut to its first keptRows, and to those that must be seen.
const (
	maxRows  = 16
	keptRows = 10
)

func survivesAbridging(index, of int) bool { return of <= maxRows || index < keptRows }

// abridged shows the first rows and the pinned ones, with the whole table folded below them.
func abridged(t *Table) Block {
	short := &Table{Kind: t.Kind, Columns: t.Columns}
	for i, r := range t.Rows {
		if r.pinned || survivesAbridging(i, len(t.Rows)) {
			short.Rows = append(short.Rows, r)
		}
	}
	if short = short.pruned(); short == nil || len(short.Rows) == len(t.Rows) {
		return Block{Table: short}
	}
	rows := words.Plural(len(t.Rows), "row")
	whole := folded("All "+rows, t)
	whole.Table.Kind += "-all"
	short.Caption, short.whole = "These are "+words.Count(int64(len(short.Rows)))+" of "+rows+".", whole.Table
	return Block{Table: short, Inner: []Block{whole}}
}

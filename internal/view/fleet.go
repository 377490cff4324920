package view

import (
	"fmt"
	"slices"

	"assay/internal/result"
	"assay/internal/spec"
)

// Fleet is what a demand on each of some workloads takes of a run's cells.
type Fleet struct {
	Run      *result.Run
	Demands  []spec.Demand
	Headroom float64
	Rows     []result.Fleet
}

// OfFleet says for each workload which cell is cheapest for its demand, then gives every bill, and then what qualifies them.
func OfFleet(f Fleet) Page {
	var blocks []Block
	for _, w := range f.workloads() {
		blocks = append(blocks,
			w.answer().inBrief("Fleet for workload "+w.Name+" ("+w.terms.SLO+")"),
			Block{Table: w.table()}.inBrief(""),
			Block{Items: slices.Concat(said(w.sayReading(), when(w.rows != nil, w.sayBasis())), w.cautions())}.inBrief(""))
	}
	r := f.Run
	return Page{
		Title: r.Experiment, Byline: byline(r.Header), Banners: banners(r.Status, r.Caveats), Sections: []Section{{Title: "Fleet", Blocks: blocks}},
		briefTitle: fmt.Sprintf("%s: run %s at %s, %s", r.Experiment, r.ID, ShortCommit(r.Commit, r.Dirty), r.Status),
	}
}

// Notes go beside the bare rows: how the file was read, and what qualifies them.
func (f Fleet) Notes() []string {
	var notes []string
	for _, w := range f.workloads() {
		for _, note := range slices.Concat(said(w.sayReading(), when(w.rows == nil, w.sayNone()), w.sayUnsized()), w.cautions()) {
			notes = append(notes, when(len(f.Demands) > 1, w.Name+": ")+note)
		}
	}
	return notes
}

// fleet is one workload's.
type fleet struct {
	*workload
	run      *result.Run
	demand   spec.Demand
	headroom float64
	rows     []*result.Fleet
}

func (f Fleet) workloads() []fleet {
	return each(f.Demands, func(d spec.Demand) fleet {
		w := fleet{run: f.Run, demand: d, headroom: f.Headroom}
		w.workload = newWorkload(find(f.Run.Workloads, func(w *result.Workload) bool { return w.Name == d.Workload }), f.Run.Caveats)
		for i, r := range f.Rows {
			if r.Workload == d.Workload {
				w.rows = append(w.rows, &f.Rows[i])
			}
		}
		return w
	})
}

// billing picks one of a row's two bills.
type billing func(result.Fleet) result.Bill

var fixed, scaled billing = result.Fleet.Fixed, result.Fleet.Scaled

// cheapest is nil if no cell has a price.
func (w fleet) cheapest(bill billing) *result.Fleet {
	return find(w.rows, func(r *result.Fleet) bool { return bill(*r).Cheapest })
}

// leaders are the cells that the answer names: the cheapest in either way, or without prices the first.
func (w fleet) leaders() []*result.Fleet {
	if w.cheapest(scaled) == nil {
		return w.rows[:min(1, len(w.rows))]
	}
	return slices.Compact([]*result.Fleet{w.cheapest(scaled), w.cheapest(fixed)})
}

func (w fleet) rowOf(cell string) *result.Fleet {
	return find(w.rows, func(r *result.Fleet) bool { return r.Cell == cell })
}

func (w fleet) money(x *float64) string { return Plain.say(x) + " " + w.currency }

func (w fleet) list(rows []*result.Fleet) string {
	return w.names.list(each(rows, func(r *result.Fleet) string { return r.Cell }), 4)
}

func (w fleet) table() *Table {
	t := &Table{Kind: "fleet"}
	for i, r := range w.rows {
		c := w.run.Cell(r.Cell)
		if !survivesAbridging(i, len(w.rows)) && !r.CheapestFixed && !c.Chosen && !c.Baseline {
			continue
		}
		bill := func(head string, b result.Bill) field {
			return number(head, Plain, b.Cost).inBrief(joined(" ", head, w.currency))
		}
		standing := joined(", ", when(c.Chosen, "chosen"), when(c.Baseline, "baseline"), when(r.ByToken, "per token"),
			when(!c.Confirmed, "unconfirmed"), when(r.ScaledCost == nil, "no price"))
		w.addRow(t, c,
			count("Copies at the peak", r.Peak).inBrief("copies"),
			bill("fixed", r.Fixed()),
			number("Copy-hours", Count, r.CopyHours).inBrief("copy-hours"),
			bill("scaled", r.Scaled()),
			field{Column{Head: "Range", Numeric: true}, Value{Text: when(!same(r.ScaledLow, r.ScaledHigh), Plain.between(r.ScaledLow, r.ScaledHigh))}}.inBrief("range"),
			number("Utilization", Share, r.Utilization).inBrief("used"),
			text("Standing", standing).inBrief("standing"))
	}
	return t.pruned()
}

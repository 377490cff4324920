package view

import (
	"cmp"
	"slices"

	"assay/internal/lib/words"
	"assay/internal/result"
)

// workload is the cells that compete for one workload, ready to be shown. Nothing is ranked or plotted across workloads.
type workload struct {
	// Workload has the cells that are shown, and field all of them. They differ in a large run.
	*result.Workload
	field    *result.Workload
	terms    terms
	currency string
	names    shortNames
	// featured are the cells that have a style of their own in every chart, and a row in every abridged table.
	featured []*result.Cell
	styles   map[string]Style
	// caveats are those that touch a cell that is shown, and fieldCaveats those on any. Both have the gravest first.
	caveats, fieldCaveats []result.Caveat
}

// shortNames maps cells to their names without the axes that they all share.
type shortNames map[string]string

// crowdedStyles is how many cells are featured when not all can be, which leaves the rest some room as context.
const crowdedStyles = 6

func newWorkload(r *result.Workload, caveats []result.Caveat) *workload {
	return showing(r, r.Cells, caveats)
}

// showing makes a workload of which only some cells are shown.
func showing(r *result.Workload, cells []*result.Cell, caveats []result.Caveat) *workload {
	shown := *r
	shown.Cells = cells
	w := &workload{Workload: &shown, field: r, terms: terms{r.Cells[0].Terms}, styles: map[string]Style{}}
	w.names = namesInMatrix(r, each(r.Cells, func(c *result.Cell) string { return c.Name }))
	w.fieldCaveats = gravestFirst(slices.DeleteFunc(w.names.own(caveats), w.isOnRowsOfAnother))
	if w.caveats = w.fieldCaveats; w.isCut() {
		w.caveats = touching(w.caveats, cells)
	}
	for _, c := range r.Cells {
		w.currency = cmp.Or(w.currency, c.Currency)
	}
	room := pick(len(cells) > Styles, crowdedStyles, Styles)
	for _, c := range slices.Concat([]*result.Cell{w.chosen(), w.baseline(), w.highestPeak()}, cells) {
		if c != nil && !w.isFeatured(c.Name) && len(w.featured) < room {
			w.styles[c.Name], w.featured = Style(len(w.featured)), append(w.featured, c)
		}
	}
	return w
}

// FeaturedCells names the cells that have a line of their own in the charts.
func FeaturedCells(r Run) []string {
	var names []string
	for _, w := range withEvidence(r, workloadsOf(r)) {
		for _, c := range w.featured {
			names = append(names, c.Name)
		}
	}
	return names
}

// Each of these is nil if there is no such cell.

func (w *workload) chosen() *result.Cell {
	return find(w.Cells, func(c *result.Cell) bool { return c.Chosen })
}

func (w *workload) baseline() *result.Cell {
	return find(w.Cells, func(c *result.Cell) bool { return c.Baseline })
}

func (w *workload) highestPeak() *result.Cell {
	return find(w.Cells, func(c *result.Cell) bool { return c.HighestPeak })
}

func (w *workload) isFeatured(cell string) bool {
	_, ok := w.styles[cell]
	return ok
}

// addRow adds one of a cell's rows, which opens with its name.
func (w *workload) addRow(t *Table, c *result.Cell, fields ...field) {
	t.add(Row{pinned: w.isFeatured(c.Name)}, slices.Concat([]field{text("Cell", w.names[c.Name]).inBrief("cell")}, fields)...)
}

// addRankedRow adds a cell's only row, and marks how the cell fared.
func (w *workload) addRankedRow(t *Table, c *result.Cell, fields ...field) {
	w.addRow(t, c, fields...)
	t.Rows[len(t.Rows)-1].Emphasis = pick(c.Chosen, Chosen, pick(c.Eligible, "", RuledOut))
}

// series starts a cell's series.
func (w *workload) series(c *result.Cell) Series {
	if !w.isFeatured(c.Name) {
		return Series{Name: words.Plural(len(w.Cells)-len(w.featured), "other "+w.noun()), Style: Muted}
	}
	role := joined(", ", when(c.Chosen, "chosen"), when(c.Baseline, "baseline"))
	return Series{Name: w.names[c.Name] + around(" (", role, ")"), Style: w.styles[c.Name]}
}

// featuredFirst lists every cell in the order of a legend.
func (w *workload) featuredFirst() []*result.Cell {
	return slices.Concat(w.featured, where(w.Cells, func(c *result.Cell) bool { return !w.isFeatured(c.Name) }))
}

// onlyFeatured is the note of a chart that has no room for every cell.
func (w *workload) onlyFeatured() string {
	return when(len(w.featured) < len(w.Cells), "Shows "+words.Count(int64(len(w.featured)))+" of "+words.Plural(len(w.Cells), w.noun())+".")
}

func (w *workload) everydayLoad() string { return w.terms.sayLoad(w.Everyday.Load) }

// pointAt is nil if the cell has no such point.
func pointAt(c *result.Cell, at result.StageLoad) *result.Point {
	for i := range c.Points {
		if p := &c.Points[i]; p.Stage == at.Stage && (same(p.Load, at.Load) || p.Load == nil && at.Load == nil) {
			return p
		}
	}
	return nil
}

// cheapestFirst puts the cells that have no cost last, in the experiment's order.
func cheapestFirst(cells []*result.Cell) []*result.Cell {
	return slices.SortedFunc(slices.Values(cells), func(a, b *result.Cell) int {
		if (a.PerRequest == nil) != (b.PerRequest == nil) {
			return pick(a.PerRequest == nil, 1, -1)
		}
		return cmp.Or(cmp.Compare(orNaN(a.PerRequest), orNaN(b.PerRequest)), cmp.Compare(a.Position, b.Position))
	})
}

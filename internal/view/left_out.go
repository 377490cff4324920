package view

import (
	"slices"
	"strings"

	"assay/internal/lib/words"
	"assay/internal/result"
	"assay/internal/row"
)

// namesInMatrix shortens some of a workload's cells only so far that they differ from those that were left out too.
func namesInMatrix(w *result.Workload, cells []string) shortNames {
	all := words.ShortNames(slices.Concat(cells, each(w.LeftOut.Cells, leftOutName)))
	names := shortNames{}
	for _, cell := range cells {
		names[cell] = all[cell]
	}
	return names
}

func leftOutName(c result.LeftOutCell) string { return c.Name }

// ofThoseMeasured follows a claim, such as "the cheapest", that the cells which were left out could undo.
func ofThoseMeasured(w *result.Workload) string {
	return when(w.LeftOut.Cells != nil, " of the "+words.Count(int64(len(w.Cells)))+" measured")
}

// notMeasured names the cells that a decision could not choose from.
func notMeasured(w *result.Workload) string {
	names := words.ShortNames(slices.Concat(each(w.Cells, func(c *result.Cell) string { return c.Name }), each(w.LeftOut.Cells, leftOutName)))
	var lists []string
	for why, alike := range groups(w.LeftOut.Cells, func(c result.LeftOutCell) string { return c.Why }) {
		lists = append(lists, listLeftOut(alike, names)+", left out by "+pick(why == row.MarkedSkip, "`skip`", "--cells"))
	}
	return around("Not measured: ", strings.Join(lists, "; "), ".")
}

func listLeftOut(cells []result.LeftOutCell, names shortNames) string {
	const most = 3
	named := each(cells[:min(most, len(cells))], func(c result.LeftOutCell) string { return names[c.Name] + when(c.Baseline, " (the baseline)") })
	return strings.Join(named, ", ") + when(len(cells) > most, " and "+words.Count(int64(len(cells)-most))+" more")
}

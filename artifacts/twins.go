package artifacts

// Twins are cells that differ only in price. The raw rows bear the name of one, which the others declare as measured_as.
// The SQL reads those rows through views that repeat them under each name, and so needs to know nothing more.

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"assay/artifacts/internal/duck"
	"assay/artifacts/internal/layout"
	"assay/internal/row"
)

// measuredAs gives the name that a cell's raw rows bear.
func (r *Run) measuredAs() (func(cell string) string, error) {
	r.twins.Lock()
	defer r.twins.Unlock()
	if r.Info.Twins && r.twins.of == nil {
		var cells []row.Cell
		files, _, err := r.rawFiles()
		if err == nil {
			err = readRows(r, files, &cells)
		}
		if err != nil {
			return nil, err
		}
		r.twins.of = map[string]string{}
		for _, c := range cells {
			r.twins.of[c.Cell] = c.MeasuredAs
		}
	}
	of := r.twins.of
	return func(cell string) string { return cmp.Or(of[cell], cell) }, nil
}

// withViews ends the first file with a view of each table. If cells are named, rows show under those names and no twin's.
func (r *Run) withViews(files duck.Script, tables []layout.RawTable, cells ...string) duck.Script {
	if !r.Info.Twins {
		return withViews(files, tables)
	}
	return withTwinViews(files, tables, cells)
}

func withTwinViews(files duck.Script, tables []layout.RawTable, cells []string) duck.Script {
	declared := slices.DeleteFunc(slices.Clone(tables), func(t layout.RawTable) bool { return t.Written != layout.WithRun })
	files = withViews(files, declared)
	var among string
	if cells != nil {
		literals := make([]string, len(cells))
		for i, cell := range cells {
			literals[i] = duck.Literal(cell)
		}
		among = " where cell in (" + strings.Join(literals, ", ") + ")"
	}
	files[0].Text += "\n-- Cells that differ only in price were measured once, and each sees those rows under its own name.\n" +
		"create temp view twins as select cell, coalesce(measured_as, cell) as measured_as from raw('declared_cells')" + among + ";\n"
	for _, table := range tables {
		if table.Written != layout.WithRun {
			files[0].Text += fmt.Sprintf("create view %s as select r.* replace (coalesce(t.cell, r.cell) as cell) from raw(%s) r left join twins t on t.measured_as = r.cell;\n",
				table.Name, duck.Literal(table.Name))
		}
	}
	return files
}

// script is what the run is sealed with. One with no twins is spared their join.
func (r *Run) script() duck.Script {
	if r.Info.Twins {
		return r.rules().twinScript()
	}
	return r.rules().script
}

func (r rules) twinScript() duck.Script {
	return withTwinViews(r.graph.Script(), layout.RawTables, nil)
}

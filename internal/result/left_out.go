package result

import (
	"context"

	"assay/internal/row"
)

// LeftOut is what a workload's decision would have rested on, had the whole matrix been run.
type LeftOut struct {
	// Cells has the baseline first, and then those that --cells left out.
	Cells []LeftOutCell
	// Floors means that the workload has a quality floor, and that the quality stage was not run.
	Floors bool
}

// LeftOutCell is a cell of the matrix that the run lacks.
type LeftOutCell struct {
	Name     string `col:"cell"`
	Workload string `col:"workload"`
	Baseline bool   `col:"baseline"`
	// Why is row.NotPicked or row.MarkedSkip.
	Why string `col:"left_out"`
}

func (r *Run) readLeftOut(ctx context.Context, q row.Query) error {
	cells, err := read[LeftOutCell](ctx, q, "from matrix where left_out is not null order by baseline desc, left_out, cell")
	if err != nil {
		return err
	}
	for _, c := range cells {
		w := r.workload(c.Workload)
		w.LeftOut.Cells = append(w.LeftOut.Cells, c)
	}
	unscored, err := readTexts(ctx, q, `
		select distinct workload as text from caveats join cells using (cell) where kind = 'stage_left_out' and qualifies = 'decision'`)
	for _, name := range unscored {
		r.workload(name).LeftOut.Floors = true
	}
	return err
}

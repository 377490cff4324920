package view_test

import (
	"fmt"
	"io"
	"os"

	"assay/internal/result"
	"assay/internal/view"
)

// numbers renders the numbers of a page's tables unrounded, as a program would want them.
type numbers struct{}

func (numbers) Render(w io.Writer, p view.Page) error {
	for _, s := range p.Sections {
		for _, b := range s.Blocks {
			if b.Table == nil {
				continue
			}
			for _, r := range b.Table.Rows {
				for i, v := range r.Values {
					if v.Number != nil {
						fmt.Fprintf(w, "%s, %s: %v %s\n", r.Values[0], b.Table.Columns[i].Head, *v.Number, v.Unit)
					}
				}
			}
		}
	}
	return nil
}

// A further medium needs only the page.
func ExampleRenderer() {
	cell := &result.Cell{}
	cell.Name, cell.Percentile, cell.E2EAtPeakMS, cell.PeakTokensPerS = "m/bf16/fast/gpu/chat", 95, new(1234.5), new(987.65)
	run := &result.Run{Workloads: []*result.Workload{{Name: "chat", Cells: []*result.Cell{cell}}}}

	var renderer view.Renderer = numbers{}
	_ = renderer.Render(os.Stdout, view.OfRun(view.Run{Run: run}))
	// Output:
	// fast, Peak tokens/s: 987.65 plain
	// fast, e2e p95 at peak: 1234.5 ms
}

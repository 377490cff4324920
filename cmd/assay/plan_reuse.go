package main

import (
	"strings"

	"assay/artifacts"
	"assay/cmd/assay/internal/render"
	"assay/internal/lib/words"
	"assay/pipeline"
)

// printReasons says which cells are shared and, under --reuse, why each is or is not measured.
func printReasons(page render.Printer, estimates []pipeline.Estimate) {
	const mostReasons, mostNamed = 50, 4
	var all, reasons []string
	cells, reused := map[string][]string{}, 0
	for _, e := range estimates {
		all = append(all, e.Cell)
	}
	short := words.ShortNames(all)
	for _, e := range estimates {
		if e.Why != "" && cells[e.Why] == nil {
			reasons = append(reasons, e.Why)
		}
		if cells[e.Why] = append(cells[e.Why], short[e.Cell]); e.ReusedFrom != "" {
			reused++
		}
	}
	if reasons == nil {
		return
	}
	t := &artifacts.Table{Columns: []string{"cells", "why"}}
	for _, why := range reasons[:min(len(reasons), mostReasons)] {
		t.Rows = append(t.Rows, []any{strings.Join(words.AtMost(cells[why], mostNamed), ", "), why})
	}
	page.Break()
	page.Table(t)
	if len(reasons) > mostReasons {
		page.Say("--format csv has the reasons of the other cells.")
	}
	if reused > 0 {
		page.Break()
		page.Say("The estimate leaves out the trial that tries one of the " + words.Plural(reused, "reused cell") + " again, and any rounds that a new rival makes due.")
	}
}

func orNull(text string) any {
	if text == "" {
		return nil
	}
	return text
}

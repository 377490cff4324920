package artifacts

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

// largePage has so many cells over so many workloads, of which the first dozen of each have been through every stage.
func largePage(cells, workloads int) pageRun {
	p := manyCells(cells)
	for i := range p.cells {
		c := &p.cells[i]
		c.workload = fmt.Sprint("w", i%workloads)
		if i < 12*workloads {
			c.thorough, c.baseMS, c.perHour = true, float64(80-i/workloads*5), 1
		} else if i%100 == 99 {
			c.failure = fmt.Sprint("the server ended with status ", i)
		}
	}
	return p
}

// BenchmarkScaleCells seals, reports and audits canned runs of many cells. With ASSAY_SCREENSHOTS it leaves their reports there.
func BenchmarkScaleCells(b *testing.B) {
	took := map[string]map[string]float64{}
	for _, shape := range [][2]int{{100, 1}, {1000, 1}, {1000, 10}} {
		name := fmt.Sprintf("%d_in_%d", shape[0], shape[1])
		b.Run(name, func(b *testing.B) {
			figures, last := map[string]float64{}, time.Now()
			lap := func(step string) { figures[step+"-s"], last = time.Since(last).Seconds(), time.Now() }
			store, p := emptyStore(b), largePage(shape[0], shape[1])
			p.unsealed = true
			w, err := store.reopen(p.record(b, store), nil)
			succeed(b, err)
			lap("record")
			succeed(b, w.Seal(b.Context()))
			w.Close()
			lap("seal")
			run, err := store.Open(w.Info.RunID)
			succeed(b, err)
			defer run.Close()
			page, err := run.Report(b.Context())
			pages := map[string]string{"html": written(b, "html")(page, err), "md": written(b, "md")(page, err)}
			lap("report")
			trustOwnSQL()
			audit, err := store.Audit(b.Context(), run.Dir(), AuditOptions{})
			succeed(b, err)
			lap("audit")
			// Canned rows have no times that add up, and no source, so only their tables can pass.
			if !slices.ContainsFunc(audit.Checks, func(c Finding) bool { return c.Subject == "tables" && c.Status == "ok" }) {
				b.Fatal(audit.Checks)
			}
			took[name] = maps.Clone(figures)
			for step, seconds := range took["100_in_1"] {
				if name == "1000_in_1" {
					figures[strings.TrimSuffix(step, "s")+"1000/100"] = figures[step] / seconds
				}
			}
			for format, text := range pages {
				if figures[format+"-MB"] = float64(len(text)) / 1e6; os.Getenv("ASSAY_SCREENSHOTS") != "" {
					succeed(b, os.WriteFile(filepath.Join(os.Getenv("ASSAY_SCREENSHOTS"), name+"."+format), []byte(text), 0o644))
				}
			}
			reportFigures(b, figures)
		})
	}
}

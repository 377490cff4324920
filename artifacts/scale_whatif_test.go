package artifacts

import (
	"fmt"
	"os/exec"
	"testing"

	"assay/internal/lib/testenv"
)

// BenchmarkScaleWhatIf times `assay whatif` on 100 cells of ten trials, beside `assay show`, which only reads what is stored.
func BenchmarkScaleWhatIf(b *testing.B) {
	binary := testenv.Need(b, "ASSAY_BINARY", "the assay program")
	trials := []plannedTrial{{"warm", 8, 1}, {"sweep", 8, 1}, {"sweep", 16, 1}, {"sweep", 32, 1}, {"sweep", 64, 1}}
	for repeat := range int64(5) {
		trials = append(trials, plannedTrial{"confirm", 25, repeat + 1})
	}
	for _, requests := range []int{300, 3000} {
		b.Run(fmt.Sprint(requests, "_a_trial"), func(b *testing.B) {
			store := emptyStore(b)
			w, err := largeRun(store, 100, trials, 100*len(trials)*requests)
			succeed(b, err)
			succeed(b, w.Seal(b.Context()))
			w.Close()
			figures := map[string]float64{}
			for name, command := range map[string][]string{
				"show":       {"show"},
				"price":      {"whatif", "--price", "card-1=1.5"},
				"price-json": {"whatif", "--price", "card-1=1.5", "--format", "json"},
				"limit":      {"whatif", "--ttft", "250ms"},
				"limit-json": {"whatif", "--ttft", "250ms", "--format", "json"},
			} {
				took := usageOf(b, exec.CommandContext(b.Context(), binary, append(command, "--store", store.location())...))
				figures[name+"-s"], figures[name+"-cpu-s"] = took.seconds, took.cpuSeconds
			}
			reportFigures(b, figures)
		})
	}
}

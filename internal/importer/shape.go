package importer

import (
	"fmt"
	"math"

	"assay/internal/lib/words"
)

// Shape is the mean lengths of a benchmark's valid requests, input and output, each with its standard error.
type Shape [2]struct{ mean, err float64 }

// Shape sums up the work that the benchmark did.
func (b *Benchmark) Shape() (s Shape) {
	var lengths [2][]float64
	for _, r := range b.Requests {
		for i, count := range []*int64{r.InputTokens, r.OutputTokens} {
			if r.Outcome == valid && count != nil {
				lengths[i] = append(lengths[i], float64(*count))
			}
		}
	}
	for i := range s {
		s[i].mean, s[i].err = meanAndError(lengths[i])
	}
	return s
}

// Differs says how two shapes differ by over a quarter and beyond chance, or is "".
// Outputs are compared only if asked, since two models answer one prompt at different lengths.
func (s Shape) Differs(other Shape, outputs bool) string {
	for i, what := range []string{"input", "output"} {
		x, y := s[i], other[i]
		if gap, least := math.Abs(x.mean-y.mean), min(x.mean, y.mean); (i == 0 || outputs) && least > 0 && gap > least/4 && gap > 4*math.Hypot(x.err, y.err) {
			return fmt.Sprintf("a mean %s of %s and of %s tokens", what, words.Figure(x.mean), words.Figure(y.mean))
		}
	}
	return ""
}

package workload

import (
	"cmp"
	"math"
	"slices"

	"assay/internal/traffic/load"
)

// excerptCandidates is how many windows of a trace are ranked to pick one.
const excerptCandidates = 256

// Excerpt picks the window of a trace that is busier than a share of its windows. All have the plan's mean number of
// rows and may begin at any, so each request counts alike, and a burst gets as many windows as it has requests.
// The trace goes round and round. One with no length has no such window.
func (w *Workload) Excerpt(seed Seed, plan load.Plan, share float64) *load.Live {
	n := len(w.Rows)
	if w.Duration() <= 0 {
		return nil
	}
	meanGap, rows := float64(w.Duration())/float64(n-1), max(1, int(math.Round(plan.MeanArrivals())))
	timeOf := func(row int) float64 { return float64(row-row%n)*meanGap + float64(w.Rows[row%n].At) }
	random, windows := newSplitMix(seed.For("excerpt"), 0), make([]load.Live, excerptCandidates)
	for i := range windows {
		first := int((float64(i) + random.fraction()) / excerptCandidates * float64(n))
		stretch := (timeOf(first+rows) - timeOf(first)) / meanGap / plan.MeanArrivals()
		windows[i] = load.Live{Arrivals: rows, Stretch: stretch, FirstRow: first, MeanGap: meanGap}
	}
	slices.SortStableFunc(windows, func(a, b load.Live) int { return cmp.Compare(b.Stretch, a.Stretch) })
	return &windows[min(int(share*excerptCandidates), excerptCandidates-1)]
}

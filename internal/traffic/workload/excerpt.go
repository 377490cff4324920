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
// If a point's repeats can hold the whole trace between them, there are only that many windows, evenly spaced.
// The trace goes round and round. One with no length has no such window.
func (w *Workload) Excerpt(seed Seed, plan load.Plan, share float64, repeats int) *load.Live {
	if w.Duration() <= 0 {
		return nil
	}
	random := newSplitMix(seed.For("excerpt"), 0)
	count, offset := excerptCandidates, random.fraction
	if rowsOf(plan) >= w.RowsToPlayWhole(repeats) {
		count, offset = repeats, func() float64 { return 0 }
	}
	return &w.windows(plan, count, offset)[min(int(share*float64(count)), count-1)]
}

// RowsToPlayWhole is the fewest rows in a window with which a point's repeats leave out none of the trace.
func (w *Workload) RowsToPlayWhole(repeats int) int { return (len(w.Rows) + repeats - 1) / repeats }

// HasRareBursts reports whether a point's windows are too few to stand for the trace. Tail latencies come from its
// busiest part, which one repeat must speak for. It cannot if the busiest windows there run at a rate that is higher
// than the others' by over a fifth, beyond what Poisson arrivals would give.
func (w *Workload) HasRareBursts(plan load.Plan, repeats int) bool {
	if w.Duration() <= 0 || rowsOf(plan) >= w.RowsToPlayWhole(repeats) {
		return false
	}
	ranked := w.windows(plan, excerptCandidates, func() float64 { return 0 })
	busy, busiest := ranked[excerptCandidates*(repeats-1)/repeats], ranked[excerptCandidates*99/100]
	return busy.Stretch > busiest.Stretch*(1.2+1/math.Sqrt(float64(rowsOf(plan))))
}

func rowsOf(plan load.Plan) int { return max(1, int(math.Round(plan.MeanArrivals()))) }

// windows has one that begins in each of as many equal parts of the rows, at an offset into it, from the quietest to the busiest.
func (w *Workload) windows(plan load.Plan, count int, offset func() float64) []load.Live {
	n, rows := len(w.Rows), rowsOf(plan)
	meanGap := float64(w.Duration()) / float64(n-1)
	timeOf := func(row int) float64 { return float64(row-row%n)*meanGap + float64(w.Rows[row%n].At) }
	windows := make([]load.Live, count)
	for i := range windows {
		first := int((float64(i) + offset()) * float64(n) / float64(count))
		stretch := (timeOf(first+rows) - timeOf(first)) / meanGap / plan.MeanArrivals()
		windows[i] = load.Live{Arrivals: rows, Stretch: stretch, FirstRow: first, MeanGap: meanGap}
	}
	slices.SortStableFunc(windows, func(a, b load.Live) int { return cmp.Compare(b.Stretch, a.Stretch) })
	return windows
}

package workload

import (
	"math"
	"math/rand/v2"
	"testing"
	"time"

	"assay/internal/traffic/load"
)

func TestExcerptsRunFromTheQuietestToTheBusiest(t *testing.T) {
	// Half of the gaps are of 1 s and half of 3 s, so a window takes from a half to one and a half of the mean time.
	w, at := &Workload{}, time.Duration(0)
	for i := range 1001 {
		w.Rows = append(w.Rows, Row{At: at})
		at += time.Duration(1+i/500*2) * time.Second
	}
	plan, mean := load.Plan{Scenario: load.Server, Load: 2, Duration: 10 * time.Second}, 0.0
	quiet, busy := w.Excerpt(Seed{}, plan, 0.2, 10), w.Excerpt(Seed{}, plan, 0.8, 10)
	if quiet.Stretch != 1.5 || quiet.FirstRow < 500 || busy.Stretch != 0.5 || busy.FirstRow > 480 || busy.Arrivals != 20 {
		t.Errorf("quiet %+v, busy %+v", quiet, busy)
	}
	for i := range excerptCandidates {
		mean += w.Excerpt(Seed{}, plan, (float64(i)+0.5)/excerptCandidates, 10).Stretch / excerptCandidates
	}
	if math.Abs(mean-1) > 0.005 {
		t.Errorf("all windows together run at %v of the rate", 1/mean)
	}
	if got := (&Workload{Rows: make([]Row, 3)}).Excerpt(Seed{}, plan, 0.5, 10); got != nil {
		t.Errorf("a trace with no length has the window %+v", got)
	}
}

// withGaps has a row after each of n gaps.
func withGaps(n int, gap func(i int) float64) *Workload {
	w := &Workload{Rows: make([]Row, n)}
	for i := 1; i < n; i++ {
		w.Rows[i].At = w.Rows[i-1].At + time.Duration(gap(i)*float64(time.Second))
	}
	return w
}

func TestRareBurstsAreFoundUnlessTheRepeatsPlayTheWholeTrace(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	poisson := func(int) float64 { return random.ExpFloat64() }
	// Of the rows, 4 % come five times as fast.
	bursty := withGaps(9995, func(i int) float64 { return poisson(i) / map[bool]float64{true: 5, false: 1}[i/400 == 7] })
	windowsOf := func(rows int) load.Plan { return load.Plan{Scenario: load.Server, Load: 2, Requests: rows} }
	for _, rows := range []int{30, 100, 400} {
		if !bursty.HasRareBursts(windowsOf(rows), 10) || withGaps(9995, poisson).HasRareBursts(windowsOf(rows), 10) {
			t.Errorf("windows of %d rows do not tell the burst from chance", rows)
		}
	}
	whole, played := windowsOf(bursty.RowsToPlayWhole(10)), map[int]bool{}
	for repeat := range 10 {
		window := bursty.Excerpt(Seed{Repeat: repeat}, whole, (float64(repeat)+random.Float64())/10, 10)
		for k := range window.Arrivals {
			played[(window.FirstRow+k)%9995] = true
		}
	}
	if whole.Requests != 1000 || len(played) != 9995 || bursty.HasRareBursts(whole, 10) {
		t.Errorf("10 windows of %d rows played %d of 9995", whole.Requests, len(played))
	}
}

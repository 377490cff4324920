package workload

import (
	"math"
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
	quiet, busy := w.Excerpt(Seed{}, plan, 0.2), w.Excerpt(Seed{}, plan, 0.8)
	if quiet.Stretch != 1.5 || quiet.FirstRow < 500 || busy.Stretch != 0.5 || busy.FirstRow > 480 || busy.Arrivals != 20 {
		t.Errorf("quiet %+v, busy %+v", quiet, busy)
	}
	for i := range excerptCandidates {
		mean += w.Excerpt(Seed{}, plan, (float64(i)+0.5)/excerptCandidates).Stretch / excerptCandidates
	}
	if math.Abs(mean-1) > 0.005 {
		t.Errorf("all windows together run at %v of the rate", 1/mean)
	}
	if got := (&Workload{Rows: make([]Row, 3)}).Excerpt(Seed{}, plan, 0.5); got != nil {
		t.Errorf("a trace with no length has the window %+v", got)
	}
}

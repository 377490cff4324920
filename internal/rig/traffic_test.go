package rig

import (
	"testing"

	"assay/internal/traffic/workload"
)

func TestLongTurnsLeavesOutOnePercentOfRequests(t *testing.T) {
	// Of 200 requests, 190 stand alone and ten are one conversation. Its last two are the 1 %.
	w := &workload.Workload{Scripts: []workload.Script{make(workload.Script, 10)}}
	for range 190 {
		w.Scripts = append(w.Scripts, make(workload.Script, 1))
	}
	if got := longTurns(w); got != 8 {
		t.Errorf("%d turns, want 8", got)
	}
}

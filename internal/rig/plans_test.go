package rig

import (
	"strings"
	"testing"
	"time"

	"assay/internal/spec"
	"assay/internal/traffic/load"
	"assay/internal/traffic/workload"
)

func TestTheCaveatOnRareBurstsNamesTheTrialThatEndsIt(t *testing.T) {
	// A row comes every second, but for 200 that come at once.
	trace := &workload.Workload{Rows: make([]workload.Row, 5000)}
	for i := range trace.Rows {
		trace.Rows[i].At = time.Duration(min(i, 1000)+max(0, i-1200)) * time.Second
	}
	e := &spec.Experiment{}
	e.Trial.Duration.Duration, e.Stages.Noise.Repeats = time.Minute, 5
	cell := &spec.Cell{Workload: spec.Workload{Scenario: load.Server, Arrivals: "trace", Load: 2, SLO: &spec.SLO{Percentile: 95}}}
	plans := Plans{experiment: e, cell: cell, workload: trace}
	if got := plans.RareBursts(); !strings.Contains(got, "10 windows of 120 requests") || !strings.Contains(got, "trial.requests to 500 ") {
		t.Errorf("got %q", got)
	}
	if cell.Workload.Arrivals = "poisson"; plans.RareBursts() != "" {
		t.Error("a trace whose times are not used has the caveat")
	}

	cell.Workload.Arrivals, e.Trial.Requests = "trace", 500
	firstRows := map[int]bool{}
	for repeat := 11; repeat <= 20; repeat++ {
		firstRows[plans.At(2, repeat).Live.FirstRow] = true
	}
	for first := 0; first < 5000; first += 500 {
		if !firstRows[first] || plans.RareBursts() != "" {
			t.Fatalf("the confirmation's windows begin at %v, with the caveat %q", firstRows, plans.RareBursts())
		}
	}
}

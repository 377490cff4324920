package stages

import (
	"testing"
	"time"

	"assay/internal/load"
	"assay/internal/workload"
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

func TestEstimateCountsTheWarmupThatConversationsNeed(t *testing.T) {
	plan := load.Plan{Scenario: load.Server, Load: 10, Duration: 2 * time.Second, Turns: 10, LongTurns: 10, Think: 5 * time.Second}
	// Nine pauses come before the window; at worst ten turns of a second do too.
	if least, most := conversationTimes(plan, time.Second); least != 47*time.Second || most < 57*time.Second {
		t.Errorf("%v to %v, want 47 s to at least 57 s", least, most)
	}
}

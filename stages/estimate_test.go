package stages

import (
	"testing"
	"time"

	"assay/internal/traffic/load"
)

func TestEstimateCountsTheWarmupThatConversationsNeed(t *testing.T) {
	plan := load.Plan{Scenario: load.Server, Load: 10, Duration: 2 * time.Second, Turns: 10, LongTurns: 10, Think: 5 * time.Second}
	// Nine pauses come before the window; at worst ten turns of a second do too.
	if least, most := conversationTimes(plan, time.Second); least != 47*time.Second || most < 57*time.Second {
		t.Errorf("%v to %v, want 47 s to at least 57 s", least, most)
	}
}

package workload

import (
	"testing"
	"time"

	"assay/internal/traffic/load"
)

// after is the turn that follows a reply.
func after(r load.Request, reply string) load.Request { return r.Next(reply, true)[0].Build() }

func TestAConversationIsAChainThatEndsAtAFailure(t *testing.T) {
	w := Synthetic([]Length{{20, 1}}, []Length{{5, 1}})
	w.Turns, w.Think = 2, time.Second
	source := w.Source(Trial{Keep: true})
	first := source(load.Measured, 0)
	if next := first.Next("x", true); len(next) != 1 || next[0].Pause != time.Second || first.Next("", false) != nil {
		t.Errorf("after a reply: %v", next)
	}
	if first.Session == "" || after(first, "x").Session != first.Session || source(load.Measured, 1).Session == first.Session {
		t.Error("a conversation does not have one session value of its own")
	}
	if unpaused := w.Source(Trial{Unpaused: true})(load.Measured, 0).Next("x", true); unpaused[0].Pause != 0 {
		t.Errorf("a pause of %v", unpaused[0].Pause)
	}
	// The second turn repeats 20 + 5 of its 45 tokens, and the first has 20.
	if share, _ := w.BestCachedShare(); share != 25.0/65 {
		t.Errorf("the best share is %v", share)
	}
}

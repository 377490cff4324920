package artifacts

import (
	"strings"
	"testing"
)

func TestTheUnionPaysForEachTrialOnceAndPlotsNoWhatIf(t *testing.T) {
	store, at := emptyStore(t), Info{Commit: specimenCommit}
	first := smallRun{Info: at}.record(t, store)
	extended := smallRun{Info: at, parent: first, measures: true}.record(t, store)
	at.Dirty = true
	whatIf := smallRun{Info: at, parent: extended, perHour: 36}.record(t, store)
	// A trial holds its hardware for a second, at a thousandth a second.
	const spent = "select count(*), sum(held_s), round(sum(money), 9) from spend"
	wantRows(t, extended, spent, "[[1 2 0.002]]")
	all, err := store.All()
	succeed(t, err)
	defer all.Close()
	wantRows(t, all, spent, "[[2 2 0.002]]")
	history := written(t, "md")(all.History(t.Context(), specimenCells[0]))
	wantWords(t, history, "At 0123456 it costs 0.0500 USD per 1,000 requests.")
	if n := strings.Count(history, "does not stand for its commit"); n != 2 {
		t.Errorf("%d runs are passed over in:\n%s", n, history)
	}

	// In a store that lacks their parent, the first of two derived runs brings what it spent.
	other := emptyStore(t)
	for range 2 {
		smallRun{Info: at, parent: whatIf}.record(t, other)
	}
	all, err = other.All()
	succeed(t, err)
	defer all.Close()
	wantRows(t, all, spent, "[[1 2 0.002]]")
}

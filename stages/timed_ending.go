package stages

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"assay/internal/lib/words"
	"assay/internal/request"
	"assay/internal/traffic/load"
)

// ending has what a reader must know of where a timed search stopped, and why: a sentence for each thing.
func (t *timedSearch) ending() []string {
	passing, missing := t.edge()
	var notes []string
	if t.refusals != nil {
		notes = append(notes, t.sayRefusal())
	}
	judged := t.highestPassed > 0
	switch {
	case t.seen == nil:
		return append(notes, "no reply to one request had ended when the time ran out; "+t.sayEnough())
	case passing.load == 0 && missing.verdict != refused:
		return append(notes, fmt.Sprintf("one stream alone had %s, in %s", missing.worst, words.Plural(missing.requests, "request")))
	case passing.load == 0:
		return notes
	case !passing.judged():
		notes = append(notes, fmt.Sprintf("%s had %s, and %s requests/s, but in only %s, and a verdict takes %d; %s",
			streams(passing), passing.worst, words.Figure(passing.perS), words.Plural(passing.requests, "request"), t.fewest(), t.sayEnough()))
	case missing.load > 0 && missing.verdict != refused && missing.load > max(plateau*passing.load, passing.load+1):
		notes = append(notes, fmt.Sprintf("the time ran out with the edge between %g and %s, which had %s; %s", passing.load, streams(missing), missing.worst, t.sayEnough()))
	case missing.load > 0:
	case t.flat:
		notes = append(notes, streams(passing)+" still passed, but throughput had stopped growing, so no more were tried")
	case passing.load >= t.maxLoad:
		notes = append(notes, streams(passing)+", the most allowed, still passed, so the capacity may be higher; raise --max-load (stages.sweep.maxLoad)")
	default:
		notes = append(notes, "the time ran out at "+streams(passing)+", which still passed, so the capacity may be higher; "+t.sayEnough())
	}
	advised := slices.ContainsFunc(notes, func(note string) bool { return strings.HasSuffix(note, t.sayEnough()) })
	if judged && !t.confirmed && !advised && len(t.refusals) <= mostRefusals {
		notes = append(notes, "repeats confirmed no load in the time, so the figures have no range; "+t.sayEnough())
	}
	if bias := t.biasOfWaves(); judged && bias != "" {
		notes = append(notes, "to save time the streams were started together, in waves, which overstates "+bias)
	}
	return notes
}

// biasOfWaves is "" if the answer does not rest on them.
func (t *timedSearch) biasOfWaves() string {
	passing, missing := t.edge()
	best := t.best()
	// A plateau is in doubt if only ragged waves show it.
	doubted := best
	if i, _ := t.place(best.load); best.load < passing.load && !best.ragged() {
		doubted = t.seen[i+1]
	}
	switch {
	case doubted.ragged() && (!t.confirmed || doubted.load > best.load):
		// More load makes no request faster, so throughput grows at most with the number in flight.
		return fmt.Sprintf("TTFT and understates throughput: at %s by up to %.0f %%", streams(doubted), 100*(1-doubted.inFlight/doubted.load))
	case t.missedInUnfairWaves():
		return "latency at " + streams(missing) + ", so the capacity may be higher"
	case t.repeatedInWaves || best.inWaves && !t.confirmed:
		return "TTFT"
	}
	return ""
}

func streams(s sighting) string { return words.Load(s.load, load.Concurrent) }

func (t *timedSearch) sayRefusal() string {
	lowest := t.refusals[0]
	for _, s := range t.refusals {
		if s.load < lowest.load {
			lowest = s
		}
	}
	text := fmt.Sprintf("the load was taken off at %s, where a request failed as %s", streams(lowest), lowest.worst)
	if lowest.takes < lowest.load-1 {
		text += fmt.Sprintf(", while %g were being served", lowest.takes)
	}
	if lowest.load <= t.highestPassed {
		text += "; that load had passed before, so the server has broken or limits the rate, and may hold far less than these figures"
	} else if t.highestPassed > 0 && !t.confirmed && strings.HasPrefix(lowest.worst, string(request.Rejected)) {
		text += "; if that is a limit on the rate, short trials may have passed on its allowance for bursts"
	}
	return text
}

// searchTrials is about how many trials at the edge it takes to find and confirm it.
const searchTrials = 15

// sayEnough names a time in which the search should come to its end.
func (t *timedSearch) sayEnough() string {
	passing, _ := t.edge()
	enough := 4 * t.within
	if passing.load > 0 {
		trial := t.steady(passing.load, t.fewest(), 0)
		if t.wavesAreFair() {
			trial = t.waves(passing.load, t.fewest())
		}
		enough = max(2*t.within, searchTrials*trial.cost)
	}
	return fmt.Sprintf("try --for %dm (stages.sweep.within)", (enough+time.Minute-1)/time.Minute)
}

package load

import (
	"iter"
	"math"
	"slices"
	"time"
)

// A live window of a trace is played with what comes before and after it, at the trace's own pace scaled to the
// rate, so that a burst builds up and lingers as it did.

// LeadIn is how long the trace plays before such a window opens. It reports false for any other plan.
func (p Plan) LeadIn() (time.Duration, bool) {
	if p.Live == nil || p.Live.MeanGap == 0 || p.converses() {
		return 0, false
	}
	if p.Warmup == 0 {
		return 0, true
	}
	return max(p.Warmup, p.exactLength()/2), true
}

func (s schedule) scaled(gap float64) time.Duration {
	return time.Duration(math.Round(gap / s.Live.MeanGap / s.Load * float64(time.Second)))
}

// rowsBefore yields the warm-up, whose rows are numbered backwards from the window. The first is at once, however long before it came.
func (s schedule) rowsBefore(leadIn time.Duration) iter.Seq2[int, time.Duration] {
	return func(yield func(int, time.Duration) bool) {
		var times []time.Duration
		for at := leadIn; at > 0; {
			at -= s.scaled(s.gaps(Warmup, len(times)))
			times = append(times, min(max(0, at), leadIn-1))
		}
		slices.Backward(times)(yield)
	}
}

// rowsFrom yields n arrivals from one of the window's rows on, none later than last.
func (s schedule) rowsFrom(row, n int, last time.Duration) iter.Seq2[int, time.Duration] {
	return func(yield func(int, time.Duration) bool) {
		passed := 0.0
		for k := 0; k < n && yield(k, min(s.scaled(passed), last)); k++ {
			passed += s.gaps(Measured, row+k)
		}
	}
}

func openReplay(t *trial, leadIn time.Duration) (start, end time.Duration) {
	awaited := newCohort(t)
	play := func(phase Phase, from time.Duration) bool {
		for k, at := range t.Schedule(phase, t.gaps) {
			if !t.awaitArrival(from+at, nil) {
				return false
			}
			launch(t, ticket{phase: phase, index: k, scheduled: from + at}, awaited)
		}
		return true
	}
	if !play(Warmup, 0) {
		return never, never
	}
	play(Measured, leadIn)
	end = leadIn + t.Length()
	t.cooldown(end, awaited, func(k int, at time.Duration) {
		launch(t, ticket{phase: Cooldown, index: k, scheduled: at}, nil)
	})
	return leadIn, end
}

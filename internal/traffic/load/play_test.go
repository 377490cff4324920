package load

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"assay/internal/request"
)

// fork is sessions in which "a" starts "b" after 1 s and "c" after 2 s, and "d" follows both after 3 s.
// One that is entered has "a" behind it, and repeats that to fill the cache.
type fork struct{}

func forkStep(name string, pause time.Duration, next func() []Step) Step {
	return Step{pause, func() Request {
		return Request{Request: request.Request{Prompt: name}, Nominal: sec, Next: func(string, bool) []Step { return next() }}
	}}
}

func branches() []Step {
	var ended atomic.Int32
	join := func() []Step {
		if ended.Add(1) < 2 {
			return nil
		}
		return []Step{forkStep("d", 3*sec, func() []Step { return nil })}
	}
	return []Step{forkStep("b", sec, join), forkStep("c", 2*sec, join)}
}

func (fork) Begin(Phase, int) []Step { return []Step{forkStep("a", 0, branches)} }

func (fork) Inside(float64) Entry {
	return Entry{Fill: []Step{forkStep("fill", 0, func() []Step { return nil })}, Steps: branches}
}

func (fork) Lasts(pace float64) time.Duration { return 5*sec + time.Duration(3*pace*float64(sec)) }

// playSessions returns rows in order of schedule, each with its prompt for an answer.
func playSessions(t *testing.T, plan Plan, sessions Sessions, send Sender) (w Window, rows []Row) {
	t.Helper()
	plan.Sessions, plan.Timeout = true, time.Hour
	synctest.Test(t, func(t *testing.T) {
		var mu sync.Mutex
		w = Run(t.Context(), plan, Supply{Sessions: sessions}, func(ctx context.Context, req request.Request, deadline time.Time) request.Result {
			r := send(ctx, req, deadline)
			r.Answer = req.Prompt
			return r
		}, func(row Row) {
			mu.Lock()
			defer mu.Unlock()
			rows = append(rows, row)
		})
	})
	slices.SortStableFunc(rows, func(a, b Row) int { return int(a.Scheduled - b.Scheduled) })
	return w, rows
}

func timeline(rows []Row) string {
	var lines []string
	for _, r := range rows {
		lines = append(lines, fmt.Sprintf("%v %s %s/%d%s", r.Scheduled, r.Phase[:1], r.Answer, r.Session, map[bool]string{true: " end"}[r.EndsSession]))
	}
	return strings.Join(lines, ", ")
}

func TestARequestWaitsForAllBeforeItAndThenItsPause(t *testing.T) {
	// "b" starts first and ends last.
	_, rows := playSessions(t, Plan{Scenario: Concurrent, Load: 1, Requests: 8, Turns: 4}, fork{}, taking(sec, map[string]time.Duration{"b": 4 * sec}))
	want := "0s m a/1, 2s m b/1, 3s m c/1, 9s m d/1 end, 10s m a/2, 12s m b/2, 13s m c/2, 19s m d/2 end"
	if got := timeline(rows); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestAPlayWithACancelledBranchIsNotWhole(t *testing.T) {
	_, rows := playSessions(t, Plan{Scenario: Concurrent, Load: 1, Requests: 3, Turns: 4}, fork{}, func(ctx context.Context, req request.Request, deadline time.Time) request.Result {
		r := taking(sec, nil)(ctx, req, deadline)
		if req.Prompt == "b" {
			r.Outcome = request.Cancelled
		}
		return r
	})
	if got := timeline(rows); got != "0s m a/1, 2s m b/1, 3s m c/1" {
		t.Error(got)
	}
}

func TestATimedStreamStartsInsideASessionOnceItsCacheIsFilled(t *testing.T) {
	plan := Plan{Scenario: Concurrent, Load: 1, Warmup: 1500 * ms, Duration: 12 * sec, Turns: 4}
	w, rows := playSessions(t, plan, fork{}, taking(900*ms, map[string]time.Duration{"fill": 30 * sec}))
	// The warm-up lasts from 30 s until "b" has ended. The first play is not a whole one.
	want := "0s w fill/0, 31s w b/1, 32s m c/1, 35.9s m d/1, 36.8s m a/2, 38.7s m b/2, 39.7s m c/2, 43.6s m d/2 end"
	if got := timeline(rows); got != want || w.Start != 31900*ms || w.End != 43900*ms {
		t.Errorf("got  %s\nwant %s\nin %v to %v", got, want, w.Start, w.End)
	}
}

func TestCachesAreFilledAFewAtATime(t *testing.T) {
	_, rows := playSessions(t, Plan{Scenario: Concurrent, Load: 20, Duration: sec, Turns: 4}, fork{}, taking(sec, nil))
	at := map[time.Duration]int{}
	for _, r := range rows {
		if r.Answer == "fill" {
			at[r.Scheduled]++
		}
	}
	if len(at) != 3 || at[0] != 8 || at[sec] != 8 || at[2*sec] != 4 {
		t.Errorf("fills by time: %v", at)
	}
}

// endless sessions have 1,000 turns with pauses of a second, and are entered with an evenly spread part of a pause to go.
type endless struct{}

func turnsLeft(n int, pause time.Duration) []Step {
	if n == 0 {
		return nil
	}
	return []Step{forkStep("turn", pause, func() []Step { return turnsLeft(n-1, sec) })}
}

func (endless) Begin(Phase, int) []Step { return turnsLeft(1000, 0) }

func (endless) Inside(share float64) Entry {
	_, part := math.Modf(1000 * share)
	return Entry{Steps: func() []Step { return turnsLeft(1+int(1000*share), time.Duration(part*float64(sec))) }}
}

func (endless) Lasts(pace float64) time.Duration {
	return time.Duration(1000 * (1 + pace) * float64(sec))
}

func TestAnOpenLoopOffersItsRateOfSessionsWhateverTheServersPace(t *testing.T) {
	for _, took := range []time.Duration{10 * ms, sec, 5 * sec} {
		// 0.05 sessions a second of 1,000 requests are 50 requests a second.
		w, rows := playSessions(t, Plan{Scenario: Server, Load: 0.05, Warmup: 10 * sec, Duration: time.Minute, Turns: 1000}, endless{}, taking(took, nil))
		measured := slices.DeleteFunc(rows, func(r Row) bool { return r.Phase != Measured })
		if rate := float64(len(measured)) / (w.End - w.Start).Seconds(); math.Abs(rate/50-1) > 0.05 || w.Start > time.Minute {
			t.Errorf("with replies of %v: %.1f requests a second, from %v on", took, rate, w.Start)
		}
	}
}

// hurried is a session of three turns with no pauses, each of which takes 100 ms to build.
type hurried struct{ fork }

func (hurried) Begin(Phase, int) []Step {
	var turn func(n int) Step
	turn = func(n int) Step {
		return Step{Build: func() Request {
			time.Sleep(100 * ms)
			r := Request{Request: request.Request{Prompt: fmt.Sprint(n)}}
			if n < 3 {
				r.Sole, r.Next = new(turn(n+1)), func(string, bool) []Step { return []Step{turn(n + 1)} }
			}
			return r
		}}
	}
	return []Step{turn(1)}
}

func TestATurnWithNoPauseIsBuiltWhileTheOneBeforeIsInFlight(t *testing.T) {
	_, rows := playSessions(t, Plan{Scenario: Concurrent, Load: 1, Requests: 3, Turns: 3}, hurried{}, taking(sec, nil))
	if got := timeline(rows); got != "0s m 1/1, 1.1s m 2/1, 2.1s m 3/1 end" || rows[2].Sent != rows[1].End {
		t.Error(got)
	}
}

func TestAStaleRequestIsBuiltAgain(t *testing.T) {
	stale := true
	_, rows := playSessions(t, Plan{Scenario: Concurrent, Load: 1, Requests: 1, Turns: 4}, fork{}, func(ctx context.Context, req request.Request, deadline time.Time) request.Result {
		if req.Prompt == "d" && stale {
			stale = false
			return request.Result{Outcome: request.Cancelled, Stale: true, Sent: time.Now(), End: time.Now()}
		}
		return taking(sec, nil)(ctx, req, deadline)
	})
	if got, want := timeline(rows), "0s m a/1, 2s m b/1, 3s m c/1, 7s m d/0, 7s m d/1 end"; got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

package load

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"assay/internal/request"
)

const (
	ms  = time.Millisecond
	sec = time.Second
)

// named is a Source whose prompts say which request they are, such as "warmup 0".
func named(phase Phase, k int) Request {
	return Request{Request: request.Request{Prompt: fmt.Sprint(phase, " ", k), MaxTokens: k + 1}}
}

// taking is a server that answers in the usual time, but for the named requests.
func taking(usual time.Duration, except map[string]time.Duration) Sender {
	return func(ctx context.Context, req request.Request, deadline time.Time) request.Result {
		r := request.Result{Sent: time.Now()}
		select {
		case <-time.After(cmp.Or(except[req.Prompt], usual)):
			r.Outcome, r.FirstToken, r.LastToken = request.OK, time.Now(), time.Now()
		case <-time.After(time.Until(deadline)):
			r.Outcome = request.Timeout
		case <-ctx.Done():
			r.Outcome = request.Cancelled
		}
		r.End = time.Now()
		return r
	}
}

func refusing(context.Context, request.Request, time.Time) request.Result {
	return request.Result{Outcome: request.Connection, Sent: time.Now(), End: time.Now()}
}

// record is a trial's window, and its rows by phase in order of index.
type record struct {
	Window
	rows map[Phase][]Row
}

// run plays a trial on a fake clock.
func run(t *testing.T, plan Plan, send Sender) record {
	t.Helper()
	return runUntil(t, 1000*time.Hour, plan, send)
}

func runUntil(t *testing.T, interrupt time.Duration, plan Plan, send Sender) record {
	t.Helper()
	return runWith(t, interrupt, plan, nil, send)
}

func runTrace(t *testing.T, plan Plan, gaps Gaps, send Sender) record {
	t.Helper()
	return runWith(t, 1000*time.Hour, plan, gaps, send)
}

func runWith(t *testing.T, interrupt time.Duration, plan Plan, gaps Gaps, send Sender) record {
	t.Helper()
	r := runSupplied(t, interrupt, plan, Supply{Requests: named, Gaps: gaps}, send)
	r.checkInvariants(t)
	return r
}

func runSupplied(t *testing.T, interrupt time.Duration, plan Plan, supply Supply, send Sender) record {
	t.Helper()
	plan.Timeout = cmp.Or(plan.Timeout, time.Hour)
	r := record{rows: map[Phase][]Row{}}
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), interrupt)
		defer cancel()
		var mu sync.Mutex
		r.Window = Run(ctx, plan, supply, send, func(row Row) {
			mu.Lock()
			defer mu.Unlock()
			r.rows[row.Phase] = append(r.rows[row.Phase], row)
		})
	})
	for _, rows := range r.rows {
		slices.SortStableFunc(rows, func(a, b Row) int { return a.Index - b.Index })
	}
	return r
}

func (r record) checkInvariants(t *testing.T) {
	t.Helper()
	for phase, rows := range r.rows {
		k := 0
		for _, row := range rows {
			if row.Index != k || row.Requested != k+1 {
				t.Fatalf("%s: index %d with cap %d where %d was due", phase, row.Index, row.Requested, k)
			}
			if !row.Stale {
				k++
			}
			if row.Sent < row.Scheduled || row.End > r.Total {
				t.Fatalf("%s %d: scheduled %v, sent %v, ended %v in a trial of %v", phase, k, row.Scheduled, row.Sent, row.End, r.Total)
			}
			// On a fake clock a request can share its instant with a bound.
			inPhase := map[Phase]bool{
				Warmup:   row.Scheduled <= r.Start,
				Measured: r.Start <= row.Scheduled && row.Scheduled <= r.End,
				Cooldown: r.End <= row.Scheduled,
			}
			if !inPhase[phase] {
				t.Fatalf("%s %d is scheduled at %v, and the window is %v to %v", phase, k, row.Scheduled, r.Start, r.End)
			}
		}
	}
}

func (r record) wantWindow(t *testing.T, start, end, total time.Duration) {
	t.Helper()
	if r.Start != start || r.End != end || r.Total != total {
		t.Errorf("window %v to %v of %v, want %v to %v of %v", r.Start, r.End, r.Total, start, end, total)
	}
}

func (r record) wantRows(t *testing.T, warmup, measured, cooldown int) {
	t.Helper()
	got := [3]int{len(r.rows[Warmup]), len(r.rows[Measured]), len(r.rows[Cooldown])}
	if want := [3]int{warmup, measured, cooldown}; got != want {
		t.Errorf("rows by phase %v, want %v", got, want)
	}
}

func (r record) schedule(phase Phase, from time.Duration) (times []time.Duration) {
	for _, row := range r.rows[phase] {
		times = append(times, row.Scheduled-from)
	}
	return times
}

func offsets(arrivals iter.Seq2[int, time.Duration]) (times []time.Duration) {
	for _, at := range arrivals {
		times = append(times, at)
	}
	return times
}

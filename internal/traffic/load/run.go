package load

import (
	"context"
	"time"

	"assay/internal/traffic/wire"
)

// Phase is the part of a trial in which a request was scheduled.
type Phase string

// The phases, in order.
const (
	Warmup   Phase = "warmup"
	Measured Phase = "measured"
	Cooldown Phase = "cooldown"
)

// Absent stands in a Row for a time that never came.
const Absent time.Duration = -1

// Request is what to send, and what follows from it.
type Request struct {
	wire.Request
	Asked int // the input length that the workload names, or 0
	Turn  int // from 1 in a conversation, else 0
	// Next makes the conversation's next turn from the reply to this one. It is nil after the last.
	Next func(reply string) Request
}

// Source returns the k-th request of a phase, or the first turn of its k-th conversation,
// counting from 0. It must be safe for concurrent use. It runs on the request's clock, unless through Ahead.
type Source func(phase Phase, k int) Request

// Sender makes one attempt. It must return soon after ctx ends or the deadline passes.
type Sender func(ctx context.Context, req wire.Request, deadline time.Time) wire.Result

// Row is one attempt. Its times are offsets from the trial's start, and shadow
// the Result's instants of the same names.
type Row struct {
	wire.Result
	Phase       Phase
	Index       int // unique in its phase, but for a stale attempt and its resend; outside conversations, the Source's k
	Asked, Turn int // as in the Request
	Query       int // from 1 in MultiStream, else 0
	Requested   int // the cap on output tokens

	Scheduled   time.Duration
	Sent        time.Duration
	FirstToken  time.Duration
	FirstAnswer time.Duration
	LastToken   time.Duration
	End         time.Duration
}

// Window says when a trial measured. Its durations are offsets from Began.
type Window struct {
	Start, End time.Duration
	Total      time.Duration // until the last request returned
	Began      time.Time
	// Interrupted means that ctx ended first. Start and End are then cut back to
	// Total, and the rows are not a fair sample.
	Interrupted bool
	// Abandoned counts the requests that were cancelled or timed out, which the server may still hold.
	Abandoned int
}

// A pattern issues a trial's requests and returns the window. It returns when
// the load should stop; Run cancels what is then still in flight.
type pattern func(*trial) (start, end time.Duration)

var patterns = map[string]pattern{
	Concurrent:   closedLoop,
	Server:       openLoop,
	Offline:      closedCounted,
	SingleStream: closedLoop,
	MultiStream:  queries,
}

// Run offers the plan's load, and returns once every attempt has been emitted.
// It calls emit from many goroutines at once. It panics on a plan that Validate
// refuses. Letting the server drain afterwards is the caller's job.
func Run(ctx context.Context, plan Plan, source Source, send Sender, emit func(Row)) Window {
	if err := plan.Validate(); err != nil {
		panic("load: " + err.Error())
	}
	requests, cancel := context.WithCancel(ctx)
	defer cancel()
	t := &trial{Plan: plan, ctx: requests, source: source, send: send, emit: emit, began: time.Now(),
		counts: map[Phase]*counts{Warmup: {}, Measured: {}, Cooldown: {}}}
	if plan.Scenario == Server {
		t.alarm = newAlarm()
		defer t.alarm.close()
	}

	w := Window{Began: t.began}
	w.Start, w.End = patterns[plan.Scenario](t)
	w.Interrupted = ctx.Err() != nil
	cancel()
	t.running.Wait()

	w.Total = t.now()
	w.Start, w.End = min(w.Start, w.Total), min(w.End, w.Total)
	w.Abandoned = int(t.abandoned.Load())
	return w
}

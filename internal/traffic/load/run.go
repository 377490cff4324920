package load

import (
	"context"
	"math"
	"sync"
	"sync/atomic"
	"time"

	"assay/internal/request"
	"assay/internal/traffic/early"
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
	request.Request
	Asked int // the input length that the workload names, or 0
	Turn  int // from 1 in a conversation or a session, else 0
	// Nominal is how long a session's request takes on a server of a usual speed.
	Nominal time.Duration
	// Next is told of the request's end, and returns the steps that it was the last to hold up. It may be nil.
	Next func(reply string, ok bool) []Step
	// Sole, if set, is the one step that Next will return, whatever the reply.
	Sole *Step
}

// Source returns the k-th request of a phase, or the first turn of its k-th conversation,
// counting from 0. It must be safe for concurrent use. It runs on the request's clock, unless through Prebuild.
type Source func(phase Phase, k int) Request

// Gaps is the time from a phase's k-th arrival to the next, in any unit.
type Gaps func(phase Phase, k int) float64

// Supply is what a trial takes from its workload. Only trace arrivals need the Gaps.
type Supply struct {
	Requests Source
	Gaps     Gaps
	Sessions Sessions
	// Encode, if set, does during a pause what the Sender would do first.
	Encode func(request.Request) request.Request
	// Replicas is how many the Sender can choose among, by Request.Replica. With fewer than 2 there is no choice.
	Replicas int
	// Delay, if set, keeps a late client from ending a trial early.
	Delay Delay
}

// Sender makes one attempt. It must return soon after ctx ends or the deadline passes.
type Sender func(ctx context.Context, req request.Request, deadline time.Time) request.Result

// Row is one attempt. Its times are offsets from the trial's start, and shadow
// the Result's instants of the same names.
type Row struct {
	request.Result
	Phase       Phase
	Index       int // unique in its phase, but for a stale attempt and its resend; outside conversations, the Source's k
	Asked, Turn int // as in the Request
	Query       int // from 1 in MultiStream, else 0
	Requested   int // the cap on output tokens
	Adapter     string
	// Session numbers the plays of a trial from 1, and is 0 outside them. EndsSession marks the end of a whole one.
	Session     int
	EndsSession bool
	nominal     time.Duration
	// Delays are set only in a trial that may end early.
	Delays *Delays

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
	// Early is the verdict for which the window was closed early, if it was. Should the last rows
	// put that verdict in doubt, the trial is Interrupted instead.
	Early early.Verdict
	// Refused means that a gentle trial was Interrupted by the server, which is to be left alone until RestUntil.
	Refused   bool
	RestUntil time.Time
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
func Run(ctx context.Context, plan Plan, supply Supply, send Sender, emit func(Row)) Window {
	if err := plan.Validate(); err != nil {
		panic("load: " + err.Error())
	}
	requests, cancel := context.WithCancel(ctx)
	defer cancel()
	t := &trial{schedule: schedule{plan, supply.Gaps}, ctx: requests, source: supply.Requests, sessions: supply.Sessions, encode: supply.Encode,
		send: send, replicas: newBalancer(supply.Replicas), emit: emit, began: time.Now(), counts: map[Phase]*counts{Warmup: {}, Measured: {}, Cooldown: {}}}
	if t.encode == nil {
		t.encode = func(r request.Request) request.Request { return r }
	}
	if plan.Scenario == Server {
		t.alarm = newAlarm()
		defer t.alarm.close()
	}
	if plan.Early != nil {
		t.watched(supply.Delay, cancel)
	}
	var brake *brake
	if plan.Gentle {
		brake = t.gently(ctx, cancel)
	}

	w := Window{Began: t.began}
	w.Start, w.End = patterns[plan.Scenario](t)
	w.Interrupted = ctx.Err() != nil
	cancel()
	t.running.Wait()

	w.Total = t.now()
	brake.finish(&w)
	t.watch.finish(&w)
	w.Start, w.End = min(w.Start, w.Total), min(w.End, w.Total)
	w.Abandoned = int(t.abandoned.Load())
	return w
}

// never is a window's bound while that is not yet known.
const never time.Duration = math.MaxInt64

// trial is what all patterns share: the clock, and the way to issue a request.
type trial struct {
	schedule
	ctx      context.Context
	source   Source
	sessions Sessions
	encode   func(request.Request) request.Request
	send     Sender
	replicas *balancer
	emit     func(Row)
	began    time.Time
	alarm    *alarm // the open loop's scheduler's, and else nil
	watch    *watch

	running   sync.WaitGroup // every goroutine that may still emit
	abandoned atomic.Int64
	plays     atomic.Int64
	prepared  atomic.Int64 // bytes
	lastEnd   atomic.Int64 // of the measured requests
	counts    map[Phase]*counts
}

// counts numbers a phase's sessions apart from its requests.
type counts struct{ sessions, requests atomic.Int64 }

// ticket is a request's place in the trial.
type ticket struct {
	phase     Phase
	index     int
	scheduled time.Duration
	query     int
	// early is for a timed closed loop, and awaited and sample for an open loop of sessions.
	early, awaited bool
	sample         *paceSample
}

func (t *trial) now() time.Duration {
	return time.Since(t.began)
}

// sleepUntil returns at the given offset, or sooner if wake closes. It reports
// false if the trial was stopped.
func (t *trial) sleepUntil(at time.Duration, wake <-chan struct{}) bool {
	return t.sleep(at, wake, nil)
}

// awaitArrival is a sleepUntil that is punctual, and for the one goroutine that schedules arrivals.
func (t *trial) awaitArrival(at time.Duration, wake <-chan struct{}) bool {
	return t.sleep(at, wake, t.alarm)
}

func (t *trial) sleep(at time.Duration, wake <-chan struct{}, a *alarm) bool {
	if wait := at - t.now(); wait > 0 {
		timer := time.NewTimer(wait)
		defer timer.Stop()
		a.set(wait)
		select {
		case <-timer.C:
		case <-wake:
		case <-t.ctx.Done():
		}
	}
	return t.ctx.Err() == nil
}

// issueAlone sends the ticket's own request.
func (t *trial) issueAlone(tk ticket) Row {
	progress := t.watch.follow(tk)
	build := func() Request {
		r := t.source(tk.phase, tk.index)
		r.Progress = progress
		return r
	}
	return t.issue(tk, &seat{}, new(build()), build)
}

// issue returns the last attempt's row for the caller to record, so that a closed loop can first note when its stream
// became free. It takes the text out of req, which would otherwise be held for as long as the reply takes.
func (t *trial) issue(tk ticket, at *seat, req *Request, again func() Request) Row {
	deadline := t.began.Add(tk.scheduled).Add(t.Timeout)
	text := req.Request
	req.Request = request.Request{MaxTokens: text.MaxTokens, Adapter: text.Adapter}
	replica := t.replicas.open(at)
	defer t.replicas.close(replica)
	text.Replica = replica
	result := t.send(t.ctx, text, deadline)
	if result.Stale {
		t.record(t.row(tk, req, result))
		resent := again().Request
		resent.Fresh, resent.Replica = true, replica
		result = t.send(t.ctx, resent, deadline)
	}
	return t.row(tk, req, result)
}

func (t *trial) row(tk ticket, req *Request, r request.Result) Row {
	offset := func(at time.Time) time.Duration {
		if at.IsZero() {
			return Absent
		}
		return at.Sub(t.began)
	}
	return Row{
		Result: r, Phase: tk.phase, Index: tk.index, Requested: req.MaxTokens, Asked: req.Asked, Turn: req.Turn, Query: tk.query,
		Adapter: req.Adapter, nominal: req.Nominal,
		Scheduled: tk.scheduled, Sent: offset(r.Sent), FirstToken: offset(r.FirstToken),
		FirstAnswer: offset(r.FirstAnswer), LastToken: offset(r.LastToken), End: offset(r.End),
	}
}

func (t *trial) record(row Row) {
	if row.Outcome == request.Timeout || row.Outcome == request.Cancelled && !row.Stale {
		t.abandoned.Add(1)
	}
	for row.Phase == Measured {
		last := t.lastEnd.Load()
		if int64(row.End) <= last || t.lastEnd.CompareAndSwap(last, int64(row.End)) {
			break
		}
	}
	t.emit(row)
}

// drain waits for everything in flight, and returns the window of a counted
// trial whose first measured request was scheduled at start.
func (t *trial) drain(start time.Duration) (_, end time.Duration) {
	t.running.Wait()
	return start, max(start, time.Duration(t.lastEnd.Load()))
}

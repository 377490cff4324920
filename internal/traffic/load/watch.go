package load

import (
	"context"
	"slices"
	"sync"
	"time"

	"assay/internal/request"
	"assay/internal/spec"
	"assay/internal/traffic/early"
)

// EarlyRule is the rule by which the plan's window may close early, if it has one. A counted trial, a conversation,
// a query and an excerpt of a trace are each a fair sample only when whole.
func (p Plan) EarlyRule(slo spec.SLO, fewest int) (_ early.Rule, ok bool) {
	if _, replays := p.LeadIn(); replays || p.Requests > 0 || p.converses() || p.Scenario == MultiStream {
		return early.Rule{}, false
	}
	rule := early.Rule{SLO: slo, Length: p.Length(), Fewest: fewest}
	switch {
	case p.Scenario != Server:
		rule.Streams = int(p.Load)
	case p.Live != nil:
		rule.Arrivals = p.Live.Arrivals
	default:
		rule.Arrivals = arrivalsIn(p.Length(), p.arrivalRate())
	}
	return rule, true
}

// Delays are the most that this process may have added to a request's times by reading late.
type Delays struct{ TTFT, E2E time.Duration }

// Delay gives that for the time between two instants that are past.
type Delay func(from, to time.Time) time.Duration

// Of gives those of a request.
func (d Delay) Of(r *request.Result) (delays Delays) {
	if d == nil {
		return delays
	}
	if !r.FirstToken.IsZero() {
		delays.TTFT = d(r.Sent, r.FirstToken)
	}
	delays.E2E = d(r.Sent, r.End)
	return delays
}

// abandonMargin makes a request in flight late by more than its final row can differ from what was seen of it.
const abandonMargin = 10 * time.Millisecond

// watch ends a trial by its plan's rule. A trial with none has a nil watch.
//
// It judges a shorter window only once the requests scheduled in it have ended, or may be abandoned, so fast ones
// cannot speak for slow ones. The load goes on meanwhile, and if the verdict is sure, that was the cool-down.
// A row is therefore held back until its phase is known.
type watch struct {
	trial *trial
	rule  early.Rule
	delay Delay
	emit  func(Row)
	stop  context.CancelFunc

	mu    sync.Mutex
	start time.Duration
	// measured are by index. One that is in flight has only its scheduled time, and one that is yet to be issued is zero.
	measured []watched
	flights  map[flightKey]*flight
	held     []Row
	// Rows that were scheduled before known keep their phase.
	known time.Duration
	// length is that of the window once the rule has closed it, and it holds so many requests.
	length   time.Duration
	requests int
}

type watched struct {
	early.Request
	issued bool
}

type flightKey struct {
	phase Phase
	index int
}

type flight struct {
	request.Progress
	scheduled time.Duration
	issued    time.Time
}

// watched puts a watch between the trial and its emit.
func (t *trial) watched(delay Delay, stop context.CancelFunc) {
	t.watch = &watch{trial: t, rule: *t.Early, delay: delay, emit: t.emit, stop: stop, flights: map[flightKey]*flight{}}
	t.emit = t.watch.take
}

// open must be called once, before any measured request is issued.
func (w *watch) open(start time.Duration) {
	if w == nil {
		return
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.start = start
	w.trial.running.Go(w.look)
}

// follow returns where a request that is about to be issued should show its progress.
func (w *watch) follow(tk ticket) *request.Progress {
	if w == nil || tk.phase == Cooldown {
		return nil
	}
	f := &flight{scheduled: tk.scheduled, issued: time.Now()}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.flights[flightKey{tk.phase, tk.index}] = f
	if tk.phase == Measured {
		w.measured = append(w.measured, make([]watched, max(0, tk.index+1-len(w.measured)))...)
		w.measured[tk.index] = watched{early.Request{Scheduled: tk.scheduled - w.start}, true}
	}
	return &f.Progress
}

func (w *watch) take(row Row) {
	// The row keeps the delays that it was judged with, so that the SQL comes to the same verdict.
	row.Delays = new(w.delay.Of(&row.Result))
	w.mu.Lock()
	if !row.Stale {
		delete(w.flights, flightKey{row.Phase, row.Index})
		if row.Phase == Measured {
			w.measured[row.Index].Request = w.describe(&row)
		}
	}
	hold := row.Phase != Warmup && (row.Scheduled >= w.known || w.length > 0)
	if hold {
		w.held = append(w.held, row)
	}
	w.mu.Unlock()
	if !hold {
		w.emit(row)
	}
}

func (w *watch) describe(r *Row) early.Request {
	q := early.Request{
		Outcome: r.Outcome, Scheduled: r.Scheduled - w.start, Sent: r.Sent - w.start, FirstToken: early.Absent, End: r.End - w.start,
		Streaming: r.LastToken - r.FirstToken, Tokens: r.OutputTokens.N - r.UnstreamedTokens, Stall: early.Absent,
		Delay: r.Delays.E2E, TTFTDelay: r.Delays.TTFT,
		Uncounted: r.TokenSource == request.FromChunks && (r.Outcome == request.OK || r.Outcome == request.Short),
	}
	if r.FirstToken != Absent {
		q.FirstToken = r.FirstToken - w.start
	}
	if r.TimedFromAnswer {
		q.Streaming = r.LastToken - r.FirstAnswer
	}
	if len(r.GapsUS) > 0 {
		q.Stall = time.Duration(slices.Max(r.GapsUS)) * time.Microsecond
	}
	return q
}

func (w *watch) look() {
	t := w.trial
	for _, length := range w.rule.Looks() {
		var requests []early.Request
		for at, settled := w.start+length, false; !settled; at = t.now() + w.rule.Poll() {
			if !t.sleepUntil(at, nil) {
				return
			}
			requests, settled = w.window(length)
		}
		if w.rule.Judge(requests, length) != early.Undecided {
			w.mu.Lock()
			w.length, w.requests = length, len(requests)
			w.mu.Unlock()
			w.stop()
			return
		}
		w.release(w.start + length)
	}
	w.release(never)
}

// window gives the requests of a window of that length, unless one must still be waited for.
func (w *watch) window(length time.Duration) (_ []early.Request, settled bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	overdue := map[int]early.Request{}
	for key, f := range w.flights {
		if f.scheduled >= w.start+length {
			continue
		}
		q, telling := w.soFar(f)
		if !telling || !w.rule.MayAbandon(q, length) {
			return nil, false
		}
		if key.phase == Measured {
			overdue[key.index] = q
		}
	}
	// Only a later request shows that a late client has issued all of the window's.
	n := slices.IndexFunc(w.measured, func(m watched) bool { return !m.issued || m.Scheduled >= length })
	if n < 0 || !w.measured[n].issued {
		return nil, false
	}
	requests := w.first(n)
	for index, q := range overdue {
		requests[index] = q
	}
	return requests, true
}

func (w *watch) first(n int) []early.Request {
	requests := make([]early.Request, n)
	for i := range requests {
		requests[i] = w.measured[i].Request
	}
	return requests
}

func (w *watch) soFar(f *flight) (_ early.Request, telling bool) {
	r := request.Result{Outcome: request.Overdue, Sent: f.issued, End: time.Now().Add(-abandonMargin)}
	r.FirstToken, telling = f.FirstToken()
	row := w.trial.row(ticket{scheduled: f.scheduled}, &Request{}, r)
	row.Delays = new(w.delay.Of(&r))
	return w.describe(&row), telling
}

// release emits the rows that were scheduled before a time at which the window was still open.
func (w *watch) release(known time.Duration) {
	w.mu.Lock()
	held := w.held
	w.known, w.held = known, nil
	var free []Row
	for _, row := range held {
		if row.Scheduled < known {
			free = append(free, row)
		} else {
			w.held = append(w.held, row)
		}
	}
	w.mu.Unlock()
	for _, row := range free {
		w.emit(row)
	}
}

// finish emits what is held once no request is in flight, and shortens the window if the rule has closed it.
func (w *watch) finish(window *Window) {
	if w == nil {
		return
	}
	if w.length > 0 && !window.Interrupted {
		w.shorten(window)
	}
	w.release(never)
}

func (w *watch) shorten(window *Window) {
	requests := w.first(w.requests)
	for i := range requests {
		if requests[i].Outcome == request.Cancelled {
			requests[i].Outcome = request.Overdue
		}
	}
	// A request may have failed, or shown the client to be late, in the instant in which the load was stopped.
	if window.Early = w.rule.Judge(requests, w.length); window.Early == early.Undecided {
		window.Interrupted = true
		return
	}
	window.End = w.start + w.length
	for i := range w.held {
		switch row := &w.held[i]; {
		case row.Phase == Cooldown:
			row.Index += len(w.measured) - w.requests
		case row.Index >= w.requests:
			row.Phase, row.Index = Cooldown, row.Index-w.requests
		case row.Outcome == request.Cancelled && !row.Stale:
			row.Outcome, row.Error = request.Overdue, ""
		}
	}
}

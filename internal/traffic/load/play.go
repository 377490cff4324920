package load

import (
	"cmp"
	"sync"
	"time"

	"assay/internal/request"
)

// A session is a graph of requests, in which each waits for those before it to end, and then for its own pause.
// A conversation is the simple case: a chain, whose requests are made from the replies.

// Step is a request of a session that waits for nothing but its pause.
type Step struct {
	Pause time.Duration
	// Build gives the same request however often it is called. Nil stands for the first turn of a new conversation.
	Build func() Request
}

// newConversation is how every conversation begins. Its Source needs to know the phase.
var newConversation = []Step{{}}

// A gate places the requests of a play in a loop's phases. The branches of a play call it at the same time.
type gate struct {
	// admit gives a request that is due its ticket, or reports false to stop its branch.
	admit func(due time.Duration) (ticket, bool)
	// ended comes before the row is recorded, and returns those of the following steps that are to be played.
	ended func(tk ticket, row *Row, next []Step) []Step
}

// play is one playing of a session.
type play struct {
	*trial
	number int // from 1; 0 for one that only fills the cache
	// dropped, if it is closed, stops the play at its next request.
	dropped <-chan struct{}
	seat    seat // guarded by the balancer

	mu       sync.Mutex
	whole    bool // it began at the session's start, and none of its requests was cancelled
	open     int  // steps that are ready or in flight
	requests int
	backoff  *failureBackoff // nil in an open loop
	rest     time.Duration   // that its last request calls for
}

func (t *trial) newPlay(whole bool, backoff *failureBackoff) *play {
	return &play{trial: t, number: int(t.plays.Add(1)), whole: whole, backoff: backoff}
}

// firstSteps are those of the phase's next session.
func (t *trial) firstSteps(phase Phase) []Step {
	if !t.Sessions {
		return newConversation
	}
	return t.sessions.Begin(phase, t.nextSession(phase))
}

func (t *trial) nextSession(phase Phase) int { return int(t.counts[phase].sessions.Add(1)) - 1 }

// run plays the steps, whose pauses count from the given time, and all that follow them.
func (p *play) run(from time.Duration, steps []Step, g gate) {
	p.open = len(steps)
	p.branches(from, steps, g)
}

func (p *play) branches(from time.Duration, steps []Step, g gate) {
	var others sync.WaitGroup
	defer others.Wait()
	var built *Request
	for len(steps) > 0 {
		for _, other := range steps[1:] {
			since := from
			others.Go(func() { p.branches(since, []Step{other}, g) })
		}
		step, due := steps[0], from+steps[0].Pause
		var awake bool
		if built, awake = p.await(due, step, built); !awake {
			return
		}
		tk, admitted := g.admit(due)
		if !admitted {
			return
		}
		if built == nil && step.Build != nil {
			built = new(step.Build())
		}
		following := p.prepare(built)
		row, next := p.send(tk, step, built)
		from, steps, built = p.now(), g.ended(tk, &row, next), following()
		p.record(row)
	}
}

// buildAhead is how long before the end of its pause a request is built: time enough for a
// long history, and so short that a thousand sessions do not all hold theirs.
const buildAhead = 20 * time.Millisecond

// mostPrepared bounds the bytes of requests that wait for the end of the one before.
const mostPrepared = 64 << 20

// prepare builds, while r is in flight, a step that follows it with too short a pause to be built in.
// The function that it returns gives that request, or nil.
func (p *play) prepare(r *Request) func() *Request {
	if r == nil || r.Sole == nil || r.Sole.Pause >= buildAhead {
		return func() *Request { return nil }
	}
	const bytesPerToken = 5
	size, ready, build := int64(r.Asked)*bytesPerToken, make(chan *Request, 1), r.Sole.Build
	if p.prepared.Add(size) > mostPrepared {
		p.prepared.Add(-size)
		return func() *Request { return nil }
	}
	go func() { ready <- p.encoded(build) }()
	return func() *Request {
		defer p.prepared.Add(-size)
		return <-ready
	}
}

func (p *play) encoded(build func() Request) *Request {
	r := build()
	r.Request = p.encode(r.Request)
	return &r
}

// await returns when the step is due, with its request if there was time to build that. It reports false if the play is to stop.
func (p *play) await(due time.Duration, step Step, built *Request) (_ *Request, awake bool) {
	if due > p.now() && p.sleepUntil(due-buildAhead, p.dropped) {
		if built == nil && step.Build != nil {
			built = p.encoded(step.Build)
		}
		punctual := newAlarm()
		defer punctual.close()
		p.sleep(due, p.dropped, punctual)
	}
	select {
	case <-p.dropped:
		return nil, false
	default:
		return built, p.ctx.Err() == nil
	}
}

// send issues a step's request, and returns the steps that it was the last to hold up.
func (p *play) send(tk ticket, step Step, built *Request) (row Row, next []Step) {
	build := step.Build
	if build == nil {
		k := p.nextSession(tk.phase)
		build = func() Request { return p.source(tk.phase, k) }
	}
	if built == nil {
		built = new(build())
	}
	tk.index = int(p.counts[tk.phase].requests.Add(1)) - 1
	row = p.issue(tk, &p.seat, built, build)
	if built.Next != nil && row.Outcome != request.Cancelled {
		// A reply that was all reasoning has no answer, and servers refuse an empty message.
		next = built.Next(cmp.Or(row.Answer, row.Text), row.Outcome == request.OK)
	}

	p.mu.Lock()
	defer p.mu.Unlock()
	if p.backoff != nil {
		p.rest = p.backoff.pause(row)
	}
	for i := range next {
		next[i].Pause = max(next[i].Pause, p.rest)
	}
	p.open, p.requests = p.open+len(next)-1, p.requests+1
	p.whole = p.whole && row.Outcome != request.Cancelled
	row.Session, row.EndsSession = p.number, p.whole && p.open == 0
	return row, next
}

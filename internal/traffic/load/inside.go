package load

import "time"

// A recorded session can outlast many trials. So a window does not wait for sessions to age:
// it is given sessions that are already under way, at the points where a long run would have them.

// Sessions is what a trial takes from a workload of recorded sessions. It must be safe for concurrent use.
type Sessions interface {
	// Begin gives the first steps of a phase's k-th session.
	Begin(phase Phase, k int) []Step
	// Inside enters a session at a moment that a share from 0 to 1 picks. Shares that are evenly spread give the mix of a long run.
	Inside(share float64) Entry
	// Lasts is the mean length of a session whose requests take pace times their Nominal time.
	Lasts(pace float64) time.Duration
}

// Entry is a way into the middle of a session.
type Entry struct {
	// Fill leaves in a server's cache what the session's earlier requests would have left there.
	Fill []Step
	// Steps is called once Fill has been played.
	Steps func() []Step
	// Whole means that the moment came before the end of any request.
	Whole bool
}

// entering spaces out the fills of many plays. All at once, the last of them would time out.
type entering chan struct{}

func newEntering(plays int) entering { return make(entering, max(8, plays/8)) }

// enter fills the cache for a new play, and returns that play with its steps.
func (t *trial) enter(turn entering, share float64, backoff *failureBackoff) (*play, []Step) {
	entry := t.sessions.Inside(share)
	turn <- struct{}{}
	fill := &play{trial: t}
	fill.run(t.now(), entry.Fill, gate{
		admit: func(time.Duration) (ticket, bool) { return ticket{phase: Warmup, scheduled: t.now()}, true },
		ended: func(_ ticket, _ *Row, next []Step) []Step { return next },
	})
	<-turn
	p := t.newPlay(entry.Whole, backoff)
	p.seat = fill.seat
	return p, entry.Steps()
}

// firstShare is where the trial's evenly spread shares begin.
func (p Plan) firstShare() float64 { return newDraws(p.Seed, 4).Float64() }

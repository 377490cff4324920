package rig

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"assay/internal/lib/words"
	"assay/internal/request"
	"assay/internal/row"
	"assay/internal/traffic"
	"assay/internal/traffic/load"
)

// A verdict on a load needs a server that works once the load is off. A trial that leaves
// its server broken does not count, and its cell is in error, so that a resume measures it again.

// brokenError is about a server that died or stopped serving during a trial.
type brokenError struct{ error }

func (e brokenError) Unwrap() error { return e.error }

// leastPatience is the shortest time that a server is given to recover.
var leastPatience = 30 * time.Second

// ran is a trial whose load has stopped, and which is yet to be stored.
type ran struct {
	Trial
	*recorder
	length time.Duration
}

// longestBacklog bounds the wait for a server that works off the requests that were given up.
const longestBacklog = 15 * time.Minute

// patience allows for a server that still answers every request that was given up, at half the pace that it showed.
func (r ran) patience() time.Duration {
	return max(leastPatience, 2*r.Plan.Timeout, r.length, min(2*r.tally.backlog(), longestBacklog))
}

var errStalled = error(againError("the server failed every request for a while, but works"))

// hasStalled picks out a counted trial that would wait for a hung server once for each of its many requests.
func (t Trial) hasStalled(so *tally) bool {
	return !t.toTheEnd && t.Plan.Scenario != load.Server && t.Plan.Requests-so.measured > 2*int(t.Plan.Load) &&
		so.timeouts > int(t.Plan.Load) && slices.Max(so.lastFailed)-so.timingOutSince > leastPatience
}

// checkServer returns a brokenError unless the server can still serve.
func (b *Bench) checkServer(ctx context.Context, r ran) error {
	if r.brokenConnections || !b.Cell.Lone() {
		if err := b.server.deployment.Alive(ctx); err != nil {
			return brokenError{err}
		}
	}
	if err := b.checkReplicas(ctx, r); err != nil {
		return err
	}
	mostlyFaults := 2*r.tally.measuredFaults > max(2, r.tally.measured)
	if r.tally.trailing() == 0 && !mostlyFaults {
		return nil
	}
	b.Doing(r.Stage + "  waiting for the server to recover")
	waited := words.Millis(float64(r.patience().Milliseconds()))
	evidence := "it could not answer a probe for " + waited
	failure, err := b.client().AwaitProbe(ctx, r.patience())
	// A server may fail whatever asks for log-probabilities, and work well.
	if failure == nil && r.Scoring != nil && r.Scoring.Top > 0 {
		return err
	}
	// One failure may be chance, or that request's own.
	if failure == nil && err == nil && r.tally.trailing() > 1 {
		evidence = "it could not answer such a request for " + waited
		if failure, err = b.offer(r.Trial).AwaitRequest(ctx, r.patience()); failure != nil && failure.Outcome == request.Timeout {
			evidence += "; if it is only slow, raise trial.timeout"
		}
	}
	if failure == nil && err == nil && mostlyFaults {
		evidence = "it failed most such requests, sent one at a time"
		failure, err = b.offer(r.Trial).UsualFailure(ctx, r.patience())
	}
	if failure == nil {
		return err
	}
	return brokenError{fmt.Errorf("the server is broken (%s)\nrequests failed in %s at %s, and with the load off %s", describe(*failure), r.Stage, r.load(), evidence)}
}

func describe(f request.Failure) string { return string(f.Outcome) + ": " + f.Reason }

func (b *Bench) offer(t Trial) traffic.Offer {
	if t.Scoring == nil {
		return b.client().Offer(t.Plan, b.Plans().Seed(t.Repeat), t.requests())
	}
	client := b.clientOf(t.Scoring.API(b.Cell.Serving), b.server.deployment.Entrances()...)
	offer := client.Offer(t.Plan, b.Plans().Seed(t.Repeat), t.requests())
	client.Score(&offer, *t.Scoring)
	return offer
}

// blameLoad finds out whether the load of a search's trial broke its server, which a resume would only do again. If so, it
// returns a trial that counts, as a failed point. That takes a fresh launch that breaks at this load too, after fewer requests
// than one trial at a lower load has served, and then another that works.
func (b *Bench) blameLoad(ctx context.Context, t Trial, spoilt row.Trial, breakage error) (row.Trial, error) {
	survived, err := b.mostServedBelow(ctx, t)
	switch {
	case err != nil || survived == 0:
		return spoilt, cmp.Or(err, breakage)
	case b.Cell.Attached():
		return spoilt, suspectLoad(breakage, t)
	}
	b.Lines().Say(t.Stage, "%-11s  the server broke; launching it again, to see whether this load is the cause", t.load())
	if tail := b.server.stop(); tail != "" {
		breakage = fmt.Errorf("%w\nthe server's log ends:\n%s", breakage, tail)
	}
	collapsed := false
	t.toTheEnd = true
	// The load goes on if the server dies, so that the requests that it would have lost are on record.
	done, err := b.attempt(ctx, t, context.WithCancelCause, func(ctx context.Context, r ran) error {
		err := b.checkServer(ctx, r)
		if _, broke := errors.AsType[brokenError](err); !broke || !r.collapsedWithin(survived, b.maxFailureRate()) {
			return err
		}
		b.server.stop()
		if err := b.EnsureUp(ctx); err != nil {
			return err
		}
		failure, failed := b.offer(t).AwaitRequest(ctx, r.patience())
		if collapsed = failure == nil && failed == nil; collapsed {
			return nil
		}
		return cmp.Or(failed, err)
	})
	switch _, broke := errors.AsType[brokenError](err); {
	case broke:
		return done, suspectLoad(err, t)
	case err != nil:
		return done, err
	case !collapsed:
		b.server.stop()
		return done, fmt.Errorf("%w\na fresh launch then served %s, so the load is not the cause", breakage, t.load())
	}
	text := t.load() + " killed or hung the server on two launches, and it had to be started again; limit what reaches it in production"
	b.Lines().Warn(ctx, t.Stage, text)
	return done, b.Record.AddEvent(row.Event{Kind: row.Released, At: time.Now(), Text: text, HeldNS: b.Held.Take()})
}

func suspectLoad(breakage error, t Trial) error {
	return fmt.Errorf("%w\nit had served lower loads; if %s broke it, keep under that with the workload's sweep, or stages.sweep.maxLoad", breakage, t.load())
}

// collapsedWithin reports whether the trial fails, and broke its server sooner than wear could have: a server that
// breaks after so many requests would get through as many as it has survived, less those in flight.
func (r ran) collapsedWithin(survived int, maxFailureRate float64) bool {
	t := &r.tally
	return t.valid < max(survived/2, survived-int(r.Plan.Load)) && t.measuredFailed >= 2 && float64(t.measuredFailed) > maxFailureRate*float64(t.measured)
}

func (b *Bench) maxFailureRate() float64 {
	return *cmp.Or(b.Cell.Workload.SLO.MaxFailureRate, new(0.0))
}

// searching are the stages that look for the edge, and so offer loads beyond it.
var searching = []string{"sweep", "recheck", "confirm", "quote"}

func (b *Bench) searchedBelow(t Trial) func(row.Trial) bool {
	return func(other row.Trial) bool {
		return b.Counts(other) && slices.Contains(searching, other.Stage) && other.Load < t.Plan.Load
	}
}

// StepBack is for a search that may begin at any load, and whose trial t has ended in err. If that broke a launched server
// and no lower load has been tried, the load may be the cause. It then records the breakage and returns nil, so that one can be.
func (b *Bench) StepBack(ctx context.Context, t Trial, err error) error {
	if _, broke := errors.AsType[brokenError](err); !broke || ctx.Err() != nil || b.Cell.Attached() || slices.ContainsFunc(b.Record.Trials(), b.searchedBelow(t)) {
		return err
	}
	text := "the server broke at " + t.load() + ", before any lower load was tried, and had to be started again"
	b.Lines().Warn(ctx, t.Stage, text)
	return b.end(row.Released, text)
}

// mostServedBelow is the most valid requests of any of the search's trials at a lower load. It is 0 for a trial of another stage.
func (b *Bench) mostServedBelow(ctx context.Context, t Trial) (int, error) {
	lower := b.searchedBelow(t)
	if !slices.Contains(searching, t.Stage) || !slices.ContainsFunc(b.Record.Trials(), lower) {
		return 0, nil
	}
	most, err := b.Record.Only(lower)(ctx, "select coalesce(max(n), 0) from (select count(*) as n from requests where outcome = 'ok' group by trial)")
	if err != nil {
		return 0, err
	}
	return int(most.Rows[0][0].(int64)), nil
}

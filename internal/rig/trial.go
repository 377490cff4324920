package rig

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"assay/internal/deploy"
	"assay/internal/lib/words"
	"assay/internal/record"
	"assay/internal/request"
	"assay/internal/row"
	"assay/internal/traffic"
	"assay/internal/traffic/load"
)

// DrainWithoutMetrics is what a trial takes beyond its load, where the server does not show its queue.
const DrainWithoutMetrics = deploy.DrainWithoutMetrics

// Trial is one window of load that is yet to be run. Its stage, variant, load and repeat identify it.
type Trial struct {
	Stage, Variant string
	Repeat         int
	Plan           load.Plan
	// Prompts are sent verbatim, and their outputs kept. Without them the workload is sent.
	Prompts []Prompt
	// Scoring, if set, asks for the log-probabilities of the replies to the Prompts. KeepsPromptIDs stores the prompts' tokens too.
	Scoring        *Scoring
	KeepsPromptIDs bool
	// Ready is how long the launch took that this trial is the first to follow.
	Ready time.Duration
	// MayEndEarly closes the window once the verdict is sure, if the plan has a rule for that.
	// Such a trial is a fair sample for its verdict, but not for a point that pools several.
	MayEndEarly bool

	// toTheEnd keeps the load on however long the server fails.
	toTheEnd bool
}

// Scoring says which log-probabilities a trial asks for.
type Scoring = traffic.Scoring

// Prompt is a request whose text must reach the server as it is.
type Prompt struct {
	request.Request
	Eval string
	Item int
	// Scored is how many of the prompt's last tokens are the answer to be scored.
	Scored int
}

func (t Trial) requests() (requests []request.Request) {
	for _, p := range t.Prompts {
		requests = append(requests, p.Request)
	}
	return requests
}

func (t Trial) load() string { return words.LoadOf(t.Plan.Sessions, t.Plan.Load, t.Plan.Scenario) }

// Find looks for t among the trials that are complete on this machine.
func (b *Bench) Find(t Trial) (done row.Trial, found bool) {
	if b.Sought != nil {
		defer func() { b.Sought(t, done, found) }()
	}
	for _, done := range slices.Backward(b.Record.Trials()) {
		if b.Counts(done) && done.Stage == t.Stage && done.Variant == t.Variant && done.Load == t.Plan.Load && done.Repeat == int64(t.Repeat) {
			return done, true
		}
	}
	return row.Trial{}, false
}

// Counts reports whether a trial is complete, of this machine, and not cut short for another SLO.
func (b *Bench) Counts(t row.Trial) bool {
	return t.Status == row.Complete && t.Machine == b.Machine && !b.missedAnotherSLO(t)
}

// Measure runs t unless it is already done. What an interrupted trial measured is kept, and counts for nothing.
func (b *Bench) Measure(ctx context.Context, t Trial) (done row.Trial, fresh bool, err error) {
	if done, ok := b.Find(t); ok {
		return done, false, nil
	}
	done, err = b.attempt(ctx, t, b.server.watch, b.checkServer)
	if again, ok := errors.AsType[againError](err); ok {
		b.Lines().Say(t.Stage, "%-11s  %s; measuring again", t.load(), again)
		t.toTheEnd = true
		done, err = b.attempt(ctx, t, b.server.watch, b.checkServer)
	}
	if _, broke := errors.AsType[brokenError](err); broke && ctx.Err() == nil {
		done, err = b.blameLoad(ctx, t, done, err)
	}
	return done, true, err
}

// ErrRefused is why a gentle trial does not count whose load was taken off.
var ErrRefused = errors.New("the server refused the load")

// againError says why a trial does not count, and is to be run once more, to its end.
type againError string

func (e againError) Error() string { return string(e) }

type (
	// watcher gives a trial its context.
	watcher func(context.Context) (context.Context, context.CancelCauseFunc)
	// checker says why a trial that ran to its end must not count.
	checker func(context.Context, ran) error
)

func (b *Bench) attempt(ctx context.Context, t Trial, watch watcher, check checker) (done row.Trial, err error) {
	if err := cmp.Or(t.Plan.Validate(), b.BeforeTrial(ctx)); err != nil {
		return done, err
	}
	if err := b.EnsureUp(ctx); err != nil {
		return done, err
	}
	writer, err := b.Record.Begin(t.Stage, t.Plan.Load)
	if err != nil {
		return done, err
	}
	b.Doing(t.Stage + "  " + t.load())
	done, abandoned, err := b.run(ctx, t, writer, watch, check)
	if _, again := errors.AsType[againError](err); abandoned && (err == nil || again) {
		err = cmp.Or(b.drain(ctx), err)
	}
	return done, err
}

// run offers the load and stores what came of it. It reports whether the server may still hold requests.
func (b *Bench) run(ctx context.Context, t Trial, writer record.Trial, watch watcher, check checker) (done row.Trial, abandoned bool, err error) {
	s := &b.server
	ctx, abort := watch(ctx)
	defer abort(nil)
	loading, stall := context.WithCancelCause(ctx)
	defer stall(nil)
	offer, launch := b.offer(t), b.launchNumber()
	rec := &recorder{writer: writer, trial: t, forced: offer.Target.Forced, models: b.modelNames(), secrets: b.Secrets, progress: b.Progress, abort: abort, stall: stall}
	if b.Cell.Engine.Tokenize != nil {
		rec.tokenize = s.tokenize
	}

	local := traffic.Local{Delay: rec.start()}
	offer.Plan.Early = b.earlyRule(t)
	sampling := startSampling(ctx, t, s.deployment.Sources(s.cards), b.site().Meter(b.Cell))
	window, err := cmp.Or[traffic.Generator](b.Generator, local).Run(loading, offer, rec.add)
	if err != nil {
		abort(err)
		window.Began = cmp.Or(window.Began, time.Now())
	}
	samples := sampling.stop(ctx, window, b.Lines())
	rec.finish(ctx)
	for _, failure := range rec.failures {
		b.Lines().Warn(ctx, t.Stage, "at "+t.load()+" a request failed as "+describe(failure))
	}
	if rec.otherModel != "" {
		b.Lines().Warn(ctx, t.Stage, "a reply came from another model, "+rec.otherModel)
	}

	s.mayBeDegraded = s.mayBeDegraded || rec.serverFailed
	status, cause := row.Complete, context.Cause(ctx)
	if window.Refused {
		b.RestUntil, cause = window.RestUntil, cmp.Or(cause, ErrRefused)
	}
	if cause == nil {
		cause = check(ctx, ran{t, rec, window.Total})
	}
	if cause == nil && window.Interrupted {
		cause = cmp.Or(context.Cause(loading), errNotSure)
	}
	if errors.Is(cause, deploy.ErrExited) {
		cause = brokenError{cause}
	}
	if cause != nil {
		status = row.Interrupted
	}
	writer.SetLogprobs(rec.logprobs)
	done, err = writer.Finish(row.Trial{
		Repeat: int64(t.Repeat), Status: status, Variant: t.Variant, Scenario: t.Plan.Scenario, SLO: b.Cell.Workload.SLO.String(),
		Machine: b.Machine, StartedAt: window.Began, WindowStartNS: int64(window.Start), WindowEndNS: int64(window.End),
		LengthNS: int64(window.Total), ReadyNS: int64(t.Ready), HeldNS: b.Held.Take(), Launch: launch, EndedEarly: string(window.Early),
	}, rec.outputs, samples)
	return done, window.Abandoned > 0, cmp.Or(err, cause)
}

func (b *Bench) drain(ctx context.Context) error {
	busy, err := b.server.deployment.Drain(ctx, b.Experiment.Trial.Timeout.Duration)
	if busy {
		b.server.mayBeDegraded = true
		b.Lines().Say("drain", "the server is still busy after trial.timeout; is someone else using it?")
	}
	return err
}

package rig

import (
	"cmp"
	"context"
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
	// Ready is how long the launch took that this trial is the first to follow.
	Ready time.Duration
}

// Prompt is a request whose text must reach the server as it is.
type Prompt struct {
	request.Request
	Eval string
	Item int
}

func (t Trial) requests() (requests []request.Request) {
	for _, p := range t.Prompts {
		requests = append(requests, p.Request)
	}
	return requests
}

// Find looks for t among the trials that are complete on this machine.
func (b *Bench) Find(t Trial) (row.Trial, bool) {
	for _, done := range slices.Backward(b.Record.Trials()) {
		if b.Counts(done) && done.Stage == t.Stage && done.Variant == t.Variant && done.Load == t.Plan.Load && done.Repeat == int64(t.Repeat) {
			return done, true
		}
	}
	return row.Trial{}, false
}

// Counts reports whether a trial is complete, and of this machine.
func (b *Bench) Counts(t row.Trial) bool { return t.Status == row.Complete && t.Machine == b.Machine }

// Measure runs t unless it is already done. What an interrupted trial measured is kept, and counts for nothing.
func (b *Bench) Measure(ctx context.Context, t Trial) (done row.Trial, fresh bool, err error) {
	if done, ok := b.Find(t); ok {
		return done, false, nil
	}
	if err := cmp.Or(t.Plan.Validate(), b.BeforeTrial(ctx)); err != nil {
		return done, false, err
	}
	if err := b.EnsureUp(ctx); err != nil {
		return done, false, err
	}
	writer, err := b.Record.Begin(t.Stage, t.Plan.Load)
	if err != nil {
		return done, false, err
	}
	b.Doing(t.Stage + "  " + words.Load(t.Plan.Load, t.Plan.Scenario))
	done, abandoned, err := b.run(ctx, t, writer)
	if err == nil && abandoned {
		err = b.drain(ctx)
	}
	return done, true, err
}

// run offers the load and stores what came of it. It reports whether the server may still hold requests.
func (b *Bench) run(ctx context.Context, t Trial, writer record.Trial) (done row.Trial, abandoned bool, err error) {
	s := &b.server
	ctx, abort := s.watch(ctx)
	defer abort(nil)
	offer := b.client().Offer(t.Plan, b.Plans().Seed(t.Repeat), t.requests())
	rec := &recorder{writer: writer, trial: t, forced: offer.Target.Forced, models: b.modelNames(), secrets: b.Secrets, progress: b.Progress, abort: abort}
	if b.Cell.Engine.Tokenize != nil {
		rec.tokenize = s.tokenize
	}

	rec.start()
	sampling := startSampling(ctx, t, s.deployment.Sources(s.cards), b.site().Meter(b.Cell))
	window, err := cmp.Or[traffic.Generator](b.Generator, traffic.Local{}).Run(ctx, offer, rec.add)
	if err != nil {
		abort(err)
		window.Began = cmp.Or(window.Began, time.Now())
	}
	samples := sampling.stop(ctx, window, b.Lines())
	rec.finish(ctx)
	for _, warning := range []string{rec.warnings.failure, rec.warnings.model} {
		if warning != "" {
			b.Lines().Warn(ctx, t.Stage, warning)
		}
	}

	status, cause := row.Complete, context.Cause(ctx)
	if cause == nil && rec.brokenConnections {
		cause = s.deployment.Alive(ctx)
	}
	if cause != nil {
		status = row.Interrupted
	}
	s.mayBeDegraded = s.mayBeDegraded || rec.serverFailed
	done, err = writer.Finish(row.Trial{
		Repeat: int64(t.Repeat), Status: status, Variant: t.Variant, Scenario: t.Plan.Scenario, SLO: b.Cell.Workload.SLO.String(),
		Machine: b.Machine, StartedAt: window.Began, WindowStartNS: int64(window.Start), WindowEndNS: int64(window.End),
		LengthNS: int64(window.Total), ReadyNS: int64(t.Ready), HeldNS: b.Held.Take(),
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

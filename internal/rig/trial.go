package rig

import (
	"cmp"
	"context"
	"slices"
	"time"

	"assay/internal/lib/words"
	"assay/internal/row"
	"assay/internal/traffic/load"
)

// DrainWithoutMetrics is how long a server that does not show its queue is left to empty it.
const DrainWithoutMetrics = time.Second

// Trial is one window of load that is yet to be run. Its stage, variant, load and repeat identify it.
type Trial struct {
	Stage, Variant string
	Repeat         int
	Plan           load.Plan
	// Prompts are sent verbatim, and their outputs kept. Without them the workload is dealt.
	Prompts []Prompt
	// Ready is how long the launch took that this trial is the first to follow.
	Ready time.Duration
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
	client, err := b.client(t.Prompts != nil)
	if err != nil {
		return done, false, err
	}
	writer, err := b.Record.Begin(t.Stage, t.Plan.Load)
	if err != nil {
		return done, false, err
	}
	b.Doing(t.Stage + "  " + words.Load(t.Plan.Load, t.Plan.Scenario))

	running, stop := b.server.watch(ctx)
	defer stop(nil)
	traffic := b.traffic(t)
	rec := b.startRecorder(writer, t, stop)
	sampled := b.observe(running, t)
	window := traffic.offer(running, t.Plan, client, rec.add)
	client.Close()
	samples := sampled(window)
	rec.finish(running)

	status, cause := row.Complete, context.Cause(running)
	if cause == nil && rec.brokenConnections {
		cause = b.gone(running)
	}
	if cause != nil {
		status = row.Interrupted
	}
	b.server.strained = b.server.strained || rec.strained
	done, err = writer.Finish(row.Trial{
		Repeat: int64(t.Repeat), Status: status, Variant: t.Variant, Scenario: t.Plan.Scenario, SLO: b.Cell.Workload.SLO.String(),
		Machine: b.Machine, StartedAt: window.Began, WindowStartNS: int64(window.Start), WindowEndNS: int64(window.End),
		LengthNS: int64(window.Total), ReadyNS: int64(t.Ready), HeldNS: b.TakeHeld(),
	}, rec.outputs, samples)
	if err = cmp.Or(err, cause); err == nil && window.Abandoned > 0 {
		err = b.drain(ctx)
	}
	return done, true, err
}

// drain waits until the server has dropped the requests that we abandoned, so that they do not load the next trial.
func (b *Bench) drain(ctx context.Context) error {
	m := b.Cell.Engine.Metrics
	if m == nil {
		return Sleep(ctx, DrainWithoutMetrics)
	}
	busy := func(x float64) bool { return x > 0 }
	for deadline := time.Now().Add(b.Experiment.Trial.Timeout.Duration); time.Now().Before(deadline); {
		values, err := b.server.Metrics(ctx, m.Route, m.Queue, m.Batch)
		if err != nil || len(values) == 0 {
			return Sleep(ctx, DrainWithoutMetrics)
		}
		if !slices.ContainsFunc(values[m.Queue], busy) && !slices.ContainsFunc(values[m.Batch], busy) {
			if values[m.Queue] == nil || values[m.Batch] == nil {
				// One gauge at zero does not show that the server is idle.
				return Sleep(ctx, DrainWithoutMetrics)
			}
			return nil
		}
		if err := Sleep(ctx, 20*time.Millisecond); err != nil {
			return err
		}
	}
	b.server.strained = true
	b.Say("drain", "the server is still busy after trial.timeout; is someone else using it?")
	return nil
}

package stages

import (
	"cmp"
	"context"
	"slices"
	"time"

	"assay/internal/load"
	"assay/internal/row"
	"assay/internal/words"
)

const drainWithoutMetrics = time.Second

// trial is one window of load that is yet to be run. Its stage, variant, load and repeat identify it.
type trial struct {
	stage, variant string
	repeat         int
	plan           load.Plan
	// prompts are sent verbatim, and their outputs kept. Without them the workload is dealt.
	prompts []prompt
	// ready is how long the launch took that this trial is the first to follow.
	ready time.Duration
}

// find looks for t among the trials that are complete on this machine.
func (b *Bench) find(t trial) (row.Trial, bool) {
	for _, done := range slices.Backward(b.Ledger.Trials) {
		if b.counts(done) && done.Stage == t.stage && done.Variant == t.variant && done.Load == t.plan.Load && done.Repeat == int64(t.repeat) {
			return done, true
		}
	}
	return row.Trial{}, false
}

func (b *Bench) counts(t row.Trial) bool { return t.Status == row.Complete && t.Machine == b.machine }

// measure runs t unless it is already done. What an interrupted trial measured is kept, and counts for nothing.
func (b *Bench) measure(ctx context.Context, t trial) (done row.Trial, fresh bool, err error) {
	if done, ok := b.find(t); ok {
		return done, false, nil
	}
	if err := cmp.Or(t.plan.Validate(), b.BeforeTrial(ctx)); err != nil {
		return done, false, err
	}
	if err := b.ensureUp(ctx); err != nil {
		return done, false, err
	}
	client, err := b.client(t.prompts != nil)
	if err != nil {
		return done, false, err
	}
	writer, err := b.Ledger.Begin(t.stage, t.plan.Load)
	if err != nil {
		return done, false, err
	}
	b.doing(t.stage + "  " + words.Load(t.plan.Load, t.plan.Scenario))

	running, stop := b.server.watch(ctx)
	defer stop(nil)
	traffic := b.traffic(t)
	rec := b.startRecorder(writer, t, stop)
	sampled := b.observe(running, t)
	window := traffic.offer(running, t.plan, client, rec.add)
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
	done, err = writer.Finish(row.Trial{
		Repeat: int64(t.repeat), Status: status, Variant: t.variant, Scenario: t.plan.Scenario, SLO: b.Cell.Workload.SLO.String(),
		Machine: b.machine, StartedAt: window.Began, WindowStartNS: int64(window.Start), WindowEndNS: int64(window.End),
		LengthNS: int64(window.Total), ReadyNS: int64(t.ready), HeldNS: b.takeHeld(),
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
		return sleep(ctx, drainWithoutMetrics)
	}
	busy := func(x float64) bool { return x > 0 }
	for deadline := time.Now().Add(b.Experiment.Trial.Timeout.Duration); time.Now().Before(deadline); {
		values, err := b.server.Metrics(ctx, m.Route, m.Queue, m.Batch)
		if err != nil || len(values) == 0 {
			return sleep(ctx, drainWithoutMetrics)
		}
		if !slices.ContainsFunc(values[m.Queue], busy) && !slices.ContainsFunc(values[m.Batch], busy) {
			if values[m.Queue] == nil || values[m.Batch] == nil {
				// One gauge at zero does not show that the server is idle.
				return sleep(ctx, drainWithoutMetrics)
			}
			return nil
		}
		if err := sleep(ctx, 20*time.Millisecond); err != nil {
			return err
		}
	}
	b.say("drain", "the server is still busy after trial.timeout; is someone else using it?")
	return nil
}

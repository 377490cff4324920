package rig

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"assay/internal/deploy"
	"assay/internal/deploy/telemetry/gpu"
	"assay/internal/record"
	"assay/internal/row"
)

// EnsureUp brings back a server that was released, and takes it past its first request.
func (b *Bench) EnsureUp(ctx context.Context) error {
	if b.server.up() {
		return nil
	}
	if _, err := b.Launch(ctx); err != nil || b.Cell.Attached() {
		return err
	}
	if _, err := b.client().Probe(ctx, "hello"); err != nil {
		return err
	}
	return b.WarmReplicas(ctx)
}

// Launch starts the server afresh, or attaches to it, and returns how long it took to become ready. It generates nothing.
func (b *Bench) Launch(ctx context.Context) (time.Duration, error) {
	b.server.stop()
	b.Held.start()
	launcher := b.Launcher
	if launcher == nil {
		launcher = deploy.For(b.Cell)
	}
	b.server.launch = launch{cell: b.Cell.Name, logs: deploy.NewLogs(b.Secrets, b.Record.Log)}
	d, err := launcher.Launch(ctx, b.Cell, b.site(), b.server.logs)
	if err != nil {
		return 0, err
	}
	b.server.deployment = d
	return d.Startup(), nil
}

// launchNumber names the present launch by the first of the cell's trials that it serves. An attached server has none.
func (b *Bench) launchNumber() int64 {
	if b.server.firstTrial == 0 && !b.Cell.Attached() {
		b.server.firstTrial = int64(len(b.Record.Trials())) + 1
	}
	return b.server.firstTrial
}

// ResetCache empties a launched server's prefix cache, where its engine can.
func (b *Bench) ResetCache(ctx context.Context) error {
	if b.Cell.Engine.Cache.Reset == "" || b.Cell.Attached() {
		return nil
	}
	if err := b.EnsureUp(ctx); err != nil {
		return err
	}
	b.server.deployment.ResetCache(ctx)
	return nil
}

func (b *Bench) site() *deploy.Site {
	if b.server.site == nil {
		b.server.site = &deploy.Site{
			Experiment: b.Experiment, Program: b.Program, Checkpoint: b.Checkpoint, Secrets: b.Secrets,
			Doing:        b.Doing,
			Say:          func(text string) { b.Lines().Say("provision", "%s", text) },
			EarlierCards: func(ctx context.Context) ([]string, error) { return earlierCards(ctx, b.Record) },
		}
	}
	return b.server.site
}

func earlierCards(ctx context.Context, r record.CellRecord) ([]string, error) {
	if len(r.Trials()) == 0 {
		return nil, nil
	}
	query := r.Only(func(row.Trial) bool { return false })
	last, err := query(ctx, "select coalesce(arg_max(observed, event), '') from facts where fact = 'card_uuids'")
	if err != nil {
		return nil, err
	}
	return strings.Split(fmt.Sprint(last.Rows[0][0]), ", "), nil
}

// server is a cell's deployment: its present launch, and what holds from one launch to the next.
type server struct {
	launch
	site        *deploy.Site
	cardsBefore deploy.GPUSnapshot // as they were before the launch that Inspect looks at

	// Inspect finds these: the name that requests carry, and the cards to sample.
	model string
	cards gpu.Use
}

// tokenize has the server count the tokens of a text.
func (s *server) tokenize(ctx context.Context, text string) (int, error) {
	return s.deployment.Tokenize(ctx, s.model, text)
}

// launch is zero while the server is down. One that failed has logs and no deployment.
type launch struct {
	deployment *deploy.Deployment
	logs       *deploy.Logs
	// cell is the one that it was launched for, and whose log it writes.
	cell       string
	firstTrial int64
	// mayBeDegraded means that it has failed a request, or would not drain.
	mayBeDegraded bool
}

func (l *launch) up() bool { return l.deployment != nil }

func (l *launch) asGoodAsNew() bool {
	if !l.up() || l.mayBeDegraded || l.deployment.Err() != nil {
		return false
	}
	select {
	case <-l.logs.PromptCut():
		return false
	default:
		return true
	}
}

// stop returns the end of the server's log.
func (l *launch) stop() (tail string) {
	if l.up() {
		l.deployment.Stop()
	}
	if l.logs != nil {
		tail = l.logs.Close()
	}
	*l = launch{}
	return tail
}

var errCutPrompt error = unfitError{errors.New("the server cut a prompt that exceeds its context, and answered as if it had not; give it more context, or shorten the prompts")}

// watch returns a context that ends when a member does, or says that it has cut a prompt.
func (l *launch) watch(ctx context.Context) (context.Context, context.CancelCauseFunc) {
	ctx, cancel := context.WithCancelCause(ctx)
	d, cut := l.deployment, l.logs.PromptCut()
	go func() {
		if err := d.Watch(ctx); err != nil {
			cancel(err)
		}
	}()
	go func() {
		select {
		case <-cut:
			cancel(errCutPrompt)
		case <-ctx.Done():
		}
	}()
	return ctx, cancel
}

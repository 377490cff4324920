package rig

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"assay/internal/deploy"
	"assay/internal/deploy/facts"
	"assay/internal/row"
	"assay/internal/traffic"
)

// Inspect brings the server up unless it was handed over, and finds what is really there. The facts are
// nil if it could not look; otherwise the error is what they show to be wrong, and they are to be recorded.
func (b *Bench) Inspect(ctx context.Context) ([]row.Fact, error) {
	if !b.server.up() {
		b.server.cardsBefore = deploy.SnapshotGPUs(b.Cell)
		if _, err := b.Launch(ctx); err != nil {
			return nil, err
		}
	}
	b.Doing("provision")
	var f facts.List
	subject := facts.Subject{Cell: b.Cell, Site: b.site(), Deployment: b.server.deployment}
	model, evidence, err := b.inspectModel(ctx, subject, &f)
	subject.Host(ctx, &f, b.server.cell)
	if b.JobFacts != nil {
		for _, fact := range b.JobFacts(ctx) {
			f.Note(fact.Fact, fact.Observed)
		}
	}
	cards, cardsErr := subject.Cards(ctx, &f, b.server.cardsBefore)
	b.server.cards, err = cards, cmp.Or(err, cardsErr)
	b.Machine, b.Startup = f.Fingerprint(!b.Cell.Attached() || subject.Deployment.Entrances()[0].Local()), subject.Deployment.Startup()

	if unfit := cmp.Or(f.Mismatch(evidence), b.client().CheckContext(cmp.Or(f.Observed("request_limit"), f.Observed("context_length"))), subject.OpenFiles(&f)); err == nil && unfit != nil {
		err = unfitError{unfit}
	}
	if err == nil {
		if err := subject.Meter(ctx, &f); err != nil {
			b.Lines().Warn(ctx, "power", err.Error())
		}
		err = model.Doubt(b.Cell, b.calibrate(ctx, &f))
	}
	if err == nil && !b.Cell.Engine.Lazy {
		err = b.WarmReplicas(ctx)
	}
	if err == nil {
		subject.Router(ctx, &f)
		err = b.inspectReplies(ctx, &f)
	}
	if ctx.Err() != nil {
		// Facts that an interrupt left unread would pass for another machine.
		return nil, context.Cause(ctx)
	}
	for i := range f {
		f[i].Declared, f[i].Observed = b.Secrets.Redact(f[i].Declared), b.Secrets.Redact(f[i].Observed)
	}
	return f, err
}

// ChangedFacts words what may make two inspections find different machines.
func ChangedFacts(before, after []row.Fact) []string { return (*facts.List)(&before).ChangedIn(after) }

func (b *Bench) inspectModel(ctx context.Context, subject facts.Subject, f *facts.List) (model deploy.Model, evidence []string, err error) {
	if model, err = b.chooseModel(ctx, subject); err != nil {
		return model, nil, unfitError{err}
	}
	b.server.model = model.Name
	if b.Cell.Engine.Lazy {
		if _, err := b.client().Probe(ctx, "hello"); err != nil {
			return model, nil, model.Doubt(b.Cell, err)
		}
		if err := b.WarmReplicas(ctx); err != nil {
			return model, nil, err
		}
	}
	evidence, err = subject.Servers(ctx, f, model)
	return model, evidence, err
}

func (b *Bench) calibrate(ctx context.Context, f *facts.List) error {
	client := b.client()
	proxy, err := client.Proxy()
	if err != nil {
		return err
	}
	f.Note("proxy", proxy)
	if b.Workload.UnitAssumed {
		f.Note("caveat_time_unit", "the trace's times are numbers of no stated unit, and were read as seconds; set timeUnit")
	}
	if api := b.Cell.Serving.API; slices.Contains(b.Cell.Engine.IgnoresFormatOver, api) && b.Workload.AsksForFormat() {
		f.Note("caveat_format", "this engine ignores a response format over "+api+`, so its replies are not constrained, and cost less; use api: "chat"`)
	}
	f.Note("caveat_bursts", b.Plans().RareBursts())
	if ignored, err := client.IgnoresImages(ctx); err != nil {
		return err
	} else if ignored {
		f.Note("caveat_images", "the server counts no tokens for the images, so it may not be looking at them; check that its model takes images")
	}
	b.Calibration, err = client.Calibrate(ctx, b.server.tokenize)
	if _, usable := errors.AsType[traffic.UncalibratedError](err); usable {
		f.Note("uncalibrated", err.Error())
		return nil
	}
	return err
}

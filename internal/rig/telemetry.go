package rig

import (
	"context"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"assay/internal/deploy/telemetry"
	"assay/internal/deploy/telemetry/gpu"
	"assay/internal/lib/words"
	"assay/internal/row"
	"assay/internal/traffic/load"
)

// observe starts sampling for t. The function that it returns must be called when the load has stopped.
func (b *Bench) observe(ctx context.Context, t Trial) func(load.Window) []row.Sample {
	// A reading can wake the server or a card, and the request would then not be cold.
	if t.Stage == "cold" {
		return func(load.Window) []row.Sample { return nil }
	}
	var collect telemetry.Collect
	if meter := b.meter(); meter != nil {
		collect = meter.Begin(ctx)
	}
	var expected time.Duration
	if t.Plan.Requests == 0 {
		expected = t.Plan.Duration
	}
	sampler := telemetry.Start(ctx, expected, b.sources()...)

	return func(w load.Window) []row.Sample {
		readings, problems := sampler.Stop(ctx)
		for _, err := range problems {
			b.Warn(ctx, "telemetry", err.Error())
		}
		if collect != nil {
			watts, err := collect(ctx, w.Began, w.Began.Add(w.Total))
			if readings = append(readings, watts...); watts == nil {
				b.Warn(ctx, "power", "a "+t.Stage+" trial has no wall power: "+err.Error())
			} else if err != nil {
				b.Warn(ctx, "power", err.Error())
			}
		}
		samples := make([]row.Sample, len(readings))
		for i, r := range readings {
			samples[i] = row.Sample{AtNS: int64(r.At.Sub(w.Began)), Metric: r.Metric, Device: r.Device, Value: r.Value}
		}
		return samples
	}
}

// sources leaves this machine out for an attached server, which may be anywhere, even behind a tunnel to localhost.
func (b *Bench) sources() []telemetry.Source {
	var sources []telemetry.Source
	if m := b.Cell.Engine.Metrics; m != nil {
		sources = append(sources, telemetry.Server(b.server.Endpoint,
			telemetry.ServerMetrics{Route: m.Route, Queue: m.Queue, Batch: m.Batch, KV: m.KV, Preemptions: m.Preemptions}))
	}
	if b.Cell.Attached() {
		return sources
	}
	tree := telemetry.NewTree(b.server.process.Pid())
	sources = append(sources, telemetry.HostMemory())
	if !b.inContainer() {
		sources = append(sources, tree.Source())
	}
	if b.cards.Cards != nil {
		sources = append(sources, telemetry.Cards(gpu.Open, b.cards, tree.PIDs))
	}
	return sources
}

// inContainer reports whether what we launched is only a client, whose processes and environment are not the server's.
func (b *Bench) inContainer() bool {
	i := slices.IndexFunc(b.server.command, func(arg string) bool {
		return slices.Contains([]string{"docker", "podman", "nerdctl"}, filepath.Base(arg))
	})
	return i >= 0 && slices.Contains(b.server.command[i:], "run")
}

func (b *Bench) meter() telemetry.Meter {
	switch p := b.Cell.Hardware.Power; {
	case p == nil:
		return nil
	case p.Command != nil:
		return telemetry.Command{Args: p.Command, Dir: b.Experiment.Dir, Redact: b.Secrets.Redact}
	default:
		log := telemetry.Log{Path: b.Experiment.Path(p.Log), TimeColumn: p.Columns["time"], PowerColumn: p.Columns["power"],
			TimeUnit: p.TimeUnit, Unit: p.Unit, Lag: 10 * time.Second}
		if p.Lag != nil {
			log.Lag = p.Lag.Duration
		}
		if p.TimeZone != "" {
			log.Zone, _ = time.LoadLocation(p.TimeZone) // checked when the experiment was loaded
		}
		return log
	}
}

// meterFacts tries the meter, so that a fault shows before hours are spent without it.
func (b *Bench) meterFacts(ctx context.Context, f *facts) {
	p := b.Cell.Hardware.Power
	if p == nil {
		return
	}
	how := "the meter's log " + p.Log
	if p.Command != nil {
		how = "the meter command " + strings.Join(p.Command, " ")
	}
	collect, now := b.meter().Begin(ctx), time.Now()
	if watts, err := collect(ctx, now, now); watts == nil {
		b.Warn(ctx, "power", "the meter gives no reading: "+err.Error())
		f.hold("power_meter", how, "", nil)
		return
	}
	f.note("power_meter", how)
}

// Warn says a thing once, and nothing about readings that an interrupt cut short.
func (b *Bench) Warn(ctx context.Context, topic, text string) {
	if ctx.Err() == nil && !slices.Contains(b.warned, text) {
		b.warned = append(b.warned, text)
		b.Say(topic, "warning: %s", words.Printable(b.Secrets.Redact(text)))
	}
}

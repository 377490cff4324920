package rig

import (
	"context"
	"time"

	"assay/internal/deploy/telemetry"
	"assay/internal/row"
	"assay/internal/traffic/load"
)

// sampling is the telemetry of one trial, while its load runs.
type sampling struct {
	stage   string
	sampler *telemetry.Sampler
	power   telemetry.Collect // nil without a meter
}

// startSampling takes a nil meter for none.
func startSampling(ctx context.Context, t Trial, sources []telemetry.Source, meter telemetry.Meter) *sampling {
	s := &sampling{stage: t.Stage}
	// A reading can wake the server or a card, and the request would then not be cold.
	if t.Stage == "cold" {
		sources, meter = nil, nil
	}
	if meter != nil {
		s.power = meter.Begin(ctx)
	}
	var expected time.Duration
	if t.Plan.Requests == 0 {
		expected = t.Plan.Duration
	}
	s.sampler = telemetry.Start(ctx, expected, sources...)
	return s
}

// stop must be called when the load has stopped. What could not be read is a warning, never an error.
func (s *sampling) stop(ctx context.Context, w load.Window, lines Lines) []row.Sample {
	readings, problems := s.sampler.Stop(ctx)
	for _, err := range problems {
		lines.Warn(ctx, "telemetry", err.Error())
	}
	if s.power != nil {
		watts, err := s.power(ctx, w.Began, w.Began.Add(w.Total))
		if readings = append(readings, watts...); watts == nil {
			lines.Warn(ctx, "power", "a "+s.stage+" trial has no wall power: "+err.Error())
		} else if err != nil {
			lines.Warn(ctx, "power", err.Error())
		}
	}
	samples := make([]row.Sample, len(readings))
	for i, r := range readings {
		samples[i] = row.Sample{AtNS: int64(r.At.Sub(w.Began)), Metric: r.Metric, Device: r.Device, Value: r.Value}
	}
	return samples
}

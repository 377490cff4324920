package stages

import (
	"cmp"
	"context"
	"maps"
	"math"
	"slices"
	"time"

	"assay/internal/lib/words"
	"assay/internal/result"
	"assay/internal/rig"
	"assay/internal/row"
	"assay/internal/traffic/load"
)

// noise measures how much output varies when nothing changes. Rounds measure how much timing does.
type noise struct{}

func (noise) Name() string { return "noise" }

func (noise) Run(ctx context.Context, b *rig.Bench) error {
	for repeat := 1; b.Method == 1 && !b.Interleaved && repeat <= b.Experiment.Stages.Noise.Repeats; repeat++ {
		if err := Repeat(ctx, b, repeat); err != nil {
			return err
		}
	}
	return measureDisagreement(ctx, b)
}

func sayNoise(ctx context.Context, b *rig.Bench) error {
	point, err := result.ReadNoiseVerdict(ctx, b.Record.Only(inStages("noise")), b.Cell.Workload.SLO.Metrics()[0])
	line := pointLine(b, point.Verdict)
	if point.Floor != nil {
		line += "  noise " + words.Spread(*point.Floor)
		if *point.Floor > 0.5 {
			line += "; lengthen the trial or add repeats"
		}
	}
	if err == nil {
		b.Lines().Say("noise", "%s", line)
	}
	return err
}

// measureDisagreement sends the same prompts twice at the everyday concurrency, and once at four times that.
func measureDisagreement(ctx context.Context, b *rig.Bench) error {
	prompts := disagreementPrompts(b)
	if len(prompts) == 0 {
		return nil
	}
	kind, err := kindOf(ctx, b)
	if err != nil {
		return err
	}
	streams, err := everydayStreams(ctx, b, kind)
	if err != nil {
		return err
	}
	if b.Cell.Workload.Scenario == load.Offline {
		// With every prompt in flight at once, four times the load would be the same load.
		streams = min(streams, float64(max(1, len(prompts)/4)))
	}
	higher := 4 * streams
	if limit := b.Experiment.Stages.Sweep.MaxLoad; limit > 0 && b.Cell.Attached() && b.Cell.Workload.Scenario != load.Server {
		higher = min(higher, math.Floor(limit))
	}
	for _, pass := range []struct {
		variant string
		streams float64
	}{{"first", streams}, {"same_load", streams}, {"other_load", higher}} {
		t := rig.Trial{Stage: "disagreement", Variant: pass.variant, Plan: b.Plans().Pass(load.Concurrent, pass.streams, len(prompts)), Prompts: prompts}
		if err := answer(ctx, b, t); err != nil {
			return err
		}
	}
	d, err := result.ReadChangedOutputs(ctx, b.Record.Only(inStages("disagreement")))
	if err == nil && d.Prompts > 0 {
		b.Lines().Say("noise", "outputs differ in %s of %d prompts at the same load, %s at %.0f streams",
			words.Percent(d.SameLoad), d.Prompts, words.Percent(d.OtherLoad), higher)
	}
	return err
}

// everydayStreams turns an everyday rate, or a number of sessions that mostly pause, into a concurrency, by Little's law.
func everydayStreams(ctx context.Context, b *rig.Bench, kind result.Kind) (float64, error) {
	w := b.Cell.Workload
	if w.Scenario != load.Server && !kind.Sessions {
		return w.Load, nil
	}
	if b.Method != 1 && !slices.ContainsFunc(b.Record.Trials(), func(t row.Trial) bool { return b.Counts(t) && t.Stage == "warm" }) {
		// Nothing has been timed yet, so the first round's repeat is brought forward.
		if err := Repeat(ctx, b, 1); err != nil {
			return 0, err
		}
	}
	// Passes that are to be compared must share a load, also when a resume comes between them.
	for _, t := range b.Record.Trials() {
		if b.Counts(t) && t.Stage == "disagreement" && t.Variant == "first" {
			return t.Load, nil
		}
	}
	point, err := result.ReadTimed(ctx, b.Record.Only(inStages("warm", "noise")))
	rate := w.Load
	if kind.Sessions {
		rate = *cmp.Or(point.RequestsPerS, &rate)
	}
	return inFlight(rate, point), err
}

// inFlight is how many requests are under way at a rate, if they take as long as the point's, or a second if that is unknown.
func inFlight(rate float64, point result.Verdict) float64 {
	return max(1, math.Round(rate*(*cmp.Or(point.MeanE2E, new(1000.0))/1000)))
}

// disagreementPrompts takes the quality sets' items in turn, or else prompts of the workload that every pass and cell shares.
func disagreementPrompts(b *rig.Bench) []rig.Prompt {
	if b.Cell.Embeds() {
		return nil
	}
	limit := b.Experiment.Stages.Noise.Prompts
	var prompts []rig.Prompt
	if len(b.Sets) == 0 {
		for k, request := range b.Workload.Sample(b.Plans().Seed(0).For("disagreement"), limit, b.Calibration) {
			prompts = append(prompts, rig.Prompt{Request: request, Item: k})
		}
		return prompts
	}
	for i, more := 0, true; more; i++ {
		more = false
		for _, name := range slices.Sorted(maps.Keys(b.Sets)) {
			if i < len(b.Sets[name]) && len(prompts) < limit {
				prompts, more = append(prompts, itemPrompt(b, name, b.Sets[name][i])), true
			}
		}
	}
	return prompts
}

func (noise) estimate(b *rig.Bench) (least, most time.Duration) {
	settings, w := b.Experiment.Stages.Noise, b.Cell.Workload
	prompts := settings.Prompts
	if len(b.Sets) > 0 {
		prompts = len(disagreementPrompts(b))
	}
	if prompts == 0 || b.Cell.Embeds() {
		return 0, 0
	}
	l, m := passTimes(b, prompts, w.Load, w.Scenario)
	return l * 9 / 4, 3 * m
}

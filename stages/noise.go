package stages

import (
	"context"
	"maps"
	"math"
	"slices"
	"time"

	"assay/internal/load"
	"assay/internal/words"
)

// noise measures how much timing and output vary when nothing changes.
type noise struct{}

func (noise) Name() string { return "noise" }

func (noise) Run(ctx context.Context, b *Bench) error {
	for repeat := 1; repeat <= b.Experiment.Stages.Noise.Repeats && !b.Interleaved; repeat++ {
		if err := b.Repeat(ctx, repeat); err != nil {
			return err
		}
	}
	return b.disagreement(ctx)
}

// Repeat runs one of the noise stage's timing repeats, which count from 1.
func (b *Bench) Repeat(ctx context.Context, repeat int) error {
	plan := b.plan(b.Cell.Workload.Load, repeat)
	_, fresh, err := b.measure(ctx, trial{stage: "noise", repeat: repeat, plan: plan})
	if err != nil || !fresh || repeat < b.Experiment.Stages.Noise.Repeats {
		return err
	}
	metric := b.Cell.Workload.SLO.Metrics()[0]
	point, err := b.askOne(ctx, inStages("noise"),
		"select p.*, n.floor from points p left join noise n on n.metric = '"+metric+"_at_slo_ms'")
	line := b.pointLine(point)
	if point["floor"] != nil {
		line += "  noise ±" + words.Percent(point.Number("floor"))
	}
	if err == nil {
		b.say("noise", "%s", line)
	}
	return err
}

// disagreement sends the same prompts twice at the everyday concurrency, and once at four times that.
func (b *Bench) disagreement(ctx context.Context) error {
	prompts := b.disagreementPrompts()
	if len(prompts) == 0 {
		return nil
	}
	streams, err := b.everydayStreams(ctx)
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
		t := trial{stage: "disagreement", variant: pass.variant, plan: b.pass(load.Concurrent, pass.streams, len(prompts)), prompts: prompts}
		if err := b.answer(ctx, t); err != nil {
			return err
		}
	}
	d, err := b.askOne(ctx, inStages("disagreement"), "from disagreement")
	if err == nil && d.Number("prompts") > 0 {
		b.say("noise", "outputs differ in %s of %.0f prompts at the same load, %s at %.0f streams",
			words.Percent(d.Number("same_load_rate")), d.Number("prompts"), words.Percent(d.Number("other_load_rate")), higher)
	}
	return err
}

// everydayStreams turns an everyday rate into a concurrency, by Little's law.
func (b *Bench) everydayStreams(ctx context.Context) (float64, error) {
	w := b.Cell.Workload
	if w.Scenario != load.Server {
		return w.Load, nil
	}
	// Passes that are to be compared must share a load, also when a resume comes between them.
	for _, t := range b.Ledger.Trials {
		if b.counts(t) && t.Stage == "disagreement" && t.Variant == "first" {
			return t.Load, nil
		}
	}
	point, err := b.askOne(ctx, inStages("warm", "noise"), "select e2e_mean_ms from points where e2e_mean_ms is not null order by stage")
	seconds := 1.0
	if point["e2e_mean_ms"] != nil {
		seconds = point.Number("e2e_mean_ms") / 1000
	}
	return max(1, math.Round(w.Load*seconds)), err
}

// disagreementPrompts takes the quality sets' items in turn, or else prompts of the workload that every pass and cell shares.
func (b *Bench) disagreementPrompts() []prompt {
	limit := b.Experiment.Stages.Noise.Prompts
	var prompts []prompt
	if len(b.Sets) == 0 {
		for k, request := range b.Workload.Sample(b.seed("disagreement", 0), limit, b.calibration) {
			prompts = append(prompts, prompt{Request: request, item: k})
		}
		return prompts
	}
	for i, more := 0, true; more; i++ {
		more = false
		for _, name := range slices.Sorted(maps.Keys(b.Sets)) {
			if i < len(b.Sets[name]) && len(prompts) < limit {
				prompts, more = append(prompts, b.itemPrompt(name, b.Sets[name][i])), true
			}
		}
	}
	return prompts
}

func (noise) estimate(b *Bench) (least, most time.Duration) {
	settings, w := b.Experiment.Stages.Noise, b.Cell.Workload
	least, most = b.trialTimes(w.Load, settings.Repeats, settings.Repeats)
	prompts := settings.Prompts
	if len(b.Sets) > 0 {
		prompts = len(b.disagreementPrompts())
	}
	if prompts == 0 {
		return least, most
	}
	l, m := b.passTimes(prompts, w.Load, w.Scenario)
	return least + l*9/4, most + 3*m
}

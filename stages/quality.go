package stages

import (
	"context"
	"maps"
	"slices"
	"time"

	"assay/internal/lib/words"
	"assay/internal/quality"
	"assay/internal/rig"
	"assay/internal/traffic/wire"
)

// qualityStage has each set answered at the cell's capacity, since speed can be bought with worse output.
type qualityStage struct{}

func (qualityStage) Name() string { return "quality" }

func (qualityStage) Run(ctx context.Context, b *rig.Bench) error {
	if len(b.Sets) == 0 {
		return nil
	}
	capacity, err := capacityOf(ctx, b)
	if err != nil {
		return err
	}
	at := b.Cell.Workload.Load
	if capacity["load"] != nil {
		at = capacity.Number("load")
	}
	for _, name := range slices.Sorted(maps.Keys(b.Sets)) {
		var prompts []rig.Prompt
		for _, item := range b.Sets[name] {
			prompts = append(prompts, itemPrompt(b, name, item))
		}
		t := rig.Trial{Stage: "quality", Variant: name, Plan: b.Pass(b.Cell.Workload.Scenario, at, len(prompts)), Prompts: prompts}
		if err := answer(ctx, b, t); err != nil {
			return err
		}
	}
	scores, err := b.Ledger.Ask(ctx, inStages("quality"), "from quality")
	for _, q := range scores {
		score := "waits to be scored"
		if q["score"] != nil {
			score = "scores " + words.Figure(q.Number("score"))
		}
		b.Say("quality", "%-11s  %s %s on %.0f items", words.Load(at, b.Cell.Workload.Scenario), q.Text("eval"), score, q.Number("items"))
	}
	return err
}

func itemPrompt(b *rig.Bench, set string, item quality.Item) rig.Prompt {
	request := wire.Request{Prompt: item.Prompt, MaxTokens: b.Experiment.Stages.Quality[set].MaxOutput}
	for _, m := range item.Messages {
		request.Messages = append(request.Messages, wire.Message(m))
	}
	return rig.Prompt{Request: request, Eval: set, Item: item.Index}
}

// answer runs a trial of verbatim prompts on an empty prefix cache, and scores what came back.
func answer(ctx context.Context, b *rig.Bench, t rig.Trial) error {
	if _, done := b.Find(t); !done {
		if err := b.ResetCache(ctx); err != nil {
			return err
		}
	}
	done, _, err := b.Measure(ctx, t)
	if err != nil {
		return err
	}
	return scoreTrial(ctx, b, done)
}

func (qualityStage) estimate(b *rig.Bench) (least, most time.Duration) {
	for _, items := range b.Sets {
		l, m := passTimes(b, len(items), b.Cell.Workload.Load, b.Cell.Workload.Scenario)
		least, most = least+l/4, most+m
	}
	return least, most
}

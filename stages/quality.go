package stages

import (
	"context"
	"maps"
	"slices"
	"time"

	"assay/internal/eval"
	"assay/internal/wire"
	"assay/internal/words"
)

// quality has each set answered at the cell's capacity, since speed can be bought with worse output.
type quality struct{}

func (quality) Name() string { return "quality" }

func (quality) Run(ctx context.Context, b *Bench) error {
	if len(b.Sets) == 0 {
		return nil
	}
	capacity, err := b.capacity(ctx)
	if err != nil {
		return err
	}
	at := b.Cell.Workload.Load
	if capacity["load"] != nil {
		at = capacity.Number("load")
	}
	for _, name := range slices.Sorted(maps.Keys(b.Sets)) {
		var prompts []prompt
		for _, item := range b.Sets[name] {
			prompts = append(prompts, b.itemPrompt(name, item))
		}
		t := trial{stage: "quality", variant: name, plan: b.pass(b.Cell.Workload.Scenario, at, len(prompts)), prompts: prompts}
		if err := b.answer(ctx, t); err != nil {
			return err
		}
	}
	scores, err := b.Ledger.Ask(ctx, inStages("quality"), "from quality")
	for _, q := range scores {
		score := "waits to be scored"
		if q["score"] != nil {
			score = "scores " + words.Figure(q.Number("score"))
		}
		b.say("quality", "%-11s  %s %s on %.0f items", words.Load(at, b.Cell.Workload.Scenario), q.Text("eval"), score, q.Number("items"))
	}
	return err
}

func (b *Bench) itemPrompt(set string, item eval.Item) prompt {
	request := wire.Request{Prompt: item.Prompt, MaxTokens: b.Experiment.Stages.Quality[set].MaxOutput}
	for _, m := range item.Messages {
		request.Messages = append(request.Messages, wire.Message(m))
	}
	return prompt{Request: request, eval: set, item: item.Index}
}

// answer runs a trial of verbatim prompts on an empty prefix cache, and scores what came back.
func (b *Bench) answer(ctx context.Context, t trial) error {
	if _, done := b.find(t); !done && b.Cell.Engine.Cache.Reset != "" && !b.Cell.Attached() {
		if err := b.ensureUp(ctx); err != nil {
			return err
		}
		// Servers may have the route turned off; the salt then keeps the passes apart.
		_, _ = b.server.Post(ctx, b.Cell.Engine.Cache.Reset, map[string]any{})
	}
	done, _, err := b.measure(ctx, t)
	if err != nil {
		return err
	}
	return b.score(ctx, done)
}

func (quality) estimate(b *Bench) (least, most time.Duration) {
	for _, items := range b.Sets {
		l, m := b.passTimes(len(items), b.Cell.Workload.Load, b.Cell.Workload.Scenario)
		least, most = least+l/4, most+m
	}
	return least, most
}

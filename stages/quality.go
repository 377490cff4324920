package stages

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"assay/internal/lib/words"
	"assay/internal/quality"
	"assay/internal/race"
	"assay/internal/result"
	"assay/internal/rig"
	"assay/internal/row"
	"assay/internal/traffic/load"
)

// qualityStage has each set answered at the best load of the cell's search, since speed can be bought with worse output.
type qualityStage struct{}

func (qualityStage) Name() string { return "quality" }

func (qualityStage) Run(ctx context.Context, b *rig.Bench) error {
	if len(b.Sets) == 0 {
		return nil
	}
	at, err := qualityLoad(ctx, b)
	if err != nil {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(b.Sets)) {
		var prompts []rig.Prompt
		for _, item := range b.Sets[name] {
			prompts = append(prompts, itemPrompt(b, name, item))
		}
		t := rig.Trial{Stage: "quality", Variant: name, Plan: b.Plans().Pass(b.Cell.Workload.Scenario, at, len(prompts)), Prompts: prompts}
		if err := answer(ctx, b, t); err != nil {
			return err
		}
	}
	scores, err := result.ReadSetScores(ctx, b.Record.Only(inStages("quality")))
	for _, q := range scores {
		score := "waits to be scored"
		if q.Score != nil {
			score = "scores " + words.Figure(*q.Score)
		}
		b.Lines().Say("quality", "%-11s  %s %s on %d items", words.Load(at, b.Cell.Workload.Scenario), q.Set, score, q.Items)
	}
	return err
}

// qualityLoad is the everyday load if the search found none. It reads the sweep alone, so that a confirmation that
// was taken since does not move it when the run is resumed. Method 1 confirms first, and answers at the capacity.
func qualityLoad(ctx context.Context, b *rig.Bench) (float64, error) {
	if b.Method == 1 {
		found, err := searchOf(ctx, b)
		return *cmp.Or(found.Capacity, &b.Cell.Workload.Load), err
	}
	found, err := result.ReadSearch(ctx, b.Record.Only(inStages("sweep")))
	if err != nil {
		return 0, err
	}
	return asRequests(ctx, b, cmp.Or(found.BestSweptLoad, b.Cell.Workload.Load))
}

// asRequests gives the load of lone requests that keeps the server as busy as a load of recorded sessions did in the sweep.
func asRequests(ctx context.Context, b *rig.Bench, at float64) (float64, error) {
	kind, err := kindOf(ctx, b)
	if err != nil || !kind.Sessions {
		return at, err
	}
	point, err := result.ReadTimed(ctx, b.Record.Only(func(t row.Trial) bool { return t.Stage == "sweep" && t.Load == at }))
	switch rate := *cmp.Or(point.RequestsPerS, new(0.0)); {
	case b.Cell.Workload.Scenario == load.Server:
		return race.Tidy(cmp.Or(rate, kind.RequestRate(at))), err
	case rate > 0:
		return inFlight(rate, point), err
	}
	return at, err
}

func itemPrompt(b *rig.Bench, set string, item quality.Item) rig.Prompt {
	r := item.Request()
	r.MaxTokens = b.Experiment.Stages.Quality[set].MaxOutput
	return rig.Prompt{Request: r, Eval: set, Item: item.Index}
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

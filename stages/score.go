package stages

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"assay/internal/quality"
	"assay/internal/request"
	"assay/internal/result"
	"assay/internal/rig"
	"assay/internal/row"
)

// Rescore scores the cell's stored outputs wherever the experiment's scorer has not yet. It needs no server.
func Rescore(ctx context.Context, b *rig.Bench) error {
	for _, t := range b.Record.Trials() {
		if t.Status == row.Complete && t.Stage != Fidelity {
			if err := scoreTrial(ctx, b, t); err != nil {
				return err
			}
		}
	}
	return nil
}

// scoreTrial comes after the trial is stored, so that a scorer that fails loses no output.
func scoreTrial(ctx context.Context, b *rig.Bench, t row.Trial) error {
	outputs, earlier, err := b.Record.Outputs(t.Trial)
	// Only the two identical passes bear on the noise floor, and a judge may be dear.
	if err != nil || len(outputs) == 0 || len(b.Sets) == 0 || t.Variant == "other_load" && t.Stage == "disagreement" {
		return err
	}
	// A run that is resumed goes on with the versions that it began with, whatever is the latest now.
	versions, err := result.ReadScorerVersions(ctx, b.Record.Only(func(row.Trial) bool { return false }))
	if err != nil {
		return err
	}
	var scores []row.Score
	for _, name := range slices.Sorted(maps.Keys(b.Sets)) {
		q := b.Experiment.Stages.Quality[name]
		scored := map[int64]bool{}
		for _, s := range earlier {
			scored[s.Request] = scored[s.Request] || s.Scorer == q.Scorer && s.ScorerVersion == versions[name] && s.Setting == b.Settings[name]
		}
		var answers []quality.Answer
		first := len(scores)
		for _, o := range outputs {
			if o.Eval == name && o.Outcome == string(request.OK) && !scored[o.Request] && q.Scorer != "file" && int(o.Item) < len(b.Sets[name]) {
				answers = append(answers, quality.Answer{Item: b.Sets[name][o.Item], Output: o.Output, Calls: o.Calls})
				scores = append(scores, row.Score{Request: o.Request, Scorer: q.Scorer, ScorerVersion: versions[name], Setting: b.Settings[name]})
			}
		}
		values, err := judge(ctx, b, name, versions[name], answers)
		if err != nil {
			return fmt.Errorf("scoring %s: %w", name, err)
		}
		for i, value := range values {
			scores[first+i].Score = value
		}
	}
	if scores == nil {
		return nil
	}
	return b.Record.Score(t.Trial, scores)
}

func judge(ctx context.Context, b *rig.Bench, set string, version int64, answers []quality.Answer) ([]float64, error) {
	q := b.Experiment.Stages.Quality[set]
	if answers == nil {
		return nil, nil
	}
	if q.Scorer == "command" {
		b.Doing("scoring " + set)
		return quality.RunCommand(ctx, q.Command, b.Experiment.Dir, answers)
	}
	scorer, err := quality.NewScorer(q.Scorer, version, q.Pattern)
	if err != nil {
		return nil, err
	}
	values := make([]float64, len(answers))
	for i, answer := range answers {
		values[i] = scorer(answer)
	}
	return values, nil
}

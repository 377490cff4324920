package artifacts_test

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"assay/internal/row"
)

// answered adds a pass over the set "set". Each text is its item's score, and a negative score is a failed request.
func (c *cannedCell) answered(stage, variant string, load float64, scores []float64) *cannedTrial {
	var rows cannedRows
	var outputs []row.Output
	var revision []row.Score
	for i, score := range scores {
		outputs = append(outputs, row.Output{Request: int64(i), Eval: "set", Item: int64(i), Output: fmt.Sprint("né ", score)})
		if score < 0 {
			rows = append(rows, failures(1, "timeout")...)
			continue
		}
		rows, revision = append(rows, replies(1, 100)...), append(revision, row.Score{Request: int64(i), Scorer: "exact", Score: score})
	}
	t := c.trial(stage, load, rows)
	t.Variant, t.outputs, t.scores = variant, outputs, [][]row.Score{revision}
	return t
}

// rightFrom scores 100 items, of which those from `from` up to `to` are right.
func rightFrom(from, to int) []float64 {
	return slices.Concat(make([]float64, from), slices.Repeat([]float64{1}, to-from), make([]float64, 100-to))
}

func TestSQLQuality(t *testing.T) {
	scipy, run := fromSciPy(t), newCannedRun()
	run.Evals = []row.Eval{
		{Workload: "floor", Floor: new(0.75)}, {Workload: "relative", RelativeFloor: new(0.9)}, {Workload: "orphan", RelativeFloor: new(0.9)},
		{Workload: "graded", Graded: true}, {Workload: "texts"},
	}
	for i := range run.Evals {
		run.Evals[i].Eval, run.Evals[i].Scorer = "set", "exact"
	}
	scoring := func(name string, scores []float64) *cannedTrial {
		return run.cell(name).repeats("sweep", 8, 20, 100).answered("quality", "", 8, scores)
	}
	scoring("floor/exactly", rightFrom(0, 75))
	scoring("floor/under", rightFrom(0, 70))
	scoring("floor/over", rightFrom(0, 90))
	scoring("floor/far_under", rightFrom(0, 60))
	scoring("floor/failing", []float64{1, 1, 1, -1})
	scoring("floor/single", []float64{1})
	scoring("floor/unscored", rightFrom(0, 80)).scores = nil
	rescored := scoring("floor/rescored", []float64{0, 1})
	rescored.scores = append(rescored.scores, []row.Score{{Scorer: "exact", Score: 1}}, []row.Score{{Scorer: "another"}})
	run.cell("floor/unasked").repeats("sweep", 8, 20, 100)
	noisy := run.cell("floor/noisy")
	noisy.answered("quality", "", 8, rightFrom(0, 70))
	noisy.answered("disagreement", "first", 8, rightFrom(0, 70))
	noisy.answered("disagreement", "same_load", 8, rightFrom(0, 79))
	scoring("relative/base", rightFrom(0, 80))
	scoring("relative/worse", rightFrom(12, 82)).requests.long(8)
	scoring("orphan/a", rightFrom(0, 100))
	scoring("graded/base", scipy.Series["graded_baseline"])
	scoring("graded/a", scipy.Series["graded"])
	texts := run.cell("texts/a")
	texts.answered("disagreement", "first", 8, append(rightFrom(0, 0), -1))
	texts.answered("disagreement", "same_load", 8, append(rightFrom(0, 3), 1))
	texts.answered("disagreement", "other_load", 32, append(rightFrom(1, 11), 1))
	steady := run.cell("texts/steady")
	for _, variant := range []string{"first", "same_load", "other_load"} {
		steady.answered("disagreement", variant, 8, []float64{1, 0})
	}
	tables := run.derive(t)

	tables.want("quality", "floor/under", scipy.Values["wilson_70_of_100"])
	for name, want := range map[string]figures{
		"floor/exactly":  {"score": 0.75, "passed": false},
		"floor/under":    {"items": 100, "score": 0.7, "passed": false, "noise_floor": 0},
		"floor/failing":  {"items": 4, "score": 0.75, "failed_items": 1},
		"floor/single":   {"score": 1, "high": 1, "passed": false},
		"floor/unscored": {"score": nil, "low": nil, "passed": false},
		"floor/rescored": {"score": 1},
		"floor/noisy":    {"noise_floor": 1.96 * math.Sqrt(0.09/100), "passed": false},
		"relative/worse": {"floor": 0.72, "passed": false, "length_ratio": 0.8},
		"orphan/a":       {"floor": nil, "passed": false},
		"graded/a":       scipy.Values["graded"],
		"graded/base":    {"passed": nil},
	} {
		tables.want("quality", name, want)
	}
	tables.want("decision", "floor/over", figures{"eligible": true, "quality_score": 0.9})
	tables.want("decision", "floor/far_under", figures{"eligible": false, "reason": "below the quality floor: set 0.6 < 0.75"})
	tables.want("decision", "floor/unasked", figures{"eligible": false, "reason": "quality floor: set has no score"})
	tables.want("decision", "orphan/a", figures{"reason": "quality floor: the baseline has no score on set"})
	tables.caveats("floor/failing", "quality_failures")
	tables.caveats("floor/unscored", "unscored")
	tables.caveats("relative/worse", "quality_length")

	tables.want("quality_comparisons", "relative/worse", scipy.Values["mcnemar_2_12"])
	tables.want("quality_comparisons", "relative/worse", figures{"gained": 2, "lost": 12, "difference": -0.1, "verdict": "worse"})
	tables.want("quality_comparisons", "graded/a", scipy.Values["graded_paired"])

	tables.want("disagreement", "texts/a", scipy.Values["one_sided_1_8"])
	tables.want("disagreement", "texts/a", figures{
		"prompts": 100, "same_load_rate": 0.03, "other_load_rate": 0.1, "same_load_diverges_at": 4, "other_load": 32, "batch_affects_output": true,
	})
	tables.caveats("texts/a", "batch_affects_output")
	tables.want("disagreement", "texts/steady", figures{"same_load_rate": 0, "same_load_diverges_at": nil, "p_value": 1, "batch_affects_output": false})
	tables.want("points", "texts/a")
}

func TestSQLAnUndecidedCellThatWouldHaveWonIsNamedBesideTheDecision(t *testing.T) {
	run := newCannedRun()
	for _, workload := range []string{"w", "none"} {
		run.Evals = append(run.Evals, row.Eval{Workload: workload, Eval: "set", Scorer: "exact", Floor: new(0.75)})
	}
	scoring := func(name string, perHour float64, right int) *cannedCell {
		c := run.cell(name).set(costing(perHour)).repeats("sweep", 8, 20, 100)
		c.answered("quality", "", 8, rightFrom(0, right))
		return c
	}
	scoring("w/sure", 36, 90)
	scoring("w/cheap", 27, 70)
	scoring("w/dear", 40, 78)
	scoring("w/failed", 9, 50)
	scoring("w/preview", 9, 78).Availability = "preview"
	scoring("none/a", 36, 75)
	tables := run.derive(t)

	// floors.py finds that 70 of 100 fail a floor of 0.75 after 127.5 more.
	tables.want("decision", "w/sure", figures{"chosen": true})
	tables.want("decision", "w/cheap", figures{
		"eligible": false,
		"reason":   "quality floor undecided, not failed: set 0.7 against 0.75 on 100 items, and about 130 more like them would fail it",
	})
	const caveat = "caveats where kind = 'quality_undecided' and qualifies = 'decision'"
	tables.want(caveat, "w/cheap", figures{
		"text": "it costs 25 % less than the chosen cell, and lacks only a verdict on its quality: set is undecided, not failed, and needs about 130 more items",
	})
	tables.want(caveat, "none/a", figures{
		"text": "it could be chosen, and lacks only a verdict on its quality: set is undecided, not failed, and is too near its floor for more items to settle",
	})
	for _, cell := range []string{"w/sure", "w/dear", "w/failed", "w/preview"} {
		tables.want(caveat, cell)
	}
}

package audit

import (
	"context"
	"fmt"
	"strings"

	"assay/artifacts/internal/duck"
	"assay/internal/lib/words"
	"assay/internal/quality"
)

// Scores under a scorer that the run no longer declares enter no table.
const countedScores = `
	select s.cell, s.trial, s.request, o.eval, o.item, s.scorer, s.setting, s.score, o.output, i.expected
	from scores s
	join outputs o using (cell, trial, request)
	join declared_cells c using (cell)
	join declared_evals e on (e.workload, e.eval, e.scorer, e.setting) = (c.workload, o.eval, s.scorer, s.setting)
	left join items i on (i.eval, i.item) = (o.eval, o.item)
	order by s.cell, s.trial, s.request`

// scores gives each stored output to its built-in scorer again.
func (c *checker) scores(ctx context.Context, db *duck.DB) {
	_, rows, err := query(ctx, db, countedScores)
	if err != nil {
		c.fail("scores", "they cannot be read: "+firstLine(err))
		return
	}
	var problems []string
	scorers, taken := map[[2]string]quality.Scorer{}, 0
	for _, r := range rows {
		by := [2]string{r.text("scorer"), r.text("setting")}
		if by[0] == "command" || by[0] == "file" || strings.Contains(by[1], "[redacted:") {
			taken++
			continue
		}
		if scorers[by] == nil {
			if scorers[by], err = quality.NewScorer(by[0], 1, by[1]); err != nil {
				problems = append(problems, fmt.Sprintf("the scorer of %s cannot be made: %v", r.text("eval"), err))
				break
			}
		}
		list, _ := r["expected"].([]any)
		expected := make([]string, len(list))
		for i := range list {
			expected[i], _ = list[i].(string)
		}
		if again := scorers[by](r.text("output"), expected); !sameValue(again, r["score"]) {
			problems = append(problems, fmt.Sprintf("table scores, row %s, column score: stored %s, but %s gives the stored output %s",
				keyOf(r, []string{"cell", "trial", "request", "eval", "item"}), shown(r["score"]), by[0], shown(again)))
		}
	}
	if len(rows) > taken {
		c.judge("scores", problems, words.Plural(len(rows)-taken, "score")+" recomputed from the stored outputs")
	}
	if taken > 0 {
		c.say("scores", "skipped", "%s from people, a program or a secret pattern cannot be recomputed", words.Plural(taken, "score"))
	} else if len(rows) == 0 {
		c.say("scores", "skipped", "the run has none")
	}
}
